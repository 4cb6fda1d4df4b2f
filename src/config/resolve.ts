import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Fields } from '../contract/wire.ts';
import { rememberSecrets } from '../support/secrets.ts';
import { addRelays, checkModelPairings, spreadSkipVerification, swapAgents, swappedNames } from './agents.ts';
import { hasServerType } from './blocks.ts';
import { applyDirectives } from './directives.ts';
import { configPathsOf, findConfig, isShipped, readConfigs } from './files.ts';
import { excessOf, Findings } from './findings.ts';
import type { ConfigSource } from './graph.ts';
import { follower, Resolver, TooLarge, Unresolved } from './interpolate.ts';
import { environmentConfig } from './names.ts';
import { applyOverride, type Override, parseOverrides, remove } from './overrides.ts';
import { policyCopy, policyReference, settlePolicy } from './policy.ts';
import { routeRenamedAgents } from './renamed.ts';
import { Settings } from './settings.ts';
import {
  clone,
  extentOf,
  fromPlain,
  isMissing,
  type MapNode,
  mapOf,
  merge,
  type Node,
  type Path,
  type Place,
  rebuilt,
  someNode,
  stringOf,
  templateOf,
  toPlain,
  walk,
} from './tree.ts';
import { rootOf } from './upstream/roots.ts';
import { readYaml } from './yaml-file.ts';

/** A config whose values are final, with the place of each. */
export interface Resolved {
  readonly tree: MapNode;
  readonly folders: readonly string[];
  /** The dotted keys that an interpolation, a directive or the policy has read. */
  readonly used: ReadonlySet<string>;
  readonly shipped: ReadonlySet<string>;
  readonly upstream?: string;
}

/** Whether an interpolation, a directive or the policy has read a key, or something within it. */
export function isRead({ used }: Resolved, path: Path): boolean {
  return [...used].some((key) => `${key}.`.startsWith(`${path.join('.')}.`));
}

const FLAGS: Readonly<Record<string, string>> = {
  policy_base_url: '--model-url',
  policy_model_name: '--model',
  policy_api_key: '--model-api-key',
  input_jsonl_fpath: '--input',
  output_jsonl_fpath: '--output',
  agent_name: '--agent',
  num_repeats: '--num-repeats',
  limit: '--limit',
  num_samples_in_parallel: '--concurrency',
};

const RESTORED: Place = { kind: 'generated', label: "the run's manifest" };

const CREDENTIAL = /(?:api_key|auth_token|password)$/;

const emptyTree = (): MapNode => mapOf([], { kind: 'generated', label: 'the config' });

function flagTree(values: Fields): MapNode {
  const tree = emptyTree();
  for (const [key, value] of Object.entries(values)) {
    if (value !== undefined) tree.entries.set(key, fromPlain(value, { kind: 'flag', label: FLAGS[key] ?? 'a flag' }));
  }
  return tree;
}

/** Merges the files and `env.yaml`. */
function mergeFiles(
  source: ConfigSource,
  overrides: readonly Override[],
  findings: Findings,
): { root: MapNode; named: readonly string[]; folders: string[]; upstream?: string } {
  const command = emptyTree();
  for (const override of overrides) if (override.value) applyOverride(command, override, new Findings());
  merge(command, flagTree(source.values ?? {}));
  const builtIn = source.files.map(environmentConfig);
  const listed = [
    ...source.files.map((path, at) => ({ path: builtIn[at] ?? path })),
    ...configPathsOf(command, findings),
  ];

  const first = listed[0] && findConfig(listed[0].path);
  const envFile = [resolve('env.yaml'), ...(first ? [resolve(dirname(first), 'env.yaml')] : [])].find(existsSync);
  const env = envFile ? readYaml(envFile, findings) : emptyTree();
  const early = merge(clone(env), command) as MapNode;
  const python = stringOf(new Resolver(early).peek(['python']));
  const { ordered, named, files, upstream } = readConfigs(
    listed.length > 0 ? listed : configPathsOf(env, findings),
    python,
    findings,
  );

  const root = emptyTree();
  // As the shipped configs have it.
  if (builtIn.some(Boolean)) root.entries.set('default_policy', fromPlain('embedded', root.place));
  for (const tree of [...ordered.map((file) => file.tree), env]) merge(root, tree, follower(root));
  return { root, named, upstream, folders: [...new Set(files.map((file) => dirname(file)))] };
}

/** Resolves every interpolation. One that fails is reported, and stays as its text. */
function interpolate(root: MapNode, resolver: Resolver, findings: Findings): MapNode {
  const visit = (node: Node, path: Path, needed: boolean): Node => {
    if (node.kind !== 'leaf') return rebuilt(node, (child, key) => visit(child, [...path, key], needed));
    if (path.length === 1 && path[0] === 'policy_api_key' && isMissing(node)) return fromPlain('', node.place);
    try {
      const value = resolver.resolve(node, path);
      // A key of digits alone is still a secret, and only text is hidden.
      const numeric = value.kind === 'leaf' && ['number', 'bigint'].includes(typeof value.value);
      return numeric && CREDENTIAL.test(path.at(-1) ?? '')
        ? fromPlain(value.text ?? `${value.value}`, value.place)
        : value;
    } catch (error) {
      if (!(error instanceof Unresolved)) throw error;
      if (error instanceof TooLarge) findings.fatal(error.place, error.path, error.message);
      // Interpolation is lazy: a value that nothing reads may name what this machine lacks.
      if (needed || isMissing(node) || error.message.includes('cycle'))
        findings.problem(error.place, error.path, error.message);
      else findings.warn(error.place, error.path, error.message);
      return { ...node, broken: true };
    }
  };
  const isRead = (node: Node, key: string): boolean => hasServerType(node) || Object.hasOwn(Settings.properties, key);
  const tree = rebuilt(root, (node, key) => visit(node, [key], isRead(node, key))) as MapNode;
  const excess = excessOf(extentOf(tree));
  if (excess) findings.fatal(undefined, [], `the config ${excess}`);
  return tree;
}

/** An interpolation is left out, since what it reads may be the user's. */
function shippedIn(root: MapNode): Set<string> {
  // NeMo Gym's released files count too, since they take the place of ours. A checkout's are the user's to edit.
  const isInstalled = (file: string): boolean => rootOf(file)?.endsWith('site-packages') ?? false;
  const isOurs = (place: Place): boolean =>
    place === RESTORED || (place.kind === 'file' && (isShipped(place.file) || isInstalled(place.file)));
  const isOpen = (node: Node): boolean => !isOurs(node.place) || Boolean(templateOf(node)?.includes('${'));
  const paths = new Set<string>();
  walk(root, (node, path) => {
    if (node.kind === 'map' ? isOurs(node.place) : !someNode(node, isOpen)) paths.add(path.join('.'));
  });
  return paths;
}

/** Takes a config from its files to its final values. It throws only when it cannot go on; see `findings` after. */
export function resolveTree(source: ConfigSource, findings: Findings): Resolved {
  rememberSecrets(source.values);
  const overrides = parseOverrides(source.overrides ?? [], findings);
  const unread = findings.count;
  const { root, named, folders, upstream } = mergeFiles(source, overrides, findings);
  if (findings.count > unread) findings.throwIfAny();

  const swapped = swappedNames(root);
  // Some overrides name what is yet to be made, by a directive or by the swap.
  const waiting = overrides.filter((override) => {
    if (swapped.has(override.path[0] ?? '')) return true;
    if (!override.value) return !remove(root, override.path);
    applyOverride(root, override, findings);
    return false;
  });
  merge(root, flagTree(source.values ?? {}));
  if (named.length > 0) root.entries.set('config_paths', fromPlain(named, root.place));

  const useDefault = !source.ignoreDefaultPolicy;
  const copied = policyCopy(root);
  const early = copied ? settlePolicy(root, copied, useDefault, findings) : [];
  const sources = applyDirectives(root, findings);
  swapAgents(root, findings);
  for (const override of waiting) applyOverride(root, override, findings);
  const late = settlePolicy(root, policyReference(root), useDefault, findings);
  for (const { path, value } of source.restored ?? []) {
    remove(root, path);
    if (value !== undefined)
      applyOverride(root, { path, value: fromPlain(value, RESTORED), place: RESTORED }, findings);
  }
  routeRenamedAgents(root);
  addRelays(root, 'with an entrypoint');
  spreadSkipVerification(root);
  checkModelPairings(root, findings);

  const resolver = new Resolver(root);
  const tree = interpolate(root, resolver, findings);
  rememberSecrets(toPlain(tree));
  return {
    tree,
    folders,
    upstream,
    shipped: shippedIn(root),
    used: new Set([...resolver.used, ...sources, ...early, ...late]),
  };
}

/** The merged and resolved values of a config, with no check of its servers. Throws a `UsageError`. */
export function resolveConfig(source: ConfigSource): Fields {
  const findings = new Findings();
  const { tree } = resolveTree(source, findings);
  findings.throwIfAny();
  return toPlain(tree) as Fields;
}
