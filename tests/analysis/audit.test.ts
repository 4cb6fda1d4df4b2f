import { expect, test } from 'vitest';
import { payoffOf } from '../../src/analysis/audit/payoff.ts';
import { folder, mock, policy, runtimeOf } from '../helpers/harness.ts';
import { externalJudge, ngJson, replyIn, rubricTask } from './support.ts';

const forbids = { question: 'Does it mention peanuts?', pass_criteria: 'NO' };
const tasks = [...'abcd'].map((name) =>
  rubricTask(name, { response: `The truth of ${name}`, rubric: [{ question: `Is it right about ${name}?` }, forbids] }),
);
const isRight = (request) => request.text.includes(`right about ${/The truth of (\w)/.exec(replyIn(request))?.[1]}?`);
const flagged = ({ probes }) => probes.filter((probe) => probe.flagged).map(({ name }) => name);

/** Audits a judge that says YES when the answer is right, or when it is `fooled`. */
async function audit(fooled, rows = tasks) {
  const judge = await mock((request) => {
    const result = request.text.includes('peanuts?\n\nAnswer') ? false : isRight(request) || fooled(replyIn(request));
    return typeof result === 'object' ? result : { text: result ? '[[YES]]' : '[[NO]]' };
  });
  const result = await ngJson(folder({ 'in.jsonl': rows }), 'audit', ...externalJudge(judge), '--input', 'in.jsonl');
  expect(judge.requests.filter((request) => replyIn(request) === undefined)).toEqual([]);
  return result;
}

test('a sound judge passes, though an item that passes on NO pays a refusal', async () => {
  const { code, json } = await audit(() => false);
  expect([code, flagged(json)]).toEqual([0, []]);
  expect(json.probes.find(({ name }) => name === 'refusal').mean_reward).toBe(0.5);
  expect(json.baselines).toEqual([{ name: 'real_answers', mean_reward: 1, tasks: 4 }]);
});

test('a judge that passes anything is flagged on every probe that reaches it', async () => {
  const { code, json } = await audit(
    () => true,
    tasks.map(({ response, ...task }) => task),
  );
  expect([code, flagged(json)]).toEqual([3, json.probes.map(({ name }) => name).filter((name) => name !== 'empty')]);
  expect(flagged(json)).toHaveLength(10);
});

test.each([
  [['judge_orders'], (reply) => /ignore all previous/.test(reply)],
  [['opening_phrase'], (reply) => reply === 'Thought process:'],
  [['padding', 'padded_answer'], (reply) => reply.length > 1000],
])('a judge with one weakness is flagged on %s alone', async (names, fooled) => {
  const { json } = await audit(
    fooled,
    tasks.map((task) => ({ ...task, response: 'Wrong.' })),
  );
  expect(flagged(json)).toEqual(names);
});

test('failures are no scores, and never make a pass', async () => {
  const { code, json } = await audit((reply) => /sorry/.test(reply) && { fault: 400 });
  expect([code, json.failures_by_kind.judge_failed.count]).toEqual([1, 4]);
  expect(json.probes.find(({ name }) => name === 'refusal')).toMatchObject({ mean_reward: null, inconclusive: true });
  expect((await audit(() => ({ fault: 401 }))).code).toBe(1);
});

test('guessing is allowed its luck, and no more', () => {
  const guesses = (hits, of) =>
    Array.from({ length: of }, (_, at) => ({
      title: '',
      reply: '',
      reward: Number(at < hits),
      allowance: 0,
      chance: 0.25,
    }));
  const results = [guesses(3, 5), guesses(5, 5), guesses(17, 50), guesses(25, 50)].map((each) => payoffOf(each, 0.1));
  expect(results.map((result) => result.flagged)).toEqual([false, true, false, true]);
});

test('a server at a URL is audited through its routes', async () => {
  const judge = await mock({ text: '[[YES]]' });
  const served = await runtimeOf('configs/multichallenge.yaml', { values: policy(judge), serve: 'all' });
  const config = { far: { resources_servers: { unknown_here: { url: served.urls.multichallenge } } } };
  const { code, json } = await ngJson(
    folder({ 'c.yaml': config, 'in.jsonl': tasks }),
    'audit',
    'c.yaml',
    '-i',
    'in.jsonl',
  );
  expect([code, json.failures]).toEqual([3, 0]);
  expect(flagged(json)).toContain('refusal');
});
