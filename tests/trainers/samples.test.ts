import { expect, test } from 'vitest';
import { sealEpisode } from '../../src/contract/episode.ts';
import { assistantMessage, CUT_OFF, reasoningItem, responseOf } from '../../src/contract/items.ts';
import { groupsOf, scoredGroup } from '../../src/trainers/atropos/groups.ts';
import { logprobsOf, samplesOf } from '../../src/trainers/samples.ts';
import { ChatTokenizer } from '../../src/trainers/tokenizer.ts';
import { CHATML, tinyTokenizer } from './support.ts';

const user = (content) => ({ role: 'user', content });
const withIds = (text, prompt_token_ids, generation_token_ids) => ({
  ...assistantMessage(text),
  prompt_token_ids,
  generation_token_ids,
  generation_log_probs: generation_token_ids.map((id) => -id / 10),
});
let made = 0;
const trace = (output, { input = [user('Q')], response, ...rest } = {}) => ({
  id: `t${made++}`,
  errors: [],
  reward: 1,
  agent: { name: 'policy', trainable: true },
  info: { episode_id: 'e' },
  num_turns: 1,
  responses_create_params: { input },
  response: responseOf('m', output, response),
  result: {},
  ...rest,
});
const episode = (...traces) => sealEpisode('e', 'env', traces);
const load = (template) => ChatTokenizer.load(tinyTokenizer(template));
const trained = (tokenizer, samples) =>
  samples.map(({ tokens, spans }) => spans.map(({ start, end }) => tokenizer.decode(tokens.slice(start, end))));

test("the engine's ids make one sample, with logprobs for the replies alone", () => {
  const output = [withIds('a', [1, 2], [3]), user('o'), withIds('b', [1, 2, 3, 4], [5, 6]), user('last')];
  const [sample, ...rest] = samplesOf([episode(trace(output))]);
  expect([sample.tokens, rest]).toEqual([[1, 2, 3, 4, 5, 6], []]);
  expect(scoredGroup([sample], {}, false).masks).toEqual([[-100, -100, 3, -100, 5, 6]]);
  expect(logprobsOf(sample, 1)).toEqual([1, 1, -0.3, 1, -0.5, -0.6]);
});

test('a broken prefix gives a sample a turn, and Atropos a group a turn', () => {
  const broken = trace([withIds('a', [1, 2], [3]), user('o'), withIds('b', [1, 9, 4], [5])]);
  const samples = samplesOf([episode(broken), episode(trace([withIds('c', [1, 2], [7])], { reward: 0 }))]);
  expect(samples.map(({ tokens, reward }) => `${tokens} ${reward}`)).toEqual(['1,2,3 1', '1,9,4,5 1', '1,2,7 0']);
  const [first, second] = groupsOf(samples, 2).map((members) => scoredGroup(members, {}, false));
  expect([first.scores, first.overrides]).toEqual([[1, 0], undefined]);
  expect([second.scores, second.overrides]).toEqual([
    [1, 0],
    [{}, { set_advantage_to_zero: true }],
  ]);
});

test('frozen seats and failed episodes give no sample, and a reply without ids needs a tokenizer', () => {
  const frozen = trace([assistantMessage('x')], { agent: { name: 'user', trainable: false } });
  const failed = episode(trace([withIds('a', [1], [2])], { reward: null }));
  expect(samplesOf([episode(trace([withIds('a', [1], [2])]), frozen), failed])).toHaveLength(1);
  expect(() => samplesOf([episode(trace([assistantMessage('x')]))])).toThrow('gave no token ids');
});

test("a tokenizer trains the policy's replies, and neither the prompt's nor the observations", async () => {
  const tokenizer = await load();
  const input = [user('Q'), { role: 'assistant', content: 'old' }, user('Q2')];
  const call = { type: 'function_call', call_id: 'c', name: 'f', arguments: '{"x": 1}' };
  const result = { type: 'function_call_output', call_id: 'c', output: 'seen' };
  const output = [reasoningItem('hm'), call, result, assistantMessage('né 4'), user('bye')];
  const samples = samplesOf([episode(trace(output, { input, response: CUT_OFF }))], { tokenizer });
  const first = '<think>hm</think>\n<tool_call>\n{"name":"f","arguments":{"x":1}}\n</tool_call><|im_end|>';
  expect(trained(tokenizer, samples)).toEqual([[first, 'né 4']]);
  expect(tokenizer.decode(samples[0].tokens)).toMatch(/old.*seen.*né 4<\|im_end\|>\n$/s);
  expect(logprobsOf(samples[0], 1)).toBeUndefined();
});

test('a token that joins the prompt to the reply is not trained', async () => {
  const tokenizer = await load();
  const samples = samplesOf([episode(trace([assistantMessage('\nHi')]))], { tokenizer });
  expect(trained(tokenizer, samples)).toEqual([['Hi<|im_end|>']]);
});

test('a template that drops thinking keeps it in each reply, and gives a sample a turn', async () => {
  const tokenizer = await load(CHATML.replace('m.content', "m.content.split('</think>')[-1]"));
  const output = [assistantMessage('<think>1</think>a'), user('o'), assistantMessage('<think>2</think>b')];
  const samples = samplesOf([episode(trace(output))], { tokenizer });
  expect(trained(tokenizer, samples)).toEqual([['<think>1</think>a<|im_end|>'], ['<think>2</think>b<|im_end|>']]);
  expect(tokenizer.decode(samples[1].tokens)).not.toContain('<think>1');
});

test('a turn is fitted to max_trajectory_tokens by its oldest messages, or dropped', async () => {
  const tokenizer = await load();
  const input = [{ role: 'system', content: 'S' }, user('x'.repeat(100))];
  const output = [assistantMessage('a'), user('second'), assistantMessage('b')];
  const alternatives = ['b', 'cc'].map((text, score) => ({ output: [assistantMessage(text)], score }));
  const turns = [0, 2].map((start) => ({ start, end: start + 1, reward: 0 }));
  const groups = [0, 1].map((turn) => ({ turn, alternatives }));
  const info = { episode_id: 'e', max_trajectory_tokens: 60 };
  const samples = samplesOf([episode(trace(output, { input, turns, groups, info }))], { tokenizer });
  expect(samples.map(({ messages, reward }) => [...messages.map(({ content }) => content), reward])).toEqual([
    ['S', 'second', 'b', 0],
    ['S', 'second', 'cc', 1],
  ]);
});
