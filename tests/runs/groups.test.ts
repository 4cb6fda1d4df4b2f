import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { seededRandom } from '../../src/support/random.ts';
import { cli } from '../helpers/cli.ts';
import { all, gymOf } from '../helpers/gym.ts';
import { answering, folder, mock, modelBlock, post, runtimeOf, startNg } from '../helpers/harness.ts';
import { expectOneGroup, expectWholeGroups, rankedConfig } from '../helpers/hooks.ts';

const tasks = (count) => Array.from({ length: count }, (_, id) => ({ prompt: `task ${id}` }));
const different = (_request, count) => String(count ** 2);

async function ranking(reply = different, { rows = tasks(3), server = {} } = {}) {
  const endpoint = await mock(reply);
  const config = { ...rankedConfig(server), policy_model: modelBlock(endpoint, { max_retries: 0 }) };
  const files = folder({ 'tasks.jsonl': rows, 'config.yaml': config });
  const gym = await gymOf(files.path('config.yaml'));
  const run = (options) =>
    gym.run(files.path('tasks.jsonl'), { output: files.path('out.jsonl'), repeats: 4, ...options });
  return {
    ...files,
    endpoint,
    gym,
    run,
    scored: () => files.rows('out.jsonl'),
    failed: () => files.rows('out_failures.jsonl'),
  };
}

test('whatever the concurrency, the cap and the faults, a group is scored whole or not at all', async () => {
  const some = (max) => fc.integer({ min: 1, max });
  const property = fc.asyncProperty(some(5), some(9), some(6), fc.nat(), async (repeats, concurrency, spare, seed) => {
    const random = seededRandom(seed);
    const reply = (...args) => (random() < 0.35 ? { fault: 500 } : different(...args));
    const { gym } = await ranking(reply, { server: { max_sessions: repeats + spare - 1 } });
    const lines = await all(gym.collect(tasks(6), { repeats, concurrency }));
    expect(lines).toHaveLength(6 * repeats);
    for (let from = 0; from < lines.length; from += repeats) {
      const members = lines.slice(from, from + repeats);
      expect(new Set(members.map((line) => `${line._ng_task_index} ${line.failure_kind}`)).size).toBe(1);
      if (!members[0].failure_kind) expectOneGroup(members, repeats);
    }
  });
  await fc.assert(property, { seed: 13, numRuns: 12 });
});

test('a group that failed keeps its answers, and a resume scores them without the policy', async () => {
  const job = await ranking();
  vi.stubEnv('RANKED_BROKEN', 'task 1');
  expect(await job.run({ concurrency: 1 })).toMatchObject({ status: 'complete', rollouts: 8, failures: 4 });
  vi.unstubAllEnvs();
  expect(await job.run({ mode: 'resume' })).toMatchObject({ rollouts: 12, failures: 0 });
  expectWholeGroups(job.scored(), 3, 4);
  expect([job.endpoint.requests.length, job.failed()]).toEqual([12, []]);
});

test.each([
  ['torn by a crash', (text) => text.slice(0, -30)],
  ['short of a line in the middle', (text) => text.split('\n').toSpliced(5, 1).join('\n')],
])('a group that is %s is scored again as a whole', async (_name, damage) => {
  const job = await ranking();
  await job.run();
  job.write('out.jsonl', damage(job.text('out.jsonl')));
  expect(await job.run({ mode: 'resume' })).toMatchObject({ status: 'complete', rollouts: 12 });
  expectWholeGroups(job.scored(), 3, 4);
  expect([job.endpoint.requests.length, job.failed()]).toEqual([13, []]);
});

test('a resume refuses groups of another size', async () => {
  const job = await ranking();
  await job.run();
  await expect(job.run({ mode: 'resume', repeats: 5 })).rejects.toThrow('in a group of 4, and its task now has 5');
});

test("the rows of one task are one group wherever they lie, and a run's answers are scored again as groups", async () => {
  const job = await ranking(different, { rows: [...tasks(2), ...tasks(2), ...tasks(2)] });
  await job.run({ repeats: 1 });
  expectWholeGroups(job.scored(), 2, 3);
  const { code } = await cli(['reverify', 'config.yaml', '-i', 'out.jsonl', '-o', 'again.jsonl'], { cwd: job.path() });
  expect([code, job.endpoint.requests.length]).toEqual([0, 6]);
  expectWholeGroups(job.rows('again.jsonl'), 2, 3);
});

test('a group of one gets a warning, and one that cannot fit the cap stops the run', async () => {
  const job = await ranking(different, { server: { max_sessions: 3 } });
  await all(job.gym.collect(tasks(1)));
  expect(job.gym.said).toEqual([expect.stringContaining('a task has one rollout')]);
  expect(await job.run()).toMatchObject({ status: 'stopped', reason: expect.stringContaining('raise max_sessions') });
});

test('under --workers a group stays whole, in collection and when it is posted row by row', async () => {
  const job = await ranking((...args) => (args[1] % 7 === 0 ? { fault: 500 } : different(...args)), {
    server: { num_rollouts_per_prompt: 4 },
  });
  const flags = ['run', 'config.yaml', '--workers', '2', '--json'];
  const server = startNg([...flags, '--port', '0'], { cwd: job.path() });
  const { code } = await cli(
    [...flags, '-i', 'tasks.jsonl', '-o', 'out.jsonl', '--num-repeats', '4', '--concurrency', '3'],
    { cwd: job.path() },
  );
  expect(code).toBe(0);
  expectWholeGroups(job.scored(), 3, 4);
  const { ranked_agent: agent } = (await server.ready()).servers;
  const replies = await Promise.all([1, 2, 3, 4].map(() => post(`${agent}/run`, { prompt: 'one task' })));
  expectOneGroup(
    replies.map(({ body }) => body),
    4,
  );
});

test('a trainer must say how large its groups are, and a group that never fills is masked', async () => {
  const values = { policy_model: modelBlock(await mock(different)), group_timeout_s: 0.2 };
  const { urls } = await runtimeOf(rankedConfig(), { values, serve: 'all' });
  expect((await post(`${urls.ranked_agent}/run`, { prompt: 'a' })).body).toMatchObject({
    mask_sample: true,
    failure_reason: expect.stringContaining('num_rollouts_per_prompt'),
  });
  const verify = async (text, _ng_group_id) => {
    const row = { prompt: 'a', _ng_group_id, _ng_group_size: 2 };
    const { cookie } = await post(`${urls.ranked}/seed_session`, row);
    return (await post(`${urls.ranked}/verify`, { ...row, response: answering(text) }, { cookie })).body;
  };
  const [first, lone, second] = await Promise.all([verify('1', 'x'), verify('5', 'y'), verify('9', 'x')]);
  expectOneGroup([first, second], 2);
  expect(lone).toMatchObject({ mask_sample: true, failure_reason: expect.stringContaining('group_timeout_s') });
});
