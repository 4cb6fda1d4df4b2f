import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { nearest } from '../support/nearest.ts';
import { findFile, PACKAGE_ROOT, shownPath } from '../support/paths.ts';
import { gymPackageFolder } from '../support/python-environment.ts';
import { FOLDERS } from './catalog.ts';
import type { Findings } from './findings.ts';
import { Resolver } from './interpolate.ts';
import { MOVED_CONFIGS } from './renamed.ts';
import { isSet, type MapNode, type Place, stringOf } from './tree.ts';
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

const UPSTREAM_FOLDER =
  /^(?:\.\/)?(?:resources_servers|responses_api_\w+|environment_servers|benchmarks|environments)\//;

/** The folders of `NEMO_GYM_EXTRA_ROOTS`. */
export const extraRoots = (): string[] =>
  (process.env.NEMO_GYM_EXTRA_ROOTS ?? '')
    .split(delimiter)
    .filter(Boolean)
    .map((root) => resolve(root));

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

function locate({ path, place }: Wanted, python: string | undefined, findings: Findings): string | undefined {
  const beside = place?.kind === 'file' ? [dirname(place.file)] : [];
  const found = findConfig(path, beside);
  if (found) return found;
  const upstream = isAbsolute(path) ? undefined : gymPackageFolder(python);
  if (upstream && existsSync(join(upstream, path))) return join(upstream, path);
  const moved = MOVED_CONFIGS.get(path);
  if (moved) return locate({ path: moved, place }, python, findings);
  const roots = [
    ...new Set([process.cwd(), ...beside, ...extraRoots(), PACKAGE_ROOT, ...(upstream ? [upstream] : [])]),
  ];
  // `ng list` shows names such as math, whose config is configs/math.yaml.
  const close =
    nearestFile(path, roots) ?? (basename(path) === path ? nearestFile(join('configs', path), roots) : undefined);
  let advice = isAbsolute(path) ? 'check the path' : `looked in ${roots.map(shownPath).join(', ')}`;
  if (close) advice = `did you mean "${close}"?`;
  else if (!upstream && UPSTREAM_FOLDER.test(path)) {
    advice += `. For one of NeMo Gym's own, let ng run install nemo-gym, or name its interpreter with python=PATH or NG_PYTHON, or name a checkout in NEMO_GYM_EXTRA_ROOTS`;
  }
  const subject = place ? `lists ${path}, which` : `the config ${path}`;
  findings.problem(place, place ? ['config_paths'] : [], `${subject} was not found; ${advice}`);
  return undefined;
}

/**
 * Reads the roots and all that they include, each file once, in merging order: a file follows those that it includes.
 * A file belongs to the shallowest one that names it, as in NeMo Gym.
 */
export function readConfigs(
  roots: readonly Wanted[],
  python: string | undefined,
  findings: Findings,
): { ordered: ConfigFile[]; named: string[]; files: string[] } {
  type Entry = ConfigFile & { readonly included: Entry[] };
  const top: Entry[] = [];
  const queue = roots.map((wanted) => ({ wanted, siblings: top }));
  const seen = new Set<string>();
  const [named, files]: [string[], string[]] = [[], []];
  let interpreter = python;
  for (const { wanted, siblings } of queue) {
    const file = locate(wanted, interpreter, findings);
    if (!file) continue;
    // A pipe, such as the shell's <(…), has no real path.
    const identity = file.startsWith('/dev/') ? file : realpathSync(file);
    if (seen.has(identity) && siblings !== top) continue;
    seen.add(identity);
    const entry: Entry = { file, tree: readYaml(file, findings), included: [] };
    siblings.push(entry);
    named.push(wanted.path);
    files.push(file);
    interpreter ??= stringOf(new Resolver(entry.tree).peek(['python']));
    for (const inner of configPathsOf(entry.tree, findings)) queue.push({ wanted: inner, siblings: entry.included });
  }
  const flatten = (entry: Entry): ConfigFile[] => [...entry.included.flatMap(flatten), entry];
  return { ordered: top.flatMap(flatten), named, files };
}
