import { expect, test } from 'vitest';
import { reasoningItem } from '../../src/index.ts';
import { mock, modelRef, newCall, post, runtimeOf } from '../helpers/harness.ts';

test('without sequential reasoning, a turn of only thinking gets an empty reply, and is no failure', async () => {
  const engine = await mock('Go on.');
  const block = { base_url: engine.url, model: 'm', sequential_reasoning_allowed: false };
  const runtime = await runtimeOf({ policy_model: { responses_api_models: { vllm_model: block } } }, { serve: 'all' });
  const user = { role: 'user', content: 'Hi' };
  const respond = (...items) => runtime.link(modelRef()).respond({ input: [user, ...items] }, newCall());
  expect((await respond(reasoningItem('Hmm'))).incomplete_details).toEqual({ reason: 'content_filter' });
  const chat = await post(`${runtime.urls.policy_model}/v1/chat/completions`, {
    messages: [user, { role: 'assistant', content: '' }],
  });
  expect([chat.body.choices[0].finish_reason, engine.requests.length]).toEqual(['content_filter', 0]);

  const result = { type: 'function_call_output', call_id: 'c', output: '1' };
  await respond(reasoningItem('Hmm'), { role: 'assistant', content: 'So' });
  await respond(reasoningItem('Hmm'), { type: 'function_call', call_id: 'c', name: 'f', arguments: '{}' }, result);
  await respond(reasoningItem('Hmm'), user);
  expect(engine.requests.length).toBe(3);
});
