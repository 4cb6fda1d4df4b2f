import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { answerOf } from '../../src/contract/items.ts';
import { ReplyMemory } from '../../src/support/http/reply-memory.ts';
import { calling, counterConfig, counterFiles, counterTask } from '../helpers/counter.ts';
import { mock, modelBlock, newCall, policy, post, runtimeOf } from '../helpers/harness.ts';
import { chatReply, eventStream, modelAt, modelOn, rawEndpoint } from '../helpers/models.ts';

const MIB = 2 ** 20;

test('past the limit the largest reply is abandoned, and ordinary ones are not counted', () => {
  const abandoned = [];
  const [large, small, ...ordinary] = Array.from({ length: 50 }, (_, index) => ({
    abandon: () => abandoned.push(index),
  }));
  const memory = new ReplyMemory(10);
  for (const reply of ordinary) memory.hold(reply, MIB);
  memory.hold(large, 9 * MIB);
  memory.hold(small, 3 * MIB);
  expect(abandoned).toEqual([]);
  memory.hold(small, 4 * MIB);
  memory.release(small);
  memory.hold(ordinary[0], 11 * MIB);
  expect(abandoned).toEqual([0]);
});

const piece = 'x'.repeat(65_536);
test.each([
  ['body', 'chat', piece],
  ['event', 'chat', piece],
  ['Chat stream', 'chat', eventStream({ choices: [{ delta: { content: piece } }] }).body],
  ['Responses stream', 'responses', eventStream({ type: 'response.output_text.delta', delta: piece }).body],
])('eight replies with an endless %s fail by name, and an ordinary one is still served', async (name, api, text) => {
  let count = 0;
  const url = await rawEndpoint((_request, response) => {
    if (++count > 8)
      return response.end(JSON.stringify({ ...chatReply({ content: 'fine' }).body, output: [{ content: 'fine' }] }));
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const endless = new Readable({ read: () => endless.push(text) });
    endless.pipe(response);
  });
  const ask = await modelAt(url, { api, stream: name !== 'body', max_retries: 0, max_reply_memory_mb: 4 });
  const failures = await Promise.all(Array.from({ length: 8 }, () => ask().catch((error) => error)));
  for (const failure of failures) {
    expect(failure).toMatchObject({
      kind: 'reply_too_large',
      fatal: false,
      message: expect.stringContaining('past 4 MiB (max_reply_memory_mb)'),
    });
  }
  expect(answerOf(await ask())).toBe('fine');
});

const deep = `${'['.repeat(100_000)}${']'.repeat(100_000)}`;
test.each([
  ['an answer', { body: `{"choices":[{"finish_reason":"stop","message":{"content":"x","extra":${deep}}}]}` }],
  ['an error', { status: 400, body: `{"error":{"message":${deep}}}` }],
  ['an event', eventStream(`data: {"choices":${deep}}`)],
])('%s that is 100,000 levels deep is named', async (_name, reply) => {
  const { ask } = await modelOn(reply, { api: 'chat', stream: true, max_retries: 0 });
  await expect(ask()).rejects.toThrow('nests more than 200 levels deep');
});

test("arguments that deep are the policy's fault", async () => {
  const endpoint = await mock(({ turn }) => (turn === 1 ? calling('add', `{"n":${deep}}`) : 'done'));
  const runtime = await runtimeOf(counterConfig(), { files: counterFiles, values: policy(endpoint) });
  const { traces } = await runtime.agent('agent').episode(counterTask(1), newCall());
  expect([traces[0].reward, traces[0].response.output[1].output]).toEqual([0, expect.stringContaining('200 levels')]);
});

test.each([
  ['chat/completions', { messages: [{ role: 'user', content: [null] }] }],
  ['chat/completions', { messages: [{ role: 'user', content: { text: 'hi' } }] }],
  ['responses', { input: [{ role: 'user', content: [{ type: 'input_text', text: 7 }] }] }],
  ['messages', { messages: [{ role: 'user', content: [{ type: 'text', text: 7 }] }] }],
])('malformed content in a request to /v1/%s is refused by its place', async (route, request) => {
  const { urls } = await runtimeOf({ policy_model: modelBlock(await mock('ok')) }, { serve: 'all' });
  const { status, body } = await post(`${urls.policy_model}/v1/${route}`, request);
  expect([status, body.detail[0].loc]).toEqual([422, expect.arrayContaining(['content'])]);
});
