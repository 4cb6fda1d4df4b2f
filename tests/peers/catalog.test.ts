// NeMo Gym's catalogue, from an empty cache and an empty folder: only its wheel is fetched.
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { findConfig } from '../../src/config/files.ts';
import { allAgents } from '../../src/config/graph.ts';
import { loadGraph, resolveConfig } from '../../src/config/load.ts';
import { UpstreamWanted } from '../../src/config/upstream/roots.ts';
import { wheelFolder } from '../../src/config/upstream/wheel.ts';
import { UsageError } from '../../src/index.ts';
import { PACKAGE_ROOT } from '../../src/support/paths.ts';
import { cli } from '../helpers/cli.ts';

const POLICY = { policy_base_url: 'http://127.0.0.1:9/v1', policy_model_name: 'm', policy_api_key: 'none' };
const FLAGS = ['--model-url', POLICY.policy_base_url, '--model', 'm'];

const home = process.cwd();
const work = mkdtempSync(join(tmpdir(), 'ng-catalog-'));
const shipped = (top, pattern) =>
  readdirSync(join(wheelFolder(), top), { recursive: true })
    .map((file) => `${top}/${file}`)
    .filter((file) => pattern.test(file))
    .sort();
/** Prompts, manifests and tables are YAML files too. */
const isConfig = (file) =>
  /^config_paths:|^ +(?:resources_servers|responses_api_\w+):/m.test(readFileSync(join(wheelFolder(), file), 'utf8'));
const serverConfigs = () => shipped('resources_servers', /^\w+\/\w+\/configs\/[^/]+\.yaml$/).filter(isConfig);

beforeAll(async () => {
  process.chdir(work);
  vi.stubEnv('NG_CACHE_DIR', join(work, 'cache'));
  const { code, stderr } = await cli(['validate', 'benchmarks/gpqa/config.yaml', ...FLAGS], { env: { PATH: '' } });
  expect([code, readdirSync(join(work, 'cache'))], stderr).toEqual([0, ['nemo-gym-0.7.0']]);
});

afterAll(() => {
  process.chdir(home);
  vi.unstubAllEnvs();
  rmSync(work, { recursive: true, force: true });
});

/** Why a config is refused, by the first pattern that fits one of its problems. */
const CAUSES = {
  'a value to fill in': /\?\?\?|has no value|is not set|no such key|must be string.*, not null|is no http or https URL/,
  'a server to add': /which is not among the/,
  'vllm_model as the policy': /allowed_model_types does not allow/,
  'only tunes another config': /defines no server|is not a known implementation; choose|is missing; add it/,
  'names what the wheel lacks': /which was not found; (?:looked in|check the path|NeMo Gym has no)/,
  'a typed environment server': /is a typed environment server/,
};

async function outcomeOf(file) {
  try {
    const { servers } = await loadGraph({ files: [file], values: POLICY });
    return [...servers.values()].some(({ placement }) => placement.kind === 'python')
      ? 'loads, with Python'
      : 'loads, all native';
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    const causes = error.problems.map(
      (problem) => Object.keys(CAUSES).find((cause) => CAUSES[cause].test(problem)) ?? `${file}: ${problem}`,
    );
    return causes.find((cause) => !(cause in CAUSES)) ?? causes[0];
  }
}

async function sweep(files) {
  const counts = {};
  for (const file of files) {
    const outcome = await outcomeOf(file);
    counts[outcome] = (counts[outcome] ?? 0) + 1;
  }
  return counts;
}

test("every server's config loads, or is refused for a known cause", async () => {
  expect(await sweep(serverConfigs())).toEqual({
    'loads, all native': 41,
    'loads, with Python': 142,
    'a value to fill in': 26,
    'a server to add': 19,
    'only tunes another config': 4,
    'names what the wheel lacks': 6,
    'vllm_model as the policy': 1,
    'a typed environment server': 1,
  });
});

test("so does every benchmark's", async () => {
  expect(await sweep(shipped('benchmarks', /\.yaml$/).filter(isConfig))).toEqual({
    'loads, all native': 64,
    'loads, with Python': 114,
    'a value to fill in': 19,
    'a server to add': 1,
    'only tunes another config': 7,
    'names what the wheel lacks': 5,
    'vllm_model as the policy': 4,
    'a typed environment server': 1,
  });
});

test('each of those paths is known to need the wheel, unless we have it too', () => {
  const files = serverConfigs().filter((file) => !findConfig(file));
  vi.stubEnv('NG_CACHE_DIR', join(work, 'empty'));
  try {
    for (const file of files) expect(() => resolveConfig({ files: [file] }), file).toThrow(UpstreamWanted);
  } finally {
    vi.stubEnv('NG_CACHE_DIR', join(work, 'cache'));
  }
  expect(files.length).toBeGreaterThan(200);
});

/** Keys that describe, prompts for which ours stand in, and keys that have no effect. */
const MAY_DIFFER =
  /^(?:entrypoint|description|value|verified|verified_url|datasets|judge_prompt_template|judge_system_message|msg_extraction_failure|endpoint_\w+)$/;

test("our files at NeMo Gym's paths have its blocks, values and data sets", async () => {
  const files = [...serverConfigs(), ...shipped('responses_api_models', /\/configs\/[^/]+\.yaml$/)].filter((file) =>
    findConfig(file),
  );
  const outline = async (file) => {
    const overrides = file.includes('azure')
      ? ['policy_model.responses_api_models.azure_openai_model.default_query.api-version=v']
      : [];
    const { servers } = await loadGraph({ files: [file], overrides, values: POLICY });
    const blocks = [...servers.values()].map(({ name, impl, config, datasets }) => {
      const keys = Object.entries(config).filter(
        ([key, value]) => !MAY_DIFFER.test(key) && value !== null && JSON.stringify(value) !== '{}',
      );
      const sets = datasets
        .filter((each) => each.name !== 'example')
        .map(({ license, num_repeats = 1, ...rest }) => ({ num_repeats, ...rest }));
      return [name, { impl, ...Object.fromEntries(keys), sets }];
    });
    return Object.fromEntries(blocks);
  };
  for (const file of files) expect(await outline(file), file).toEqual(await outline(join(wheelFolder(), file)));
  expect(files.length).toBe(15);
});

test('the example rows of every native server are accepted, under each config that loads', async () => {
  const refused = [];
  let checked = 0;
  for (const file of serverConfigs().filter((each) => existsSync(join(PACKAGE_ROOT, ...each.split('/').slice(0, 2))))) {
    const path = join(wheelFolder(), file);
    const judges = [
      ...new Set(
        readFileSync(path, 'utf8').match(/(?<=name: )(?:genrm|judge|safety_judge)_model\b|policy_model_reasoning_off/g),
      ),
    ];
    const copies = judges
      .filter((name) => !readFileSync(path, 'utf8').includes(`\n${name}:`))
      .map((name) => `${name}._copy=policy_model`);
    const keys = [
      ...copies,
      'judge_base_url=${policy_base_url}',
      'judge_api_key=none',
      'judge_model_name=m',
      'genrm_model_name=m',
    ];
    const graph = await loadGraph({ files: [path], overrides: keys, values: POLICY }).catch(() => undefined);
    for (const { name, datasets } of graph ? allAgents(graph) : []) {
      for (const { jsonl_fpath } of datasets.filter(
        (each) => each.type === 'example' && existsSync(join(wheelFolder(), each.jsonl_fpath)),
      )) {
        const { code, stderr } = await cli([
          'validate',
          path,
          ...keys,
          ...FLAGS,
          '--agent',
          name,
          '--input',
          jsonl_fpath,
        ]);
        if (code !== 0) refused.push(`${file} ${name}: ${stderr.split('error: ')[1]?.slice(0, 300)}`);
        checked++;
      }
    }
  }
  expect([refused, checked]).toEqual([[], 51]);
});
