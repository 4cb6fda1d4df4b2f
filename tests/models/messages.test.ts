import { expect, test } from 'vitest';
import { mock, modelBlock, post, runtimeOf } from '../helpers/harness.ts';
import { warnings } from '../helpers/models.ts';

const request = { model: 'm', max_tokens: 9000, messages: [{ role: 'user', content: 'hi' }] };

async function served(reply, block = modelBlock) {
  const endpoint = await mock(reply);
  const { urls } = await runtimeOf({ policy_model: block(endpoint) }, { serve: 'all' });
  return {
    ...endpoint,
    ask: (fields, route = '') => post(`${urls.policy_model}/v1/messages${route}`, { ...request, ...fields }),
  };
}

test('stop_sequences, top_k and thinking reach the endpoint, on the API that has them', async () => {
  const warned = warnings();
  const { ask, requests } = await served('ok');
  await ask({ stop_sequences: ['END'], top_k: 5, thinking: { type: 'enabled', budget_tokens: 2000 } });
  expect(requests).toMatchObject([{ api: 'chat', body: { stop: ['END'], top_k: 5, reasoning_effort: 'low' } }]);
  expect(warned()).toContain('budget_tokens');
});

test('under api: responses they are sent with a warning', async () => {
  const warned = warnings();
  const { ask, requests } = await served('ok', (endpoint) => modelBlock(endpoint, { api: 'responses' }));
  await ask({ stop_sequences: ['END'] });
  expect([requests[0].body.stop, warned()]).toEqual([['END'], expect.stringContaining('stop is no field')]);
});

test.each([false, true])("an overflow is Anthropic's error (stream: %s)", async (stream) => {
  const vllm = ({ url }) => ({ responses_api_models: { vllm_model: { base_url: url, model: 'mock' } } });
  const { status, body } = await (await served({ fault: 'overflow' }, vllm)).ask({ stream });
  expect([status, body.type, body.error.type]).toEqual([400, 'error', 'invalid_request_error']);
  expect(body.error.message).toMatch(/^prompt is too long/);
});

test("other errors have Anthropic's shape too", async () => {
  const { ask } = await served({ fault: 401 });
  expect((await ask()).body).toMatchObject({ type: 'error', error: { type: 'authentication_error' } });
  const { body } = await ask({ messages: 'hi' });
  expect(body.error).toEqual({ type: 'invalid_request_error', message: expect.stringContaining('messages') });
});

test('count_tokens grows with the text and the tools, not with the bytes of an image, and asks no model', async () => {
  const { ask, requests } = await served('ok');
  const count = async (content, fields) =>
    (await ask({ max_tokens: undefined, messages: [{ role: 'user', content }], ...fields }, '/count_tokens')).body
      .input_tokens;
  const short = await count('hi');
  expect(await count('word '.repeat(800))).toBe(short + 999);
  expect(await count('hi', { tools: [{ name: 'f', input_schema: { type: 'object' } }] })).toBeGreaterThan(short);
  const image = (data) => [{ type: 'image', source: { type: 'base64', media_type: 'image/png', data } }];
  expect(await count(image('A'.repeat(100_000)))).toBe(await count(image('AAAA')));
  expect(requests).toEqual([]);
});
