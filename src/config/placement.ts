import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Definition } from '../contract/define.ts';
import { messageOf } from '../contract/failure.ts';
import { gymPackageFolder } from '../python/environment.ts';
import { nearest } from '../support/nearest.ts';
import type { Block } from './blocks.ts';
import { type BuiltIn, FOLDERS, loadUserServer } from './catalog.ts';
import { extraRoots } from './files.ts';
import { type Findings, hint, shownPath } from './findings.ts';
import type { Placement } from './graph.ts';
import { placeAt, stringOf } from './tree.ts';

/** The common keys that say where a server runs. */
export interface Hosting {
  readonly entrypoint?: string | null;
  readonly runtime?: 'local' | 'process' | 'python' | null;
  readonly url?: string | null;
  readonly auth_token?: string | null;
}

export interface Code {
  readonly placement: Placement;
  readonly definition?: Definition;
  readonly folders: readonly string[];
}

export interface Surroundings {
  readonly builtIns: readonly BuiltIn[];
  /** The folders of all config files. */
  readonly folders: readonly string[];
  readonly python?: string;
  readonly findings: Findings;
}

const DEFAULT_FILES = ['app.ts', 'app.mts', 'app.js', 'app.mjs'];
const SCRIPT = /\.[cm]?[jt]s$/;

const isFile = (path: string): boolean => existsSync(path) && statSync(path).isFile();
const filesIn = (folder: string): string[] => (existsSync(folder) && !isFile(folder) ? readdirSync(folder) : []);

/** Where a block's code may be: in folders named after its implementation, or loose beside the config. */
function searchFolders(
  { type, impl, node }: Block,
  all: readonly string[],
): { declared: string[]; named: string[]; loose: string[] } {
  const places = [placeAt(node, ['entrypoint']), node.place];
  const own = places.flatMap((place) => (place.kind === 'file' ? [dirname(place.file)] : []));
  const declared = [...new Set(own.length > 0 ? own : all)];
  const roots = [process.cwd(), ...declared];
  const named = [...roots, ...extraRoots()].flatMap((root) => [
    join(root, type, impl),
    join(root, FOLDERS[type], impl),
    join(root, impl),
  ]);
  // A server's own config lies in its folder, or in configs/ within it.
  const around = declared.flatMap((folder) => [folder, dirname(folder)]).filter((folder) => basename(folder) === impl);
  return { declared, named: [...new Set([...named, ...around])], loose: [...new Set(roots)] };
}

function findIn(folders: readonly string[], names: readonly string[]): string | undefined {
  return folders.flatMap((folder) => names.map((name) => resolve(folder, name))).find(isFile);
}

/** Finds a block's code, loads it if it is ours to run, and says where it runs. Undefined after a problem. */
export async function placeServer(block: Block, hosting: Hosting, around: Surroundings): Promise<Code | undefined> {
  const { type, impl, node, path } = block;
  const { findings } = around;
  const { runtime, url } = hosting;
  const entrypoint = hosting.entrypoint ?? undefined;
  const refuse = (key: string | undefined, message: string): undefined => {
    findings.problem(placeAt(node, key ? [key] : []), key ? [...path, key] : path, message);
    return undefined;
  };
  const siblings = around.builtIns.filter((each) => each.type === type);
  const builtIn = siblings.find((each) => each.impl === impl);
  const relay = type === 'environment_servers' && impl === 'legacy_agent';
  const search = searchFolders(block, around.folders);
  const { declared, loose } = search;
  const named = search.named.filter((folder) => folder !== builtIn?.folder);
  const isPython = entrypoint?.endsWith('.py') ?? false;
  const remote: Placement | undefined = url
    ? { kind: 'url', url: url.replace(/\/+$/, ''), token: hosting.auth_token ?? undefined }
    : undefined;
  const placement: Placement = remote ?? { kind: runtime === 'process' ? 'process' : 'local' };
  const names = [...siblings.map((each) => each.impl), ...(type === 'environment_servers' ? ['legacy_agent'] : [])];

  if (remote && runtime && runtime !== 'local')
    findings.warn(placeAt(node, ['runtime']), [...path, 'runtime'], 'has no effect beside url');
  if (!remote && (runtime === 'python' || (isPython && (!(builtIn || relay) || entrypoint !== 'app.py')))) {
    if (entrypoint && !isPython) return refuse('entrypoint', 'must be a .py file with runtime: python');
    const script = entrypoint ?? 'app.py';
    const upstream = gymPackageFolder(around.python);
    const homes = [...named, ...(upstream ? [join(upstream, type, impl)] : [])];
    const file = findIn(homes, [script]) ?? (script === 'app.py' && builtIn ? undefined : findIn(loose, [script]));
    const typescript = !file && runtime !== 'python' && findIn(named, DEFAULT_FILES);
    if (typescript)
      return refuse('entrypoint', `names ${script}, which is not there; did you mean "${basename(typescript)}"?`);
    if (!file) {
      const close = builtIn ? undefined : nearest(impl, [...names, ...(upstream ? filesIn(join(upstream, type)) : [])]);
      const home = homes.find((folder) => filesIn(folder).some((name) => name.endsWith('.py')));
      const slip = nearest(script, home ? filesIn(home) : ['app.py']);
      if (close && !home) return refuse(undefined, `is not a known implementation; did you mean "${close}"?`);
      if (slip) return refuse('entrypoint', `names ${script}, which is not there; did you mean "${slip}"?`);
      // Without NeMo Gym at hand, only installing it can tell whether it has this server.
      if (upstream || (builtIn && script !== 'app.py')) {
        return refuse(
          'entrypoint',
          `names ${script}, which is neither in NeMo Gym nor in ${join(type, impl)}; put it there`,
        );
      }
    }
    return {
      placement: { kind: 'python', entrypoint: script, file },
      folders: file ? [...declared, dirname(file)] : declared,
    };
  }
  if (relay && (!entrypoint || entrypoint === 'app.py'))
    return { placement: remote ?? { kind: 'local' }, folders: declared };
  if (entrypoint && !isPython && !SCRIPT.test(entrypoint)) {
    const advice = hint(entrypoint, ['app.py', ...DEFAULT_FILES], 'name a .ts, .js or .py file');
    return refuse('entrypoint', `cannot be "${entrypoint}"; ${advice}`);
  }

  const wanted = entrypoint && !isPython ? [entrypoint] : DEFAULT_FILES;
  // A loose app.ts replaces a built-in only when the block asks for it by name.
  const explicit = wanted !== DEFAULT_FILES;
  const besides = explicit && builtIn && entrypoint === 'app.ts' ? declared : explicit ? loose : [];
  const unclaimed = builtIn || remote || isPython || nearest(impl, names) ? [] : [...declared, process.cwd()];
  const found = findIn([...named, ...besides, ...unclaimed], wanted);
  const file = builtIn && found === join(builtIn.folder, 'app.ts') ? undefined : found;
  const usesBuiltIn = !file && builtIn && (!explicit || entrypoint === 'app.ts');
  if (!file && !usesBuiltIn) {
    if (remote) return { placement, folders: declared };
    if (entrypoint) {
      const present = [...named, ...loose].flatMap((folder) => filesIn(resolve(folder, dirname(entrypoint))));
      const advice = hint(
        basename(entrypoint),
        [...present, ...(builtIn ? ['app.ts'] : [])],
        `put it in ${join(FOLDERS[type], impl)}, or beside the config`,
      );
      if (builtIn || !nearest(impl, names))
        return refuse('entrypoint', `names ${entrypoint}, which was not found; ${advice}`);
    }
    const slip = [...node.entries.keys()].find(
      (key) => nearest(key, ['entrypoint']) && stringOf(node.entries.get(key)),
    );
    if (slip) return refuse(slip, 'is not a known key; did you mean "entrypoint"?');
    const elsewhere = around.builtIns.find((each) => each.impl === impl);
    if (elsewhere) return refuse(undefined, `is under the wrong type; put it under ${elsewhere.type}`);
    const advice = `choose from ${names.join(', ')}; or write ${join(FOLDERS[type], impl, 'app.ts')}; or add "entrypoint: app.py" for one of NeMo Gym's`;
    return refuse(undefined, `is not a known implementation; ${hint(impl, names, advice)}`);
  }

  const passedOver = usesBuiltIn && !remote ? findIn(named, ['app.py']) : undefined;
  if (passedOver && !existsSync(join(dirname(passedOver), '..', '..', 'nemo_gym-0.7.0.dist-info'))) {
    findings.warn(
      node.place,
      path,
      `runs the built-in ${impl}, not ${shownPath(passedOver)}; add "runtime: python" to run that`,
    );
  }
  try {
    const definition = await (file ? loadUserServer(file, type) : (builtIn as BuiltIn).load());
    return { placement, definition, folders: [...declared, file ? dirname(file) : (builtIn as BuiltIn).folder] };
  } catch (error) {
    const reason = messageOf(error)
      .replace(/\nRequire stack:.*/s, '')
      .replace(/\s*\n\s*/g, ' ');
    return refuse(undefined, `cannot load ${file ? shownPath(file) : `the built-in ${impl}`}: ${reason}`);
  }
}
