import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { all, gymOf } from '../helpers/gym.ts';
import { agentBlock, childrenOf, folder, isAlive, mock, policy, post, startNg } from '../helpers/harness.ts';

const APP = readFileSync(new URL('../fixtures/wayward.ts', import.meta.url), 'utf8');
const configOf = (keys) => ({
  own: { resources_servers: { own: { entrypoint: 'app.ts', ...keys } } },
  agent: agentBlock('own'),
});
const eventually = { timeout: 30_000, interval: 20 };
const CHILDREN = [
  ['--workers', {}, ['--workers', '2']],
  ['runtime: process', { runtime: 'process' }, []],
];

/** Twelve tasks, of which the fourth misbehaves. */
async function project(does, keys = {}, reply = 'fine') {
  const [files, endpoint] = [folder({ 'own/app.ts': APP, 'config.yaml': configOf(keys) }), await mock(reply)];
  const rows = Array.from({ length: 12 }, (_, id) => ({
    prompt: `task ${id}`,
    pids: files.path('pids'),
    ...(id === 3 && { does }),
  }));
  files.write('in.jsonl', rows);
  const start = (...flags) => startNg(['run', 'config.yaml', ...endpoint.flags, ...flags], { cwd: files.path() });
  const collect = (...flags) => start('-i', 'in.jsonl', '-o', 'out.jsonl', '--concurrency', '6', ...flags);
  return {
    ...files,
    endpoint,
    tasks: rows,
    start,
    collect,
    rewards: () => files.rows('out.jsonl').map(({ reward }) => reward),
  };
}

test('a verdict that names a failure is one, and one with toJSON or a getter gives a whole row', async () => {
  const gym = await gymOf(configOf(), { files: { 'own/app.ts': APP }, values: policy(await mock('fine')) });
  const rows = ['kind', 'toJSON', 'getter'].map((does) => ({ prompt: 'a', does }));
  const lines = await all(gym.collect(rows, { concurrency: 1 }));
  expect(lines.map(({ does, reward, failure_kind }) => [does, reward, failure_kind])).toEqual([
    ['kind', undefined, 'x'],
    ['toJSON', 1, null],
    ['getter', 1, null],
  ]);
});

test('process.exit(0) in a verifier is no success', async () => {
  const { done } = (await project('exit')).collect();
  expect(await done).toMatchObject({ code: 1, stderr: expect.stringContaining('called process.exit(0)') });
});

describe('a verifier that never yields', () => {
  test.for(['spin', 'starve'])('ends a run in one process, naming the server and the fix: %s', async (does) => {
    const { code, stderr } = await (await project(does)).collect('stall_timeout_s=0.3').done;
    expect([code, stderr]).toEqual([1, expect.stringMatching(/^error: verify of own ran .*runtime: process.*\n$/)]);
  });

  test.for(CHILDREN)('fails alone under %s', async ([, keys, flags]) => {
    const run = await project('spin', keys);
    expect((await run.collect('rollout_timeout_s=2', ...flags).done).code).toBe(3);
    expect(run.rewards()).toEqual(Array(11).fill(1));
    expect(run.rows('out_failures.jsonl')).toMatchObject([{ _ng_task_index: 3, failure_kind: 'agent_timeout' }]);
    expect(run.rows('pids').map(isAlive)).toEqual([false]);
  });

  test('fails alone when serving with --workers', async () => {
    const run = await project('spin');
    const { agent } = (await run.start('stall_timeout_s=0.3', '--workers', '2', '--port', '0', '--json').ready())
      .servers;
    const replies = await Promise.all(run.tasks.map((row) => post(`${agent}/run`, row)));
    expect(replies.map(({ body }) => body.failure_kind ?? body.reward)).toEqual(
      Array(12).fill(1).with(3, 'agent_timeout'),
    );
  });

  test.for(CHILDREN)('does not outlive a kill -9 under %s', async ([, keys, flags]) => {
    const run = await project('spin', keys);
    const { child } = run.collect(...flags);
    await expect.poll(() => run.rows('pids').length, eventually).toBe(1);
    child.kill('SIGKILL');
    await expect.poll(() => isAlive(run.rows('pids')[0]), eventually).toBe(false);
  });
});

describe('a child that is started again', () => {
  async function editAndKill(keys, flags, name, content) {
    let release;
    const held = new Promise((resolve) => (release = resolve));
    const run = await project(undefined, keys, () => held);
    const { child, done } = run.collect(...flags);
    await expect.poll(() => run.endpoint.requests.length, eventually).toBe(6);
    run.write(name, content);
    const children = childrenOf(child);
    for (const pid of children) process.kill(pid, 'SIGKILL');
    await expect.poll(() => children.some(isAlive), eventually).toBe(false);
    release('fine');
    return { ...(await done), rewards: run.rewards() };
  }

  test.for(CHILDREN)('has the config that the run began with, under %s', async ([, keys, flags]) => {
    const { rewards } = await editAndKill(keys, flags, 'config.yaml', configOf({ ...keys, pay: 7 }));
    expect(rewards.length).toBeGreaterThanOrEqual(6);
    expect(new Set(rewards)).toEqual(new Set([1]));
  });

  test.for(CHILDREN)('refuses changed code, under %s', async ([, keys, flags]) => {
    expect(await editAndKill(keys, flags, 'own/app.ts', APP.replace('config.pay', '7'))).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('the code of own has been edited'),
      rewards: [],
    });
  });
});
