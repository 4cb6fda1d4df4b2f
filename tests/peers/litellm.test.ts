// LiteLLM's real proxy, before a scripted provider that speaks Chat.
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { answerOf, reasoningOf } from '../../src/contract/items.ts';
import { startMock } from '../../src/models/mock/server.ts';
import { freeAddress } from '../../src/support/http/listen.ts';
import { pythonEnvironment } from '../../src/support/python-environment.ts';
import { post } from '../helpers/harness.ts';
import { afterCall, chatReply, modelAt } from '../helpers/models.ts';
import { startProgram } from './support/program.ts';

/** So that it fetches nothing. */
const LOCAL = ['MODEL_COST_MAP', 'ANTHROPIC_BETA_HEADERS', 'AUTOROUTER_PRESETS', 'BLOG_POSTS', 'POLICY_TEMPLATES'];
const home = mkdtempSync(join(tmpdir(), 'ng-litellm-'));
let provider;
let url;
let stop;

/** The prompt is the provider's script. */
const scripted = ({ items, turn, text }) => (turn > 1 ? text.split('\n').at(-1) : JSON.parse(items[0].content));
const saying = (reply) => ({ input: JSON.stringify(reply) });
const endingIn = (finish_reason) => saying(chatReply({ content: 'half' }, { finish_reason }));

beforeAll(async () => {
  const python = await pythonEnvironment({
    name: 'litellm',
    python: '3.13',
    requirements: ['litellm[proxy]==1.108.22'],
  });
  provider = await startMock({ api: 'chat', reply: scripted });
  const config = {
    model_list: [
      { model_name: 'mock', litellm_params: { model: 'deepseek/mock', api_base: provider.url, api_key: 'none' } },
    ],
    router_settings: { num_retries: 0, disable_cooldowns: true },
    general_settings: { custom_auth: 'litellm_keys.check', master_key: 'sk-for-this-test-alone' },
  };
  writeFileSync(join(home, 'config.yaml'), JSON.stringify(config));
  copyFileSync(new URL('support/litellm_keys.py', import.meta.url), join(home, 'litellm_keys.py'));
  const free = await freeAddress();
  const flags = `--config config.yaml --host 127.0.0.1 --port ${free.port} --telemetry False`.split(' ');
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    ...Object.fromEntries(LOCAL.map((name) => [`LITELLM_LOCAL_${name}`, 'True'])),
  };
  stop = await startProgram(join(dirname(python), 'litellm'), flags, `${free.url}/health/liveliness`, {
    cwd: home,
    env,
  });
  url = `${free.url}/v1`;
});
afterAll(async () => {
  await Promise.all([stop?.(), provider?.close()]);
  rmSync(home, { recursive: true, force: true });
});

const model = (keys = {}) => modelAt(url, { openai_api_key: 'good', max_retries: 0, ...keys });

describe.each([false, true])('stream: %s', (stream) => {
  test('thinking, a call and its result pass through', async () => {
    const ask = await model({ stream });
    const first = saying({ reasoning: 'hmm', tool_calls: [{ name: 'f', arguments: { a: 1 } }] });
    const { output } = await ask(first);
    expect([reasoningOf(output[0]), output.at(-1).arguments]).toEqual(['hmm', '{"a":1}']);
    const input = afterCall(output).with(0, { role: 'user', content: first.input });
    expect(answerOf(await ask({ input }))).toBe('7');
  });

  test('a cut-off reply says so', async () => {
    expect((await (await model({ stream }))(saying({ text: 'x', truncated: true }))).status).toBe('incomplete');
  });

  test.each([
    ['abort', 'provider_unavailable'],
    ['stream_cut', 'provider_unavailable'],
    ['filter', 'content_filter'],
    ['overflow', 'context_overflow'],
  ])("the provider's %s is %s", async (fault, kind) => {
    await expect((await model({ stream }))(saying({ fault }))).rejects.toMatchObject({ kind, fatal: false });
  });
});

test('its Responses route calls an outage completed, so Chat is used', async () => {
  const { body } = await post(
    `${url}/responses`,
    { model: 'mock', ...endingIn('network_error') },
    { authorization: 'Bearer good' },
  );
  expect(body.status).toBe('completed');
  await expect((await model())(endingIn('network_error'))).rejects.toThrow('"network_error"');
});

test.each([
  [{ openai_api_key: 'spent' }, 'answered 422: Budget has been exceeded'],
  [{ openai_model: 'absent' }, 'The model is unknown'],
])('%j stops the run', async (keys, cause) => {
  await expect((await model(keys))()).rejects.toMatchObject({ fatal: true, message: expect.stringContaining(cause) });
});
