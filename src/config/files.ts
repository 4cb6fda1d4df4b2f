import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { nearest } from '../support/nearest.ts';
import { findFile, PACKAGE_ROOT, shownPath } from '../support/paths.ts';
import { FOLDERS } from './catalog.ts';
import { Findings, sentence } from './findings.ts';
import { Resolver } from './interpolate.ts';
import { environmentConfigs } from './names.ts';
import { MOVED_CONFIGS } from './renamed.ts';
import { isSet, type MapNode, type Place, stringOf } from './tree.ts';
import { mayBeUpstream, UpstreamWanted, upstreamOf } from './upstream/roots.ts';
import { upstreamFolder } from './upstream/wheel.ts';
import { readYaml } from './yaml-file.ts';

/** A config file as someone named it. */
export interface Wanted {
  readonly path: string;
  /** Absent for an argument of the command. */
  readonly place?: Place;
}

export interface ConfigFile {
  readonly file: string;
  readonly tree: MapNode;
}

/** The folders of `NEMO_GYM_EXTRA_ROOTS`. */
export const extraRoots = (): string[] =>
  (process.env.NEMO_GYM_EXTRA_ROOTS ?? '')
    .split(delimiter)
    .filter(Boolean)
    .map((root) => resolve(root));

/** Whether a file is one of this package's configs, or a part of one of its servers. */
export const isShipped = (file: string): boolean =>
  /^(?:configs|resources_servers|agents|model_servers)[/\\]/.test(relative(PACKAGE_ROOT, file));

/** A pipe, such as the shell's <(…), has no real path, and can be read only once. */
const isPipe = (file: string): boolean => file.startsWith('/dev/');

/** A path under one of NeMo Gym's folders, as this package lays it out. */
function ownLayout(path: string): string {
  const folder = /^(?:\.\/)?(responses_api_(?:agents|models))\//.exec(path);
  return folder ? join(PACKAGE_ROOT, FOLDERS[folder[1] as keyof typeof FOLDERS], path.slice(folder[0].length)) : path;
}

/** Finds a config in the working folder, the given ones, the extra roots or this package. */
export function findConfig(path: string, folders: readonly string[] = []): string | undefined {
  return findFile(path, [...folders, ...extraRoots()]) ?? findFile(ownLayout(path));
}

/** The path that exists and differs from this one by typos. */
function nearestFile(path: string, roots: readonly string[]): string | undefined {
  const mend = (root: string, wanted: string): string | undefined => {
    if (existsSync(resolve(root, wanted))) return wanted;
    const parent = dirname(wanted) === wanted ? undefined : mend(root, dirname(wanted));
    if (parent === undefined) return undefined;
    try {
      const [name, names] = [basename(wanted), readdirSync(resolve(root, parent))];
      const close = [name, `${name}.yaml`].find((each) => names.includes(each)) ?? nearest(name, names);
      return close && join(parent, close);
    } catch {
      return undefined;
    }
  };
  return roots.map((root) => mend(root, path)).find(Boolean);
}

/** The entries of a tree's `config_paths`. */
export function configPathsOf(tree: MapNode, findings: Findings): Wanted[] {
  const given = tree.entries.get('config_paths');
  if (!isSet(given)) return [];
  const list = new Resolver(tree).peek(['config_paths']) ?? given;
  if (list.kind === 'list' && list.items.every((item) => stringOf(item))) {
    return list.items.map((item) => ({ path: stringOf(item) as string, place: item.place }));
  }
  findings.problem(given.place, ['config_paths'], 'must be a list of files, such as [a.yaml, b.yaml]');
  return [];
}

/** Where NeMo Gym's files are looked for. */
interface Upstream {
  readonly python?: string;
  /** Its copy that the config draws on. That then comes before this package. */
  readonly first?: string;
}

function locate({ path, place }: Wanted, { python, first }: Upstream, findings: Findings): string | undefined {
  const beside = place?.kind === 'file' ? [dirname(place.file)] : [];
  const found = findConfig(path, beside);
  if (found && !(first && isShipped(found))) return found;
  const upstream = isAbsolute(path) ? undefined : (first ?? upstreamFolder(python));
  if (upstream && existsSync(join(upstream, path))) return join(upstream, path);
  if (found) return found;
  const moved = MOVED_CONFIGS.get(path);
  if (moved) return locate({ path: moved, place }, { python, first }, findings);
  const roots = [
    ...new Set([process.cwd(), ...beside, ...extraRoots(), PACKAGE_ROOT, ...(upstream ? [upstream] : [])]),
  ];
  const isBare = basename(path) === path;
  const close =
    (isBare && !place ? nearest(path, environmentConfigs().keys()) : undefined) ??
    nearestFile(path, roots) ??
    (isBare ? nearestFile(join('configs', path), roots) : undefined);
  const [key, subject] = place ? [['config_paths'], `lists ${path}, which`] : [[], `the config ${path}`];
  // None of NeMo Gym's configs is within a typo of one of ours in the same folder.
  const misspelt = close && dirname(close) === dirname(path) && existsSync(join(PACKAGE_ROOT, close));
  if (!upstream && !misspelt && mayBeUpstream(path))
    throw new UpstreamWanted(sentence(place, key, `${subject} is not on this machine`));
  const looked = isAbsolute(path) ? 'check the path' : `looked in ${roots.map(shownPath).join(', ')}`;
  const advice = close ? `did you mean "${close}"?` : looked;
  findings.problem(place, key, `${subject} was not found; ${advice}`);
  return undefined;
}

export interface ConfigFiles {
  /** In merging order: a file follows those that it includes. */
  readonly ordered: readonly ConfigFile[];
  readonly named: readonly string[];
  readonly files: readonly string[];
  /** The copy of NeMo Gym that some of them come from. */
  readonly upstream?: string;
}

/**
 * Reads the roots and all that they include. Once one file is NeMo Gym's, so is each that it and this package both
 * have: its files inherit from each other.
 */
export function readConfigs(roots: readonly Wanted[], python: string | undefined, findings: Findings): ConfigFiles {
  const trial = new Findings();
  const read = readAll(roots, { python }, trial);
  const upstream = read.files.map(upstreamOf).find(Boolean);
  if (upstream) return { ...readAll(roots, { python, first: upstream }, findings, read.ordered), upstream };
  findings.adopt(trial);
  return read;
}

/** Reads each file once. A file belongs to the shallowest one that names it, as in NeMo Gym. */
function readAll(
  roots: readonly Wanted[],
  upstream: Upstream,
  findings: Findings,
  known: readonly ConfigFile[] = [],
): ConfigFiles {
  type Entry = ConfigFile & { readonly included: Entry[] };
  const top: Entry[] = [];
  const queue = roots.map((wanted) => ({ wanted, siblings: top }));
  const seen = new Set<string>();
  const [named, files]: [string[], string[]] = [[], []];
  let { python } = upstream;
  for (const { wanted, siblings } of queue) {
    const file = locate(wanted, { ...upstream, python }, findings);
    if (!file) continue;
    const identity = isPipe(file) ? file : realpathSync(file);
    if (seen.has(identity) && siblings !== top) continue;
    seen.add(identity);
    const piped = isPipe(file) && known.find((each) => each.file === file);
    const entry: Entry = { file, tree: piped ? piped.tree : readYaml(file, findings), included: [] };
    siblings.push(entry);
    named.push(wanted.path);
    files.push(file);
    python ??= stringOf(new Resolver(entry.tree).peek(['python']));
    for (const inner of configPathsOf(entry.tree, findings)) queue.push({ wanted: inner, siblings: entry.included });
  }
  const flatten = (entry: Entry): ConfigFile[] => [...entry.included.flatMap(flatten), entry];
  return { ordered: top.flatMap(flatten), named, files };
}
