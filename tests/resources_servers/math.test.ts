import { describe, expect, it, onTestFinished } from 'vitest';
import { Graders } from '../../resources_servers/math/graders.ts';
import { cli } from '../helpers/cli.ts';
import { answering, folder, mock, post, runtimeOf } from '../helpers/harness.ts';

async function serve(keys = {}) {
  const runtime = await runtimeOf({ math: { resources_servers: { math: keys } } }, { serve: 'all' });
  return (route, body) => post(`${runtime.urls.math}/${route}`, body);
}
const said = (...texts) => [
  { role: 'user', content: 'The answer is 99?' },
  ...texts.map((content) => ({ role: 'assistant', content })),
];

describe.each([0, 2])('with %i workers', (num_workers) => {
  it('verifies', async () => {
    const send = await serve({ num_workers });
    const right = await send('verify', { expected_answer: '\\frac12', response: answering('So \\boxed{0.5}') });
    expect(right.body).toMatchObject({ reward: 1, extracted_answer: '0.5', reason: expect.any(String) });
    expect((await send('verify', { ground_truth: 0, response: answering('\\boxed{1}') })).body.reward).toBe(0);
    const bad = await send('verify', { ground_truth: '\\frac{1}{', response: answering('1') });
    expect(bad.body).toMatchObject({ mask_sample: true, failure_kind: 'bad_row' });
  });

  it('steps a batch in order, and fails only the items with a bad gold', async () => {
    const send = await serve({ num_workers, stop_strings: ['</s>'] });
    const metadata = [{ ground_truth: '12', id: 1 }, { ground_truth: 99 }, { ground_truth: '\\frac{' }, {}];
    const { body } = await send('step', {
      message_log_batch: [said('\\boxed{1', '2}'), said('\\boxed{3}'), said('1'), said('1')],
      metadata,
    });
    expect(body).toMatchObject({
      metadata,
      rewards: [1, 0, null, null],
      answers: ['12', '3', null, null],
      terminateds: [true, true, true, true],
      next_stop_strings: Array(4).fill(['</s>']),
      failures: [null, null, { failure_kind: 'bad_row' }, { failure_kind: 'bad_row' }],
    });
    expect(body.observations.slice(0, 2)).toEqual([
      { role: 'environment', content: 'Environment: correct' },
      { role: 'environment', content: 'Environment: incorrect' },
    ]);
    const many = Array.from({ length: 200 }, (_, n) => n);
    const large = await send('step', {
      message_log_batch: many.map((n) => said(`\\boxed{${n % 3 ? n : -1}}`)),
      metadata: many.map((n) => ({ ground_truth: n })),
    });
    expect(large.body.rewards).toEqual(many.map((n) => Number(n % 3 > 0)));
  });
});

it('keeps every digit of a 64-bit gold', async () => {
  const send = await serve();
  for (const [answer, reward] of [
    ['9007199254740993', 1],
    ['9007199254740992', 0],
  ]) {
    const [response, log] = [answering(`\\boxed{${answer}}`), said(`\\boxed{${answer}}`)].map((x) => JSON.stringify(x));
    const gold = '"ground_truth": 9007199254740993';
    expect((await send('verify', `{${gold}, "response": ${response}}`)).body.reward).toBe(reward);
    const stepped = await send('step', `{"metadata": [{${gold}}], "message_log_batch": [${log}]}`);
    expect(stepped.body.rewards).toEqual([reward]);
  }
});

it.each([
  [{ verifier_type: 'english_multichoice' }, 'B', 'Answer: (b)', 1],
  [{ verifier_type: 'english_multichoice' }, 'B', '答案：B', 0],
  [{ verifier_type: 'multilingual_multichoice' }, 'B', '答案：B', 1],
  [{ verifier_type: null }, '391', '\\boxed{17 \\times 23}', 1],
  [{ require_evaluated: true }, '391', '\\boxed{17 \\times 23}', 0],
  [{ require_boxed: true }, '391', 'The answer is 391', 0],
])('under %o scores %s against %s', async (keys, ground_truth, text, reward) => {
  const send = await serve(keys);
  expect((await send('verify', { ground_truth, response: answering(text) })).body.reward).toBe(reward);
});

it('gives the seven metrics, without the failed items', async () => {
  const send = await serve();
  const { body } = await send('batch_metrics', {
    rewards: [1, 1, 0, 1, null],
    is_end: [true, false, true, 1, true],
    generation_lengths: [30, 40, 50, 70, 10],
    prompt_lengths: [10, 20, 20, 10, 5],
    text: [[1, 2], [3], [3], [1, 2], [4]],
  });
  expect(body).toEqual({
    rewards: [1, 0, 0, 1, null],
    metrics: {
      accuracy: 0.5,
      'pass@samples_per_prompt': 0.5,
      fraction_of_samples_properly_ended: 0.8,
      num_problems_in_batch: 5,
      generation_lengths: 40,
      prompt_lengths: 13,
      correct_solution_generation_lengths: 40,
    },
  });
});

it('names the lists of unequal length', async () => {
  const send = await serve();
  const stepped = await send('step', { message_log_batch: [said('1')], metadata: [] });
  expect(stepped.status).toBe(422);
  expect(stepped.body.detail[0].msg).toContain('message_log_batch has 1, metadata has 0');
  const lists = { rewards: [1], is_end: [true], generation_lengths: [1, 2], prompt_lengths: [1], text: ['a'] };
  const measured = await send('batch_metrics', lists);
  expect([measured.status, measured.body.detail[0].loc]).toEqual([422, ['body', 'generation_lengths']]);
});

it('replaces a crashed worker, and fails only the item that killed it', async () => {
  const worker = folder().write(
    'dying.mjs',
    `export default ({ items }) => items.map(({ response }) => response === 'die' ? process.exit(1) : { reward: 1 });`,
  );
  const graders = await Graders.start({}, 1, worker);
  onTestFinished(() => graders.close());
  const grade = (response) =>
    graders.grade({ response, gold: '1' }).then(
      ({ reward }) => reward,
      ({ kind }) => kind,
    );
  expect(await Promise.all(['a', 'die', 'b', 'die', 'die', 'c'].map(grade))).toEqual([
    1,
    'verifier_error',
    1,
    'verifier_error',
    'verifier_error',
    1,
  ]);
  expect(await grade('d')).toBe(1);
});

it('runs plain rows, and refuses an unreadable gold before any call', async () => {
  const model = await mock('\\boxed{4}');
  const files = folder({
    'good.jsonl': [
      { question: '2+2?', ground_truth: 4 },
      { problem: '2+3?', expected_answer: '5' },
    ],
    'bad.jsonl': [
      { prompt: '2+2?', ground_truth: '4' },
      { prompt: '?', ground_truth: '\\frac{1}{' },
    ],
  });
  const run = (input) =>
    cli(['run', 'configs/math.yaml', '-i', input, '--output', 'out.jsonl', ...model.flags], { cwd: files.path() });
  expect(await run('bad.jsonl')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/bad.jsonl:2.*cannot be read/),
  });
  expect(model.requests).toEqual([]);
  expect((await run('good.jsonl')).code).toBe(0);
  expect(
    files
      .rows('out.jsonl')
      .map(({ reward }) => reward)
      .sort(),
  ).toEqual([0, 1]);
});

it('pays neither a repeat of the question nor an unmarked value in a cut-off reply', async () => {
  const send = await serve();
  const question = 'What is 7 + 8?';
  const reward = async (text, fields = {}) =>
    (await send('verify', { question, ground_truth: 15, response: { ...answering(text), ...fields } })).body.reward;
  const cut = { status: 'incomplete', incomplete_details: { reason: 'max_output_tokens' } };
  expect([await reward('\\boxed{7+8}'), await reward('It is 15')]).toEqual([0, 1]);
  expect([await reward('It is 15', cut), await reward('\\boxed{15} and', cut)]).toEqual([0, 1]);
  const logs = ['\\boxed{7+8}', '7 + 8 = 15'].map((content) => [
    { role: 'user', content: question },
    { role: 'assistant', content },
  ]);
  const { body } = await send('step', { message_log_batch: logs, metadata: logs.map(() => ({ ground_truth: 15 })) });
  expect(body.rewards).toEqual([0, 1]);
});

it('does not ask the judge about a repeat of the question', async () => {
  const [model, files] = [
    await mock('\\boxed{7+8}'),
    folder({ 'in.jsonl': [{ question: '7+8?', expected_answer: '15' }] }),
  ];
  const config = 'resources_servers/math_with_judge/configs/math_with_judge.yaml';
  const judged = 'math_with_judge.resources_servers.math_with_judge.should_use_judge=true';
  await cli(['run', config, judged, '-i', 'in.jsonl', '--output', 'out.jsonl', ...model.flags], { cwd: files.path() });
  expect(files.rows('out.jsonl')).toMatchObject([{ reward: 0, judged: false }]);
});

it('warns once of golds that may have a decimal comma', async () => {
  const model = await mock('\\boxed{2.5}');
  const files = folder({ 'in.jsonl': ['2,5', '1.234,5'].map((ground_truth) => ({ question: '?', ground_truth })) });
  const { code, stderr } = await cli(['run', 'configs/math.yaml', '-i', 'in.jsonl', ...model.flags], {
    cwd: files.path(),
  });
  expect([code, stderr.match(/for a decimal write 2\.5/g)?.length]).toEqual([0, 1]);
});
