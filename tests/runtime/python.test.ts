import { afterEach, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { loadGraph } from '../../src/config/load.ts';
import { launchOf } from '../../src/runtime/children/launch.ts';
import { environmentFor } from '../../src/runtime/python/requirements.ts';
import { GYM } from '../../src/support/python-environment.ts';
import { folder, modelBlock } from '../helpers/harness.ts';

afterEach(() => vi.unstubAllEnvs());

const python = (impl, keys = {}, type = 'resources_servers') => ({
  [type]: { [impl]: { entrypoint: 'app.py', ...keys } },
});

/** Loads a config as on a machine without NeMo Gym. */
function load(config, files = {}) {
  const work = folder({ ...files, 'c.yaml': config });
  vi.stubEnv('NG_CACHE_DIR', work.path('cache'));
  vi.stubEnv('NG_PYTHON', '');
  return loadGraph({ files: [work.path('c.yaml')] });
}

async function launch(values, host = '127.0.0.1') {
  const config = { own: python('own', { api_key: 'its-own-key' }), python: process.execPath, ...values };
  const graph = await load(config, { 'resources_servers/own/app.py': 'token = config[HF_TOKEN_KEY_NAME]' });
  return (await launchOf(graph.servers.get('own'), graph, new Map([['own', { host, port: 1234 }]]))).launch;
}

test.each([
  ['requirements.txt', '# none\n-e nemo-gym[dev] @ ../../\n'],
  ['requirements.txt', '-e ../..\r\nnemo_gym>=0.1'],
  ['pyproject.toml', '[project]\ndependencies = [\n  "nemo-gym[dev]", # it\'s all\n]\n'],
])('a %s that asks for NeMo Gym alone shares its environment', (name, text) => {
  expect(environmentFor(folder({ [name]: text }).path())).toBe(GYM);
});

test('other requirements get an environment that is named by its content', () => {
  const of = (files) => environmentFor(folder(files).path());
  const files = { 'requirements.txt': '-e nemo-gym[dev,sandbox] @ ../..\nscipy>=1 # why\nnemo-gym-extras' };
  expect(of(files).requirements).toEqual(['nemo-gym[sandbox]==0.7.0', 'scipy>=1', 'nemo-gym-extras']);
  expect(of(files).name).toBe(of(files).name);
  expect(of({ ...files, 'overrides.txt': 'numpy<2' }).name).not.toBe(of(files).name);
  expect(of({ 'pyproject.toml': 'dependencies = ["nemo-gym[dev]", "rich"]' }).flags).toContain('--no-sources');
});

test('without NeMo Gym, its servers are told from typos and from unknown names', async () => {
  expect((await load({ s: python('reasoning_gym') })).servers.get('s').placement.kind).toBe('python');
  await expect(load({ s: python('reasonning_gym') })).rejects.toThrow('did you mean "reasoning_gym"');
  await expect(load({ s: python('all_my_own_work') })).rejects.toThrow('NeMo Gym has no all_my_own_work');
  await expect(load({ s: python('nemo_user_sim', {}, 'environment_servers') })).rejects.toThrow(
    'typed environment server',
  );
});

test('a Python server gets only the secrets that it uses, and none as an argument', async () => {
  const judge = modelBlock({ url: 'http://127.0.0.1:1/v1' }, { openai_api_key: 'the-judge-key' });
  const { env, args } = await launch({ judge, hf_token: 'the-hub-token', wandb_api_key: 'the-other-key' });
  expect(parse(env.NEMO_GYM_CONFIG_DICT)).toMatchObject({
    own: { resources_servers: { own: { api_key: 'its-own-key', port: 1234 } } },
    hf_token: 'the-hub-token',
    dry_run: false,
  });
  expect(JSON.stringify(env)).not.toMatch(/the-judge-key|the-other-key/);
  expect(args.join()).not.toContain('its-own-key');
});

test('a large config is split, and what cannot work is refused', async () => {
  const { env } = await launch({ long: '😀'.repeat(100_000) });
  expect(Math.max(...Object.values(env).map((value) => Buffer.byteLength(value)))).toBeLessThan(131_000);
  await expect(launch({ long: 'x'.repeat(1_600_000) })).rejects.toThrow('move its long values into files');
  await expect(launch({ python: 'no/such/python' })).rejects.toThrow('the key python names no/such/python');
  await expect(launch({ auth_token: 'a-token' }, '0.0.0.0')).rejects.toThrow('checks no token');
});
