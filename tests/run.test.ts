import { execFile } from 'node:child_process';
import { setTimeout as delay } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { open, UsageError } from '../src/run.ts';
import { builtFile } from '../src/support/paths.ts';
import { calling, counterConfig, counterFiles, counterTask, playScript } from './helpers/counter.ts';
import { all, gymOf } from './helpers/gym.ts';
import { answering, folder, mock, policy } from './helpers/harness.ts';
import { expectOneGroup, liveConfig, livesIn, liveTask, rankedConfig } from './helpers/hooks.ts';
import { evenPasses, pairs, rubricTasks } from './helpers/runs.ts';

const counting = async (reply = playScript, values = {}) => {
  const endpoint = await mock(reply);
  const gym = await gymOf(counterConfig(), { files: counterFiles, values: { ...policy(endpoint), ...values } });
  return Object.assign(gym, { endpoint });
};

describe('score', () => {
  test.each([[[]], [['policy_model_name=m']], [['~default_policy']]])(
    'needs no policy, given %j',
    async (overrides) => {
      const gym = await gymOf('configs/math.yaml', { overrides });
      expect(await gym.score({ expected_answer: '4' }, 'So \\boxed{4}')).toMatchObject({
        reward: 1,
        extracted_answer: '4',
      });
      const row = { question: '2 + 2?', expected_answer: '4' };
      expect((await gym.score(row, ['\\boxed{5}', answering('\\boxed{4}')])).map(({ reward }) => reward)).toEqual([
        0, 1,
      ]);
      expect(Object.isFrozen(row)).toBe(false);
    },
  );

  test('without a policy, whatever needs one names the fix', async () => {
    const gym = await gymOf('configs/multichallenge.yaml', { overrides: ['policy_model_name=m'] });
    const [row] = rubricTasks(1);
    for (const call of [gym.episode(row), gym.group(row, 2), all(gym.collect([row])), gym.score(row, 'judged by it')])
      await expect(call).rejects.toThrow('policy_base_url');
  });

  test('a failure has a null reward and a kind', async () => {
    const gym = await counting();
    expect(await gym.score({ start: 0, goal: 0 }, 'fine')).toEqual({ reward: 1, count: 0 });
    const kinds = [
      await gym.score({ start: 0 }, 'fine'),
      await gym.score({ start: 0, goal: 0 }, 'crash the verifier'),
      await gym.score(
        { start: 0, goal: 0 },
        { output: [{ type: 'function_call', call_id: 'a', name: 'add', arguments: '{}' }] },
      ),
      await gym.score({ start: 0, goal: 0 }, 'fine', { signal: AbortSignal.abort() }),
    ].map(({ reward, failure_kind }) => [reward, failure_kind]);
    expect(kinds).toEqual(['bad_row', 'verifier_error', 'cannot_rescore', 'cancelled'].map((kind) => [null, kind]));
    expect(gym.endpoint.requests).toEqual([]);
    await expect(gym.score({ start: 0, goal: 0 }, 5)).rejects.toThrow('an answer must be text');
  });

  test('a config with no agent scores too, and several answers are one group', async () => {
    const gym = await gymOf({ ranked: rankedConfig().ranked });
    expectOneGroup(await gym.score({}, ['1', '2', '6']), 3);
  });
});

test('episode and group give what the routes give', async () => {
  const gym = await counting((request, count) => (count === 3 ? { fault: 400 } : playScript(request)));
  expect(await gym.episode(counterTask(1, calling('add', { n: 1 })))).toMatchObject({
    ok: true,
    traces: [{ reward: 1 }],
  });
  const { episodes, advantages } = await gym.group(counterTask(0), 3);
  expect([episodes.filter(({ ok }) => ok).length, Object.values(advantages)]).toEqual([2, [0, 0]]);
  expect((await gym.episode({ start: 0 })).errors).toMatchObject([{ failure_kind: 'bad_row' }]);
  await expect(gym.group(counterTask(0), 0)).rejects.toThrow('whole number');
  await expect(gym.episode(counterTask(0), { agent: 'agnet' })).rejects.toThrow('did you mean "agent"');
});

test('with several agents, a call or its row names one', async () => {
  const config = { ...counterConfig(), ...rankedConfig() };
  const gym = await gymOf(config, { files: counterFiles, values: policy(await mock('7')) });
  await expect(gym.episode(counterTask(0))).rejects.toThrow('agent, ranked_agent');
  expect((await gym.episode({ prompt: 'a' }, { agent: 'ranked_agent' })).env).toBe('ranked_agent');
  expect((await gym.episode({ ...counterTask(0), agent_ref: { name: 'agent' } })).env).toBe('agent');
});

describe('collect', () => {
  test("gives the lines of a run's two files, from rows or from a file", async () => {
    const endpoint = await mock(evenPasses);
    const gym = await gymOf('configs/multichallenge.yaml', { values: policy(endpoint) });
    const rows = [...rubricTasks(2), { prompt: 'task 2', rubric: [] }];
    const files = folder({ 'tasks.jsonl': rows });
    await gym.run(files.path('tasks.jsonl'), { output: files.path('out.jsonl'), repeats: 2, skipBadRows: true });
    const outline = (lines) =>
      lines.map((line) => `${pairs([line])} ${line.reward} ${line.failure_kind} ${Object.keys(line)}`).sort();
    const written = outline([...files.rows('out.jsonl'), ...files.rows('out_failures.jsonl')]);
    expect(written.map((line) => line.split(' ', 3).slice(1).join())).toEqual(
      ['1,null', '0,null', 'undefined,bad_row'].flatMap((each) => [each, each]),
    );
    for (const source of [rows, rows.values(), files.path('tasks.jsonl')])
      expect(outline(await all(gym.collect(source, { repeats: 2 })))).toEqual(written);
    expect(await all(gym.collect('dataset:example', { limit: 1 }))).toHaveLength(1);
    await expect(all(gym.collect('missing.jsonl'))).rejects.toBeInstanceOf(UsageError);
  });

  test('reads no further ahead than its concurrency, and stops when the loop is left', async () => {
    const gym = await counting();
    let taken = 0;
    function* endless() {
      for (;;) yield { ...counterTask(0), id: taken++ };
    }
    for await (const _rollout of gym.collect(endless(), { concurrency: 4 })) {
      await delay(100);
      break;
    }
    expect([taken, gym.endpoint.requests.length]).toEqual([5, 4]);
  });

  test('never ends in silence with rollouts missing', async () => {
    const gym = await counting();
    const rows = [counterTask(0, { fault: 401 }), counterTask(0)];
    await expect(all(gym.collect(rows, { concurrency: 1 }))).rejects.toMatchObject({ fatal: true });
    const hanging = [counterTask(0, { fault: 'hang' })];
    await expect(all(gym.collect(hanging, { signal: AbortSignal.timeout(50) }))).rejects.toMatchObject({
      kind: 'cancelled',
    });
    async function* broken() {
      yield counterTask(0);
      throw new RangeError('my own');
    }
    await expect(all(gym.collect(broken()))).rejects.toBeInstanceOf(RangeError);
  });
});

test('close cancels what is in flight, and closes its sessions', async () => {
  const [ledger, endpoint] = [folder().path('ledger'), await mock({ fault: 'hang' })];
  const gym = await gymOf(liveConfig(ledger), { values: policy(endpoint) });
  const [episode, collecting] = [
    gym.episode(liveTask('a', 0)),
    all(gym.collect([liveTask('b', 0)])).catch((error) => error),
  ];
  await expect.poll(() => endpoint.requests.length).toBe(2);
  await gym.close();
  expect(livesIn(ledger)).toEqual(['open,close', 'open,close']);
  expect([(await episode).errors[0].failure_kind, (await collecting).kind]).toEqual(['cancelled', 'cancelled']);
  await expect(gym.score({}, '')).rejects.toThrow('closed');
});

test('a bad config is refused with its place, and each gym hears its own warnings', async () => {
  await expect(open({ configs: ['configs/math.yaml'], overrides: ['num_repeats=x'] })).rejects.toThrow('num_repeats');
  const gyms = [
    await gymOf('configs/math.yaml', { overrides: ['zzz=1'] }),
    await gymOf('configs/math.yaml', { overrides: ['zzz=1'] }),
  ];
  expect(gyms.map(({ said }) => said)).toEqual(Array(2).fill([expect.stringContaining('zzz has no effect')]));
});

test('two gyms in a program print nothing, leave the process as it was, and let it end', async () => {
  const [right, wrong] = [await mock(playScript), await mock('done')];
  const files = folder({
    ...counterFiles,
    'here.yaml': { ...counterConfig(), unread: '${nothing}' },
    'child.yaml': { ...counterConfig({ runtime: 'process' }) },
  });
  const program = `
    const settings = () => JSON.stringify([process.eventNames().map((name) => [String(name), process.listenerCount(name)]), process.env, process.cwd(), process.exitCode]);
    const before = settings();
    const { open } = await import(${JSON.stringify(pathToFileURL(builtFile('src/run.ts')))});
    const gyms = await Promise.all([
      open({ configs: ['here.yaml'], values: { ...${JSON.stringify(policy(right))}, workers: 2 } }),
      open({ configs: ['child.yaml'], values: ${JSON.stringify(policy(wrong))} }),
    ]);
    const rewards = await Promise.all(gyms.map(async (gym) => {
      for await (const { reward } of gym.collect([${JSON.stringify(counterTask(1, calling('add', { n: 1 })))}])) return reward;
    }));
    for (const gym of gyms) await gym.close();
    const after = settings();
    console.log(rewards.join(), before === after || after);`;
  const options = { cwd: files.path(), timeout: 30_000 };
  const output = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', program], options);
  expect(output).toEqual({ stdout: '1,0 true\n', stderr: '' });
});
