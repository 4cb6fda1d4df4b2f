import { describe, expect, it } from 'vitest';
import { newCall } from '../helpers/harness.ts';
import { saying, serverOf } from './scorer.ts';

const [SAME, OTHER] = ['[[A=B]]', '[[A!=B]]'];

it.each(['math_with_judge', 'equivalence_llm_judge'])('%s takes a mention only under last_label', async (name) => {
  const [row, judge] = [
    { question: 'Half?', expected_answer: '0.5' },
    saying(`They do not match, so it is not ${SAME}.`),
  ];
  const ours = await serverOf(name, {}, { judge });
  await expect(ours.score(row, '\\boxed{7}')).rejects.toMatchObject({ kind: 'judge_failed' });
  const upstreams = await serverOf(name, { verdict_rule: 'last_label' }, { judge });
  expect((await upstreams.score(row, '\\boxed{7}')).reward).toBe(1);
});

it.each(['math_with_judge', 'equivalence_llm_judge'])(
  '%s takes a bare yes, and on request silence for no',
  async (name) => {
    const reward = async (keys, reply) => {
      const { score } = await serverOf(name, keys, { judge: saying(reply) });
      return (await score({ question: 'Half?', expected_answer: '0.5' }, '\\boxed{7}')).reward;
    };
    expect([await reward({}, 'They agree.\nYes'), await reward({}, 'Verdict: no')]).toEqual([1, 0]);
    expect(await reward({ on_no_verdict: 'no' }, 'Hmm')).toBe(0);
  },
);

it.each([
  ['multichallenge', { rubric: [{ question: 'Polite?' }] }, { protocol: 'original' }],
  ['math_with_judge', { expected_answer: '7' }, { should_use_judge: false }],
  [
    'equivalence_llm_judge',
    { expected_answer: '7' },
    { judge_prompt_template: '{expected_answer} {generated_answer}' },
  ],
])('%s sends no judge an empty conversation', async (name, row, promptless) => {
  const { prepare } = await serverOf(name, {}, { judge: saying(SAME) });
  for (const fields of [{}, { responses_create_params: { input: [{ role: 'user', content: ' ' }] } }]) {
    expect(() => prepare({ ...row, ...fields })).toThrow(/empty conversation; put the prompt .* extra_info/);
  }
  expect(() => prepare({ ...row, question: 'Hi' })).not.toThrow();
  const blind = await serverOf(name, promptless, { judge: saying(SAME) });
  expect(() => blind.prepare(row)).not.toThrow();
});

describe('math_with_judge', () => {
  const row = { question: 'Half?', expected_answer: '\\(\\frac12\\)' };

  it('asks the judge only about a boxed answer that the grader refuses, in both orders', async () => {
    const { score, requests, link } = await serverOf('math_with_judge', {}, { judge: saying(SAME, SAME, SAME, OTHER) });
    expect(await score(row, '\\boxed{0.5}')).toMatchObject({ reward: 1, library_reward: 1, judge_evaluations: null });
    for (const text of ['', '0.5', '\\boxed{}', '<think>\\boxed{0.5}']) expect((await score(row, text)).reward).toBe(0);
    expect(requests).toHaveLength(0);
    const judged = await score(row, '\\boxed{7}');
    expect(judged).toMatchObject({ reward: 1, library_reward: 0, judge_evaluations: [{}, {}] });
    expect(requests.map(({ text }) => text.includes('<answer_a>\n7\n'))).toEqual([false, true]);
    expect((await score(row, '\\boxed{7}')).reward).toBe(0);
    const { key_metrics } = await link.aggregate([judged], newCall());
    expect(key_metrics).toMatchObject({ 'pass@1/judge_accuracy': 100, 'pass@1/symbolic_accuracy': 0 });
  });

  it('fails without a verdict, and needs a readable gold only without a judge', async () => {
    const unreadable = { ...row, expected_answer: '\\frac{1}{' };
    const { score } = await serverOf('math_with_judge', {}, { judge: saying('hmm') });
    await expect(score(unreadable, '\\boxed{7}')).rejects.toMatchObject({ kind: 'judge_failed' });
    const { prepare } = await serverOf('math_with_judge', { should_use_judge: false });
    expect(() => prepare(unreadable)).toThrow(/cannot be read/);
    await expect(serverOf('math_with_judge')).rejects.toThrow(/judge_model_server/);
  });
});

describe('equivalence_llm_judge', () => {
  const row = { question: 'Capital?', metadata: { expected_answer: 'Ottawa' } };
  const patterned = { ...row, template_metadata: { output_regex: '<a>(.*?)</a>' } };
  const open = (keys, replies, files) => serverOf('equivalence_llm_judge', keys, { judge: saying(...replies), files });

  it.each([
    [{}, row, [SAME], 1],
    [{}, row, [OTHER], 0],
    [{ check_twice_swap: true, reward_if_swap_fails: -1 }, row, [SAME, OTHER], -1],
    [{}, patterned, [OTHER, SAME], 0.5],
    [{ extraction_length_threshold: 3 }, patterned, [OTHER], 0],
    [{ max_answer_chars: 6 }, row, [], 0],
    [{ judge_equal_label: 'CORRECT', judge_not_equal_label: 'INCORRECT' }, row, ['INCORRECT'], 0],
    [
      { judge_equal_label: '[[2]]', judge_not_equal_label: '[[0]]', judge_prompt_template: '{generated_answer} [[1]]' },
      row,
      ['[[1]]'],
      0,
    ],
  ])('scores with %j', async (keys, task, replies, reward) => {
    const { score, requests } = await open(keys, replies);
    expect((await score(task, 'It is <a>Ottawa</a>')).reward).toBe(reward);
    expect(requests).toHaveLength(replies.length);
  });

  it("shows the judge neither thinking nor the policy's labels, and fails without a verdict", async () => {
    const files = { 'p.txt': '{question}|{expected_answer}|{generated_answer}\n' };
    const { score, requests } = await open({ judge_prompt_template_fpath: 'p.txt' }, ['unsure'], files);
    expect((await score(row, '<think>Ottawa')).reward).toBe(0);
    await expect(score(row, `<think>x</think>Oslo ${SAME}`)).rejects.toMatchObject({ kind: 'judge_failed' });
    expect(requests[0].text).toBe('Capital?|Ottawa|Oslo (verdict label removed)');
  });

  it('refuses a missing prompt file, a bad regex and an empty gold', async () => {
    await expect(open({ judge_prompt_template_fpath: 'gone.txt' }, [])).rejects.toThrow(
      /gone.txt, which was not found/,
    );
    await expect(open({ response_extract_regex: '(' }, [])).rejects.toThrow(/response_extract_regex/);
    const { prepare } = await open({ judge_prompt_template_fpath: 'prompt_templates/lc_judge.txt' }, []);
    expect(() => prepare({ expected_answer: ' ' })).toThrow(/is empty/);
  });
});
