import { describe, expect, test } from 'vitest';
import { answerOf, reasoningOf } from '../../src/contract/items.ts';
import { calling, counterConfig, counterFiles, counterTask, playScript } from '../helpers/counter.ts';
import { mock, newCall, runtimeOf } from '../helpers/harness.ts';
import { chatReply, modelAt, modelOn } from '../helpers/models.ts';

const vllm = (reply, keys = {}) => modelOn(reply, keys, 'vllm_model');

describe('Responses over Chat', () => {
  test('a request is converted field by field', async () => {
    const { ask, requests } = await vllm('ok');
    await ask({
      instructions: 'Be brief.',
      input: [
        { role: 'developer', content: 'Be kind.' },
        {
          role: 'user',
          content: [
            { type: 'input_text', text: 'Look' },
            { type: 'input_image', image_url: 'data:x' },
          ],
        },
        { type: 'reasoning', summary: [{ type: 'summary_text', text: 'hmm' }] },
        { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'On it' }] },
        { type: 'function_call', call_id: 'c1', name: 'f', arguments: '{}' },
        { type: 'function_call_output', call_id: 'c1', output: '7' },
      ],
      max_output_tokens: 50,
      temperature: 0,
      top_p: null,
      reasoning: { effort: 'low' },
      text: { format: { type: 'json_schema', name: 'n', schema: {} } },
      tools: [{ type: 'function', name: 'f', parameters: {}, strict: true }],
      tool_choice: { type: 'function', name: 'f' },
    });
    const call = { id: 'c1', type: 'function', function: { name: 'f', arguments: '{}' } };
    expect(requests[0].body).toEqual({
      model: 'mock',
      messages: [
        { role: 'system', content: 'Be brief.\n\nBe kind.' },
        {
          role: 'user',
          content: [
            { type: 'text', text: 'Look' },
            { type: 'image_url', image_url: { url: 'data:x' } },
          ],
        },
        { role: 'assistant', content: 'On it', reasoning: 'hmm', reasoning_content: 'hmm', tool_calls: [call] },
        { role: 'tool', tool_call_id: 'c1', content: '7' },
      ],
      max_tokens: 50,
      temperature: 0,
      reasoning_effort: 'low',
      response_format: { type: 'json_schema', json_schema: { name: 'n', schema: {} } },
      tools: [{ type: 'function', function: { name: 'f', parameters: {}, strict: true } }],
      tool_choice: { type: 'function', function: { name: 'f' } },
    });
  });

  test('without tools their options are dropped, and a field that Chat lacks is an error', async () => {
    const { ask, requests } = await vllm('ok');
    await ask({ tools: [], tool_choice: 'auto', parallel_tool_calls: true, include: null });
    expect(Object.keys(requests[0].body).sort()).toEqual(['messages', 'model']);
    await expect(ask({ previous_response_id: 'r' })).rejects.toThrow('previous_response_id needs the Responses API');
  });

  test('overlays: extra_body, then metadata, then the request, then sampling_overrides', async () => {
    const keys = {
      extra_body: { a: 1, b: 1, temperature: 9 },
      chat_template_kwargs: { x: 1, y: 1 },
      sampling_overrides: { top_p: 1 },
    };
    const { ask, requests } = await vllm('ok', keys);
    await ask({ temperature: 0.5, top_p: 0.2, metadata: { extra_body: '{"b":2}', chat_template_kwargs: '{"y":2}' } });
    expect(requests[0].body).toMatchObject({
      a: 1,
      b: 2,
      temperature: 0.5,
      top_p: 1,
      chat_template_kwargs: { x: 1, y: 2 },
    });
    expect(requests[0].body.metadata).toBeUndefined();
  });

  test.each([
    { content: '42', reasoning_content: 'hmm' },
    { content: '42', reasoning: 'hmm' },
    { content: '42', reasoning_details: [{ type: 'reasoning.text', text: 'hmm' }] },
    { content: '<think>hmm</think>42' },
    { content: 'hmm</think>42' },
    {
      content: [
        { type: 'thinking', thinking: [{ type: 'text', text: 'hmm' }] },
        { type: 'text', text: '42' },
      ],
    },
  ])('reasoning as %j', async (message) => {
    const response = await (await vllm(chatReply(message))).ask();
    expect([reasoningOf(response.output[0]), answerOf(response)]).toEqual(['hmm', '42']);
  });

  test.each([true, false])(
    'thinking that was cut off is an empty answer (parser: %s)',
    async (uses_reasoning_parser) => {
      const response = await (
        await vllm(chatReply({ content: '<think>maybe 42' }, { finish_reason: 'length' }), { uses_reasoning_parser })
      ).ask();
      expect([answerOf(response), response.status, response.incomplete_details]).toEqual([
        '',
        'incomplete',
        { reason: 'max_output_tokens' },
      ]);
      expect(JSON.stringify(response.output)).toContain('maybe 42');
    },
  );

  test('absent content is an empty message, and a refusal is the answer', async () => {
    expect((await (await vllm(chatReply({}))).ask()).output).toMatchObject([
      { type: 'message', content: [{ text: '' }] },
    ]);
    expect(answerOf(await (await vllm(chatReply({ content: null, refusal: 'No.' }))).ask())).toBe('No.');
  });

  test("a provider's own fields go back on the next turn", async () => {
    const call = {
      id: 'c',
      type: 'function',
      function: { name: 'f', arguments: '{}' },
      extra_content: { google: { thought_signature: 's' } },
    };
    const { ask, requests } = await vllm(chatReply({ tool_calls: [call], reasoning_details: [{ data: 'x' }] }));
    await ask({ input: (await ask()).output });
    expect(requests[1].body.messages[0]).toMatchObject({ tool_calls: [call], reasoning_details: [{ data: 'x' }] });
  });
});

describe('what an endpoint supports', () => {
  test('a prefill is continued where the config allows it, and counts as thinking', async () => {
    const { ask, requests } = await vllm(chatReply({ content: 'hmm, maybe 42' }), {
      continue_final_assistant_message: true,
    });
    expect(answerOf(await ask({}, { prefill: '<think>' }))).toBe('');
    expect(requests[0].body).toMatchObject({
      continue_final_message: true,
      messages: [{}, { role: 'assistant', content: '<think>' }],
    });
    const plain = await vllm('42');
    expect([answerOf(await plain.ask({}, { prefill: '<think>' })), plain.requests[0].body.messages.length]).toEqual([
      '42',
      1,
    ]);
  });

  test('the cube prefills its think tag', async () => {
    const endpoint = await mock('x</think>I choose R');
    const vllm_model = { base_url: endpoint.url, model: 'mock', continue_final_assistant_message: true };
    const runtime = await runtimeOf({
      config_paths: ['configs/rubiks_cube.yaml'],
      policy_model: { responses_api_models: { vllm_model } },
    });
    const { traces } = await runtime.agent('rubiks_cube_step_agent').episode({ scramble: "R'" }, newCall());
    expect([traces[0].result.is_solved, endpoint.requests[0].body.messages.at(-1).content]).toEqual([true, '<think>']);
  });

  test.each([
    ['openai_model', 'chat'],
    ['vllm_model', 'responses'],
  ])('%s falls back to %s', async (impl, api) => {
    const { ask } = await modelOn('ok', {}, impl, { api });
    expect([answerOf(await ask()), answerOf(await ask())]).toEqual(['ok', 'ok']);
  });

  test('a chosen API is not left', async () => {
    const { ask } = await modelOn('ok', { api: 'responses' }, 'openai_model', { api: 'chat' });
    await expect(ask()).rejects.toMatchObject({ fatal: true, message: expect.stringContaining('api: auto') });
  });

  test('the limit field is switched once, and a refused temperature is dropped', async () => {
    const refuse = (message) => ({ status: 400, body: { error: { message } } });
    const { ask, requests } = await modelOn(
      ({ body }) => {
        if (body.max_tokens) return refuse("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.");
        return 'temperature' in body ? refuse("Unsupported value: 'temperature' does not support 0.2") : 'ok';
      },
      { api: 'chat' },
    );
    for (let turn = 0; turn < 2; turn++) await ask({ max_output_tokens: 9, temperature: 0.2 });
    expect(requests).toHaveLength(4);
    expect(requests[3].body.max_completion_tokens).toBe(9);
  });

  test('a "completed" reply that used the whole limit is cut off, and what it lacks is filled in', async () => {
    const body = {
      status: 'completed',
      output: [{ content: [{ type: 'output_text', text: 'x' }] }],
      usage: { input_tokens: 1, output_tokens: 8 },
    };
    const { ask } = await modelOn({ body });
    expect(await ask({ max_output_tokens: 8 })).toMatchObject({
      status: 'incomplete',
      tools: [],
      usage: { total_tokens: 9 },
      output: [{ type: 'message', content: [{ annotations: [] }] }],
    });
    expect((await ask({ max_output_tokens: 9 })).status).toBe('completed');
  });

  test("Azure gets the deployment's path, the version and its own key header", async () => {
    const endpoint = await mock('ok', { apiKey: 'azure-key' });
    const keys = { openai_api_key: 'azure-key', default_query: { 'api-version': '2025-01-01' } };
    await (await modelAt(new URL(endpoint.url).origin, keys, 'azure_openai_model'))({ max_output_tokens: 5 });
    expect(endpoint.requests[0]).toMatchObject({
      url: '/openai/deployments/mock/chat/completions?api-version=2025-01-01',
      headers: { 'api-key': 'azure-key' },
      body: { max_completion_tokens: 5 },
    });
  });
});

describe('token ids', () => {
  const ids = { return_token_id_information: true };
  const logprobs = { content: [{ token: 'token_id:7', logprob: -0.5 }] };
  const expected = { prompt_token_ids: [1, 2], generation_token_ids: [7], generation_log_probs: [-0.5] };

  test.each([
    ['on the message', chatReply({ content: 'x', ...expected })],
    ["in vLLM's fields", chatReply({ content: 'x' }, { token_ids: [7], logprobs }, { prompt_token_ids: [1, 2] })],
    [
      "in SGLang's fields",
      chatReply(
        { content: 'x' },
        { response_token_ids: [7], prompt_token_ids: [1, 2], logprobs: { content: [{ token: 'x', logprob: -0.5 }] } },
      ),
    ],
  ])('are taken from %s', async (_name, reply) => {
    expect((await (await vllm(reply, ids)).ask()).output.at(-1)).toMatchObject(expected);
  });

  test('prompt ids come from /tokenize when the reply has none', async () => {
    const { ask } = await modelOn(chatReply({ content: 'x' }, { logprobs }), ids, 'vllm_model');
    expect((await ask()).output.at(-1)).toMatchObject({
      ...expected,
      prompt_token_ids: Array.from('user:hi\nassistant:', (letter) => letter.charCodeAt(0)),
    });
  });

  test.each([
    chatReply({ content: 'x' }),
    chatReply({ content: 'x', ...expected, generation_log_probs: [] }),
    chatReply({ content: 'x', ...expected, generation_log_probs: [-9999] }),
    chatReply({ content: 'x' }, { token_ids: [8], logprobs }, { prompt_token_ids: [1] }),
  ])('are never made up (%#)', async (reply) => {
    await expect((await vllm(reply, ids)).ask()).rejects.toMatchObject({ kind: 'token_ids_missing' });
  });

  async function twoTurns(reply) {
    const endpoint = await mock(reply);
    const policy_model = { responses_api_models: { vllm_model: { base_url: endpoint.url, model: 'mock', ...ids } } };
    const runtime = await runtimeOf({ ...counterConfig(), policy_model }, { files: counterFiles });
    const { traces } = await runtime.agent('agent').episode(counterTask(1, calling('add', { n: 1 })), newCall());
    return { trace: traces[0], requests: endpoint.requests };
  }

  test('are sent back on the next turn', async () => {
    const { trace, requests } = await twoTurns(playScript);
    expect(requests[1].body.messages[1].generation_token_ids).toEqual(trace.response.output[0].generation_token_ids);
    expect(trace.result.token_prefix_broken).toBeUndefined();
  });

  test('that do not extend the turn before are flagged, never patched', async () => {
    const { trace } = await twoTurns((request) =>
      request.turn === 1 ? playScript(request) : chatReply({ content: 'x', ...expected }),
    );
    expect(trace).toMatchObject({ reward: 1, result: { token_prefix_broken: true } });
    expect(trace.response.output.at(-1).prompt_token_ids).toEqual([1, 2]);
  });
});
