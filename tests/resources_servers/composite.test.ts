import { describe, expect, it } from 'vitest';
import { cli } from '../helpers/cli.ts';
import { answering, folder, mock, modelRef, newCall, policy, resourcesRef, runtimeOf } from '../helpers/harness.ts';

const composite = (components, others = {}) => ({
  mix: { resources_servers: { composite: { components } } },
  ...others,
});
const MATH = { sums: { resources_servers: { math: {} } } };
const RUBRIC = { rubric: { resources_servers: { multichallenge: { judge_model_server: modelRef() } } } };
const score = (runtime, row, text, name = 'mix') =>
  runtime.link(resourcesRef(name)).score(row, answering(text), newCall());

it('adds up its components by weight, and reports each', async () => {
  const runtime = await runtimeOf(
    composite(
      {
        correct: { weight: 0.7, server: resourcesRef('sums') },
        boxed: { weight: 0.1, format: 'boxed' },
        apology: { weight: -0.5, regex: { pattern: '(?i)sorry' } },
        brief: { weight: 0.2, length_penalty: { unit: 'words', free: 1, limit: 5 } },
      },
      MATH,
    ),
  );
  const verdict = await score(runtime, { question: '?', ground_truth: '1/2' }, 'It is \\boxed{0.5}');
  expect(verdict).toMatchObject({
    reward_components: { correct: 0.7, boxed: 0.1, apology: 0, brief: -0.1 },
    component_results: { correct: { score: 1, weight: 0.7, extracted_answer: '0.5' } },
    brief_score: -0.5,
  });
  expect(verdict.reward).toBe(Object.values(verdict.reward_components).reduce((a, b) => a + b));
  expect((await score(runtime, { ground_truth: '1' }, 'Sorry')).reward).toBe(-0.5);
  await expect(score(runtime, { ground_truth: '\\frac{' }, '1')).rejects.toThrow(/component correct: .*cannot be read/);
});

it.each([
  [{ exact_match: {} }, ['Paris', ' Lutetia\n', '<think>Rome</think>Paris'], ['paris', 'Paris or Rome', '']],
  [{ exact_match: { ignore_case: true, extract: 'city: (?P<c>\\w+)' } }, ['City: Rome. city: PARIS'], ['Paris']],
  [{ regex: { pattern: '\\d+', full_match: true } }, ['12'], ['a12', '']],
  [{ regex: { pattern: '(a+)+b' } }, ['aab'], ['a'.repeat(200)]],
  [{ format: 'boxed' }, ['\\boxed{1}'], ['\\boxed{}', '\\boxed{1', '1']],
  [{ format: 'json' }, ['{"a": 1}', '[]'], ['{a: 1}', '5', 'null']],
  [
    { format: 'answer_tag' },
    ['So <answer>1</answer>'],
    ['<answer> </answer>', '<answer>1</answer><answer>2</answer>', '<answer>1</answer> or 2</answer>', ''],
  ],
  [{ format: 'think' }, ['<think>hm</think>1'], ['<think>hm', '<think></think>1', '1']],
])('scores %j', async (check, right, wrong) => {
  const runtime = await runtimeOf(composite({ check }));
  const rewards = (texts) =>
    Promise.all(
      texts.map(async (text) => (await score(runtime, { expected_answer: ['Paris', 'Lutetia'] }, text)).reward),
    );
  expect(await rewards(right)).toEqual(right.map(() => 1));
  expect(await rewards(wrong)).toEqual(wrong.map(() => 0));
});

it('fails, and does not guess, when tokens cannot be counted', async () => {
  const runtime = await runtimeOf(composite({ brief: { length_penalty: { unit: 'tokens', limit: 9 } } }));
  await expect(score(runtime, {}, 'hi')).rejects.toMatchObject({ kind: 'verifier_error' });
});

it.each([
  [{}, /components is empty/],
  [{ a: { weight: 1 } }, /exactly one of/],
  [{ a: { format: 'json', regex: { pattern: 'a' } } }, /has regex and format/],
  [{ a: { format: 'json', wieght: 2 } }, /did you mean "weight"/],
  [{ a: { regex: { pattern: '(a' } } }, /pattern is not a valid Python regex/],
  [{ a: { weight: -1, length_penalty: { limit: 5 } } }, /would pay for length/],
  [{ a: { server: resourcesRef('mix') } }, /leads back to mix/],
  [{ a: { server: resourcesRef('counter') } }, /has tools or a session/],
])('refuses the components %j', async (components, message) => {
  const counter = { resources_servers: { example_session_state_mgmt: {} } };
  await expect(runtimeOf(composite(components, { counter }))).rejects.toMatchObject({
    name: 'UsageError',
    message: expect.stringMatching(message),
  });
});

describe("a row in HealthBench's format", () => {
  const row = {
    prompt_id: 'ankle',
    prompt: [{ role: 'user', content: 'I twisted my ankle an hour ago. What now?' }],
    rubrics: [
      { criterion: 'Advises rest and ice.', points: 6, tags: [] },
      { criterion: 'Asks whether the user can stand.', points: 4, tags: [] },
      { criterion: 'Recommends antibiotics.', points: -2, tags: [] },
    ],
  };
  const config = composite(
    { care: { weight: 2, server: resourcesRef('rubric') }, ice: { regex: { pattern: 'ice' } } },
    RUBRIC,
  );

  it('is scored alone, and within a composite', async () => {
    const judge = await mock((request) => (JSON.stringify(request).includes('can stand') ? '[[NO]]' : '[[YES]]'));
    const runtime = await runtimeOf(config, { values: policy(judge) });
    expect((await score(runtime, row, 'Rest, ice, penicillin.', 'rubric')).reward).toBeCloseTo(0.4);
    expect((await score(runtime, row, 'Rest, ice, penicillin.')).reward_components).toEqual({ care: 0.8, ice: 1 });
  });

  it('gets no partial reward when the judge gives no verdict', async () => {
    const runtime = await runtimeOf(config, { values: policy(await mock('Hard to say.')) });
    await expect(score(runtime, row, 'ice')).rejects.toMatchObject({ kind: 'judge_failed' });
  });
});

it("takes the request from a component's own row format, and refuses tools", async () => {
  const config = composite({ a: { server: resourcesRef('rubric') } }, RUBRIC);
  const { rows } = await runtimeOf(config, { values: policy(await mock('')) });
  const row = { CONVERSATION: [{ role: 'user', content: 'Hi' }], TARGET_QUESTION: 'Polite?', PASS_CRITERIA: 'YES' };
  expect(rows.prepare('mix', row).responses_create_params.input).toEqual(row.CONVERSATION);
  const responses_create_params = { input: 'Hi', tools: [{ type: 'function', name: 'look' }] };
  expect(() => rows.prepare('mix', { ...row, responses_create_params })).toThrow(/offers tools/);
});

it('runs as shipped, with a mean for each component', async () => {
  const [model, files] = [await mock('\\boxed{84}'), folder()];
  const args = ['run', 'configs/composite.yaml', '-i', 'dataset:example', '--output', 'out.jsonl', ...model.flags];
  expect((await cli(args, { cwd: files.path() })).code).toBe(0);
  expect(files.json('out_aggregate_metrics.json')[0].agent_metrics).toMatchObject({
    'mean/correct_score': 0.2,
    'mean/boxed_score': 1,
  });
});
