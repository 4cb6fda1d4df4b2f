import { Readable } from 'node:stream';
import { decode, encode } from '@msgpack/msgpack';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Episodes } from '../../src/trainers/prime-rl/episodes.ts';
import { Policies } from '../../src/trainers/prime-rl/policies.ts';
import { EnvServer } from '../../src/trainers/prime-rl/server.ts';
import { cli } from '../helpers/cli.ts';
import { folder, mock, policy, runtimeOf } from '../helpers/harness.ts';
import { rankedConfig } from '../helpers/hooks.ts';
import { SUMS } from './support.ts';

const KEY = 'sk-of-the-config-123456';

/** A server on a socket in memory. `ask` gives the frames of each reply to one request, bodies decoded. */
async function server(model, { framing = '0.3.1', keys = [], config = 'configs/math.yaml' } = {}) {
  const runtime = await runtimeOf(config, { values: { ...policy(model), policy_api_key: KEY } });
  const [inbox, sent, stop] = [new Readable({ objectMode: true, read() {} }), [], new AbortController()];
  const socket = Object.assign(inbox, { send: async (frames) => sent.push(frames), close: () => inbox.push(null) });
  const episodes = new Episodes(runtime, new Policies(runtime.graph, keys, true), {}, { log() {} });
  const serving = new EnvServer(socket, episodes, { framing, concurrency: 2, signal: stop.signal }).serve();
  onTestFinished(() => stop.abort() ?? serving);
  let count = 0;
  return async (method, body, id = `r${count++}`) => {
    inbox.push(['peer', id, method, encode(body)].map((frame) => Buffer.from(frame)));
    const mine = () => sent.filter((all) => `${all[1]}` === id).map((all) => [...all.slice(2, -1), decode(all.at(-1))]);
    await vi.waitFor(() => expect(mine().at(-1)?.at(-1)).toHaveProperty('success'), { timeout: 30_000, interval: 10 });
    return mine();
  };
}

const run = (client, rest = {}) => ({
  task_data: { idx: 0, ...SUMS[0] },
  model: 'step-7',
  sampling: {},
  client,
  ...rest,
});

test("a train request gets the engine's ids, under its own model and sampling", async () => {
  const model = await mock('\\boxed{4}');
  const sampling = { temperature: 0.3, max_tokens: 99, top_k: 5, top_p: null };
  const [[{ episode }]] = await (await server(model))('run', run({ type: 'train', base_url: model.url }, { sampling }));
  expect(model.requests[0].body).toMatchObject({ model: 'step-7', temperature: 0.3, max_tokens: 99, top_k: 5 });
  expect(model.requests[0].headers.authorization).toBe(`Bearer ${KEY}`);
  expect(model.requests[0].headers['x-session-id']).toMatch(/^\S+$/);
  const [{ nodes, rewards }] = episode.traces;
  const { token_ids, mask, logprobs } = nodes.at(-1);
  expect(String.fromCodePoint(...token_ids.filter((_, at) => mask[at]))).toBe('\\boxed{4}\n');
  expect([logprobs.length, rewards.reward.score]).toEqual([10, 1]);
});

test('another endpoint gets no key but one that was allowed for it', async () => {
  vi.stubEnv('NG_TEST_ALLOWED', 'allowed-value');
  vi.stubEnv('NG_TEST_OTHER', 'other-value');
  const [own, named, third] = [await mock('4'), await mock('4'), await mock('4')];
  const ask = await server(own, { keys: [`NG_TEST_ALLOWED=${named.url}`] });
  for (const { url } of [named, third]) {
    for (const api_key_var of ['NG_TEST_ALLOWED', 'NG_TEST_OTHER'])
      await ask('run', run({ base_url: url, api_key_var }));
  }
  const keys = [...named.requests, ...third.requests].map(({ headers }) => headers.authorization);
  expect(keys).toEqual(['Bearer allowed-value', undefined, undefined, undefined]);
});

test("a judge on the policy's server keeps its own sampling", async () => {
  const model = await mock('[[YES]]');
  const row = { question: 'Hi', rubric: [{ question: 'Polite?', pass_criteria: 'YES' }] };
  const ask = await server(model, { config: 'configs/multichallenge.yaml' });
  await ask('run', run({}, { task_data: { row: JSON.stringify(row) }, sampling: { temperature: 1.7 } }));
  const asked = model.requests.map(({ body }) => [body.model, body.temperature === 1.7]);
  expect(asked).toEqual([
    ['step-7', true],
    ['mock', false],
  ]);
});

test('a failure, a bad row and a cancelled run are episodes with no reward', async () => {
  const model = await mock((_, count) => ({ fault: count === 1 ? 400 : 'hang' }));
  const ask = await server(model);
  const replies = [await ask('run', run({ type: 'train' })), await ask('run', run({}, { task_data: { idx: 3 } }))];
  const hung = ask('run', run({}), 'hung');
  await vi.waitFor(() => expect(model.requests).toHaveLength(2));
  expect(await ask('cancel', { request_id: 'hung' })).toMatchObject([[{ cancelled: true }]]);
  const episodes = [...replies, await hung].map(([[{ episode }]]) => episode);
  expect(episodes.map(({ ok, errors }) => `${ok} ${errors[0].type}`)).toEqual([
    'false ProviderError',
    'false TaskError',
    'false Cancelled',
  ]);
  expect(episodes.flatMap(({ traces }) => traces.map(({ rewards }) => rewards))).toEqual([{}, {}]);
  expect(await ask('cancel', { request_id: 'hung' })).toMatchObject([[{ cancelled: false }]]);
});

test('0.4.0 streams a delta a trace, and what is retired is refused with a pointer', async () => {
  const ask = await server(await mock('4'), { framing: '0.4.0' });
  expect(await ask('run', run({}))).toMatchObject([
    ['delta', { set: { ok: true } }],
    ['reply', { traces: [{ calls: 1 }] }],
  ]);
  for (const [method, body] of [
    ['run_group', { n: 2 }],
    ['info', {}],
    ['run', { task_idx: 1 }],
  ]) {
    expect((await ask(method, body))[0].at(-1).error).toMatch(/retired.*0\.3\.1 or 0\.4\.0/);
  }
  expect((await ask('run', {}))[0].at(-1).error).toContain('task_data is missing');
});

test.each([
  ['math', ['--host', '0.0.0.0'], '--no-auth'],
  ['math', ['--tokenizer', 'x'], '--retokenize'],
  ['rubiks_cube_best_of_g', [], 'step_agent'],
])('%s with %s is refused', async (config, flags, message) => {
  const args = ['prime-rl', `configs/${config}.yaml`, ...(await mock('4')).flags, ...flags];
  const { code, stderr } = await cli(args, { cwd: folder().path() });
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});

test('runs make groups, though fewer are let in than a group has, and a failed member is played again', async () => {
  const model = await mock((_request, count) => (count === 1 ? { fault: 400 } : String(count ** 2)));
  await expect(server(model, { config: rankedConfig() })).rejects.toThrow('num_rollouts_per_prompt');
  const ask = await server(model, { config: rankedConfig({ num_rollouts_per_prompt: 3 }) });
  const replies = await Promise.all([1, 2, 3].map(() => ask('run', run({ type: 'train', base_url: model.url }))));
  const scores = replies.map(([[{ episode }]]) => episode.traces[0].rewards.reward.score);
  expect(scores.toSorted((a, b) => a - b)).toEqual([4, 9, 16].map((worth) => worth - 29 / 3));
});
