import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, expect, vi } from 'vitest';
import { loadGraph, resolveConfig } from '../../src/config/load.ts';
import { ModelRef, Nullable, ResourcesRef, Type, UsageError } from '../../src/index.ts';

const home = process.cwd();

/** Has each test of a file work in an empty folder, with no NeMo Gym in reach. */
export function inEmptyFolders() {
  beforeEach(() => {
    process.chdir(realpathSync(mkdtempSync(join(tmpdir(), 'ng-config-'))));
    vi.stubEnv('NG_CACHE_DIR', join(process.cwd(), 'cache'));
    vi.stubEnv('NG_PYTHON', '');
    vi.stubEnv('NEMO_GYM_EXTRA_ROOTS', '');
  });

  afterEach(() => {
    const folder = process.cwd();
    process.chdir(home);
    rmSync(folder, { recursive: true, force: true });
    vi.unstubAllEnvs();
  });
}

export function write(files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
}

const fixture = (type, impl, keys, rest = {}) => ({
  type,
  impl,
  folder: `/built-in/${impl}`,
  load: async () => ({ type, description: 'built in', config: Type.Object(keys), ...rest }),
});

export const BUILT_INS = [
  fixture(
    'resources_servers',
    'grader',
    {
      judge_model_server: Type.Optional(ModelRef()),
      mode: Type.Enum(['mean', 'min'], { default: 'mean' }),
      parallel: Type.Boolean({ default: true }),
      retries: Type.Integer({ default: 2 }),
      cap: Nullable(Type.Number()),
      label: Type.Optional(Type.String()),
      on_no_verdict: Type.Optional(Type.Enum(['fail', 'no'])),
      sampling: Type.Object({ temperature: Type.Number({ default: 1 }) }, { default: {} }),
      extra: Type.Optional(Type.Unsafe({ type: 'object' })),
    },
    {
      misplacedKeys: { harness: 'it goes in a seat' },
      checkConfig: ({ config }) => (config.retries === 13 ? [{ key: 'retries', message: 'is unlucky' }] : []),
    },
  ),
  fixture(
    'responses_api_agents',
    'simple_agent',
    {
      resources_server: ResourcesRef(),
      model_server: ModelRef(),
      max_steps: Nullable(Type.Integer()),
    },
    { seats: ({ model_server }) => ({ policy: { model_server, trainable: true } }) },
  ),
  fixture('responses_api_models', 'openai_model', {
    openai_base_url: Type.Union([Type.String(), Type.Array(Type.String())]),
    openai_api_key: Type.Optional(Type.String()),
    openai_model: Type.String(),
    timeout_s: Type.Optional(Type.Number()),
  }),
  fixture('responses_api_models', 'embedded_model', { threads: Type.Optional(Type.Integer()) }),
];

/** A server's block, with its own keys from line 4. */
export const block = (name, type, impl, ...lines) =>
  `${name}:\n  ${type}:\n    ${impl}:\n${lines.map((line) => `      ${line}\n`).join('')}`;
export const grader = (...lines) => block('env', 'resources_servers', 'grader', ...lines);
export const AGENT = block(
  'env_simple_agent',
  'responses_api_agents',
  'simple_agent',
  'resources_server: {type: resources_servers, name: env}',
  'model_server: {type: responses_api_models, name: policy_model}',
);
export const POLICY = { policy_base_url: 'http://127.0.0.1:9/v1', policy_model_name: 'stand-in' };

export function load(yaml, source = {}) {
  write({ 'c.yaml': yaml });
  return loadGraph({ files: ['c.yaml'], ...source }, BUILT_INS);
}

export function values(yaml, ...overrides) {
  write({ 'c.yaml': yaml });
  const { config_paths: _, ...rest } = resolveConfig({ files: ['c.yaml'], overrides });
  return rest;
}

/** The problems of a config that must be refused. */
export async function problems(yaml, source = {}) {
  const error = await load(yaml, source).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  return error.problems;
}
