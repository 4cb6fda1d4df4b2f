import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Definition } from '../contract/define.ts';
import { messageOf } from '../contract/failure.ts';
import type { Log } from '../contract/links.ts';
import { nearest } from '../support/nearest.ts';
import { isFile, shownPath } from '../support/paths.ts';
import type { Block } from './blocks.ts';
import { type BuiltIn, FOLDERS, loadUserServer } from './catalog.ts';
import { extraRoots } from './files.ts';
import { type Findings, hint } from './findings.ts';
import type { Placement } from './graph.ts';
import { type Node, placeAt, stringOf } from './tree.ts';
import { UPSTREAM_SERVERS } from './upstream/catalog.ts';
import { upstreamFolder } from './upstream/wheel.ts';

/** The common keys that say where a server runs. */
export interface PlacementKeys {
  readonly entrypoint?: string | null;
  readonly runtime?: 'local' | 'process' | 'python' | null;
  readonly url?: string | null;
  readonly auth_token?: string | null;
}

export interface Code {
  readonly placement: Placement;
  readonly definition?: Definition;
  readonly file?: string;
  readonly folders: readonly string[];
}

export interface Surroundings {
  readonly builtIns: readonly BuiltIn[];
  /** The folders of all config files. */
  readonly folders: readonly string[];
  /** The copy of NeMo Gym that the config draws on. */
  readonly upstream?: string;
  readonly python?: string;
  /** The top-level key. */
  readonly sandbox?: Node;
  readonly findings: Findings;
  readonly log: Log;
}

/** A block, and where its code may be. */
interface Search extends Block, Surroundings {
  readonly builtIn?: BuiltIn;
  /** The implementations of this type that we have. */
  readonly ours: readonly string[];
  /** The folders of the configs that declare the block. */
  readonly declared: readonly string[];
  /** Folders named after the implementation. A file in one is clearly meant. */
  readonly named: readonly string[];
  /** The configs' folders and the working folder, where a file may be there for another purpose. */
  readonly loose: readonly string[];
}

const DEFAULT_FILES = ['app.ts', 'app.mts', 'app.js', 'app.mjs'];
const SCRIPT = /\.[cm]?[jt]s$/;
const RELAY = 'legacy_agent';

function filesIn(folder: string): string[] {
  return existsSync(folder) && statSync(folder).isDirectory() ? readdirSync(folder) : [];
}

function findIn(folders: readonly string[], names: readonly string[]): string | undefined {
  return folders.flatMap((folder) => names.map((name) => resolve(folder, name))).find(isFile);
}

function searchFor(block: Block, around: Surroundings): Search {
  const { type, impl, node } = block;
  const siblings = around.builtIns.filter((each) => each.type === type);
  const builtIn = siblings.find((each) => each.impl === impl);
  const ours = [...siblings.map((each) => each.impl), ...(type === 'environment_servers' ? [RELAY] : [])];
  const places = [placeAt(node, ['entrypoint']), node.place];
  const own = places.flatMap((place) => (place.kind === 'file' ? [dirname(place.file)] : []));
  const declared = [...new Set(own.length > 0 ? own : around.folders)];
  const roots = [process.cwd(), ...declared, ...extraRoots()];
  const under = roots.flatMap((root) => [join(root, type, impl), join(root, FOLDERS[type], impl), join(root, impl)]);
  // A server's own config lies in its folder, or in configs/ within it.
  const above = declared.flatMap((folder) => [folder, dirname(folder)]).filter((folder) => basename(folder) === impl);
  const named = [...new Set([...under, ...above])].filter((folder) => folder !== builtIn?.folder);
  return { ...block, ...around, builtIn, ours, declared, named, loose: [...new Set([...declared, process.cwd()])] };
}

function refuse({ node, path, findings }: Search, keys: readonly string[], message: string): undefined {
  findings.problem(placeAt(node, keys), [...path, ...keys], message);
  return undefined;
}

/** `insisted` is `runtime: python`, which rules out a typo for one of our own names. */
function placePython(search: Search, script: string, insisted: boolean): Code | undefined {
  const { type, impl, named, declared } = search;
  const absent = (advice: string): undefined =>
    refuse(search, ['entrypoint'], `names ${script}, which was not found; ${advice}`);
  const upstream = upstreamFolder(search.python);
  const homes = [...named, ...(upstream ? [join(upstream, type, impl)] : [])];
  const loose = findIn(search.loose, [script]);
  // Many a folder has an app.py that is no server of NeMo Gym's.
  const meant = loose && (script !== 'app.py' || readFileSync(loose, 'utf8').includes('nemo_gym'));
  const file = findIn(homes, [script]) ?? (meant ? loose : undefined);
  if (file) return { placement: { kind: 'python', entrypoint: script, file }, folders: [...declared, dirname(file)] };

  const typescript = insisted ? undefined : findIn(named, DEFAULT_FILES);
  if (typescript) return absent(`did you mean "${basename(typescript)}"?`);
  const home = homes.find((folder) => filesIn(folder).some((name) => name.endsWith('.py')));
  const shipped = upstream ? filesIn(join(upstream, type)) : UPSTREAM_SERVERS[type];
  const known = [...(insisted ? [] : search.ours), ...shipped];
  const close = home || search.builtIn || shipped.includes(impl) ? undefined : nearest(impl, known);
  if (close) return refuse(search, [], `is not a known implementation; did you mean "${close}"?`);
  const typo = nearest(script, home ? filesIn(home) : ['app.py']);
  if (typo) return absent(`did you mean "${typo}"?`);
  if (!home && !shipped.includes(impl)) return absent(`NeMo Gym has no ${impl}, so put it in ${join(type, impl)}`);
  if (upstream || (search.builtIn && !insisted)) return absent(`put it in ${join(type, impl)}`);
  // NeMo Gym has this server, and is installed when the config is run.
  return { placement: { kind: 'python', entrypoint: script }, folders: declared };
}

/** The user's own TypeScript or JavaScript for a block. `script` is the entrypoint, if it names one. */
function userFile(search: Search, script: string | undefined, guess: boolean): string | undefined {
  const { builtIn, named, declared, loose } = search;
  if (!script) return findIn([...named, ...(guess ? loose : [])], DEFAULT_FILES);
  const found = findIn([...named, ...(builtIn && script === 'app.ts' ? declared : loose)], [script]);
  return builtIn && found === join(builtIn.folder, 'app.ts') ? undefined : found;
}

function refuseUnknown(search: Search, script: string | undefined): undefined {
  const { type, impl, ours, builtIn } = search;
  const folder = join(FOLDERS[type], impl);
  if (script && (builtIn || !nearest(impl, ours))) {
    const present = [...search.named, ...search.loose].flatMap((each) => filesIn(resolve(each, dirname(script))));
    const advice = hint(
      basename(script),
      builtIn ? [...present, 'app.ts'] : present,
      `put it in ${folder}, or beside the config`,
    );
    return refuse(search, ['entrypoint'], `names ${script}, which was not found; ${advice}`);
  }
  const typo = nearest('entrypoint', search.node.entries.keys());
  if (typo) return refuse(search, [typo], 'is not a known key; did you mean "entrypoint"?');
  const advice = `${ours.length > 0 ? `choose from ${ours.join(', ')}; or ` : ''}write ${join(folder, 'app.ts')}; or add "entrypoint: app.py" for one of NeMo Gym's`;
  return refuse(search, [], `is not a known implementation; ${hint(impl, ours, advice)}`);
}

async function load(search: Search, from: string | BuiltIn, placement: Placement): Promise<Code | undefined> {
  const own = typeof from === 'string';
  try {
    const definition = await (own ? loadUserServer(from, search.type) : from.load());
    const theirs = search.upstream && !own ? [join(search.upstream, search.type, search.impl), search.upstream] : [];
    const folders = [...search.declared, ...theirs, own ? dirname(from) : from.folder];
    return { placement, definition, folders, ...(own && { file: from }) };
  } catch (error) {
    const reason = messageOf(error)
      .replace(/\nRequire stack:.*/s, '')
      .replace(/\s*\n\s*/g, ' ');
    return refuse(search, [], `cannot load ${own ? shownPath(from) : `the built-in ${search.impl}`}: ${reason}`);
  }
}

/** Whether a block without an entrypoint names nothing that is here, even with a typo. */
export function isUnknown(block: Block, around: Surroundings): boolean {
  const search = searchFor(block, around);
  const { type, impl, node, ours } = search;
  if (nearest('entrypoint', node.entries.keys()) || ours.includes(impl)) return false;
  if (UPSTREAM_SERVERS[type].includes(impl)) return !userFile(search, undefined, false);
  const misplaced = around.builtIns.some((each) => each.impl === impl);
  return !misplaced && !nearest(impl, ours) && !userFile(search, undefined, true);
}

export function runsAsPython({ type, impl, node }: Block, builtIns: readonly BuiltIn[]): boolean {
  const entrypoint = stringOf(node.entries.get('entrypoint'));
  const meansOurs = entrypoint === 'app.py' && builtIns.some((each) => each.type === type && each.impl === impl);
  return stringOf(node.entries.get('runtime')) === 'python' || (Boolean(entrypoint?.endsWith('.py')) && !meansOurs);
}

/** Finds a block's code, loads it if it is ours to run, and says where it runs. Undefined after a problem. */
export async function placeServer(block: Block, keys: PlacementKeys, around: Surroundings): Promise<Code | undefined> {
  const search = searchFor(block, around);
  const { type, impl, node, path, builtIn, ours, declared, findings } = search;
  const { entrypoint, runtime, url } = keys;
  const script = entrypoint && SCRIPT.test(entrypoint) ? entrypoint : undefined;
  const python = entrypoint?.endsWith('.py') ? entrypoint : undefined;
  if (entrypoint && !script && !python) {
    const advice = hint(entrypoint, ['app.py', ...DEFAULT_FILES], 'name a .ts, .js or .py file');
    return refuse(search, ['entrypoint'], `cannot be "${entrypoint}"; ${advice}`);
  }
  if (url) {
    if (runtime) findings.warn(placeAt(node, ['runtime']), [...path, 'runtime'], 'has no effect beside url');
    const placement = { kind: 'url', url: url.replace(/\/+$/, ''), token: keys.auth_token ?? undefined } as const;
    const code = runtime === 'python' ? undefined : (userFile(search, script, false) ?? builtIn);
    return code ? load(search, code, placement) : { placement, folders: declared };
  }
  if (type === 'environment_servers' && impl !== RELAY && !nearest(impl, [RELAY])) {
    const fix = `remove the block, so that rows go to the agent's /run, or use ${RELAY}`;
    return refuse(
      search,
      [],
      `is a typed environment server, which ng runs only as single_agent_turn before a native agent; ${fix}`,
    );
  }
  if (runtime === 'python') {
    if (script) return refuse(search, ['entrypoint'], 'must be a .py file, because of "runtime: python"');
    return placePython(search, python ?? 'app.py', true);
  }
  const elsewhere = ours.includes(impl) ? undefined : around.builtIns.find((each) => each.impl === impl);
  const file = userFile(search, script, !entrypoint && !ours.includes(impl) && !elsewhere && !nearest(impl, ours));
  if (elsewhere && !file && !findIn(search.named, [python ?? 'app.py'])) {
    const upstream = upstreamFolder(around.python);
    if (!upstream || !existsSync(join(upstream, type, impl))) {
      return refuse(search, [], `is under the wrong type; put it under ${elsewhere.type}`);
    }
  }
  if (python && !(python === 'app.py' && ours.includes(impl))) return placePython(search, python, false);
  if (type === 'environment_servers' && impl === RELAY) return { placement: { kind: 'local' }, folders: declared };

  const placement = { kind: runtime === 'process' ? 'process' : 'local' } as const;
  if (file) return load(search, file, placement);
  if (!builtIn || (script && script !== 'app.ts')) return refuseUnknown(search, script);
  const passedOver = findIn(search.named, ['app.py']);
  if (passedOver && !passedOver.includes('site-packages')) {
    const message = `runs the built-in ${impl}, not ${shownPath(passedOver)}; add "runtime: python" to run that`;
    findings.warn(node.place, path, message);
  }
  return load(search, builtIn, placement);
}
