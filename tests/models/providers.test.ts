// Each provider as its documentation, its source or its users' reports describe it. Ollama, llama.cpp and LiteLLM are
// also run for real, in tests/peers.
import { describe, expect, test } from 'vitest';
import { answerOf, assistantMessage, reasoningItem, reasoningOf } from '../../src/contract/items.ts';
import { providerAt, providerOf } from '../../src/models/providers.ts';
import { BaseUrl } from '../../src/support/http/url.ts';
import { calling } from '../helpers/counter.ts';
import { mock, modelRef, newCall, policy, runtimeOf } from '../helpers/harness.ts';
import { afterCall, chatReply, eventStream, modelAt, modelOn, refusal, warnings } from '../helpers/models.ts';

const apis = (requests) => requests.map(({ api }) => api);
const completed = (text, rest = {}) => ({ body: { status: 'completed', output: [assistantMessage(text)], ...rest } });
const ownCall = { type: 'function_call', id: 'call_1', call_id: 'call_1', name: 'f', arguments: '{}' };

test.each([
  ['api.openai.com', 'openai'],
  ['mine.openai.azure.com', 'azure'],
  ['api.anthropic.com', 'anthropic'],
  ['generativelanguage.googleapis.com', 'gemini'],
  ['api.deepseek.com', 'deepseek'],
  ['openrouter.ai', 'openrouter'],
  ['notopenai.com', undefined],
])('the host %s is %s', (host, name) => expect(providerAt(host)).toBe(name));

describe('OpenAI', () => {
  const openai = ({ body }) => {
    for (const [index, { type, id }] of body.input.entries()) {
      if (type === 'function_call' && id && !id.startsWith('fc')) {
        return refusal(`Invalid 'input[${index}].id': '${id}'. Expected an ID that begins with 'fc'.`);
      }
      if (type === 'reasoning' && !id) return refusal(`Missing required parameter: 'input[${index}].id'.`);
      if (type === 'reasoning' && id !== 'rs_own') return refusal(`Item with id '${id}' not found.`, 404);
    }
    return 'ok';
  };

  test('is sent its own item ids, and none that we made up', async () => {
    const { ask, requests } = await modelOn(openai, { provider: 'openai' });
    const own = [
      { ...reasoningItem('hmm'), id: 'rs_own' },
      { ...ownCall, id: 'fc_own' },
    ];
    await ask({ input: afterCall([...own, assistantMessage('a'), ownCall]) });
    expect(requests.map(({ body }) => body.input.flatMap(({ id }) => id ?? []))).toEqual([['rs_own', 'fc_own']]);
  });

  test.each([
    ['ours', [reasoningItem('hmm'), ownCall]],
    [
      "another program's",
      [
        { ...reasoningItem('hmm'), id: 'rs_0123' },
        { ...ownCall, id: 'item_7' },
      ],
    ],
  ])('is asked again without reasoning that is %s', async (_name, output) => {
    const warned = warnings();
    const { ask, requests } = await modelOn(openai, { provider: 'openai' });
    expect(answerOf(await ask({ input: afterCall(output) }))).toBe('ok');
    expect([apis(requests), warned()]).toEqual([['responses', 'responses'], expect.stringContaining('left out')]);
  });

  test('gets max_completion_tokens and a strict tool on Chat', async () => {
    const { ask, requests } = await modelOn('ok', { provider: 'openai', api: 'chat' });
    await ask({ max_output_tokens: 5, tools: [{ type: 'function', name: 'f', strict: true }] });
    expect(requests[0].body).toMatchObject({ max_completion_tokens: 5, tools: [{ function: { strict: true } }] });
  });
});

describe('Azure', () => {
  test.each([
    [{ default_query: { 'api-version': '2025-01-01' } }, '/openai/v1/responses'],
    [{ default_query: { 'api-version': 'preview' } }, '/openai/v1/responses?api-version=preview'],
    [{}, '/openai/v1/responses'],
  ])('has Responses under /openai/v1 (%j)', async (keys, url) => {
    const endpoint = await mock('ok', { apiKey: 'azure-key' });
    const all = { ...keys, openai_api_key: 'azure-key', api: 'responses' };
    await (await modelAt(new URL(endpoint.url).origin, all, 'azure_openai_model'))();
    expect(endpoint.requests).toMatchObject([{ url, body: { model: 'mock' } }]);
  });

  test("needs no path after a resource's address", () => {
    expect(new BaseUrl('https://mine.openai.azure.com/').path('responses')).toBe('/openai/v1/responses');
  });

  test("opens a stream with its filter's results, and may end it for that filter", async () => {
    const events = (finish_reason) =>
      eventStream(
        { id: '', model: '', choices: [], prompt_filter_results: [{ prompt_index: 0 }] },
        { id: 'c', model: 'gpt', choices: [{ delta: { content: '42' } }] },
        { choices: [{ delta: {}, finish_reason }] },
        { id: '', model: '', choices: [{ finish_reason: null, content_filter_results: {} }] },
      );
    const { ask } = await modelOn(({ text }) => events(text), { provider: 'azure', api: 'chat', stream: true });
    expect(await ask({ input: 'stop' })).toMatchObject({ model: 'gpt', status: 'completed' });
    await expect(ask({ input: 'content_filter' })).rejects.toMatchObject({ kind: 'content_filter' });
  });
});

describe('Anthropic', () => {
  const sampling = ({ body }) => [body.temperature, body.top_p];
  const both = { temperature: 0.5, top_p: 0.9 };
  const notBoth = ({ body }) =>
    body.temperature && body.top_p
      ? refusal('`temperature` and `top_p` cannot both be specified for this model.')
      : 'ok';

  test('that takes one sampler gets temperature, or top_p if that comes alone', async () => {
    const warned = warnings();
    const { ask, requests } = await modelOn(notBoth, { provider: 'anthropic' });
    for (const params of [both, both, { top_p: 0.9 }]) await ask(params);
    expect(requests.map(sampling)).toEqual([
      [0.5, 0.9],
      [0.5, undefined],
      [0.5, undefined],
      [undefined, 0.9],
    ]);
    expect([requests[0].api, warned()]).toEqual(['chat', expect.stringContaining('top_p is left out')]);
  });

  test('that takes neither gets neither, however many calls learn it at once', async () => {
    const warned = warnings();
    const reply = ({ body }) => {
      const key = ['temperature', 'top_p'].find((each) => each in body);
      return key ? refusal(`\`${key}\` is deprecated for this model.`) : 'ok';
    };
    const { ask } = await modelOn(reply, { provider: 'anthropic' });
    expect((await Promise.all([ask(both), ask(both), ask(both)])).map(answerOf)).toEqual(['ok', 'ok', 'ok']);
    expect(warned()).toMatch(/not take temperature.*not take top_p/s);
  });

  test("never changes a trainer's sampling", async () => {
    const { ask } = await modelOn(notBoth, { return_token_id_information: true }, 'vllm_model');
    await expect(ask(both)).rejects.toMatchObject({ kind: 'provider_refused' });
  });
});

describe('Gemini', () => {
  test('blocks a recitation with no message at all', async () => {
    const body = { choices: [{ index: 0, finish_reason: 'content_filter: RECITATION' }] };
    const { ask, requests } = await modelOn({ body }, { provider: 'gemini' });
    await expect(ask()).rejects.toMatchObject({
      kind: 'content_filter',
      message: expect.stringContaining('RECITATION'),
    });
    expect(apis(requests)).toEqual(['chat']);
  });

  test('streams calls with no index, and gets their signatures back', async () => {
    const extra_content = { google: { thought_signature: 's' } };
    const call = (name, rest) => ({
      choices: [{ delta: { tool_calls: [{ id: name, function: { name, arguments: '{}' }, ...rest }] } }],
    });
    const reply = eventStream(call('f', { extra_content }), call('g'), {
      choices: [{ delta: {}, finish_reason: 'stop' }],
    });
    const { ask, requests } = await modelOn(reply, { provider: 'gemini', stream: true });
    await ask({ input: afterCall((await ask()).output) });
    expect(requests[1].body.messages[1].tool_calls).toMatchObject([{ id: 'f', extra_content }, { id: 'g' }]);
  });
});

describe('DeepSeek', () => {
  const deepseek =
    (message) =>
    ({ body }) =>
      body.messages.some((each) => each.tool_calls && each.reasoning_content === undefined)
        ? refusal(message)
        : { reasoning: 'hmm', ...calling('f') };
  const MISSING = 'Missing `reasoning_content` field in the assistant message at message index 1.';

  test.each([{ provider: 'deepseek' }, { api: 'chat' }])('gets its thinking back after a call (%j)', async (keys) => {
    const { ask, requests } = await modelOn(deepseek(MISSING), keys);
    await ask({ input: afterCall((await ask()).output) });
    expect(requests.map(({ body }) => body.messages[1]?.reasoning_content)).toEqual([undefined, 'hmm']);
  });

  test.each([
    [MISSING, [reasoningItem('earlier'), ownCall], 'earlier'],
    ['The `reasoning_content` in the thinking mode must be passed back to the API.', [ownCall], ''],
  ])('gets it for a call that a row holds, once it has asked (%#)', async (message, output, thought) => {
    const { ask, requests } = await modelOn(deepseek(message), { api: 'chat' });
    await ask({ input: afterCall(output) });
    expect(requests.map(({ body }) => body.messages[1].reasoning_content)).toEqual([undefined, thought]);
  });

  test('is asked again when it runs short of resources', async () => {
    const short = chatReply({ content: '4' }, { finish_reason: 'insufficient_system_resource' });
    const { ask } = await modelOn((_, count) => (count === 1 ? short : '42'), { provider: 'deepseek' });
    expect(answerOf(await ask())).toBe('42');
  });
});

describe('OpenRouter', () => {
  const keys = { provider: 'openrouter', api: 'chat', stream: true, max_retries: 0 };
  const piece = (delta, finish_reason) => ({ choices: [{ delta, finish_reason }] });

  test('streams its reasoning details in pieces, and gets them back whole', async () => {
    const detail = (fields) => piece({ reasoning_details: [{ type: 'reasoning.text', index: 0, ...fields }] });
    const reply = eventStream(
      ': OPENROUTER PROCESSING',
      detail({ text: 'h' }),
      detail({ text: 'mm' }),
      detail({ signature: 's' }),
      piece({ content: '42' }, 'stop'),
    );
    const { ask, requests } = await modelOn(reply, keys);
    const { output } = await ask();
    await ask({ input: output });
    expect(reasoningOf(output[0])).toBe('hmm');
    expect(requests[1].body.messages[0].reasoning_details).toMatchObject([{ text: 'hmm', signature: 's' }]);
  });

  test('puts a late error in the stream', async () => {
    const error = { code: 'server_error', message: 'Provider disconnected' };
    const { ask } = await modelOn(
      eventStream(piece({ content: '4' }), { ...piece({ content: '' }, 'error'), error }),
      keys,
    );
    await expect(ask()).rejects.toThrow('Provider disconnected');
  });
});

describe('LiteLLM', () => {
  test.each([
    [refusal('Budget has been exceeded! Current cost: 11, Max budget: 10', 422), 'provider_quota_exhausted'],
    [refusal('Team=t over budget', 429, { type: 'budget_exceeded' }), 'provider_quota_exhausted'],
  ])('stops the run (%#)', async (reply, kind) => {
    await expect((await modelOn(reply)).ask()).rejects.toMatchObject({ kind, fatal: true });
  });

  test('is known by its header, and then asked on Chat', async () => {
    const { ask, requests } = await modelOn(({ api }) => ({ text: api, headers: { 'x-litellm-call-id': '1' } }));
    expect([answerOf(await ask()), apis(requests)]).toEqual(['chat', ['responses', 'chat']]);
  });
});

describe('vLLM', () => {
  const aborted = completed('half', { kv_transfer_params: null });
  const vllm = ({ api, text }) => (api === 'chat' ? 'whole' : text === 'slow' ? { fault: 'hang' } : aborted);

  test('is known by its first Response, which is never scored; calls under way start again on Chat', async () => {
    const { ask, requests } = await modelOn(vllm);
    const slow = ask({ input: 'slow' });
    await expect.poll(() => requests.length).toBe(1);
    expect((await Promise.all([ask(), slow])).map(answerOf)).toEqual(['whole', 'whole']);
    await ask({ input: [reasoningItem('hmm'), assistantMessage('a'), { role: 'user', content: 'more' }] });
    expect(apis(requests)).toEqual(['responses', 'responses', 'chat', 'chat', 'chat']);
    expect(requests.at(-1).body.messages[0].reasoning).toBe('hmm');
  });

  test.each([
    ['the config insists', { api: 'responses' }, {}, {}],
    ['the request needs it', {}, { include: ['message.output_text.logprobs'] }, {}],
    ['Chat is absent', {}, {}, { api: 'responses' }],
  ])('stays on Responses, with a warning, if %s', async (_name, keys, params, options) => {
    const warned = warnings();
    const { ask } = await modelOn(vllm, keys, 'openai_model', options);
    expect([answerOf(await ask(params)), warned()]).toEqual([
      'half',
      expect.stringContaining('aborted reply completed'),
    ]);
  });

  test('has its own words for an overflow on Responses', async () => {
    const { ask } = await modelOn(
      refusal('The engine prompt length 9000 exceeds the max_model_len 8192. Please reduce prompt.'),
    );
    await expect(ask({ max_output_tokens: 100 })).rejects.toMatchObject({ kind: 'context_overflow' });
  });
});

describe('SGLang', () => {
  test('gives token ids under the shipped config for training', async () => {
    const logprobs = { content: [{ token: 'x', logprob: -0.5 }] };
    const ids = { prompt_token_ids: [1, 2], response_token_ids: [7] };
    const endpoint = await mock(({ body }) =>
      chatReply({ content: 'x' }, { matched_stop: 2, logprobs, ...(body.return_token_ids && ids) }),
    );
    const values = { ...policy(endpoint), policy_api_key: 'none' };
    const runtime = await runtimeOf('model_servers/vllm_model/configs/vllm_model_for_training.yaml', { values });
    const { output } = await runtime.link(modelRef()).respond({ input: 'hi' }, newCall());
    expect(output[0]).toMatchObject({
      prompt_token_ids: [1, 2],
      generation_token_ids: [7],
      generation_log_probs: [-0.5],
    });
  });

  test('is asked again with the room that is left', async () => {
    const reply = ({ body: { max_tokens: limit } }) =>
      900 + limit <= 32_768
        ? 'ok'
        : refusal(
            `Requested token count exceeds the model's maximum context length. This model's maximum context length is 32768 tokens on this server. You requested a total of ${900 + limit} tokens: 900 tokens from the input messages and ${limit} tokens for the completion.`,
          );
    const { ask, requests } = await modelOn(reply, {}, 'vllm_model');
    expect([answerOf(await ask({ max_output_tokens: 32_768 })), requests[1].body.max_tokens]).toEqual(['ok', 31_868]);
  });

  test('keeps its token ids after a cut, though it will not stream them', async () => {
    const refuse = refusal('return_token_ids is not supported with streaming on /v1/chat/completions.');
    const reply = ({ body }, count) => (count === 1 ? { fault: 'idle_cut' } : body.stream ? refuse : 'ok');
    const { ask, requests } = await modelOn(reply, { return_token_id_information: true }, 'vllm_model');
    expect([answerOf(await ask()), requests.at(-1).body.return_token_ids]).toEqual(['ok', true]);
  });
});

describe.each([
  ['Ollama', { system_fingerprint: 'fp_ollama' }, refusal('invalid tool call arguments')],
  ['llama.cpp', { timings: { predicted_n: 8 } }, refusal('Failed to parse tool call arguments as JSON', 500)],
])('%s', (name, signs, refuse) => {
  test('is known by its reply', () => expect(providerOf(signs, {})).toBe(name.toLowerCase()));

  test('is shown broken arguments as an object, with no retry in between', async () => {
    const { ask, requests } = await modelOn(({ text }) => (text.includes('f({)') ? refuse : 'ok'));
    await ask({ input: afterCall([{ ...ownCall, arguments: '{' }]) });
    expect(requests.map(({ items }) => items[1].arguments)).toEqual(['{', '{"_raw_arguments":"{"}']);
  });
});
