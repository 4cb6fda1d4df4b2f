import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Turns } from '../../src/runs/turns.ts';
import { cli } from '../helpers/cli.ts';
import { agentBlock, folder, mock } from '../helpers/harness.ts';
import { pairs } from '../helpers/runs.ts';

const sums = (length) => Array.from({ length }, (_, n) => ({ question: `${n} * 0?`, expected_answer: '0' }));
const quiz = (length) =>
  Array.from({ length }, (_, n) => ({ question: `Fruit ${n}?`, choices: ['Leek', 'Plum'], answer: 'B' }));
const MIX = [
  { input: 'sums.jsonl', agent: 'math', weight: 3 },
  { input: 'quiz.jsonl', agent: 'mcqa_simple_agent' },
];

/** The policy is right on the sums, and wrong on the quiz. */
async function project(more = {}) {
  const state = { quiz: 'A' };
  const endpoint = await mock(({ text }) => `\\boxed{${text.includes('Fruit') ? state.quiz : 0}}`);
  const files = folder({ 'sums.jsonl': sums(12), 'quiz.jsonl': quiz(8), 'mix.yaml': { mix: MIX }, ...more });
  const ng = (...args) => cli(args, { cwd: files.path() });
  const run = (...args) => ng('run', 'math', 'mcqa', ...endpoint.flags, '-o', 'out.jsonl', ...args);
  const agents = () =>
    files
      .rows('out.jsonl')
      .sort((a, b) => a._ng_task_index - b._ng_task_index)
      .map((row) => row.agent_ref.name[1])
      .join('');
  return { ...files, endpoint, state, ng, run, agents };
}

test('after any number of turns, each part is within one of its share', () => {
  const weights = fc.array(fc.oneof(fc.integer({ min: 1, max: 50 }), fc.constantFrom(0.1, 0.25, 0.7)), {
    minLength: 1,
    maxLength: 7,
  });
  const property = fc.property(weights, (own) => {
    const [turns, total] = [new Turns(own), own.reduce((a, b) => a + b)];
    const gaps = Array.from({ length: 200 }, (_, at) => {
      turns.next();
      return Math.max(...own.map((weight, part) => Math.abs(turns.counts[part] - ((at + 1) * weight) / total)));
    });
    expect(Math.max(...gaps)).toBeLessThan(1);
  });
  fc.assert(property, { seed: 18 });
});

test('repeated inputs all run, and every figure has its environment', async () => {
  const { run, ng, json, agents } = await project();
  const { code, stdout } = await run('-i', 'math=sums.jsonl', '-i', 'mcqa=quiz.jsonl');
  expect([code, agents()]).toEqual([0, 'acaac'.repeat(4)]);
  for (const text of [stdout, (await ng('report', 'out.jsonl')).stdout]) {
    expect(text).toMatch(
      /math \(math_simple_agent\) +1\.000 +12 tasks.*\n +mcqa \(mcqa_simple_agent\) +0\.000 +8 tasks/,
    );
    expect(text).toContain('mcqa (mcqa_simple_agent): Tokens');
  }
  expect(
    json('out_aggregate_metrics.json')
      .map((entry) => entry._ng_environment)
      .sort(),
  ).toEqual(['math', 'mcqa']);
  const report = JSON.parse((await ng('report', 'out.jsonl', '--json')).stdout);
  expect(report).toMatchObject({
    mean_reward: 0.6,
    by_agent: {
      math_simple_agent: { environment: 'math', rollouts: 12, not_run: 0, pass_at_k: { 1: 1 } },
      mcqa_simple_agent: { environment: 'mcqa', rollouts: 8, mean_reward: 0 },
    },
  });
});

test('a mix keeps its weights under a limit, is extended by a resume, and refuses other weights', async () => {
  const { run, agents, write, rows } = await project();
  expect([(await run('mix.yaml', '--limit', '8')).code, agents()]).toEqual([0, 'aaacaaac']);
  write('other.yaml', { mix: MIX.map((part) => ({ ...part, weight: 1 })) });
  expect(await run('other.yaml', '--resume')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('mix.0.weight was 3'),
  });
  expect((await run('mix.yaml', '--resume')).stderr).toContain('sums.jsonl runs out after 16 tasks');
  expect([agents(), new Set(pairs(rows('out.jsonl'))).size]).toEqual([`${'aaac'.repeat(4)}cccc`, 20]);
});

test("each part has its own columns, and files' own indexes do not clash", async () => {
  const { run, rows } = await project({
    'a.jsonl': [{ _ng_task_index: 0, task: '1 * 0?', key: 0 }],
    'b.jsonl': [{ _ng_task_index: 0, ...quiz(1)[0] }],
    'own.yaml': {
      mix: [
        { input: 'math=a.jsonl', field_map: { question: 'task', answer: 'key' }, num_repeats: 2 },
        { input: 'mcqa=b.jsonl' },
      ],
    },
  });
  expect([(await run('own.yaml')).code, pairs(rows('out.jsonl'))]).toEqual([0, ['0:0', '0:1', '1:0']]);
});

test.each([
  [['-i', 'math=sums.jsonl', '-i', 'mcqaa=quiz.jsonl'], /did you mean "mcqa"/],
  [['mix=[{input: sums.jsonl, agent: math, wieght: 2}]'], /did you mean "weight"/],
  [['mix=[{input: sums.jsonl, agent: math, weight: 0}]'], /mix.0.weight/],
  [['mix.yaml', '-o', 'quiz.jsonl', '--overwrite'], /would overwrite the input/],
  [['-i', 'sums.jsonl', 'fan_out={a: [math_simple_agent, math_simple_agent]}'], /each once/],
])('%j is refused', async (args, message) => {
  expect(await (await project()).run(...args)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
});

test('a path may hold an equals sign, and a data set that each agent has is a mix', async () => {
  const { run, agents } = await project({ 'split=test/t.jsonl': sums(2) });
  expect([(await run('-i', 'split=test/t.jsonl', '-a', 'math_simple_agent')).code, agents()]).toEqual([0, 'aa']);
  expect([(await run('-i', 'dataset:example', '--overwrite', '--limit', '3')).code, agents()]).toEqual([0, 'aac']);
});

test('fan_out gives each agent a copy of a task, with repeats for each', async () => {
  const tasks = sums(3).map((row, at) => ({
    ...row,
    ...(at === 0 ? { agent_ref: { name: 'second' } } : { task_source: 'shared' }),
  }));
  const config = { second: agentBlock('math'), fan_out: { shared: ['math_simple_agent', 'second'] } };
  const { run, rows } = await project({ 't.jsonl': tasks, 'fan.yaml': config });
  const { stdout } = await run('fan.yaml', '-i', 't.jsonl', '--num-repeats', '2', '--limit', '2', '--json');
  const made = rows('out.jsonl').map(
    (row) => `${row._ng_task_index}:${row._ng_rollout_index} ${row.agent_ref.name[0]}`,
  );
  expect(made.sort()).toEqual(['0:0 s', '0:1 s', '1:0 m', '1:1 m', '1:2 s', '1:3 s']);
  expect(JSON.parse(stdout).by_agent).toMatchObject({
    second: { rollouts: 4, tasks: 2 },
    math_simple_agent: { rollouts: 2 },
  });
});

test('ng compare tells which environment moved', async () => {
  const { run, ng, state } = await project();
  await run('mix.yaml');
  state.quiz = 'B';
  await run('mix.yaml', '-o', 'b.jsonl');
  const { by, by_agent } = JSON.parse((await ng('compare', 'out.jsonl', 'b.jsonl', '--by', 'agent', '--json')).stdout);
  expect(by.agent).toEqual(by_agent);
  expect(by_agent).toMatchObject({
    math_simple_agent: { difference: 0 },
    mcqa_simple_agent: { difference: 1, verdict: 'better' },
  });
  expect((await ng('compare', 'out.jsonl', 'b.jsonl')).stdout).toMatch(/mcqa \(mcqa_simple_agent\) +0.000 → 1.000/);
});

test('values that are spelt in several ways are one group, with a notice', async () => {
  const rows = [' algebra ', 'ALGEBRA', 'algebra', 'sets'].map((topic, id) => ({
    id: Math.min(id, 2),
    question: `Q${id}`,
    topic,
    reward: id % 2,
  }));
  const { ng } = await project({ 'a.jsonl': rows });
  const { by, notices } = JSON.parse((await ng('report', 'a.jsonl', '--by', 'topic', '--json')).stdout);
  expect(by.topic).toMatchObject({ algebra: { tasks: 3 }, sets: { tasks: 1 } });
  expect(notices).toEqual([expect.stringContaining('one id, such as 2'), expect.stringContaining('"ALGEBRA"')]);
});

test("a multi-agent run's headline is by seat", async () => {
  const { flags } = await mock(({ text }) =>
    text.includes('Six times seven') ? '\\boxed{42}' : '{"problem": "Six times seven", "answer": 42}',
  );
  const { stdout } = await cli(['run', 'proposer_solver', '-i', 'dataset:example', '--limit', '2', ...flags], {
    cwd: folder().path(),
  });
  expect(stdout.match(/^Mean reward.*?\d\.\d+/gm)).toEqual([
    'Mean reward of proposer 0.000',
    'Mean reward of solver 1.000',
  ]);
});

test("Atropos's commands keep the weights past a part's end, and report under each environment's name", async () => {
  const { ng, endpoint, rows, json } = await project({ 'sums.jsonl': sums(2) });
  const common = ['math', 'mcqa', 'mix.yaml', '--openai.base_url', endpoint.url, '--openai.model_name', 'mock'];
  const steps = '--env.total_steps 12 --env.group_size 2 --env.max_num_workers 1 --openai.server_type vllm'.split(' ');
  expect(await ng('atropos', 'process', ...common, ...steps, '--metrics-file', 'train.jsonl')).toMatchObject({
    code: 0,
  });
  expect(
    rows('data/math.jsonl')
      .map(({ scores }) => scores[0])
      .join(''),
  ).toBe('111011101110');
  const logged = (name) => Object.assign({}, ...rows(name).map((line) => line.metrics ?? line));
  expect(logged('train.jsonl')).toMatchObject({
    'train/mean_reward': 0.75,
    'train/math/mean_reward': 1,
    'train/mcqa/mean_reward': 0,
  });
  await ng('atropos', 'evaluate', ...common, '--metrics-file', 'eval.jsonl', '--env.data_dir_to_save_evals', 'evals');
  expect(logged('eval.jsonl')).toMatchObject({
    'eval/mean_reward': 0.2,
    'eval/math/mean_reward': 1,
    'eval/mcqa/pass@1/accuracy': 0,
  });
  expect(json('evals/metrics.json').results['atropos|mcqa_eval|0']).toMatchObject({ 'eval/mean_reward': 0 });
});
