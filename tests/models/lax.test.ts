import { createServer } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { diagnoseEndpoint } from '../../src/cli/doctor/endpoint.ts';
import { answerOf, isTruncated } from '../../src/contract/items.ts';
import { modelBlock, post, runtimeOf } from '../helpers/harness.ts';
import { modelAt } from '../helpers/models.ts';

const chat = (content) => [200, { choices: [{ message: { content } }] }];
const says = (status, message) => [status, { error: { message } }];
const onChat = ({ url }) => url.endsWith('/chat/completions');

/** An endpoint that gives `[status, body]`, or drops the connection. */
async function endpoint(reply) {
  const server = createServer(async (request, response) => {
    const [status, body] = (await reply(request.resume())) ?? [];
    if (status) response.writeHead(status).end(JSON.stringify(body));
    else response.destroy();
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}/v1`;
}

describe('an endpoint that is lax about the API', () => {
  test.each([
    ['a Chat reply', chat('lost')],
    ['a demand for messages', says(400, "'messages' is required")],
    ['a 404 that blames the model', says(404, 'model not found')],
  ])('is asked on Chat when it answers Responses with %s', async (_name, reply) => {
    const url = await endpoint((request) => (onChat(request) ? chat('fine') : reply));
    expect(answerOf(await (await modelAt(url))())).toBe('fine');
    const { checks } = await diagnoseEndpoint('m', url, { model: 'mock' });
    expect(checks.filter(({ status }) => status === 'fail')).toEqual([]);
    expect(checks.find(({ name }) => name === 'Chat').detail).toContain('a run would use it');
  });

  test('still stops the run if the model is unknown on the one API that it has', async () => {
    const ask = await modelAt(await endpoint((request) => says(404, onChat(request) ? 'no' : 'model not found')));
    await expect(ask()).rejects.toMatchObject({ fatal: true, message: expect.stringContaining('model is unknown') });
  });

  test('is waited for when it drops the probe', async () => {
    const url = await endpoint(({ method }) => (method === 'GET' ? undefined : delay(3500, chat('late'))));
    expect(answerOf(await (await modelAt(url, { api: 'chat' }))())).toBe('late');
  });

  test('cuts nothing off by empty details, or by a limit of null', async () => {
    const body = { status: 'completed', incomplete_details: { reason: null }, output: [{ content: 'whole' }] };
    const ask = await modelAt(await endpoint(() => [200, body]), { extra_body: { max_output_tokens: null } });
    expect(isTruncated(await ask())).toBe(false);
  });

  test('is served as a whole Chat reply', async () => {
    const url = await endpoint(() => chat('hi'));
    const { urls } = await runtimeOf({ policy_model: modelBlock({ url }) }, { serve: 'all' });
    const { body } = await post(`${urls.policy_model}/v1/chat/completions`, {
      messages: [{ role: 'user', content: 'hi' }],
    });
    expect(body).toMatchObject({
      id: expect.any(String),
      object: 'chat.completion',
      choices: [{ index: 0, finish_reason: 'stop', message: { role: 'assistant', content: 'hi' } }],
    });
  });
});

describe('an endpoint that echoes a secret in its answer', () => {
  const echo = () => endpoint(({ headers }) => chat(`${headers.authorization} ${headers['proxy-auth']}`));

  test.each([
    [{ openai_api_key: 'sk-short-1' }, 'Bearer <hidden> undefined'],
    [{ openai_default_headers: { 'Proxy-Auth': 'header-0123456789' } }, 'undefined <hidden>'],
    [{ openai_api_key: 'banana' }, 'Bearer banana undefined'],
  ])('has it hidden, unless it is a plain word: %j', async (keys, answer) => {
    expect(answerOf(await (await modelAt(await echo(), keys))())).toBe(answer);
  });

  test('has a password from the URL hidden, even one with a bare percent sign', async () => {
    const ask = await modelAt((await echo()).replace('//', '//user:100%-secret@'));
    expect(answerOf(await ask())).toBe('Basic <hidden> undefined');
  });
});
