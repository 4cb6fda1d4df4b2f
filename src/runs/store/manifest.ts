import { existsSync, readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import type { Graph } from '../../config/graph.ts';
import { messageOf, UsageError } from '../../contract/failure.ts';
import { isObject, parseJson, stringifyJson } from '../../contract/json.ts';
import type { UsageByModel } from '../../contract/links.ts';
import type { Fields } from '../../contract/wire.ts';
import { type Fingerprints, promptsAt, serverFingerprints } from '../../runtime/fingerprints.ts';
import { reachableFrom } from '../../runtime/reach.ts';
import { PLACE_KEYS, takesSandbox } from '../../sandbox/config.ts';
import { PACKAGE_VERSION } from '../../support/paths.ts';
import { isSecretKey, withoutSecrets } from '../../support/secrets.ts';
import { replaceFile } from '../../support/whole-file.ts';
import { pricesOf } from '../cost.ts';
import { withRoots } from '../datasets/roots.ts';
import type { Plan } from '../plan.ts';
import { environmentsOf } from '../routing.ts';
import type { RunStatus } from './files.ts';

/** Rises when a run's files change in a way that an older reader would get wrong. */
const FORMAT_VERSION = 1;

export interface Labels {
  readonly model: string;
  readonly benchmark: string;
}

export interface Manifest {
  readonly format_version: number;
  readonly ng_version: string;
  readonly status: RunStatus;
  readonly started_at: string;
  readonly resumed_at: readonly string[];
  readonly finished_at: string | null;
  readonly input: Pick<Plan, 'path' | 'sha256' | 'tasks_sha256' | 'rows' | 'fields' | 'parts'>;
  readonly agents: readonly string[];
  /** By agent. Older runs have none. */
  readonly environments?: Readonly<Record<string, { readonly name: string; readonly planned: number }>>;
  /** Its place in the table of `ng eval`. */
  readonly labels?: Labels;
  /** Of the rollouts that neither file holds: those that were cut short, and failures that were since run afresh. */
  readonly discarded_usage?: UsageByModel;
  /** By model server. */
  readonly models: Readonly<Record<string, Fields>>;
  readonly counts: {
    readonly tasks: number;
    readonly planned: number;
    readonly scored: number;
    readonly failed: number;
  };
  /** The settings that can change a reward, by dotted key. A resumed run must have the same. */
  readonly reward_config: Fields;
  /** Those of its keys that the user set, as against defaults and the values of shipped configs. */
  readonly given?: readonly string[];
  readonly fingerprints?: Fingerprints;
  readonly config: Fields;
  /** The CRC-32 of each line of the output that another program wrote during the run. A resume drops them. */
  readonly foreign_lines?: readonly number[];
}

/** Keys that say where or how fast a server runs, or that only describe it. None changes a reward. */
const OPERATIONAL = new Set([
  ...['entrypoint', 'runtime', 'host', 'port', 'url', 'num_workers', 'datasets', 'domain', 'description', 'value'],
  ...[
    'verified',
    'verified_url',
    'license',
    'parallel_evaluation',
    'warm_prefix_cache',
    'verdict_retries',
    'prices',
    'api',
    'timeout_s',
  ],
  ...['openai_base_url', 'base_url', 'openai_default_headers', 'default_headers', 'default_query', 'probe_timeout_s'],
  ...['max_retries', 'max_http_attempts', 'max_concurrent_requests', 'num_concurrent_requests', 'requests_per_minute'],
  ...['max_sessions', 'num_rollouts_per_prompt', 'rescore'],
]);
export const ROW_SETTINGS = [
  'responses_create_params',
  'field_map',
  'prompt_template',
  'prompt_config',
  'agent_map',
  'fan_out',
  'image_columns',
  'judge_images',
] as const;

function flatten(value: unknown, key: string, flat: Record<string, unknown>): void {
  if (!isObject(value)) {
    if (value !== null && value !== undefined) flat[key] = value;
    return;
  }
  for (const [name, item] of Object.entries(value)) if (!isSecretKey(name)) flatten(item, `${key}.${name}`, flat);
}

/** Everything in a graph that can change the rewards of these agents. */
export function rewardConfig(graph: Graph, agents: readonly string[]): Fields {
  const flat: Record<string, unknown> = {};
  for (const { name, impl, config, definition } of reachableFrom(graph, agents, true)) {
    flat[name] = impl;
    flatten(Object.fromEntries(Object.entries(config).filter(([key]) => !OPERATIONAL.has(key))), name, flat);
    if (takesSandbox(definition?.config)) for (const key of PLACE_KEYS) delete flat[`${name}.sandbox.${key}`];
  }
  for (const key of ROW_SETTINGS) flatten(graph.settings[key], key, flat);
  if (graph.settings.num_repeats_add_seed) flat.num_repeats_add_seed = true;
  return parseJson(stringifyJson(withoutSecrets(flat))) as Fields;
}

/** Where a key of `rewardConfig` lies in the config. */
export function pathOf({ servers }: Graph, key: string): string[] {
  const [first = '', ...within] = key.split('.');
  const node = servers.get(first);
  return node ? [first, node.type, node.impl, ...within] : [first, ...within];
}

export const valueAt = (root: unknown, path: readonly string[]): unknown =>
  path.reduce((value, key) => (isObject(value) ? value[key] : undefined), root);

/** Whether the user chose a key's value. */
export function isGiven(graph: Graph, key: string): boolean {
  const path = pathOf(graph, key);
  const [, first, ...within] = key.split('.');
  if (first === 'sandbox' && valueAt(graph.values, [first, ...within]) !== undefined) return true;
  // A key with a dot in it cannot be followed, and no default has one.
  const unset =
    valueAt(graph.values, path) === undefined &&
    !stringifyJson(valueAt(graph.values, path.slice(0, 4)) ?? '').includes(`.${path.at(-1)}":`);
  return !unset && !graph.shipped.has(path.join('.'));
}

/** One line for each key whose value differs. */
export function configChanges(before: Fields, now: Fields, [was, then, end] = ['was', ', and is now', '']): string[] {
  const show = (value: unknown): string => {
    const text = value === undefined ? 'unset' : stringifyJson(value);
    return text.length > 80 ? `${text.slice(0, 80)}…` : text;
  };
  // An older manifest may hold a secret that its version did not know for one.
  const isSecret = (key: string): boolean => key.split('.').slice(1).some(isSecretKey);
  return [...new Set([...Object.keys(before), ...Object.keys(now)])]
    .filter(
      (key) => !isSecret(key) && !isDeepStrictEqual(withoutSecrets(before[key], key), withoutSecrets(now[key], key)),
    )
    .map((key) => `${key} ${was} ${show(before[key])}${then} ${show(now[key])}${end}`);
}

/** Of the run's servers, and of the template that makes each row's prompt. */
function runFingerprints(graph: Graph, plan: Plan): Fingerprints {
  const { prompts, code } = serverFingerprints(reachableFrom(graph, plan.agents));
  return { prompts: { ...prompts, ...promptsAt(plan.promptConfigs, withRoots(graph.folders, graph)) }, code };
}

export function newManifest(graph: Graph, plan: Plan, earlier?: Manifest, labels?: Labels): Manifest {
  const now = new Date().toISOString();
  const models = reachableFrom(graph, plan.agents, true)
    .filter(({ type }) => type === 'responses_api_models')
    .map(({ name, impl, config, definition, placement }) => {
      const known = definition?.type === 'responses_api_models' && placement.kind !== 'url';
      return [
        name,
        { server: impl, ...(known && definition.identify?.(config)), prices: pricesOf(graph, graph.servers.get(name)) },
      ];
    });
  const { path, sha256, tasks_sha256, rows, fields, parts } = plan;
  const environments = Object.entries(environmentsOf(graph, plan.agents)).map(([agent, name]) => [
    agent,
    { name, planned: plan.rolloutsByAgent[agent] },
  ]);
  const reward_config = rewardConfig(graph, plan.agents);
  return {
    format_version: FORMAT_VERSION,
    ng_version: PACKAGE_VERSION,
    status: 'running',
    started_at: earlier?.started_at ?? now,
    resumed_at: earlier ? [...earlier.resumed_at, now] : [],
    finished_at: null,
    input: { path, sha256, tasks_sha256, rows, fields, parts },
    agents: plan.agents,
    environments: Object.fromEntries(environments),
    labels: labels ?? earlier?.labels,
    models: withoutSecrets(Object.fromEntries(models)) as Manifest['models'],
    counts: { tasks: plan.tasks.size, planned: plan.rollouts, scored: 0, failed: 0 },
    reward_config,
    given: Object.keys(reward_config).filter((key) => isGiven(graph, key)),
    fingerprints: runFingerprints(graph, plan),
    config: withoutSecrets(graph.values) as Fields,
  };
}

export function writeManifest(path: string, manifest: Manifest): void {
  replaceFile(path, [`${stringifyJson(manifest, 2)}\n`]);
}

export function readManifest(path: string): Manifest | undefined {
  if (!existsSync(path)) return undefined;
  let manifest: Manifest;
  try {
    manifest = parseJson(readFileSync(path, 'utf8')) as Manifest;
    if (!manifest.input || !manifest.reward_config) throw new Error('it lacks input or reward_config');
  } catch (error) {
    throw new UsageError(`${path} is no run's manifest (${messageOf(error)}); restore it, or choose another --output`);
  }
  if (manifest.format_version <= FORMAT_VERSION) return manifest;
  throw new UsageError(
    `${path} has format ${manifest.format_version}, from ng ${manifest.ng_version}; upgrade ng to read it`,
  );
}
