import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { diagnoseEndpoint } from '../../../src/cli/doctor/endpoint.ts';
import { cli } from '../../helpers/cli.ts';
import { agentBlock, folder, mock, modelBlock, policy, runtimeOf } from '../../helpers/harness.ts';

const byName = ({ checks }) => Object.fromEntries(checks.map((check) => [check.name, check]));
const probe = async ({ url }, target = {}) => byName(await diagnoseEndpoint('m', url, { model: 'mock', ...target }));
const capable = ({ body }) =>
  body.tools
    ? { tool_calls: [{ name: 'get_weather', arguments: {} }] }
    : { reasoning: 'Hm.', text: 'Once', truncated: true };

async function doctor(args, options) {
  const { code, stdout, stderr } = await cli(['doctor', '--json', ...args], options);
  const { servers = [], ok } = JSON.parse(stdout);
  return {
    code,
    ok,
    text: stdout + stderr,
    servers: Object.fromEntries(servers.map((each) => [each.server, byName(each)])),
  };
}

test('--model-url alone describes the first model listed, and sends no key from the environment', async () => {
  const model = await mock(capable);
  const { code, servers } = await doctor(['--model-url', model.url], { env: { OPENAI_API_KEY: 'sk-for-elsewhere' } });
  expect(code).toBe(0);
  const checks = Object.values(servers.policy_model);
  expect(checks.filter(({ status }) => status !== 'ok')).toEqual([]);
  expect(checks.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['tool calls', 'streaming', 'token ids', 'latency']),
  );
  expect(model.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
});

test('an absent API is a failure only if the config insists on it', async () => {
  const model = await mock('Hi', { api: 'chat' });
  expect(await probe(model)).toMatchObject({
    Responses: { status: 'no' },
    Chat: { status: 'ok' },
    'tool calls': { status: 'warn' },
  });
  expect((await probe(model, { api: 'responses' })).Responses).toMatchObject({
    status: 'fail',
    fix: expect.stringContaining('api: chat'),
  });
});

test('it finds the limit field that is obeyed, and a cut that is not reported', async () => {
  const model = await mock(({ body }) => 'word'.repeat(body.max_tokens ? 100 : 16));
  expect(await probe(model)).toMatchObject({
    'limit field': { detail: 'max_completion_tokens' },
    'truncation (Responses)': { status: 'no', detail: expect.stringContaining('called complete') },
  });
});

test('an unknown model gets the nearest name, and missing token ids fail a training config', async () => {
  const unknown = await probe(await mock({ fault: 'unknown_model' }), { model: 'mocks' });
  expect(unknown).toMatchObject({ model: { fix: expect.stringContaining('"mock"') }, Responses: { status: 'fail' } });
  const plain = await mock({ body: { choices: [{ message: { role: 'assistant', content: 'Hi' } }] } });
  expect((await probe(plain, { prefer: 'chat', tokenIds: true }))['token ids'].status).toBe('fail');
});

test('a refused key and a dead endpoint are named, and an echoed key is hidden', async () => {
  const key = 'sk-never-to-be-shown';
  const echo = await mock({ status: 401, body: { error: { message: `bad key ${key}` } } });
  const dead = await mock('');
  await dead.close();
  const work = folder({ 'c.yaml': { judge: modelBlock(echo, { openai_api_key: key }), gone: modelBlock(dead) } });
  const { code, ok, servers, text } = await doctor([work.path('c.yaml')]);
  expect([code, ok]).toEqual([1, false]);
  expect(servers).toMatchObject({ judge: { key: { status: 'fail' } }, gone: { reachable: { status: 'fail' } } });
  expect(text).not.toContain(key);
  const plain = await cli(['doctor', '--model-url', echo.url, '--model-api-key', key]);
  expect(plain.stdout).toMatch(/fail +key .*401.*\n +fix: .*Not usable: policy_model/s);
  expect(plain.stdout).not.toContain(key);
});

test('servers at a URL, Python servers and the embedded model are looked at, and nothing is installed', async () => {
  const values = { ...policy(await mock('')), auth_token: 'right-token' };
  const { urls } = await runtimeOf('configs/multichallenge.yaml', { values, serve: 'all' });
  const at = (auth_token) => ({ resources_servers: { theirs: { url: urls.multichallenge, auth_token } } });
  const game = { resources_servers: { wordle: { entrypoint: 'app.py' } } };
  const work = folder({
    'c.yaml': { good: at('right-token'), bad: at('wrong-token'), game, agent: agentBlock('game') },
  });
  const env = { NG_CACHE_DIR: work.path('cache'), NG_PYTHON: '', PATH: work.path() };
  const { code, servers } = await doctor([work.path('c.yaml'), '--model', 'embedded'], { env });
  expect(code).toBe(1);
  expect(servers).toMatchObject({
    good: { health: { status: 'ok' } },
    bad: { health: { status: 'fail', fix: expect.stringContaining('auth_token') } },
    game: { uv: { status: 'fail' } },
    policy_model: { weights: { status: 'warn' } },
  });
  expect(existsSync(work.path('cache'))).toBe(false);
});
