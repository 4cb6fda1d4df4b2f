import { propertiesOf, type Schema } from '../../config/conform.ts';
import { isShipped } from '../../config/files.ts';
import type { ConfigSource, Graph, RestoredValue } from '../../config/graph.ts';
import type { DatasetEntry } from '../../config/settings.ts';
import { upstreamOf } from '../../config/upstream/roots.ts';
import { isObject } from '../../contract/json.ts';
import type { Fields, Row } from '../../contract/wire.ts';
import { codeName } from '../../runtime/fingerprints.ts';
import { reachableFrom } from '../../runtime/reach.ts';
import { imagesIn, isImageColumn } from '../../runtime/rows/images.ts';
import { findFile } from '../../support/paths.ts';
import { HIDDEN } from '../../support/secrets.ts';
import { hasBegun, hasContent, type RunFiles, runFiles } from './files.ts';
import { readLines } from './journal.ts';
import {
  configChanges,
  isGiven,
  type Manifest,
  pathOf,
  ROW_SETTINGS,
  readManifest,
  rewardConfig,
  valueAt,
} from './manifest.ts';

/** Loads a graph's config again, with some of its source replaced. */
export type Reload = (source: Partial<ConfigSource>) => Promise<Graph>;

/** The schema of a server's key, if it has one. */
function schemaOf(graph: Graph, key: string): (Schema & { readonly formerly?: unknown }) | undefined {
  const [server = '', ...within] = key.split('.');
  const own = graph.servers.get(server)?.definition?.config as Schema | undefined;
  return within.reduce((schema, name) => schema && propertiesOf(schema)[name], own);
}

/** The versions that named no environments sent no column's images, and showed a judge none. */
const isBeforeImages = ({ environments }: Manifest): boolean => !environments;

/** Keeps the judges of such a run as blind to its images as they were. */
async function formerJudging(earlier: Manifest, graph: Graph, { rollouts }: RunFiles): Promise<RestoredValue[]> {
  if (!isBeforeImages(earlier) || typeof graph.settings.judge_images === 'boolean' || !hasContent(rollouts)) return [];
  for await (const { row } of readLines(rollouts)) {
    const hasImages = isObject(row?.responses_create_params) && imagesIn(row as Row);
    if (hasImages) return [{ path: ['judge_images'], value: false }];
  }
  return [];
}

/**
 * The earlier run's reward settings, with the keys that its version lacked. Such a key counts as its schema's
 * `formerly`, the value that gives the old behaviour. Without one, that value is its default.
 */
export function earlierSettings(earlier: Manifest, graph: Graph, now: Fields): Fields {
  const settings = { ...earlier.reward_config } as Record<string, unknown>;
  if (isBeforeImages(earlier) && earlier.input.fields?.some(isImageColumn)) settings.image_columns = [];
  if (isBeforeImages(earlier) && now.judge_images === false) settings.judge_images = false;
  for (const key of Object.keys(now).filter((each) => !Object.hasOwn(settings, each))) {
    const [server = '', path] = [key.split('.')[0], pathOf(graph, key)];
    const written = valueAt(earlier.config, path);
    if (written === null || !Object.hasOwn(settings, server) || ranAsPython(earlier, graph, server)) continue;
    const schema = schemaOf(graph, key);
    const branches = schema ? [schema, ...(schema.anyOf ?? [])] : [];
    const annotated = branches.find((each) => 'formerly' in each) as typeof schema;
    const isDefault = valueAt(graph.values, path) === undefined || branches.some((each) => each.default === now[key]);
    const former = annotated ? annotated.formerly : isDefault || written === HIDDEN ? now[key] : undefined;
    if (former !== undefined && former !== null) settings[key] = former;
  }
  return settings;
}

/** Only code that is not built in has a fingerprint. */
function ranAsPython(earlier: Manifest, graph: Graph, server: string): boolean {
  const entrypoint = valueAt(earlier.config, pathOf(graph, `${server}.entrypoint`)) ?? 'app.py';
  const builtInNow = graph.servers.get(server)?.definition !== undefined && !graph.servers.get(server)?.file;
  return builtInNow && String(entrypoint).endsWith('.py') && Boolean(earlier.fingerprints?.code[codeName(server)]);
}

/** A manifest without `given` does not tell the user's values from a shipped config's. Either is safe to put back. */
const isOurs = (earlier: Manifest, graph: Graph, key: string): boolean =>
  !isGiven(graph, key) && !earlier.given?.includes(key);

/** The servers that have since become native, or left a shipped config. */
function formerServers(earlier: Manifest, graph: Graph): RestoredValue[] {
  const python = reachableFrom(graph, earlier.agents).filter(({ name }) => ranAsPython(earlier, graph, name));
  const gone = Object.keys(earlier.reward_config).filter((key) => {
    const block = earlier.config[key];
    const isServer = isObject(block) && isObject(block.resources_servers ?? block.responses_api_agents);
    return isServer && !graph.servers.has(key) && !earlier.given?.includes(key);
  });
  // A server that is now ours has a config of ours too, with other data.
  const datasets = (python.length > 0 ? earlier.agents : [])
    .map((agent) => pathOf(graph, `${agent}.datasets`))
    .map((path) => ({ path, value: valueAt(earlier.config, path) }))
    .filter(({ value }) => value);
  return [
    ...datasets,
    ...python.map(({ name, type, impl }) => ({ path: [name, type, impl, 'runtime'], value: 'python' })),
    ...gone.map((name) => ({ path: [name], value: earlier.config[name] })),
  ];
}

/** The run read our example rows, at a path where NeMo Gym's now come first. */
function formerExamples(earlier: Manifest, graph: Graph): RestoredValue[] {
  if (!graph.upstream || upstreamOf(earlier.input.path)) return [];
  return earlier.agents.flatMap((agent) => {
    const path = pathOf(graph, `${agent}.datasets`);
    const datasets = (valueAt(earlier.config, path) ?? []) as DatasetEntry[];
    const read = datasets.find(({ jsonl_fpath }) => earlier.input.path.endsWith(jsonl_fpath));
    const ours = read && findFile(read.jsonl_fpath);
    return ours && isShipped(ours) ? { path, value: [{ ...read, jsonl_fpath: ours }] } : [];
  });
}

function formerValues(earlier: Manifest, graph: Graph): RestoredValue[] {
  const now = rewardConfig(graph, earlier.agents);
  const before = earlierSettings(earlier, graph, now);
  // A server that only one side has is no matter of values.
  const comparable = (first: string): boolean =>
    before[first] === now[first] || ROW_SETTINGS.some((key) => key === first);
  return [...new Set([...Object.keys(before), ...Object.keys(now)])]
    .filter((key) => configChanges({ [key]: before[key] }, { [key]: now[key] }).length > 0)
    .filter((key) => isOurs(earlier, graph, key) && comparable(key.split('.')[0] ?? ''))
    .map((key) => ({ path: pathOf(graph, key), value: before[key] ?? valueAt(earlier.config, pathOf(graph, key)) }));
}

/** The graph under which an output can be resumed. The store refuses whatever still differs. */
export async function asItBegan(graph: Graph, output: string, reload: Reload): Promise<Graph> {
  const files = runFiles(output);
  const earlier = hasBegun(files) ? readManifest(files.manifest) : undefined;
  const names = (config: Fields): string => String(config.config_paths).replace(/[^,]*[/\\]/g, '');
  if (!earlier || names(earlier.config) !== names(graph.values)) return graph;
  let [former, restored] = [graph, [] as RestoredValue[]];
  for (const step of [formerServers, formerExamples, formerValues, formerJudging]) {
    const more = await step(earlier, former, files);
    if (more.length === 0) continue;
    restored = [...restored, ...more];
    former = await reload({ restored });
  }
  if (restored.length > 0) {
    const keys = restored.map(({ path }) => (path.length > 3 ? [path[0], ...path.slice(3)] : path).join('.'));
    graph.log.warn(
      `${output} goes on with the values that it began with, which are no longer the usual ones: ${keys.join(', ')}. For today's, start afresh`,
    );
  }
  return former;
}
