import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { resolveHubId } from '../../../agents/verifiers/hub.ts';
import { verdictOf } from '../../../agents/verifiers/score.ts';
import { installationOf, sourceOf } from '../../../agents/verifiers/source.ts';
import { LocalConversation } from '../../../src/runtime/local/conversation.ts';
import { OutsideLoop } from '../../../src/runtime/outside-loop.ts';
import { cli } from '../../helpers/cli.ts';
import { folder, mock, modelRef, newCall, policy, runtimeOf } from '../../helpers/harness.ts';
import { mockHub, verifiersConfig } from './support.ts';

describe('rewards', () => {
  const score = (reward, weights, metrics = { a: 1, b: 0.5, c: 0 }) => ({
    reward,
    metrics,
    weights: Object.keys(metrics).map((name, index) => [name, weights[index]] as const),
    stop_condition: null,
  });
  const log = { warnOnce: vi.fn() } as never;

  test('weights are divided by their sum, unless that is off', () => {
    expect(verdictOf(score(2.5, [2, 1, 1]), true, log)).toMatchObject({
      reward: 0.625,
      raw_reward: 2.5,
      'metrics/b': 0.5,
      reward_components: { a: 0.5, b: 0.125, c: 0 },
    });
    expect(verdictOf(score(2.5, [2, 1, 1]), false, log).reward).toBe(2.5);
  });

  test.each([
    [0.5, [1, -1, 0]],
    [0, [1, -2, 0]],
    [-1, [-1, 0, 0]],
    [0.2, [0.1, 0.2, -0.3]],
  ])('a reward of %d stays as it is where the weights %j have no positive sum', (reward, weights) => {
    expect(verdictOf(score(reward, weights), true, log).reward).toBe(reward);
  });

  test("components are left out where the rubric's total is not their sum", () => {
    expect(verdictOf(score(1, [2, 1, 1]), false, log)).not.toHaveProperty('reward_components');
  });
});

describe('names', () => {
  const context = (here, config) => ({ config, resolvePath: (path) => here.path(path) }) as never;

  test('an id names a module, and a folder is searched for its own', () => {
    const here = folder({
      'envs/a/pyproject.toml': '[project]\nname = "my-env"\n',
      'envs/a/src/my_env/__init__.py': 'def load_environment(): ...',
      'envs/a/helper.py': '#',
      'wordle/wordle.py': '#',
    });
    const source = (vf_env_name) => sourceOf(context(here, { vf_env_name }));
    expect(source('will/Word-Game@0.1.3')).toEqual({ module: 'word_game', paths: [] });
    expect(source('wordle')).toEqual({ module: 'wordle', paths: [] });
    expect(source('envs/a')).toMatchObject({ module: 'my_env', paths: [here.path('envs/a/src')], likely: 'classic' });
    expect(source('./wordle')).toMatchObject({ module: 'wordle', likely: 'v1' });
  });

  test('install takes packages and folders', async () => {
    const here = folder({ 'env/pyproject.toml': '#', 'bare/x.py': '#' });
    const wanted = async (install) =>
      (await installationOf(context(here, { vf_env_name: 'some-env@1.2', install }), { module: 'x', paths: [] }))
        ?.requirements;
    expect(await wanted(true)).toEqual(['some-env==1.2']);
    expect(await wanted(['./env', 'nltk>=3'])).toEqual([`--editable=${here.path('env')}`, 'nltk>=3']);
    await expect(wanted('./bare')).rejects.toThrow('no pyproject.toml');
  });

  test.each([
    [{ vf_env_name: './missing' }, /vf_env_name.*does not exist/],
    [{ vf_env_name: 'two words' }, /no environment id/],
    [{ vf_env_name: 'x', python: 'python3', install: true }, /remove install or python/],
    [{ vf_env_name: 'x' }, /dataset:evl is not one.*"eval"/],
  ])('%j is refused before any Python starts', async (keys, message) => {
    const here = folder({ 'c.yaml': verifiersConfig(keys, { default_policy: 'none' }) });
    const { code, stderr } = await cli(['validate', here.path('c.yaml'), '--input', 'dataset:evl']);
    expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
  });
});

test('a Hub id gives an index, a wheel or a source archive, and the key goes to the Hub alone', async () => {
  const storage = await mockHub(() => ({ '/source': Buffer.from('an archive') }));
  const hub = await mockHub((url) => ({
    '/api/v1/environmentshub/o/Word-Game/@1.0': {
      data: { simple_index_url: `${url}/simple`, url_dependencies: [`extra @ ${url}/e.whl`] },
    },
    '/api/v1/environmentshub/o/wheel/@latest': { wheel_url: `${url}/w.whl` },
    '/api/v1/environmentshub/o/private/@latest': { data: { package_url: `${storage.url}/source` } },
    '/api/v1/environmentshub/o/nothing/@latest': { data: {} },
  }));
  vi.stubEnv('PRIME_API_BASE_URL', `${hub.url}/api/v1`).stubEnv('PRIME_API_KEY', 'test-key');
  vi.stubEnv('NG_CACHE_DIR', folder().path());
  onTestFinished(() => void vi.unstubAllEnvs());

  expect(await resolveHubId('o/Word-Game@1.0')).toEqual({
    requirements: ['word_game==1.0', `extra @ ${hub.url}/e.whl`],
    flags: ['--extra-index-url', `${hub.url}/simple`],
  });
  expect((await resolveHubId('o/wheel')).requirements).toEqual([`${hub.url}/w.whl`]);
  const [archive] = (await resolveHubId('o/private')).requirements;
  expect(readFileSync(archive.replace('private @ ', ''), 'utf8')).toBe('an archive');
  expect([hub.requests[0].authorization, storage.requests[0].authorization]).toEqual(['Bearer test-key', undefined]);
  await expect(resolveHubId('o/nothing')).rejects.toThrow('offers no package');
  await expect(resolveHubId('o/unknown')).rejects.toThrow('answered 404; check the id');
});

describe('an outside loop', () => {
  const user = (content) => ({ role: 'user', content }) as const;
  async function loopOn(reply) {
    const endpoint = await mock(reply, { api: 'chat' });
    const runtime = await runtimeOf('configs/math.yaml', { values: policy(endpoint), use: ['policy_model'] });
    const config = { model_server: modelRef(), trainable: true };
    const seat = { name: 'policy', config, model: runtime.link(modelRef() as never), call: newCall(), fail() {} };
    const loop = new OutsideLoop({ start: (prompt) => new LocalConversation(seat as never, prompt) }, { top_p: 0.5 });
    const say = async (messages, session?) => (await loop.answer({ messages, top_p: 1 }, session)).choices[0].message;
    return { endpoint, say, turns: () => loop.threads.map(({ conversation }) => conversation.turns) };
  }

  test('sees think tags as the model wrote them', async () => {
    const message = { role: 'assistant', content: '<think>\nHm.\n</think>\nFour' };
    const { say, endpoint } = await loopOn({ body: { choices: [{ message, finish_reason: 'stop' }] } });
    expect(await say([user('2+2?')])).toEqual(message);
    expect(endpoint.requests[0].body).toEqual({ model: 'mock', messages: [user('2+2?')], top_p: 0.5 });
  });

  test('continues a trace, and starts another for a rewritten history or another session', async () => {
    const { say, turns, endpoint } = await loopOn({ text: 'Yes' });
    const first = [user('A'), await say([user('A')]), user('B')];
    const second = [...first, await say(first), user('C')];
    expect(turns()).toEqual([2]);
    await say(second.with(1, { role: 'assistant', content: 'No' }));
    expect(endpoint.requests[2].text).toBe('A\nNo\nB\nYes\nC');
    await say(second, 'other');
    await say(second);
    expect(turns()).toEqual([3, 1, 1]);
  });

  test('is told of a full context in words that it knows', async () => {
    const { say } = await loopOn(({ turn }) => (turn === 1 ? { text: 'Yes' } : { fault: 'overflow' }));
    await expect(say([user('A'), await say([user('A')]), user('B')])).rejects.toThrow('maximum context length');
  });
});
