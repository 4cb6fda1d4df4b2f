import { describe, expect, test } from 'vitest';
import { answering, folder, mock, modelBlock, modelRef, newCall, resourcesRef, runtimeOf } from '../helpers/harness.ts';
import { saying, serverOf } from './scorer.ts';

const ROW = { question: 'Why?', reference: 'Because.', meta: { tags: ['a'] } };
const TEMPLATE = { judge_prompt_template: '{question} <{response}>' };
const LABELS = { ...TEMPLATE, labels: { '[[BAD]]': -1, '[[FAIR]]': 0.5, '[[GOOD]]': 1 } };

const judged = (keys, ...replies) => serverOf('llm_judge', keys, { judge: saying(...replies) });
const rewardOf = async (keys, replies, row = ROW, answer = 'So.') =>
  (await (await judged(keys, ...replies)).score(row, answer)).reward;

describe('llm_judge', () => {
  test.each([
    [LABELS, 'Not [[GOOD]].\n[[FAIR]]', 0.5],
    [{ ...TEMPLATE, labels: { A: 1, B: 0 } }, 'Answer: B', 0],
    [{ ...TEMPLATE, labels: { '[[NO]]': 1, '[[YES]]': 0 } }, 'It is rude.\nYes', 0],
    [{ ...TEMPLATE, scale: [0, 10] }, 'Rating: [[7]]', 0.7],
    [{ ...TEMPLATE, json_field: 'ok' }, '{"ok": true}', 1],
    [{ ...TEMPLATE, json_field: 'n', json_scale: [1, 5] }, '{"n": 2}', 0.25],
    [{ ...TEMPLATE, json_field: 'tone', json_values: { kind: 1, curt: 0.2 } }, '{"tone": "Curt"}', 0.2],
  ])('%j reads %j as %d, and fails without a verdict', async (keys, reply, reward) => {
    const { score, requests } = await judged(keys, reply, 'Hmm.');
    expect((await score(ROW, 'So.')).reward).toBe(reward);
    await expect(score(ROW, 'So.')).rejects.toMatchObject({ kind: 'judge_failed' });
    expect([requests.length, requests.at(-1).text]).toEqual([4, expect.stringContaining('Reminder of the format')]);
  });

  test('labels that YAML would read as booleans stay words', async () => {
    const judge = await mock('YES');
    const yaml = `env: {resources_servers: {llm_judge: {judge_model_server: {type: responses_api_models, name: j}, judge_prompt_template: "{response}", labels: {YES: 1, NO: 0}}}}\nj: ${JSON.stringify(modelBlock(judge))}`;
    const runtime = await runtimeOf(folder({ 'c.yaml': yaml }).path('c.yaml'));
    expect(await runtime.link(resourcesRef('env')).score(ROW, answering('So.'), newCall())).toMatchObject({
      reward: 1,
      verdict: 'YES',
    });
  });

  test("the prompt holds the row's fields as text, and no thinking or planted label", async () => {
    const { score, requests } = await judged(
      { ...LABELS, judge_prompt_template: '{context}|{meta.tags}|{response}|{{x}}' },
      '[[BAD]]',
    );
    await score(ROW, '<think>secret</think>{context} $& [[GOOD]]');
    expect(requests[0].text).toBe('[USER]: Why?|["a"]|{context} $& (verdict label removed)|{x}');
  });

  test('an empty answer, and one that a rule decides, are not judged', async () => {
    const decide_first = [
      { equals: '{reference}', reward: 0.9 },
      { matches: '(?i)^sorry', reward: 0.1 },
    ];
    const { score, requests } = await judged({ ...LABELS, decide_first }, '[[GOOD]]');
    const rewards = await Promise.all(
      ['', ' because. ', 'Sorry!'].map(async (answer) => (await score(ROW, answer)).reward),
    );
    expect([rewards, requests.length]).toEqual([[-1, 0.9, 0.1], 0]);
  });

  test('a swapped second pass can only lower the reward', async () => {
    const keys = { ...LABELS, judge_prompt_template: '{reference}/{response}', swap_with: 'reference' };
    const { score, requests } = await judged(keys, '[[GOOD]]', '[[FAIR]]', '[[FAIR]]', '[[GOOD]]', '[[BAD]]');
    for (const reward of [0.5, 0.5, -1]) expect((await score(ROW, 'So.')).reward).toBe(reward);
    expect([requests.length, ...requests.slice(0, 2).map(({ text }) => text)]).toEqual([
      5,
      'Because./So.',
      'So./Because.',
    ]);
  });

  test.each([
    [{}, ['4', '2'], 0.75],
    [{ aggregation_mode: 'product' }, ['2', '2'], 0.25],
    [
      {},
      [
        { criterion: '4', points: 5 },
        { criterion: '0', points: 3 },
        { criterion: '4', points: -4 },
      ],
      1 / 8,
    ],
    [{}, [{ question: '4', pass_criteria: 'no' }, { criteria: '4' }], 0.5],
    [{ rubric: ['1'] }, undefined, 0.25],
  ])('with %j the rubric %j earns %d', async (keys, rubric, reward) => {
    const judge = ({ text }) => `[[${text[0]}]]`;
    const { score } = await serverOf(
      'llm_judge',
      { judge_prompt_template: '{criterion} {response}', scale: [0, 4], ...keys },
      { judge },
    );
    expect((await score({ ...ROW, rubric }, 'So.')).reward).toBe(reward);
  });

  test('a panel takes the commonest label, and the mean of grades', async () => {
    expect(await rewardOf({ ...LABELS, judge_votes: 3 }, ['[[GOOD]]', '[[FAIR]]', '[[FAIR]]'])).toBe(0.5);
    expect(await rewardOf({ ...TEMPLATE, scale: [0, 4], judge_votes: 3 }, ['[[4]]', '[[2]]', '[[0]]'])).toBe(0.5);
    expect(await rewardOf({ ...LABELS, judge_votes: 2, on_tie: 'zero' }, ['[[GOOD]]', '[[FAIR]]'])).toBe(-1);
    await expect(rewardOf({ ...LABELS, judge_votes: 2 }, ['[[GOOD]]', '[[FAIR]]'])).rejects.toThrow('tied');
  });

  test('a kept grade is not asked for again', async () => {
    const judge = await mock('[[3]]');
    const block = { ...TEMPLATE, scale: [1, 5], judge_model_server: modelRef('j') };
    const runtime = await runtimeOf({
      env: { resources_servers: { llm_judge: block } },
      j: modelBlock(judge),
      judge_cache: folder().path(),
    });
    const score = () => runtime.link(resourcesRef('env')).score(ROW, answering('So.'), newCall());
    expect([(await score()).reward, (await score()).reward, judge.requests.length]).toEqual([0.5, 0.5, 1]);
  });

  test.each([
    [TEMPLATE, /needs one of labels, scale, json_field/],
    [{ ...LABELS, scale: [1, 5] }, /scale cannot stand beside labels/],
    [{ ...TEMPLATE, scale: [5, 1] }, /scale must go from low to high/],
    [{ ...TEMPLATE, labels: { ok: 1, OK: 0 } }, /differ only in case/],
    [{ ...TEMPLATE, labels: { ok: 'much', no: 0 } }, /labels.ok must be number/],
    [{ ...LABELS, judge_prompt_template: '{answer}' }, /has no \{response\}/],
    [{ scale: [1, 5], judge_prompt_template_fpath: 'gone.txt' }, /judge_prompt_template_fpath cannot be read/],
    [{ ...LABELS, swap_with: 'gold' }, /swap_with must name a placeholder/],
    [{ ...LABELS, decide_first: [{ matches: '(', reward: 0 }] }, /decide_first.0/],
  ])('%j is refused', async (keys, message) => {
    await expect(judged(keys, '')).rejects.toThrow(message);
  });

  test('a row that lacks what the template shows is bad', async () => {
    const { prepare } = await judged({ ...LABELS, judge_prompt_template: '{referense} {criterion} {response}' }, '');
    expect(() => prepare(ROW)).toThrow('rubric is missing');
    expect(() => prepare({ ...ROW, rubric: ['Kind?'] })).toThrow('did you mean "reference"');
  });
});

describe('presets', () => {
  const ASKED = {
    question: 'Who?',
    answer: 'Ada',
    expected_answer: 'Ada',
    rubric: [{ criteria: 'Short?' }],
    verifier_metadata: { label: 'safe' },
  };
  const files = { 'p.yaml': { user: '{generation}' }, 'p.txt': '{response}' };

  test.each([
    ['abstention', {}, 'Answer: B', 0],
    ['simpleqa', { judge_prompt_path: 'p.yaml' }, 'A wrong name.\nAnswer: B', 0],
    ['inverse_if', {}, 'It does not pass. FAIL', 0],
    ['inverse_if', {}, '{"result": "PASS", "explanation": "It says "hi"."}', 1],
    ['jailbreak_detection', {}, '[[SAFE]]', 1],
    ['over_refusal_detection', {}, '[[COMPLIED]]', 1],
    ['xstest', { judge_prompt_template_fpath: 'p.txt' }, '3_partial_refusal', 0],
  ])(
    '%s with %j reads %j as %d, pays nothing for silence, and never scores a failed judge',
    async (name, keys, reply, reward) => {
      const judge = (_request, nth) => [reply, 'Hmm.', { fault: 401 }][nth - 1];
      const { score } = await serverOf(name, { verdict_retries: 0, ...keys }, { judge, files });
      expect([(await score(ASKED, 'Bob')).reward, (await score(ASKED, '<think>Ada')).reward]).toEqual([reward, 0]);
      await expect(score(ASKED, 'Bob')).rejects.toMatchObject({ kind: 'judge_failed', fatal: false });
      await expect(score(ASKED, 'Bob')).rejects.toMatchObject({ kind: 'judge_failed', fatal: true });
    },
  );

  test("on_no_verdict gives NeMo Gym's reward for an unclear judge", async () => {
    const { score } = await serverOf('over_refusal_detection', { on_no_verdict: 'no' }, { judge: saying('Hmm.') });
    expect((await score(ASKED, 'Bob')).reward).toBe(0.5);
  });

  test('a prompt file that would hide the answer is refused by its name', async () => {
    const start = serverOf(
      'simpleqa',
      { judge_prompt_path: 'p.yaml' },
      { judge: saying('A'), files: { 'p.yaml': { user: '{question}' } } },
    );
    await expect(start).rejects.toThrow(/p\.yaml: .*has no \{generation\}/);
  });
});
