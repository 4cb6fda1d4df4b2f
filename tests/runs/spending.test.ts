import { expect, test, vi } from 'vitest';
import { cli } from '../helpers/cli.ts';
import { folder, mock, startNg } from '../helpers/harness.ts';
import { evenPasses, isJudge, job, pairs } from '../helpers/runs.ts';

const done = ({ stdout }) => JSON.parse(stdout.trim().split('\n').at(-1));
const total = ({ tokens }, field) => Object.values(tokens).reduce((sum, used) => sum + used[field], 0);
const tokensOf = (result) => total(result, 'input_tokens') + total(result, 'output_tokens');

test("a budget counts the judge's calls too, holds at any concurrency and over a resume, and can be raised", async () => {
  const { run, endpoint, scored } = await job(60);
  const each = tokensOf(done(await run('--limit', '1', '--json')));
  const budget = ['--resume', '--json', '--budget-tokens', `${20 * each}`];
  const first = await run(...budget);
  expect(first).toMatchObject({ code: 1, stderr: expect.stringMatching(/budget of \d+ tokens is spent/) });
  expect(done(first)).toMatchObject({
    status: 'stopped',
    failures: 0,
    rollouts: expect.toSatisfy((n) => n === 20 || n === 21),
  });
  const calls = endpoint.requests.length;
  expect([(await run(...budget)).code, endpoint.requests.length]).toEqual([1, calls]);
  const last = await run('--resume', '--json', '--budget-tokens', `${99 * each}`);
  expect([last.code, new Set(pairs(scored())).size, total(done(last), 'calls')]).toEqual([0, 60, 120]);
});

test('a budget of cost needs prices, and the summary and the report give the cost', async () => {
  const { run, path } = await job(30);
  expect(await run('--budget-cost', '1')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--price policy_model=INPUT,OUTPUT'),
  });
  const result = done(await run('--budget-cost', '0.1', '--price', 'policy_model=100,300', '--json'));
  const cost = (100 * total(result, 'input_tokens') + 300 * total(result, 'output_tokens')) / 1e6;
  expect([result.budget_spent, result.cost.total, cost >= 0.1]).toEqual([true, cost, true]);
  expect((await cli(['report', path('out.jsonl')])).stdout).toContain(`Cost ${cost.toFixed(4)}`);
});

test('the calls of failures count once, whether their answers are kept or made again', async () => {
  const { run, state, endpoint } = await job(4, (request) => (isJudge(request) ? 'Hmm' : 'An answer'));
  await run();
  state.reply = evenPasses;
  expect(total(done(await run('--resume', '--json')), 'calls')).toBe(endpoint.requests.length);
});

async function looping(reply = () => ({ tool_calls: [{ name: 'get_weather', arguments: { city: 'Oslo' } }] })) {
  const endpoint = await mock(reply);
  const files = folder();
  const args = [
    'run',
    'example_single_tool_call',
    '-i',
    'dataset:example',
    '--limit',
    '1',
    '-o',
    'out.jsonl',
    '--json',
    ...endpoint.flags,
  ];
  return { ...files, endpoint, args };
}

test.each([[[]], [['--workers', '2']]])(
  'a rollout that loops is warned of, and ended by a budget (%j)',
  async (more) => {
    const { args, path, endpoint } = await looping();
    const result = await cli([...args, '--budget-tokens', '500', ...more], { cwd: path() });
    expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(/rollout 0:0 has made \d+ model calls/) });
    expect(done(result)).toMatchObject({ rollouts: 0, failures: 0, not_run: 1 });
    // The last may have been cut short.
    expect([0, 1]).toContain(endpoint.requests.length - total(done(result), 'calls'));
  },
);

test('after Ctrl+C, the summary and the report count the tokens of the rollouts that it cut short', async () => {
  const call = { tool_calls: [{ name: 'get_weather', arguments: { city: 'Oslo' } }] };
  const { args, path, endpoint } = await looping((_request, nth) => (nth <= 3 ? call : new Promise(() => {})));
  const run = startNg(args, { cwd: path() });
  await vi.waitUntil(() => endpoint.requests.length === 4, { timeout: 20_000 });
  run.child.kill('SIGINT');
  const result = await run.done;
  expect([result.code, total(done(result), 'calls')]).toEqual([130, 3]);
  expect(done(await cli(['report', path('out.jsonl'), '--json'])).tokens).toEqual(done(result).tokens);
});
