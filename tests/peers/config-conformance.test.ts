import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isDeepStrictEqual, promisify } from 'node:util';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { findConfig } from '../../src/config/files.ts';
import { resolveConfig } from '../../src/config/load.ts';
import { parseJson } from '../../src/contract/json.ts';
import { SERVER_TYPES } from '../../src/contract/refs.ts';
import { PACKAGE_ROOT } from '../../src/support/paths.ts';
import { gymEnvironment, gymPackageFolder } from '../../src/support/python-environment.ts';

const SCRIPT = fileURLToPath(new URL('resolve_gym_configs.py', import.meta.url));

/** What upstream's loader adds for its own launcher. Where a config sets one of these, it is still compared. */
const INJECTED = `use_absolute_ip port_range_low port_range_high disallowed_ports allow_openai_version_skew
  head_server_deps skip_venv_if_present dry_run server_spinup_timeout_seconds model_endpoint_readiness_timeout_seconds
  uv_cache_dir uv_lock_timeout_seconds uv_venv_dir`.split(/\s+/);
/** What it overwrites, or makes absolute. */
const REWRITTEN = ['python_version', 'results_dir', 'cache_dir'];

const home = process.cwd();
let folder = '';
let python = '';

beforeAll(async () => {
  python = await gymEnvironment();
  folder = mkdtempSync(join(tmpdir(), 'ng-conformance-'));
  process.chdir(folder);
});

afterAll(() => {
  process.chdir(home);
  rmSync(folder, { recursive: true, force: true });
});

async function upstream(cases) {
  if (cases) writeFileSync('cases.json', JSON.stringify(cases));
  const env = { ...process.env, HF_HUB_OFFLINE: '1', UV_OFFLINE: '1' };
  await promisify(execFile)(python, [SCRIPT, 'out.json', ...(cases ? ['cases.json'] : [])], {
    env,
    maxBuffer: 1 << 28,
  });
  return parseJson(readFileSync('out.json', 'utf8'));
}

function* differences(ours, theirs, path = []) {
  if (isDeepStrictEqual(ours, theirs)) return;
  if (
    ours &&
    theirs &&
    typeof ours === 'object' &&
    typeof theirs === 'object' &&
    Array.isArray(ours) === Array.isArray(theirs)
  ) {
    for (const key of new Set([...Object.keys(ours), ...Object.keys(theirs)])) {
      yield* differences(ours[key], theirs[key], [...path, key]);
    }
    return;
  }
  const isAddress = path.length === 4 && SERVER_TYPES.includes(path[1]) && ['host', 'port'].includes(path[3]);
  const filledIn = isAddress || path[0] === 'head_server' || (path.length === 1 && INJECTED.includes(path[0]));
  if ((filledIn && ours == null) || REWRITTEN.includes(path[0])) return;
  yield `${path.join('.')}: ours ${JSON.stringify(ours)?.slice(0, 150)}, theirs ${JSON.stringify(theirs)?.slice(0, 150)}`;
}

function compare({ case: { files, overrides, env }, values }) {
  for (const [name, value] of Object.entries(env ?? {})) vi.stubEnv(name, value);
  // A path that this package has too is ours when it stands alone; tests/peers/catalog.test.ts compares those.
  const theirs = (file) => (findConfig(file)?.startsWith(PACKAGE_ROOT) ? join(gymPackageFolder(python), file) : file);
  try {
    const ours = resolveConfig({ files: files.map(theirs), overrides });
    const config_paths = ours.config_paths.map((path) => path.replace(`${gymPackageFolder(python)}/`, ''));
    return [...differences({ ...ours, config_paths }, values)].map((line) => `${files.at(-1)}: ${line}`);
  } catch (error) {
    return [`${files.at(-1)}: ${error.message}`];
  } finally {
    vi.unstubAllEnvs();
  }
}

test('every shipped file that NeMo Gym resolves has the same values here', async () => {
  const results = await upstream();
  const resolved = results.filter(({ values }) => values);
  const mismatches = resolved.map(compare).filter((lines) => lines.length > 0);
  console.log(`${results.length} shipped, ${resolved.length} resolved by NeMo Gym, ${mismatches.length} differ`);
  // These only tune policy_model, and leave it no endpoint. Here it gets one from the policy_* values.
  const completed =
    /: policy_model\.responses_api_models\.\w+\.(?:openai_)?(?:base_url|api_key|model): .*theirs undefined$/;
  expect(mismatches.flat().filter((line) => !completed.test(line))).toEqual([]);
  expect(mismatches.map(([line]) => line.split(':')[0])).toEqual([
    'benchmarks/nemotron_3.5_super/policy_model_override.yaml',
    'responses_api_agents/vibench_agent/configs/docker.yaml',
    'responses_api_models/vllm_model/configs/vllm_model_supply_prefix.yaml',
  ]);
  expect(results.length).toBe(916);
  expect(resolved.length).toBe(889);
});

const SCALARS = `yes No ON oFF y n ~ Null nULL 010 08 0o17 0x1F 0b101 1_000 1__0 1:30 -1:30:05 1:60 0:30 1:30.5 1e-6 1E3 1.e3 1.5e3
  .5 -.5 .5e3 .5e+3 1. 1_0.0_1 +12 2024-01-02 12:30:45 1.2.3 9007199254740993 0.1e-7 1e22 '010' "yes" a:b a#b`;
const WORDS = `true TRUE no null NULL 010 1_000 1e3 1. .5 -3 +4 0x10 1:30 'a,b' "it's" 'a\\'b' [] {} [1,a,[2.0,null]] {a:1,b:{c:[x]}}
  a\\,b http://h:1/v1 \${base.n} x\${base.n} '\${base.n}' [\${base.n},\${oc.env:NG_UNSET,7}]`;
const TEMPLATES =
  String.raw`#{base} x#{base.list} #{base.list[1]} #{base.list.0} #{base.f}/#{base.t}/#{base.z}/#{base.small}
  #{.base.n} #{base.#{base.name}} \#{base.n} \\#{base.n} \\\#{base.n} a\b$c{d} #{oc.env:NG_SET} #{oc.env:NG_UNSET,false}
  #{oc.env:NG_UNSET,null} #{oc.env:NG_UNSET,1e3} #{oc.env:NG_UNSET,'a,b}'} #{oc.env:NG_UNSET,} #{oc.env:NG_UNSET,""}
  #{oc.env:NG_UNSET,http://h:1/v1} #{oc.env:NG_UNSET,#{oc.env:NG_SET}} #{oc.env:NG_UNSET,[1,a]} #{oc.select:base.no}
  #{oc.select:base.z,1} #{oc.select:base.no,{a:#{base.n}}} #{oc.select:base.no,'#{base.n}'} #{oc.select:base.no,'3'}
  #{oc.select:base.no,[]} #{oc.decode:#{oc.env:NG_SET}} #{oc.decode:'[1,true]'} #{oc.decode:null} #{oc.dict.keys:base}
  #{oc.dict.values:base} #{copy:base.list} #{copy:base.n}`.replaceAll('#', '$');

test('scalars, overrides and interpolations are read as NeMo Gym reads them', async () => {
  const base = 'base: {n: 3, f: 2.0, small: 1e-7, t: true, z: null, name: n, list: [a, 1]}\n';
  const words = (text) => text.split(/\s+/);
  const lines = [...words(SCALARS), ...words(TEMPLATES).map((text) => `'${text.replaceAll("'", "''")}'`)];
  const cases = [...lines.map((line) => [`x: ${line}\n`, []]), ...words(WORDS).map((word) => ['', [`+x=${word}`]])].map(
    ([text, overrides], index) => {
      writeFileSync(`${index}.yaml`, base + text);
      return { files: [`${index}.yaml`], overrides, env: { NG_SET: '42' }, text };
    },
  );
  const results = await upstream(cases);
  const refused = results
    .filter(({ error }) => error)
    .map((result) => `${result.case.text}${result.case.overrides}: ${result.error}`);
  expect([...refused, ...results.filter(({ values }) => values).flatMap(compare)]).toEqual([]);
});
