import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../bench/measure.ts';
import { startValkey } from '../../bench/valkey.ts';
import { counterConfig, counterFiles } from '../helpers/counter.ts';
import { startNg } from '../helpers/harness.ts';
import { expectWholeGroups, rankedConfig } from '../helpers/hooks.ts';
import { evenPasses, isJudge, job, pairs, taskNumber } from '../helpers/runs.ts';

const KEY = 'sk-test-0123456789abcdef0123';
const eventually = { timeout: 60_000, interval: 20 };

async function cluster(tasks, reply, model) {
  const port = await freePort();
  let valkey = await startValkey(port);
  onTestFinished(() => valkey.stop());
  const run = await job(tasks, reply, model);
  const url = `redis://127.0.0.1:${port}`;
  const flags = ['--queue', url, '--model-api-key', KEY];
  return {
    ...run,
    url,
    coordinator: (...more) => run.start(...flags, ...more),
    worker: (...more) =>
      startNg(['worker', 'config.yaml', '--json', '--concurrency', '8', ...run.endpoint.flags, ...flags, ...more], {
        cwd: run.path(),
      }),
    async restartValkey() {
      for (const pid of valkey.pids) process.kill(pid, 'SIGKILL');
      await valkey.stop();
      valkey = await startValkey(port);
    },
    reaches: (count) => expect.poll(() => run.text('out.jsonl').split('\n').length, eventually).toBeGreaterThan(count),
  };
}

const slowly = (request) => ({ text: evenPasses(request), delay_ms: 60 });

function expectEachOnce(run, count) {
  expect(pairs(run.scored())).toEqual(Array.from({ length: count }, (_, index) => `${index}:0`).sort());
  expect(run.scored().every(({ id, reward }) => reward === 1 - (id % 2))).toBe(true);
  expect(run.failed()).toEqual([]);
}

test('a worker is killed, Valkey restarts empty, the coordinator is killed: each rollout exactly once', async () => {
  const run = await cluster(1000, slowly);
  const [doomed] = [run.worker(), run.worker()];
  const first = run.coordinator('--concurrency', '64');
  await run.reaches(150);
  doomed.child.kill('SIGKILL');
  await run.reaches(250);
  await run.restartValkey();
  run.worker();
  await run.reaches(550);
  first.child.kill('SIGKILL');
  await first.done;
  expect(run.text('out.jsonl').split('\n').length).toBeLessThan(1000);
  expect((await run.coordinator('--resume').done).code).toBe(0);
  expectEachOnce(run, 1000);
});

test("a killed worker's rollouts are retaken, no key enters the queue, and no job is queued past the limit", async () => {
  const run = await cluster(40, () => ({ fault: 'hang' }));
  const client = new Redis(run.url);
  const monitor = await client.monitor();
  onTestFinished(() => void [client.disconnect(), monitor.disconnect()]);
  let traffic = '';
  monitor.on('monitor', (_time, args) => (traffic += args.join(' ')));
  const doomed = run.worker();
  const coordinator = run.coordinator('--concurrency', '20');
  await expect.poll(() => run.endpoint.requests.length, eventually).toBe(8);
  expect(await client.keys('ng:*:r*-0-1-0')).toHaveLength(20);
  doomed.child.kill('SIGKILL');
  run.state.reply = evenPasses;
  run.worker();
  // The promise is 30 s.
  await expect.poll(() => run.text('out.jsonl').split('\n').length, { timeout: 30_000 }).toBe(41);
  expect((await coordinator.done).code).toBe(0);
  expectEachOnce(run, 40);
  expect([traffic.includes('task 39'), traffic.includes(KEY)]).toEqual([true, false]);
});

test('a worker that leaves hands back the answers that it paid for', async () => {
  const run = await cluster(4, (request) => (isJudge(request) ? { fault: 'hang' } : 'An answer'));
  const leaving = run.worker();
  const coordinator = run.coordinator();
  await expect.poll(() => run.endpoint.requests.length, eventually).toBe(8);
  leaving.child.kill('SIGTERM');
  expect((await leaving.done).code).toBe(143);
  run.state.reply = evenPasses;
  run.worker('--workers', '2');
  expect((await coordinator.done).code).toBe(0);
  expectEachOnce(run, 4);
  expect(run.endpoint.requests.filter((request) => !isJudge(request))).toHaveLength(4);
});

test('a worker with another reward config is refused, and so is a second run on the queue', async () => {
  const run = await cluster(2, (request) => (taskNumber(request) === 1 ? { fault: 400 } : evenPasses(request)));
  const coordinator = run.coordinator();
  const odd = await run.worker('multichallenge.resources_servers.multichallenge.aggregation_mode=min').done;
  expect([odd.code, odd.stderr, run.endpoint.requests.length]).toEqual([
    2,
    expect.stringMatching(/aggregation_mode is .* in the run, and "min" here/),
    0,
  ]);
  expect(await run.coordinator('--output', 'other.jsonl').done).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--queue-name'),
  });
  run.worker();
  expect([(await coordinator.done).code, pairs(run.scored()), pairs(run.failed())]).toEqual([3, ['0:0'], ['1:0']]);
  run.state.reply = evenPasses;
  expect((await run.coordinator('--resume').done).code).toBe(0);
  expectEachOnce(run, 2);
});

test("a worker with other code for a user's server is refused", async () => {
  const run = await cluster([{ start: 0, goal: 0, prompt: 'Do nothing' }], () => 'done');
  run.write('config.yaml', counterConfig());
  run.write('counter/app.ts', counterFiles['counter/app.ts']);
  const coordinator = run.coordinator();
  const client = new Redis(run.url);
  onTestFinished(() => client.disconnect());
  await expect.poll(() => client.exists('ng:default:announcement'), eventually).toBe(1);
  run.write('counter/app.ts', `${counterFiles['counter/app.ts']}\nexport const version = 2;`);
  expect(await run.worker().done).toMatchObject({ code: 2, stderr: expect.stringContaining('the code of counter') });
  run.write('counter/app.ts', counterFiles['counter/app.ts']);
  run.worker();
  expect((await coordinator.done).code).toBe(0);
});

test('workers share a limit on requests', async () => {
  const run = await cluster(40, () => ({ fault: 'hang' }), { max_concurrent_requests: 6 });
  await Promise.all([run.worker().ready(), run.worker().ready()]);
  run.coordinator();
  await expect.poll(() => run.endpoint.requests.length, eventually).toBeGreaterThanOrEqual(6);
  await new Promise((resolve) => setTimeout(resolve, 1500));
  expect(run.endpoint.requests).toHaveLength(6);
});

test('without Valkey, --queue is refused with the fix', async () => {
  const run = await job(1);
  expect(await run.run('--queue', `redis://127.0.0.1:${await freePort()}`)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('valkey-server'),
  });
});

test('groups stay whole through a queue, when a worker is killed, one leaves, and each takes less than a group', async () => {
  const reply = (_request, count) => (count % 23 === 0 ? { fault: 400 } : { text: String(count), delay_ms: 40 });
  const run = await cluster(
    Array.from({ length: 60 }, (_, id) => ({ prompt: `task ${id}` })),
    reply,
  );
  run.write('config.yaml', rankedConfig());
  const [doomed, leaving] = [run.worker('--concurrency', '3'), run.worker()];
  const { done } = run.coordinator('--num-repeats', '4', '--concurrency', '16');
  await run.reaches(40);
  doomed.child.kill('SIGKILL');
  await run.reaches(80);
  leaving.child.kill('SIGTERM');
  run.worker('--concurrency', '3');
  expect((await done).code).toBe(0);
  expectWholeGroups(run.scored(), 60, 4);
});
