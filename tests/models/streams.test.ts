import OpenAI from 'openai';
import { describe, expect, test } from 'vitest';
import { answerOf, reasoningOf } from '../../src/contract/items.ts';
import { mock, modelBlock, post, runtimeOf } from '../helpers/harness.ts';
import { eventStream, modelAt, modelOn, rawEndpoint, refusal, warnings } from '../helpers/models.ts';

const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
const streamed = (requests) => requests.map(({ body }) => Boolean(body.stream));
/** A Response without what is made up anew each time. */
const gist = ({ output, usage, status }) => ({ output: output.map(({ id, call_id, ...item }) => item), usage, status });

describe.each(['chat', 'responses'])('a stream on %s', (api) => {
  test('gives what the same reply gives unstreamed', async () => {
    const reply = {
      reasoning: 'hmm',
      text: 'Voilà',
      tool_calls: ['f', 'g'].map((name) => ({ name, arguments: { a: 1 } })),
      truncated: true,
    };
    const [whole, inPieces] = [await modelOn(reply, { api }), await modelOn(reply, { api, stream: true })];
    expect(gist(await inPieces.ask())).toEqual(gist(await whole.ask()));
    expect(streamed([...whole.requests, ...inPieces.requests])).toEqual([false, true]);
  });

  test('that breaks is asked for again, and its text is never an answer', async () => {
    const faults = ['stream_cut', 'stream_unfinished', 'stream_error', 'stream_garbage', 'stream_hang', 'abort'];
    const seen = new Set();
    const reply = ({ text }) => (seen.has(text) ? 'whole' : seen.add(text) && { fault: text, text: 'half' });
    const { ask, requests } = await modelOn(reply, { api, stream: true, timeout_s: 2 });
    const replies = await Promise.all(faults.map((input) => ask({ input })));
    expect([replies.map(answerOf), requests.length]).toEqual([faults.map(() => 'whole'), faults.length * 2]);
  });

  test.each([[{ fault: 'idle_cut' }], [{ fault: 504, delay_ms: 200 }]])(
    'is asked for after %j, and from then on',
    async (cut) => {
      const warned = warnings();
      const { ask, requests } = await modelOn(({ body }) => (body.stream ? { text: 'long', delay_ms: 900 } : cut), {
        api,
      });
      expect([answerOf(await ask()), answerOf(await ask())]).toEqual(['long', 'long']);
      expect([streamed(requests), warned()]).toEqual([[false, true, true], expect.stringContaining('now streamed')]);
    },
  );
});

describe('streaming from the endpoint', () => {
  test('is not kept up after a cut that a short reply outlived', async () => {
    const { ask, requests } = await modelOn((_, count) => (count === 1 ? { fault: 'reset', delay_ms: 900 } : 'ok'));
    await ask();
    await ask();
    expect(streamed(requests)).toEqual([false, true, false]);
  });

  test('never begins under stream: false', async () => {
    const { ask, requests } = await modelOn({ fault: 'idle_cut' }, { stream: false, max_retries: 1 });
    await expect(ask()).rejects.toMatchObject({ kind: 'transport_peer_drop' });
    expect(streamed(requests)).toEqual([false, false]);
  });

  test('that was our own idea is given up if it is refused', async () => {
    const refuse = refusal('Your organization must be verified to stream this model');
    const { ask, requests } = await modelOn(({ body }, count) =>
      count === 1 ? { fault: 'idle_cut' } : body.stream ? refuse : 'ok',
    );
    expect([answerOf(await ask()), streamed(requests)]).toEqual(['ok', [false, true, false]]);
  });

  test('goes on without stream_options if they are refused', async () => {
    const reply = ({ body }) =>
      body.stream_options ? refusal('stream_options: Extra inputs are not permitted', 422) : 'ok';
    const { ask, requests } = await modelOn(reply, { api: 'chat', stream: true });
    expect([answerOf(await ask()), streamed(requests)]).toEqual(['ok', [true, true]]);
  });

  test('keeps the token ids, and fails if some are missing', async () => {
    const keys = { return_token_id_information: true };
    const ask = async (reply, stream) => (await modelOn(reply, { ...keys, stream }, 'vllm_model')).ask();
    expect(gist(await ask('hi', true))).toEqual(gist(await ask('hi', false)));
    const only = {
      delta: { content: 'x' },
      token_ids: [7],
      logprobs: { content: [{ logprob: -1 }] },
      finish_reason: 'stop',
    };
    const short = eventStream({
      object: 'chat.completion.chunk',
      choices: [only],
      prompt_token_ids: [1],
      usage: { completion_tokens: 2 },
    });
    await expect(ask(short, true)).rejects.toThrow('1 ids for a reply of 2 tokens');
  });

  test('joins pieces of text and of calls, however the bytes are split', async () => {
    const call = (index, fields, id) => chunk({ tool_calls: [{ index, id, function: fields }] });
    const { body, headers } = eventStream(
      ': hello',
      chunk({ role: 'assistant', reasoning_content: 'h', content: null }),
      chunk({ reasoning_content: 'mm' }),
      chunk({ content: 'é😀' }),
      call(0, { name: 'f', arguments: '' }, 'a'),
      call(1, { name: 'g', arguments: '{"b"' }, 'b'),
      call(0, { arguments: '{}' }),
      call(1, { arguments: ':2}' }),
      chunk({}, 'tool_calls'),
      { choices: [], usage: { prompt_tokens: 3, completion_tokens: 4 } },
      'data: [DONE]',
    );
    const url = await rawEndpoint(async (_request, response) => {
      response.writeHead(200, headers);
      for (const byte of Buffer.from(body.replaceAll('\n', '\r\n')))
        await new Promise((sent) => response.write(Buffer.of(byte), sent));
      response.end();
    });
    const response = await (await modelAt(url, { api: 'chat', stream: true }))();
    expect([reasoningOf(response.output[0]), answerOf(response), response.usage.total_tokens]).toEqual([
      'hmm',
      'é😀',
      7,
    ]);
    expect(response.output.slice(2)).toMatchObject([
      { call_id: 'a', name: 'f', arguments: '{}' },
      { call_id: 'b', name: 'g', arguments: '{"b":2}' },
    ]);
  });

  test.each([
    [[chunk({ content: '4' }), 'data: [DONE]'], { message: expect.stringContaining('ended before its reply did') }],
    [[chunk({ content: '4' }, 'content_filter'), chunk({}, 'stop')], { kind: 'content_filter' }],
    [[chunk({ content: { text: '4' } }, 'stop')], { message: expect.stringContaining('content is neither') }],
    [[chunk({ content: [null] }, 'stop')], { message: expect.stringContaining('content is neither') }],
    [
      [chunk({ content: 4 }), chunk({ content: '2' }, 'stop')],
      { message: expect.stringContaining('content is neither') },
    ],
    [[{ error: { message: 'prompt is too long', code: 400 } }], { kind: 'context_overflow' }],
    [[{ error: { message: 'pay', code: 402 } }], { fatal: true }],
  ])('fails as an unstreamed reply would (%#)', async (events, failure) => {
    const { ask } = await modelOn(eventStream(...events), { api: 'chat', stream: true, max_retries: 0 });
    await expect(ask()).rejects.toMatchObject(failure);
  });
});

describe('a client of ours that streams', () => {
  const messages = [{ role: 'user', content: 'hi' }];
  const REQUESTS = {
    responses: { input: 'hi' },
    'chat/completions': { messages },
    messages: { messages, max_tokens: 9 },
  };
  const serve = async (reply) =>
    (await runtimeOf({ policy_model: modelBlock(await mock(reply), { max_retries: 0 }) }, { serve: 'all' })).urls
      .policy_model;

  test('gets keep-alives before the reply exists, and then the reply', async () => {
    let finish;
    const finished = new Promise((resolve) => (finish = resolve));
    const url = await serve(() => finished);
    const open = ([route, body]) =>
      fetch(`${url}/v1/${route}`, { method: 'POST', body: JSON.stringify({ ...body, stream: true }) });
    const replies = await Promise.all(Object.entries(REQUESTS).map(open));
    finish('at last');
    for (const reply of replies) expect(await reply.text()).toMatch(/^(?:: keep-alive|event: ping)\n.*at last/s);
  });

  test('gets a late failure as an error that its library raises, and an early one as a status', async () => {
    const url = await serve(({ text }) => ({ ...refusal('too late'), delay_ms: text === 'hi' ? 2500 : 0 }));
    const client = new OpenAI({ baseURL: `${url}/v1`, apiKey: 'none', maxRetries: 0 });
    const drain = async (stream) => {
      for await (const _ of await stream);
    };
    await Promise.all([
      expect(drain(client.responses.create({ input: 'hi', stream: true }))).rejects.toThrow('too late'),
      expect(drain(client.chat.completions.create({ messages, stream: true }))).rejects.toThrow('too late'),
    ]);
    expect((await post(`${url}/v1/responses`, { input: 'now', stream: true })).status).toBe(400);
  });
});
