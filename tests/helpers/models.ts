import { onTestFinished, vi } from 'vitest';
import { listen } from '../../src/support/http/listen.ts';
import { log } from '../../src/support/log.ts';
import { mock, modelRef, newCall, runtimeOf } from './harness.ts';

const KEYS = {
  openai_model: (url) => ({ openai_base_url: url, openai_model: 'mock' }),
  azure_openai_model: (url) => ({ openai_base_url: url, openai_model: 'mock' }),
  vllm_model: (url) => ({ base_url: url, model: 'mock' }),
};

/** Asks a model server that is set up on the URLs. */
export async function modelAt(url, keys = {}, impl = 'openai_model') {
  const runtime = await runtimeOf({
    policy_model: { responses_api_models: { [impl]: { ...KEYS[impl](url), ...keys } } },
  });
  return (params = {}, call = {}) => runtime.link(modelRef()).respond({ input: 'hi', ...params }, newCall(call));
}

/** A mock endpoint, and a model server on it. */
export async function modelOn(reply, keys = {}, impl = 'openai_model', options = {}) {
  const endpoint = await mock(reply, options);
  return { ...endpoint, ask: await modelAt(endpoint.url, keys, impl) };
}

/** A raw Chat reply. */
export const chatReply = (message, choice = {}, rest = {}) => ({
  body: {
    id: 'c',
    model: 'mock',
    choices: [{ index: 0, finish_reason: 'stop', message: { role: 'assistant', ...message }, ...choice }],
    ...rest,
  },
});

/** An error in OpenAI's shape. */
export const refusal = (message, status = 400, rest = {}) => ({ status, body: { error: { message, ...rest } } });

/** A raw stream. An event that is a string is sent as it is. */
export const eventStream = (...events) => ({
  headers: { 'content-type': 'text/event-stream' },
  body: events.map((event) => `${typeof event === 'string' ? event : `data: ${JSON.stringify(event)}`}\n\n`).join(''),
});

/** What ng warns of during the test, as one text. */
export function warnings() {
  const spy = vi.spyOn(log, 'warnOnce').mockImplementation(() => {});
  onTestFinished(() => spy.mockRestore());
  return () => spy.mock.calls.join('\n');
}

/** A conversation in which the model has thought, called a tool and been answered. */
export const afterCall = (output) => [
  { role: 'user', content: 'hi' },
  ...output,
  { type: 'function_call_output', call_id: output.at(-1).call_id, output: '7' },
];

/** The base URL of an endpoint that is a plain HTTP handler. */
export async function rawEndpoint(handler) {
  const listener = await listen(handler, '127.0.0.1', [0], 'a free port');
  onTestFinished(() => listener.close());
  return `${listener.url}/v1`;
}
