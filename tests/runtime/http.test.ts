import { request } from 'node:http';
import OpenAI from 'openai';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { calling, counterConfig, counterFiles, counterTask, playScript } from '../helpers/counter.ts';
import { answering, mock, modelBlock, newCall, policy, post, runtimeOf } from '../helpers/harness.ts';

const KEY = 'sk-test-0123456789abcdef0123';

async function served(values = {}, reply = playScript, server = {}) {
  const endpoint = await mock(reply);
  const all = { ...policy(endpoint), policy_api_key: KEY, ...values };
  const runtime = await runtimeOf(counterConfig(server), { files: counterFiles, values: all, serve: 'all' });
  return { endpoint, runtime, ...runtime.urls };
}

const statusWith = (url, headers) =>
  new Promise((resolve, reject) =>
    request(url, { headers }, (reply) => resolve(reply.resume().statusCode))
      .on('error', reject)
      .end(),
  );

describe("NeMo Gym's routes", () => {
  test('a cookie carries a session from seeding through the tools to the verdict', async () => {
    const { counter } = await served();
    const { cookie, body } = await post(`${counter}/seed_session`, { start: 1, goal: 3 });
    expect(body).toEqual({ count: 1 });
    expect(await post(`${counter}/add`, { n: 2 }, { cookie })).toMatchObject({ body: { count: 3 }, cookie });
    const verdict = await post(`${counter}/verify`, { ...counterTask(3), response: answering('done') }, { cookie });
    expect(verdict.body).toMatchObject({
      reward: 1,
      mask_sample: false,
      failure_kind: null,
      goal: 3,
      response: { object: 'response' },
    });
  });

  test('a verify without its session, or after it lapsed, is masked', async () => {
    const { counter } = await served({ session_ttl_s: 0.05 });
    const { cookie } = await post(`${counter}/seed_session`, { start: 0, goal: 0 });
    await new Promise((resolve) => setTimeout(resolve, 100));
    for (const headers of [{}, { cookie }]) {
      const { status, body } = await post(
        `${counter}/verify`,
        { ...counterTask(0), response: answering('done') },
        headers,
      );
      expect(status).toBe(200);
      expect(body).toMatchObject({
        mask_sample: true,
        instance_config: { mask_sample: true },
        failure_kind: 'session_lost',
      });
    }
  });

  test('/run works on the agent and on its environment server, and masks a failure', async () => {
    const { agent, runtime } = await served();
    for (const url of [agent, runtime.urls.agent_environment_server]) {
      expect((await post(`${url}/run`, counterTask(1, calling('add', { n: 1 })))).body).toMatchObject({
        reward: 1,
        count: 1,
      });
      expect(await post(`${url}/run`, counterTask(0, calling('crash')))).toMatchObject({
        status: 200,
        body: { mask_sample: true, _ng_failure_class: 'tool_failed' },
      });
    }
  });

  test("an agent's /v1/responses runs the loop on the caller's session", async () => {
    const { agent, counter } = await served();
    const { cookie } = await post(`${counter}/seed_session`, { start: 5, goal: 0 });
    const params = {
      input: [{ role: 'user', content: JSON.stringify([calling('add', { n: 1 })]) }],
      tools: [{ type: 'function', name: 'add' }],
    };
    expect((await post(`${agent}/v1/responses`, params, { cookie })).body.output[1].output).toBe('{"count":6}');
  });

  test.each([
    ['/verify', {}, ['body', 'response']],
    ['/seed_session', { start: 'one', goal: 1 }, ['body', 'start']],
    ['/verify', '{"a":', ['body']],
    ['/verify', `{"a":${'['.repeat(5000)}${']'.repeat(5000)}}`, ['body']],
  ])('a bad body for %s is a 422 that names the place (%#)', async (route, body, loc) => {
    expect(await post((await served()).counter + route, body)).toMatchObject({
      status: 422,
      body: { detail: [{ loc }] },
    });
  });

  test('a 64-bit id comes back exact', async () => {
    const { agent } = await served();
    const reply = await fetch(`${agent}/run`, {
      method: 'POST',
      body: '{"id":9007199254740993,"start":0,"goal":0,"prompt":"[]"}',
    });
    expect(await reply.text()).toContain('"id":9007199254740993');
  });

  test('the head server lists every server with its port, and no key', async () => {
    const { runtime, counter } = await served();
    const yaml = await (await fetch(`${runtime.head}/global_config_dict_yaml`)).json();
    expect(parse(yaml).counter.resources_servers.counter.port).toBe(Number(new URL(counter).port));
    expect(yaml).not.toContain(KEY);
    const instances = await (await fetch(`${runtime.head}/server_instances`)).json();
    expect(instances).toContainEqual(
      expect.objectContaining({ process_name: 'agent', name: 'simple_agent', url: runtime.urls.agent }),
    );
    for (const url of [runtime.head, counter])
      expect(await (await fetch(`${url}/readyz`)).json()).toEqual({ status: 'ok' });
  });

  test('/metrics counts rollouts, attempts and tokens', async () => {
    const { agent } = await served();
    await post(`${agent}/run`, counterTask(0));
    const text = await (await fetch(`${agent}/metrics`)).text();
    for (const name of [
      'rollouts_total{agent="agent",outcome="ok"}',
      'model_attempts_total{server="policy_model"',
      'model_tokens_total',
    ])
      expect(text).toContain(`ng_${name}`);
  });

  test('when the caller leaves, the call to the endpoint is aborted and the session ends', async () => {
    const { agent, endpoint, runtime } = await served();
    const leaving = new AbortController();
    fetch(`${agent}/run`, {
      method: 'POST',
      body: JSON.stringify(counterTask(0, { fault: 'hang' })),
      signal: leaving.signal,
    }).catch(() => {});
    await expect.poll(() => endpoint.requests.length, { timeout: 10_000 }).toBe(1);
    leaving.abort();
    await expect.poll(() => endpoint.requests[0].signal.aborted).toBe(true);
    expect(runtime.instances.get('counter').sessions.size).toBe(0);
  });

  test('a server whose process dies is restarted, and its rollout fails', async () => {
    const { runtime } = await served({}, playScript, { runtime: 'process' });
    const play = (task) => runtime.agent('agent').episode(task, newCall());
    expect((await play(counterTask(0, calling('die')))).ok).toBe(false);
    expect((await play(counterTask(1, calling('add', { n: 1 })))).traces[0].reward).toBe(1);
  });
});

describe('limits and secrets', () => {
  test('foreign Host and Origin headers are refused, but for allowed_hosts', async () => {
    const { counter } = await served({ allowed_hosts: ['trainer.example'] });
    const status = (headers) => statusWith(`${counter}/health`, headers);
    expect([
      await status({ host: 'evil.example' }),
      await status({ origin: 'http://evil.example' }),
      await status({ origin: 'null' }),
    ]).toEqual([403, 403, 403]);
    expect([
      await status({ host: 'trainer.example:80' }),
      await status({ origin: 'https://trainer.example' }),
      await status({ host: 'localhost' }),
    ]).toEqual([200, 200, 200]);
  });

  test('serving beyond loopback is refused without a token', async () => {
    await expect(served({ default_host: '0.0.0.0' })).rejects.toThrow(/--auth-token.*--no-auth/);
  });

  test('with a token, only health checks go without it', async () => {
    const { counter, runtime } = await served({ auth_token: 'open-sesame' });
    const seed = async (headers) => (await post(`${counter}/seed_session`, { start: 0, goal: 0 }, headers)).status;
    expect([
      await seed({}),
      await seed({ authorization: 'Bearer wrong' }),
      await seed({ authorization: 'Bearer open-sesame' }),
    ]).toEqual([401, 401, 200]);
    expect([await statusWith(`${counter}/health`), await statusWith(`${runtime.head}/server_instances`)]).toEqual([
      200, 401,
    ]);
  });

  test('past max_sessions, seeding is a 503 with Retry-After', async () => {
    const { counter } = await served({ max_sessions: 1 });
    await post(`${counter}/seed_session`, { start: 0, goal: 0 });
    const { status, headers } = await post(`${counter}/seed_session`, { start: 0, goal: 0 });
    expect([status, headers.get('retry-after')]).toEqual([503, '1']);
  });

  test('an oversize body is refused from its header', async () => {
    const { counter } = await served();
    const status = await new Promise((resolve) => {
      const sending = request(
        `${counter}/verify`,
        { method: 'POST', headers: { 'content-length': 2 ** 30 } },
        (reply) => resolve(reply.statusCode),
      );
      sending.on('error', () => {}).write('{');
    });
    expect(status).toBe(413);
  });

  test('a key that the endpoint echoes reaches no route', async () => {
    const { agent, policy_model } = await served({}, ({ headers }) => ({
      status: 401,
      body: { error: { message: `bad ${headers.authorization}` } },
    }));
    const replies = JSON.stringify([
      await post(`${agent}/run`, counterTask(0)),
      await post(`${policy_model}/v1/responses`, { input: 'hi' }),
    ]);
    expect(replies).toContain('bad Bearer <hidden>');
    expect(replies).not.toContain(KEY);
  });
});

describe.each(['responses', 'chat'])('the official client, with an endpoint that has only %s', (api) => {
  const weather = { name: 'weather', parameters: { type: 'object' } };
  async function client() {
    const reply = ({ body, text }) =>
      text.includes('refuse')
        ? { fault: 500 }
        : body.tools && !text.includes('sunny')
          ? calling('weather', { city: 'Oslo' })
          : { reasoning: 'hmm', text: 'Hello' };
    const endpoint = await mock(reply, { api });
    const { urls } = await runtimeOf({ policy_model: modelBlock(endpoint, { max_retries: 0 }) }, { serve: 'all' });
    return { endpoint, openai: new OpenAI({ baseURL: `${urls.policy_model}/v1`, apiKey: 'unused' }) };
  }

  test('Responses, whole and streamed, with tools', async () => {
    const { openai } = await client();
    expect((await openai.responses.create({ model: 'x', input: 'hi' })).output_text).toBe('Hello');
    const deltas = [];
    const stream = openai.responses
      .stream({ model: 'x', input: 'hi' })
      .on('response.output_text.delta', ({ delta }) => deltas.push(delta));
    expect([(await stream.finalResponse()).output.map(({ type }) => type), deltas]).toEqual([
      ['reasoning', 'message'],
      ['Hello'],
    ]);
    const called = await openai.responses
      .stream({ model: 'x', input: 'hi', tools: [{ type: 'function', strict: false, ...weather }] })
      .finalResponse();
    expect(called.output[0]).toMatchObject({ type: 'function_call', name: 'weather', arguments: '{"city":"Oslo"}' });
  });

  test('Chat, whole and streamed, with tools and several choices', async () => {
    const { openai, endpoint } = await client();
    const [messages, tools] = [[{ role: 'user', content: 'hi' }], [{ type: 'function', function: weather }]];
    const [first] = (await openai.chat.completions.stream({ model: 'x', messages, tools }).finalChatCompletion())
      .choices;
    expect(first).toMatchObject({
      finish_reason: 'tool_calls',
      message: { tool_calls: [{ function: { name: 'weather' } }] },
    });
    const result = { role: 'tool', tool_call_id: first.message.tool_calls[0].id, content: 'sunny' };
    const { choices } = await openai.chat.completions.create({
      model: 'x',
      messages: [...messages, first.message, result],
      tools,
      n: 2,
    });
    expect(choices.map(({ index, message }) => [index, message.content, message.reasoning_content])).toEqual([
      [0, 'Hello', 'hmm'],
      [1, 'Hello', 'hmm'],
    ]);
    expect(endpoint.requests.every(({ body }) => body.model === 'mock' && !body.n && !body.stream)).toBe(true);
    expect((await openai.models.list()).data[0].id).toBe('mock');
  });

  test('a failure is an API error that the client does not retry', async () => {
    const { openai, endpoint } = await client();
    await expect(openai.responses.create({ model: 'x', input: 'refuse' })).rejects.toMatchObject({ status: 500 });
    expect(endpoint.requests).toHaveLength(1);
  });
});
