import { json } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { answerOf, reasoningOf } from '../../src/contract/items.ts';
import { isObject, parseOr } from '../../src/contract/json.ts';
import { roomLeft } from '../../src/models/context-room.ts';
import { faultIn } from '../../src/models/faults.ts';
import { calling, counterConfig, counterFiles, counterTask, playScript } from '../helpers/counter.ts';
import { mock, newCall, runtimeOf } from '../helpers/harness.ts';
import { afterCall, chatReply, modelAt, modelOn, rawEndpoint, refusal, warnings } from '../helpers/models.ts';

describe('a limit of 4000 tokens, with a prompt of 900 in a context of 4096', () => {
  const roomAfter = (message, limit = 4000) => {
    const body = { error: { message } };
    const { kind } = faultIn({ status: 400, headers: {}, text: JSON.stringify(body) }, body);
    return roomLeft(message, limit, kind === 'context_overflow');
  };
  const most = "This model's maximum context length is 4096 tokens";

  test.each([
    [
      "Requested token count exceeds the model's maximum context length of 4096 tokens. You requested a total of 4900 tokens: 900 tokens from the input messages and 4000 tokens for the completion.",
      3196,
    ],
    [
      `${most}. However, you requested 4900 tokens (800 in the messages, 100 in the functions, 4000 in the completion).`,
      3196,
    ],
    [`'max_tokens' is too large: 4000. ${most} and your request has 900 input tokens (4000 > 4096 - 900).`, 3196],
    ['input length and `max_tokens` exceed context limit: 900 + 4000 > 4096, decrease input length', 3196],
    ['`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 900 `inputs` tokens and 4000 `max_new_tokens`', 3196],
    [`${most}. However, you requested 4000 output tokens and your prompt contains at least 97 input tokens.`, 'none'],
    ['max_tokens=4000 cannot be greater than max_model_len=2048.', 'none'],
    ['max_completion_tokens is too large: 4000.This model supports at most 2048 completion tokens.', 2048],
    ['max_tokens: 4000 > 2048, which is the maximum allowed number of output tokens', 2048],
    [`${most}. However, you requested 9000 tokens (5000 in the messages, 4000 in the completion).`, undefined],
    [`${most}. However, your messages resulted in 5000 tokens.`, undefined],
    ['max_tokens must be a string, not 4000', undefined],
  ])('after %j the room is %s', (message, room) => expect(roomAfter(message)).toBe(room));

  test.each(['chat', 'responses'])('on %s is asked again with the room, and is cut off there', async (api) => {
    const limitOf = ({ body }) => body.max_tokens ?? body.max_output_tokens;
    const warned = warnings();
    const whole = {
      ...chatReply({ content: 'x' }).body,
      output: [{ content: 'x' }],
      usage: { completion_tokens: 3195, output_tokens: 3195 },
    };
    const { ask, requests } = await modelOn(
      (request) => {
        const limit = limitOf(request);
        if (900 + limit < 4096) return { body: whole };
        return refusal(
          `${most}. However, you requested ${900 + limit} tokens (900 in the messages, ${limit} in the completion)`,
        );
      },
      { api },
    );
    expect((await ask({ max_output_tokens: 4000 })).status).toBe('incomplete');
    expect(requests.map(limitOf)).toEqual([4000, 3196, 3195]);
    expect(warned()).toContain('made again with that room');
  });

  test('is an overflow if the prompt does not fit with no limit either', async () => {
    const { ask, requests } = await modelOn(
      ({ body }) => refusal(`${most}, and you asked for ${body.max_tokens} more`),
      { api: 'chat' },
    );
    await expect(ask({ max_output_tokens: 4000 })).rejects.toMatchObject({ kind: 'context_overflow' });
    expect(requests.map(({ body }) => body.max_tokens)).toEqual([4000, undefined]);
  });
});

describe("the policy's broken tool arguments", () => {
  async function play(args, refuse, keys = {}) {
    const isBroken = (item) => item.type === 'function_call' && !isObject(parseOr(item.arguments));
    const endpoint = await mock((request) => (request.items.some(isBroken) ? refuse : playScript(request)));
    const policy_model = {
      responses_api_models: { vllm_model: { base_url: endpoint.url, model: 'mock', max_retries: 0, ...keys } },
    };
    const runtime = await runtimeOf({ ...counterConfig(), policy_model }, { files: counterFiles });
    const { traces } = await runtime.agent('agent').episode(counterTask(1, calling('add', args)), newCall());
    return { trace: traces[0], requests: endpoint.requests };
  }

  test.each([
    ['', 'chat', refusal('Expecting value: line 1 column 1 (char 0)')],
    ['{"n":', 'chat', refusal('Assistant tool call function.arguments must be valid JSON.')],
    ['[1]', 'chat', refusal('Can only get item pairs from a mapping.', 500)],
    ['{"n":', 'responses', refusal('invalid tool call arguments', 422)],
  ])('%j on %s end in a score, and are stored as they were written', async (args, api, refuse) => {
    const { trace } = await play(args, refuse, { api });
    expect([trace.ok, trace.reward, trace.response.output[0].arguments]).toEqual([true, 0, args]);
  });

  test('keep their token ids, and the turn after them is flagged', async () => {
    const { trace, requests } = await play('{"n":', refusal('bad JSON'), { return_token_id_information: true });
    const ids = trace.response.output[0].generation_token_ids;
    expect(String.fromCodePoint(...ids)).not.toContain('_raw_arguments');
    expect(requests.at(-1).body.messages[1].generation_token_ids).toEqual(ids);
    expect(trace).toMatchObject({ reward: 0, result: { token_prefix_broken: true } });
  });

  test('do not excuse a refusal that has another cause', async () => {
    const { ask, requests } = await modelOn(refusal('no'), { api: 'chat' });
    const input = afterCall([{ type: 'function_call', call_id: 'c', name: 'f', arguments: '{' }]);
    await expect(ask({ input })).rejects.toMatchObject({ kind: 'provider_refused' });
    expect(requests).toHaveLength(2);
  });
});

describe('thinking on Chat', () => {
  const thinks = { reasoning: 'hmm', ...calling('f') };
  const sentBack = ({ body }) => body.messages[1]?.reasoning_content;

  test('goes back beside a call, in the field that it came in, until that is refused', async () => {
    const { ask, requests } = await modelOn(
      (request) => (sentBack(request) ? refusal("property 'reasoning_content' is unsupported") : thinks),
      { api: 'chat' },
    );
    const input = afterCall((await ask()).output);
    await ask({ input });
    await ask({ input });
    expect(requests.map(sentBack)).toEqual([undefined, 'hmm', undefined, undefined]);
  });

  test('that is not sent back is warned of', async () => {
    const warned = warnings();
    const { ask, requests } = await modelOn({ reasoning: 'hmm', text: 'a' }, { api: 'chat' });
    await ask({ input: [{ role: 'user', content: 'hi' }, ...(await ask()).output, { role: 'user', content: 'more' }] });
    expect([sentBack(requests[1]), warned()]).toEqual([
      undefined,
      expect.stringContaining('thinking is not sent back'),
    ]);
  });

  test.each(['openai_model', 'vllm_model'])(
    "that a row's last message opens reaches the model from %s",
    async (impl) => {
      const { ask, requests } = await modelOn('ok', { api: 'chat' }, impl);
      const last = { role: 'assistant', content: '<think>First,' };
      await ask({ input: [{ role: 'user', content: 'hi' }, last] });
      expect(requests[0].body.messages.at(-1)).toEqual(last);
    },
  );

  test.each([
    [{ content: ' maybe 41' }, ''],
    [{ content: ' maybe 41</think>42' }, '42'],
    [{ reasoning: ' maybe 41', content: '42' }, '42'],
  ])('goes on from there in %j', async (message, answer) => {
    const { ask } = await modelOn(chatReply(message), { continue_final_assistant_message: true }, 'vllm_model');
    const response = await ask({
      input: [
        { role: 'user', content: 'hi' },
        { role: 'assistant', content: '<think>' },
      ],
    });
    expect([reasoningOf(response.output[0]).trim(), answerOf(response)]).toEqual(['maybe 41', answer]);
  });
});

describe('prompt ids from /tokenize', () => {
  const keys = { return_token_id_information: true };
  const logprobs = { content: [{ token: 'token_id:7', logprob: -0.5 }] };
  const counted = (prompt_tokens) =>
    chatReply({ content: 'x' }, { logprobs }, { usage: { prompt_tokens, completion_tokens: 1 } });

  test('are a failure unless they are as many as the endpoint counted', async () => {
    const sure = await modelOn(counted('user:hi\nassistant:'.length), keys, 'vllm_model');
    expect((await sure.ask()).output[0].prompt_token_ids).toHaveLength(18);
    const short = await modelOn(counted(48), keys, 'vllm_model');
    await expect(short.ask()).rejects.toThrow('18 ids for a prompt of 48 tokens');
  });

  test('are asked for with all that shapes the prompt', async () => {
    const bodies = [];
    const url = await rawEndpoint(async (request, response) => {
      bodies.push(await json(request));
      response.end(JSON.stringify(request.url === '/tokenize' ? { tokens: [1] } : counted(1).body));
    });
    const extra_body = { documents: [{ text: 'd' }], top_k: 3 };
    const ask = await modelAt(url, { ...keys, extra_body, continue_final_assistant_message: true }, 'vllm_model');
    await ask({ reasoning: { effort: 'low' } }, { prefill: '<think>' });
    expect(bodies[1]).toEqual({
      model: 'mock',
      messages: bodies[0].messages,
      documents: extra_body.documents,
      reasoning_effort: 'low',
      continue_final_message: true,
      add_generation_prompt: false,
    });
  });
});
