import { writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { reportOn } from '../../src/analysis/report.ts';
import { Run, readRow } from '../../src/analysis/run.ts';
import { takeLock } from '../../src/runs/store/lock.ts';
import { cli } from '../helpers/cli.ts';
import { answering, folder, mock } from '../helpers/harness.ts';
import { judged, ngJson, replyIn, rowsOf, rubricTask } from './support.ts';

const report = async (files, options) => reportOn(await Run.open(folder(files).path('a.jsonl')), options);

test('the mean is over tasks, and each k uses the tasks that have k samples', async () => {
  const result = await report({ 'a.jsonl': rowsOf([[1, 1, 1, 1], [0, 1], [0]]) });
  expect(result).toMatchObject({ rollouts: 7, tasks: 3, failures: 0, mean_reward: 0.5 });
  expect(result.stderr).toBeCloseTo(0.5 / Math.sqrt(3), 12);
  expect(result.pass_at_k).toEqual({ 1: 0.5, 2: 1, 3: 1, 4: 1 });
  expect(result.tasks_at_k).toEqual({ 1: 3, 2: 2, 3: 1, 4: 1 });
  expect(result.equal_rewards).toEqual({ of_tasks: 2, tasks: 1, share: 0.5, always_pass: 1, never_pass: 0 });
});

test("NeMo Gym's masked rows and failures file are failures, unless since scored", async () => {
  const failure = (task, kind) => ({ _ng_task_index: task, _ng_rollout_index: 0, reward: 0, _ng_failure_class: kind });
  const usage = { response: { output: [], usage: { input_tokens: 10, output_tokens: 5 } } };
  const result = await report({
    'a.jsonl': [...rowsOf([[1, null], [1]], () => usage), { _ng_task_index: 3, reward: null }],
    'a_failures.jsonl': [failure(1, 'agent_run_error'), failure(2, 'agent_run_error'), failure(2, 'judge_failed')],
  });
  expect(result).toMatchObject({ rollouts: 2, mean_reward: 1, failures: 3 });
  expect(result.failures_by_kind).toMatchObject({ judge_failed: { count: 2 }, no_reward: { count: 1 } });
  expect(result.tokens).toEqual({ policy_model: { calls: 3, input_tokens: 30, output_tokens: 15 } });
});

test('rows without an index are grouped by id, or else stand alone', async () => {
  expect((await report({ 'a.jsonl': [{ reward: 1 }, { reward: 1 }, { reward: 0 }] })).tasks).toBe(3);
  const rows = [1, 1, 2].map((id) => ({ id, reward: id - 1 }));
  expect(await report({ 'a.jsonl': rows })).toMatchObject({ tasks: 2, mean_reward: 0.5 });
});

test("a spreadsheet's headers, decimal commas and totals are not misread", async () => {
  const dir = folder({ 'a.csv': 'Task Index;Reward\n0;0,125\n0;0,875\n1;1\n2;1,000\nTotal;3\n' });
  const result = await reportOn(await Run.open(dir.path('a.csv')));
  expect(result).toMatchObject({ rollouts: 3, tasks: 2, failures: 1, mean_reward: 0.75 });
  expect(result.notices).toEqual([expect.stringContaining('a.csv:6')]);
});

test('a damaged line, a torn one and a live run are read as far as they go, with notices', async () => {
  const dir = folder({ 'a.jsonl': '{"reward": 1}\nnonsense\n{"reward": 0}\n{"rewa' });
  const release = takeLock(dir.path('a.lock'), 'a.jsonl');
  const { code, json, stderr } = await ngJson(dir, 'report', 'a.jsonl');
  release();
  expect([code, json.rollouts, json.failures]).toEqual([0, 2, 0]);
  for (const notice of ['still being written', 'a.jsonl:2 is no JSON', 'a.jsonl:4 is cut short'])
    expect(stderr).toContain(notice);
});

test('each rollout can be read again from its place, in a gzipped run too', async () => {
  const dir = folder({ 'a.jsonl': rowsOf([[1, 0], [null]], (task) => ({ text: `é${task}😀` })) });
  writeFileSync(dir.path('b.jsonl.gz'), gzipSync(dir.text('a.jsonl')));
  for (const name of ['a.jsonl', 'b.jsonl.gz']) {
    const again = [];
    for await (const { place } of await Run.open(dir.path(name))) again.push(readRow(place));
    expect(again).toEqual(dir.rows('a.jsonl'));
  }
});

test('breakdowns, rubric items, seats, majority and length', async () => {
  const seat = (name, reward) => ({ agent: { name }, reward });
  const rows = [
    judged(0, 'YY', { meta: { level: 'easy' }, extracted_answer: '4', response: answering('x'.repeat(30)) }),
    judged(0, 'YY', { meta: { level: 'easy' }, extracted_answer: '4', response: answering('x'.repeat(30)) }),
    judged(0, 'YN', { meta: { level: 'easy' }, extracted_answer: '5', response: answering('x'.repeat(20)) }),
    judged(1, 'NN', { response: answering('x'.repeat(10)), traces: [seat('p', 0), seat('s', 1), seat('s', 0)] }),
  ].map((row, at) => ({ ...row, _ng_rollout_index: at }));
  const result = await report({ 'a.jsonl': rows }, { by: ['meta.level'] });
  expect(result.by['meta.level']).toMatchObject({ easy: { mean: 2.5 / 3, tasks: 1 }, '(none)': { mean: 0 } });
  expect(result.rubric_items.map(({ question, pass_rate }) => [question, pass_rate])).toEqual([
    ['question 1', 0.5],
    ['question 0', 0.75],
  ]);
  expect(result.by_seat).toMatchObject({ p: { mean: 0, rollouts: 1 }, s: { mean: 0.5, rollouts: 1 } });
  expect(result.majority_at_k[3]).toBe(1);
  expect(result.length.correlation).toBeCloseTo(1, 10);
  expect(result.length.within_task_correlation).toBeCloseTo(1, 10);
  await expect(report({ 'a.jsonl': rows }, { by: ['rewrd'] })).rejects.toThrow('did you mean "reward"');
});

test("a seat's pass@k counts episodes, and its own spread makes a task worth training on", async () => {
  const traces = [
    ['proposer', 0.5],
    ['solver', 1],
    ['solver', 0],
  ].map(([name, reward]) => ({ agent: { name }, reward }));
  const result = await report({ 'a.jsonl': rowsOf([[0.5, 0.5]], () => ({ traces })) });
  expect(result.by_seat.solver.pass_at_k).toEqual({ 1: 0.5, 2: 0.75 });
  expect(result.equal_rewards).toMatchObject({ of_tasks: 1, tasks: 0 });
});

test("it agrees with the run's closing report, and prices its tokens", async () => {
  const endpoint = await mock((request) => {
    if (replyIn(request) === undefined) return { text: 'An answer.' };
    return {
      text: request.text.includes('about c') ? 'unsure' : `[[${request.text.includes('about a') ? 'YES' : 'NO'}]]`,
    };
  });
  const dir = folder({ 'tasks.jsonl': [...'abc'].map((name) => rubricTask(name, { axis: 'x' })) });
  const prices = 'policy_model.responses_api_models.openai_model.prices={input: 2, output: 10}';
  const args = ['configs/multichallenge.yaml', prices, '-i', 'tasks.jsonl', '-o', 'a.jsonl', '--num-repeats', '2'];
  const { json: run } = await ngJson(dir, 'run', ...args, ...endpoint.flags);
  const { json } = await ngJson(dir, 'report', 'a.jsonl');
  expect(json).toMatchObject({ rollouts: 4, failures: 2, mean_reward: 0.5 });
  for (const key of ['rollouts', 'tasks', 'failures', 'mean_reward', 'stderr', 'ci95', 'by_axis', 'tokens'])
    expect(json[key]).toEqual(run[key]);
  const { input_tokens, output_tokens } = json.tokens.policy_model;
  expect(json.cost.total).toBeCloseTo((2 * input_tokens + 10 * output_tokens) / 1e6, 12);
  expect(json.ci95[1]).toBeGreaterThan(1);
  expect((await cli(['report', dir.path('a.jsonl')])).stdout).toContain('0.500  95% interval 0.000 to 1.000');
});

test("users' text cannot break Markdown or steer a terminal", async () => {
  const dir = folder({ 'a.jsonl': [{ reward: 1, axis: 'a|b\n<script>\x1b[2J' }] });
  expect((await cli(['report', dir.path('a.jsonl'), '--markdown'])).stdout).toContain('| a\\|b \\<script\\> \\[2J |');
  expect((await cli(['report', dir.path('a.jsonl')])).stdout).not.toContain('\x1b');
});

test('what is no run is refused', async () => {
  const dir = folder({ 'tasks.jsonl': [rubricTask('a')], 'empty.jsonl': '' });
  for (const name of ['tasks.jsonl', 'empty.jsonl', 'absent.jsonl', '.']) {
    const { code, stderr } = await cli(['report', name], { cwd: dir.path() });
    expect([code, stderr.startsWith(`error: ${name} `)]).toEqual([2, true]);
  }
});

test('a penalty is as hard as it is often incurred', async () => {
  const items = (...scores) => ({
    rubric_evaluations: [5, -3, -4].map((weight, at) => ({ question: `worth ${weight}`, weight, score: scores[at] })),
  });
  const result = await report({ 'a.jsonl': rowsOf([1, 0], (task) => (task ? items(0, 0, 1) : items(1, 0, 1))) });
  expect(result.rubric_items).toEqual([
    { question: 'worth -4', penalty: true, passed: 0, judged: 2, pass_rate: 0 },
    { question: 'worth 5', passed: 1, judged: 2, pass_rate: 0.5 },
    { question: 'worth -3', penalty: true, passed: 2, judged: 2, pass_rate: 1 },
  ]);
});

test.each([
  [
    { extracted_answer: null, reason: 'no answer: there is no box' },
    10,
    /^No reply had an answer.*format.*there is no box/,
  ],
  [{ extracted_answer: null }, 9, /^9 of 10 replies had no answer/],
  [{ extracted_answer: null, response: { output: [], incomplete_details: {} } }, 10, /raise max_output_tokens/],
  [{ generated_response: '' }, 10, /empty, or all thinking/],
  [{ error_type: 'parse_error' }, 10, /format.*parse_error/],
  [{ extracted_answer: null }, 8, null],
  [{}, 10, null],
])('with %j in %i of 10 rollouts, the notice of no answer is %s', async (fields, count, notice) => {
  const rows = rowsOf(Array(10).fill(0), (task) => (task < count ? fields : { extracted_answer: '5' }));
  expect((await report({ 'a.jsonl': rows })).no_answer_notice).toEqual(notice && expect.stringMatching(notice));
});
