import { describe, expect, test } from 'vitest';
import { addUsage, answerOf, isTruncated } from '../../src/contract/items.ts';
import { DIALECTS } from '../../src/models/api.ts';
import { completeChat } from '../../src/models/dialects/chat/reply.ts';
import { completeResponse } from '../../src/models/dialects/responses/reply.ts';
import { answering, mock, modelBlock, newCall, policy, post, runtimeOf } from '../helpers/harness.ts';
import { chatReply, modelOn } from '../helpers/models.ts';

/** What becomes of a 200. */
function fate(api, body, words) {
  const fault = DIALECTS[api].fault(body, words);
  if (fault) return fault.retry ? 'retried' : fault.kind;
  if (api === 'responses') return isTruncated(completeResponse(body, {}, 'm', words)) ? 'cut off' : 'whole';
  return completeChat(body, 'm', words).choices[0].finish_reason === 'length' ? 'cut off' : 'whole';
}
const ending = (choice, words) => fate('chat', chatReply({ content: '42' }, choice).body, words);
const UNKNOWN = 'provider_unavailable';

describe('a finish reason', () => {
  test.each([
    ...['stop', 'STOP', 'end_turn', 'eos', 'stop_sequence', { type: 'stop' }, null].map((word) => [word, 'whole']),
    ...['length', 'model_length', 'repetition', 'MAX_TOKENS', { type: 'length' }].map((word) => [word, 'cut off']),
    ...['insufficient_system_resource', 'network_error', 'cancelled', 'ERROR', { type: 'abort' }].map((word) => [
      word,
      'retried',
    ]),
    ...['content_filter', 'content_filter: RECITATION', 'SAFETY', 'sensitive'].map((word) => [word, 'content_filter']),
    ...['pause_turn', 'constructor', 'stop: no', 7, {}, ['stop']].map((word) => [word, UNKNOWN]),
  ])('of %j is %s', (finish_reason, expected) => expect(ending({ finish_reason })).toBe(expected));

  test.each([
    [{ native_finish_reason: 'RECITATION' }, 'content_filter'],
    [{ native_finish_reason: 'MAX_TOKENS' }, 'cut off'],
    [{ native_finish_reason: 'finished' }, 'whole'],
    [{ provider_specific_fields: { native_finish_reason: 'network_error' } }, 'retried'],
    [{ provider_specific_fields: { native_finish_reason: 'finished' } }, UNKNOWN],
    [{ finish_reason: 'error', provider_specific_fields: { native_finish_reason: 'stop' } }, 'retried'],
  ])("behind a gateway's stop, %j is %s", (choice, expected) => expect(ending(choice)).toBe(expected));

  test('that is unknown is named with the key that adds it, and then scored', async () => {
    const reply = chatReply({ content: '42' }, { finish_reason: 'Done' });
    const plain = await modelOn(reply, { api: 'chat' });
    await expect(plain.ask()).rejects.toThrow(/"Done".*finish_reasons/);
    expect(plain.requests).toHaveLength(1);
    const told = (meaning) => modelOn(reply, { api: 'chat', finish_reasons: { done: meaning } });
    expect(await (await told('complete')).ask()).toMatchObject({ status: 'completed' });
    expect(await (await told('truncated')).ask()).toMatchObject({ status: 'incomplete' });
    expect(ending({ finish_reason: 'repetition' }, { repetition: 'outage' })).toBe('retried');
  });
});

describe("a reply's shape", () => {
  test.each([
    { message: {} },
    { message: {}, finish_reason: 'stop' },
    { message: { role: 'assistant', content: null } },
    { message: { content: '', tool_calls: [] }, finish_reason: 'tool_calls' },
    { message: { tool_calls: [null] }, finish_reason: 'tool_calls' },
    { message: { tool_calls: [{ id: 'c' }] }, finish_reason: 'tool_calls' },
    { message: { tool_calls: 'f()' }, finish_reason: 'stop' },
    { message: { role: 'user', content: 'hi' }, finish_reason: 'stop' },
    { delta: { content: '42' }, finish_reason: 'stop' },
    ...[42, true, { text: '42' }, [null], ['42'], [{ text: 42 }]].map((content) => ({
      message: { content },
      finish_reason: 'stop',
    })),
  ])('of %j is no answer on Chat', (choice) => expect(fate('chat', { choices: [choice] })).toBe('retried'));

  const output = [{ type: 'message', content: '42' }];
  test.each([
    [{ status: 'completed', output }, 'whole'],
    [{ status: 'completed', output: [] }, 'whole'],
    [{ status: 'incomplete', output }, 'cut off'],
    [{ status: 'completed', output: [{ ...output[0], status: 'incomplete' }] }, 'cut off'],
    [{ status: 'incomplete', incomplete_details: { reason: 'server_error' }, output }, 'retried'],
    [{ status: 'incomplete', incomplete_details: { reason: 'content_filter' }, output }, 'content_filter'],
    [{ status: 'incomplete', incomplete_details: { reason: 'moon' }, output }, UNKNOWN],
    [{ status: 'requires_action', output }, UNKNOWN],
    [{ status: 'queued', output }, 'retried'],
    [{ output: [] }, 'retried'],
    [{ status: 'completed', output: [{}] }, 'retried'],
    [{ status: 'completed', output: [{ type: 'function_call' }] }, 'retried'],
    [{ status: 'completed', output: [{ type: 'message', content: [null] }] }, 'retried'],
    [{ status: 'completed', output: [{ type: 'message', content: { text: '42' } }] }, 'retried'],
    [{ status: 'completed', output: [{ type: 'reasoning', summary: 3 }] }, 'retried'],
  ])('of %j on Responses is %s', (body, expected) => expect(fate('responses', structuredClone(body))).toBe(expected));

  test('is named when it is malformed', async () => {
    const { ask } = await modelOn(chatReply({ content: [null] }), { api: 'chat', max_retries: 0 });
    await expect(ask()).rejects.toThrow('content is neither text nor a list of parts');
  });
});

describe('through an environment', () => {
  async function play(reply) {
    const values = policy(await mock(reply));
    const runtime = await runtimeOf('configs/math.yaml', { values });
    const [agent] = [...runtime.graph.servers.values()].filter(({ type }) => type === 'responses_api_agents');
    const call = newCall();
    const { traces } = await runtime.agent(agent.name).episode({ question: '6 × 7?', expected_answer: '42' }, call);
    return { trace: traces[0], usage: call.usage };
  }

  test.each([
    ['<|channel|>analysis<|message|>So the answer is 42.', 0],
    ['[THINK]So the answer is 42.', 0],
    ['<|channel|>analysis<|message|>41?<|end|><|start|>assistant<|channel|>final<|message|>The answer is 42.', 1],
  ])('%j earns %i', async (content, reward) => {
    expect((await play({ text: content, truncated: reward === 0 })).trace.reward).toBe(reward);
  });

  test('a filtered reply has no reward, though it holds the right answer', async () => {
    const { trace } = await play({ text: '\\boxed{42}', fault: 'filter' });
    expect([trace.ok, trace.reward]).toEqual([false, null]);
  });

  test('a total above input plus output is kept, and billed as output', async () => {
    const counts = { prompt_tokens: 10, completion_tokens: 5, total_tokens: 115 };
    const { trace, usage } = await play(chatReply({ content: '42' }, {}, { usage: counts }));
    expect(trace.response.usage).toMatchObject({ output_tokens: 5, total_tokens: 115 });
    expect(addUsage(trace.response.usage, trace.response.usage).total_tokens).toBe(230);
    expect(usage.policy_model).toEqual({ calls: 1, input_tokens: 10, output_tokens: 105 });
  });
});

test('an outage is retried, on either API', async () => {
  for (const api of ['chat', 'responses']) {
    const { ask } = await modelOn((_, count) => (count === 1 ? { fault: 'abort', text: '4' } : '42'), { api });
    expect(answerOf(await ask())).toBe('42');
  }
});

test('a client of ours gets an error for a filtered reply, and /verify masks an unfinished one', async () => {
  const config = {
    policy_model: modelBlock(await mock({ fault: 'filter' })),
    mcqa: { resources_servers: { mcqa: {} } },
  };
  const { urls } = await runtimeOf(config, { serve: 'all' });
  const filtered = await post(`${urls.policy_model}/v1/responses`, { input: 'hi' });
  expect([filtered.status, filtered.body.failure_kind]).toEqual([400, 'content_filter']);
  const response = { ...answering(''), status: 'incomplete', incomplete_details: { reason: 'server_error' } };
  const { body } = await post(`${urls.mcqa}/verify`, {
    options: [{ A: 'a' }, { B: 'b' }],
    expected_answer: 'A',
    response,
  });
  expect(body).toMatchObject({ mask_sample: true, failure_reason: expect.stringContaining('server_error') });
});
