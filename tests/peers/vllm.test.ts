// vLLM's own server, scheduler and parsers, before a scripted model that records what it was given and what it sampled.
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { answerOf } from '../../src/contract/items.ts';
import { tokenizeRequest } from '../../src/models/token-ids.ts';
import { folder, modelRef, newCall, ng, runtimeOf } from '../helpers/harness.ts';
import { afterCall } from '../helpers/models.ts';
import { CONTEXT, startVllm } from './support/vllm.ts';

const say = (...replies) => `SAY ${JSON.stringify(replies)}`;
const toolCall = (name, args) => `<tool_call>{"name": "${name}", "arguments": ${args}}</tool_call>`;
const tool = (name) => ({ type: 'function', name, parameters: { type: 'object', properties: {} }, strict: false });
const COUNTER = 'resources_servers/example_session_state_mgmt/configs/example_session_state_mgmt.yaml';
const COUNTING = {
  responses_create_params: {
    input: [
      {
        role: 'user',
        content: say(
          `<think>Add.</think>${toolCall('increment_counter', '{"count": 2}')}`,
          toolCall('get_counter_value', '{}'),
          'It is 5.',
        ),
      },
    ],
    tools: [tool('increment_counter'), tool('get_counter_value')],
  },
  initial_count: 3,
  expected_count: 5,
};

describe.each([
  ['Python', {}],
  ['Rust', { VLLM_USE_RUST_FRONTEND: '1' }],
])('the %s front end', (_, variables) => {
  let vllm;
  beforeAll(async () => {
    vllm = await startVllm(variables);
  });
  beforeEach(() => void vllm.takeCalls());
  afterAll(() => vllm?.stop());

  const vllmModel = (keys) => ({
    responses_api_models: { vllm_model: { base_url: vllm.url, model: 'small', ...keys } },
  });
  const openaiModel = (keys) => ({
    responses_api_models: { openai_model: { openai_base_url: vllm.url, openai_model: 'small', ...keys } },
  });

  test.each([false, true])("a tool episode's rows hold the engine's ids and logprobs; streamed: %s", async (stream) => {
    const policy_model = vllmModel({ return_token_id_information: true, stream });
    const work = folder({ 'c.yaml': { policy_model }, 'tasks.jsonl': [COUNTING] });
    const run = await ng(['run', COUNTER, 'c.yaml', '-i', 'tasks.jsonl', '-o', 'o.jsonl'], { cwd: work.path() });
    expect([run.code, work.rows('o_failures.jsonl')], run.stderr).toEqual([0, []]);
    const [{ reward, response }] = work.rows('o.jsonl');
    const turns = response.output
      .filter((item) => item.generation_token_ids)
      .map((item) => ({
        prompt: item.prompt_token_ids,
        ids: item.generation_token_ids,
        logprobs: item.generation_log_probs,
      }));
    expect([reward, turns.length, response.output[0].type]).toEqual([1, 3, 'reasoning']);
    expect(turns).toEqual(vllm.takeCalls());
  });

  test('Atropos is trained on what the engine sampled, and on nothing else', async () => {
    const work = folder({ 'tasks.jsonl': [{ question: say('<think>Easy.</think>\\boxed{4}'), expected_answer: '4' }] });
    const flags = [
      '--env.total_steps 1 --env.group_size 2 --env.data_path_to_save_groups groups.jsonl --env.max_token_length 64',
      `--openai.server_type vllm --openai.base_url ${vllm.url} --openai.model_name small`,
    ].flatMap((line) => line.split(' '));
    const run = await ng(['atropos', 'process', 'configs/math.yaml', '-i', 'tasks.jsonl', ...flags], {
      cwd: work.path(),
    });
    expect(run.code, run.stderr).toBe(0);
    const [{ tokens, masks, inference_logprobs, scores }] = work.rows('groups.jsonl');
    const [{ prompt, ids, logprobs }] = vllm.takeCalls();
    expect([scores, tokens[0], masks[0]]).toEqual([
      [1, 1],
      [...prompt, ...ids],
      [...prompt.map(() => -100), ...ids],
    ]);
    expect(inference_logprobs[0].slice(prompt.length)).toEqual(logprobs);
  });

  test('/tokenize, asked as for an engine whose replies have no prompt ids, gives the prompt that the engine got', async () => {
    const post = (url, body) =>
      fetch(url, { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) });
    const chat = {
      model: 'small',
      messages: [{ role: 'user', content: 'Count.' }],
      tools: [{ type: 'function', function: { name: 'count', parameters: { type: 'object' } } }],
    };
    await (await post(`${vllm.url}/chat/completions`, chat)).text();
    const { tokens } = await (await post(new URL('/tokenize', vllm.url), tokenizeRequest(chat))).json();
    expect(vllm.takeCalls()).toMatchObject([{ prompt: tokens }]);
  });

  describe.each([
    ['vllm_model', () => vllmModel()],
    ['vllm_model, streamed', () => vllmModel({ stream: true })],
    ['openai_model', () => openaiModel()],
    ['openai_model on Responses', () => openaiModel({ api: 'responses' })],
  ])('%s', (_, block) => {
    const ask = async (params) =>
      (await runtimeOf({ policy_model: block() })).link(modelRef()).respond(params, newCall());

    test('keeps thinking out of the answer, and tells a reply that was cut off', async () => {
      const input = say('<think>Maybe 5.</think>It is 4.');
      const [whole, cut] = [await ask({ input }), await ask({ input, max_output_tokens: 8 })];
      expect([answerOf(whole), whole.incomplete_details ?? null]).toEqual(['It is 4.', null]);
      expect([answerOf(cut), cut.incomplete_details]).toEqual(['', { reason: 'max_output_tokens' }]);
    });

    test("goes on after the policy's broken tool arguments", async () => {
      const input = afterCall([{ type: 'function_call', call_id: 'c', name: 'f', arguments: '{"a":' }]);
      expect((await ask({ input })).usage.output_tokens).toBeGreaterThan(0);
    });

    test('a prompt beyond the context is an overflow, and a limit beyond it is none', async () => {
      await expect(ask({ input: 'one '.repeat(CONTEXT) })).rejects.toMatchObject({ kind: 'context_overflow' });
      const input = `${'one '.repeat(CONTEXT - 200)}\n${say('<think></think>Yes.')}`;
      expect(answerOf(await ask({ input, max_output_tokens: 1000 }))).toBe('Yes.');
    });
  });

  test('doctor recognises it', async () => {
    const { code, stdout } = await ng(['doctor', '--model-url', vllm.url, '--json']);
    expect(code, stdout).toBe(0);
    expect(JSON.parse(stdout).servers[0].checks).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ name: 'provider', detail: expect.stringMatching(/vllm/i) }),
        expect.objectContaining({ name: 'token ids', status: 'ok' }),
      ]),
    );
  });
});
