import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withBonuses } from '../../resources_servers/genrm_compare/bonuses.ts';
import { answering, mock, modelBlock, modelRef, newCall, post, resourcesRef, runtimeOf } from '../helpers/harness.ts';

const ROW = { responses_create_params: { input: [{ role: 'user', content: 'Give a digit.' }] } };

/** A reward model that scores each answer by its digit. */
function byDigit({ body: { messages } }) {
  const [score_1, score_2] = messages.slice(-2).map(({ content }) => Number(content));
  return JSON.stringify({ score_1, score_2, ranking: 1 });
}

async function comparer(reply, keys = {}, chat = false) {
  const judge = await mock(reply);
  const model = chat
    ? modelBlock(judge)
    : { responses_api_models: { genrm_model: { base_url: judge.url, model: 'm' } } };
  const block = { genrm_model_server: modelRef('judge'), num_rollouts_per_prompt: 2, ...keys };
  const runtime = await runtimeOf(
    { env: { resources_servers: { genrm_compare: block } }, judge: model },
    { serve: 'all' },
  );
  const member = (answers) => (text, index) =>
    runtime
      .link(resourcesRef('env'))
      .score(ROW, answering(text), newCall({ group: { id: 'g', size: answers.length, index } }));
  return {
    judge,
    url: runtime.urls.env,
    rewards: async (...answers) => (await Promise.all(answers.map(member(answers)))).map(({ reward }) => reward),
    verify: (response, fields) => post(`${runtime.urls.env}/verify`, { ...ROW, response, ...fields }),
  };
}

test('a reward model gets the principle and the answers as roles of their own', async () => {
  const { rewards, judge } = await comparer(byDigit, { use_principle: true, default_principle: 'Be big.' });
  expect(await rewards('2', '<think>1</think>5', '4')).toEqual([2, 5, 4]);
  const { messages, metadata } = judge.requests[0].body;
  expect([messages.map(({ role }) => role), metadata]).toEqual([
    ['user', 'principle', 'response_1', 'response_2'],
    undefined,
  ]);
});

test('a chat judge is shown both answers, and both orders cancel its liking for the first', async () => {
  const { rewards, judge } = await comparer(
    '{"score_1": 4, "score_2": 2}',
    { comparison_strategy: 'all_pairs', ask_both_orders: true },
    true,
  );
  expect(await rewards('apple', 'pear', '{"score_1": 5}')).toEqual([3, 3, 3]);
  expect(
    judge.requests.filter(({ text }) => /apple[\s\S]*pear/.test(text) || /pear[\s\S]*apple/.test(text)).length,
  ).toBe(2);
  expect(judge.requests.some(({ text }) => text.includes('"score_1": 5'))).toBe(false);
});

test('a tie is parted within the scale', async () => {
  const { rewards } = await comparer(byDigit, { comparison_strategy: 'all_pairs' });
  expect([await rewards('5', '5'), await rewards('2', '2')]).toEqual([
    [5, 2.5],
    [4.5, 1],
  ]);
});

test.each([
  'No idea.',
  '{"score_1": 50, "score_2": 1}',
  '{"score_1": 5}',
  '{"score_1": 3, "score_2": 3, "ranking": 0}',
])('%j fails the whole group', async (reply) => {
  const { rewards } = await comparer(reply, { genrm_parse_retries: 0 });
  await expect(rewards('a', 'b')).rejects.toMatchObject({ kind: 'judge_failed' });
});

test('an answer alone has no reward, and neither has one whose judge is too slow', async () => {
  const { rewards } = await comparer({ fault: 'hang' }, { judge_request_timeout_s: 0.05 });
  await expect(rewards('4')).rejects.toThrow('this one is alone');
  await expect(rewards('4', '5')).rejects.toMatchObject({ kind: 'judge_failed' });
});

test('penalties move reward within a group and add none, and Chinese is no markup', () => {
  const config = {
    top_percentile: 0.2,
    reasoning_bonus: 0,
    answer_bonus: 0,
    group_reasoning_length_penalty_coeff: 0.3,
    group_answer_length_penalty_coeff: 0.2,
    group_style_penalty_coeff: 0.1,
  };
  const texts = fc.array(
    fc.array(fc.constantFrom('# a\n', '**b**', '🙂', 'c ', '<think>d</think>', '```')).map((parts) => parts.join('')),
    { minLength: 2 },
  );
  const property = fc.property(texts, (answers) => {
    const rewards = withBonuses(
      answers.map(() => 3),
      answers.map(answering),
      config,
    );
    expect(rewards.reduce((sum, reward) => sum + reward)).toBeCloseTo(3 * answers.length);
  });
  fc.assert(property, { seed: 17 });
  expect(withBonuses([3, 3], ['你好，世界。', 'hello.'].map(answering), config)).toEqual([3, 3]);
});

test('on /verify, a member may come again, but not changed, and a newer attempt ends the older', async () => {
  const { verify, judge } = await comparer(byDigit);
  const [low, high] = ['1', '4'].map(answering);
  const at = (index, attempt) => ({ _ng_group_id: 'g', _ng_group_attempt: attempt, _ng_rollout_index: index });
  // Of two different answers for one place, the later is refused at once.
  const rivals = [verify(low, at(0, 0)), verify(high, at(0, 0))];
  expect((await Promise.race(rivals)).status).toBe(409);
  const newer = await Promise.all([verify(low, at(0, 1)), verify(low, at(0, 1)), verify(high, at(1, 1))]);
  expect(newer.map(({ body }) => body.reward)).toEqual([1, 1, 4]);
  expect((await Promise.all(rivals)).find(({ status }) => status === 200).body).toMatchObject({
    mask_sample: true,
    failure_kind: 'cancelled',
  });
  expect([(await verify(high, at(1, 1))).body.reward, judge.requests.length]).toEqual([4, 2]);
  const refused = [verify(low, at(1, 1)), verify(low, at(1, 0)), verify(high, { ...at(1, 1), principle: 'Another.' })];
  expect((await Promise.all(refused)).map(({ status }) => status)).toEqual([409, 409, 409]);
});

test("NeMo RL's rows take their places by arrival, step after step, and a cohort that stays short fails", async () => {
  const { verify, url } = await comparer(byDigit, { cohort_collection_timeout_s: 0.3 });
  for (const digits of [
    ['2', '5'],
    ['3', '1'],
  ]) {
    const replies = await Promise.all(
      digits.map((digit, _rowidx) => verify(answering(digit), { _ng_task_index: 3, _rowidx })),
    );
    expect(replies.map(({ body }) => body.reward)).toEqual(digits.map(Number));
  }
  expect((await verify(answering('1'), { _ng_task_index: 3 })).body).toMatchObject({
    mask_sample: true,
    failure_kind: 'agent_timeout',
  });
  const compared = await post(`${url}/compare`, {
    conversation_history: ROW.responses_create_params.input,
    response_objs: ['2', '4'].map(answering),
  });
  expect(compared.body).toMatchObject({
    rewards: [2, 4],
    metrics: { mean_individual_score: 3 },
    comparison_results: [{ response_i: 0, score_1: 2 }, {}],
  });
});
