import { expect, test } from 'vitest';
import { cli } from '../helpers/cli.ts';
import { folder, mock, modelBlock } from '../helpers/harness.ts';

const sums = (factor) =>
  Array.from({ length: 12 }, (_, n) => ({ question: `${n} * ${factor}?`, expected_answer: `${n * factor}` }));
const quiz = Array.from({ length: 12 }, (_, n) => ({
  question: `Fruit ${n}?`,
  choices: ['Leek', 'Plum'],
  answer: 'B',
}));

/** Knows every quiz question but the first `slips`, and the sums if it is `sound`. */
const model =
  (sound, slips) =>
  ({ text }) => {
    const [, n, factor] = /(\d+)(?: \* (\d+))?/.exec(text);
    return `\\boxed{${factor ? (sound ? n * factor : -1) : n < slips ? 'A' : 'B'}}`;
  };

async function project() {
  const [good, poor] = [await mock(model(true, 0)), await mock(model(false, 1))];
  const files = folder({
    'quiz.jsonl': quiz,
    'doubles/test.jsonl': sums(2),
    'triples.jsonl': sums(3),
    'mine.yaml': { config_paths: ['configs/math.yaml'], input_jsonl_fpath: 'triples.jsonl' },
  });
  const ng = (...args) => cli(args, { cwd: files.path() });
  const models = ['--model', `org/good=${good.url}`, '--model', 'po|or', '--model-url', poor.url];
  const evaluate = (...more) =>
    ng('eval', 'mcqa=quiz.jsonl', 'math=doubles/test.jsonl', 'mine.yaml', ...models, '-o', 'out', ...more);
  return { ...files, good, poor, ng, evaluate, calls: () => good.requests.length + poor.requests.length };
}

test('two models on three benchmarks give one table, and ng report gives it again', async () => {
  const { evaluate, ng, good, poor, calls } = await project();
  const { code, stdout } = await evaluate();
  expect([code, good.requests[0].body.model, poor.requests[0].body.model]).toEqual([0, 'org/good', 'po|or']);
  expect(stdout.split('\n', 3).map((line) => line.split(/ {2,}/))).toEqual([
    ['model', 'quiz', 'doubles', 'mine'],
    ['org/good', ...Array(3).fill('1.000 (1.000 to 1.000)')],
    ['po|or', '0.917 (0.733 to 1.000)', ...Array(2).fill('0.000 (0.000 to 0.000) *')],
  ]);
  const runs = ['quiz', 'doubles', 'mine'].flatMap((name) => [`out/${name}/org_good.jsonl`, `out/${name}/po_or.jsonl`]);
  expect([(await ng('report', ...runs)).stdout, (await ng('report', 'out')).stdout]).toEqual([stdout, stdout]);
  expect((await ng('report', 'out', '--markdown')).stdout).toContain(
    '| po\\|or | 0.917 (0.733 to 1.000) | 0.000 (0.000 to 0.000) \\* |',
  );
  const { runs: reports, table } = JSON.parse((await evaluate('--resume', '--json')).stdout);
  expect([reports.map(({ file }) => file), calls()]).toEqual([runs, 72]);
  expect(table.cells[1]).toMatchObject({
    model: 'po|or',
    benchmark: 'quiz',
    best: false,
    below_best: false,
    p_value: expect.closeTo(0.339, 3),
  });
  expect(await evaluate()).toMatchObject({ code: 2, stderr: expect.stringContaining('pass --resume') });
});

test('one budget holds for all the runs, which a resume finishes', async () => {
  const { evaluate, calls } = await project();
  const whole = JSON.parse((await evaluate('--json', '-o', 'trial')).stdout).runs.slice(0, 3);
  const [one, two, three] = whole.map(({ tokens: { policy_model: used } }) => used.input_tokens + used.output_tokens);
  const stopped = await evaluate('--budget-tokens', `${one + two + Math.floor(three / 2)}`, '--concurrency', '1');
  expect(stopped).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/! org\/good on doubles: [67] rollouts scored, 0 failed, [56] not run/),
  });
  expect([(await evaluate('--resume')).code, calls()]).toEqual([0, 144]);
});

test("a model whose key is refused has no score, and the other's runs go on", async () => {
  const { ng, good } = await project();
  const locked = await mock('', { apiKey: 'right' });
  const { code, stdout } = await ng(
    'eval',
    'mcqa=quiz.jsonl',
    'mine.yaml',
    '--model',
    'a',
    '--model',
    'b',
    '--model-url',
    locked.url,
    '--model-url',
    good.url,
    '--json',
  );
  const cells = JSON.parse(stdout).table.cells.map((cell) => [
    cell.model,
    cell.mean_reward,
    cell.best,
    cell.below_best,
  ]);
  expect([code, cells]).toEqual([
    1,
    [
      ['a', null, false, false],
      ['b', 1, true, false],
      ['b', 1, true, false],
    ],
  ]);
});

test('whatever is wrong with a later benchmark is found before the first call', async () => {
  const { evaluate, write, calls, good } = await project();
  write('fixed.yaml', { config_paths: ['mine.yaml'], policy_model: modelBlock(good) });
  for (const [more, message] of [
    [['math=quiz.jsonl'], /use mcqa/],
    [['fixed.yaml'], /fixed would not run --model org\/good/],
    [['--model-api-key', 'a', '--model-api-key', 'b', '--model-api-key', 'c'], /given 3 times for 2 models/],
    [['--budget-cost', '1', '--price', 'org/good=1,2'], /needs every model's prices/],
    [['--price', 'god=1,2'], /no such model/],
  ])
    expect(await evaluate(...more)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  expect(calls()).toBe(0);
});

test("ordinary runs make a table too: checkpoints of one name are rows, and a mix's environments are columns", async () => {
  const { ng, good, poor } = await project();
  await ng(
    'run',
    'math',
    'mcqa',
    '-i',
    'math=triples.jsonl',
    '-i',
    'mcqa=quiz.jsonl',
    '-o',
    'step1.jsonl',
    ...poor.flags,
  );
  await ng(
    'run',
    'math',
    'mcqa',
    '-i',
    'math=triples.jsonl',
    '-i',
    'mcqa=quiz.jsonl',
    '-o',
    'step2.jsonl',
    ...good.flags,
  );
  await ng('run', 'math', '-i', 'doubles/test.jsonl', '-o', 'other.jsonl', ...good.flags);
  const { runs, table } = JSON.parse(
    (await ng('report', 'step1.jsonl', 'step2.jsonl', 'other.jsonl', '--json')).stdout,
  );
  expect(runs.map(({ rollouts }) => rollouts)).toEqual([24, 24, 12]);
  expect(table.cells.map((cell) => [cell.model, cell.benchmark, cell.below_best])).toEqual([
    ['mock (step1)', 'math (triples.jsonl)', true],
    ['mock (step2)', 'math (triples.jsonl)', false],
    ['mock (step1)', 'mcqa', false],
    ['mock (step2)', 'mcqa', false],
    ['mock', 'math (test.jsonl)', false],
  ]);
});

test('a suite runs each of its benchmarks, with its repeats, as a column', async () => {
  const { ng, write, good } = await project();
  const listing = (name, file, num_repeats) => ({
    responses_api_agents: { simple_agent: { datasets: [{ name, type: 'benchmark', jsonl_fpath: file, num_repeats }] } },
  });
  write('benchmarks/both/config.yaml', {
    config_paths: ['configs/math.yaml', 'resources_servers/mcqa/configs/mcqa.yaml'],
    math_simple_agent: listing('triples', 'triples.jsonl', 2),
    mcqa_simple_agent: listing('quiz', 'quiz.jsonl', 1),
  });
  const { cells } = JSON.parse((await ng('eval', 'both', ...good.flags, '--json')).stdout).table;
  expect(cells.map(({ benchmark, rollouts }) => [benchmark, rollouts])).toEqual([
    ['both/math', 24],
    ['both/mcqa', 12],
  ]);
});
