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
