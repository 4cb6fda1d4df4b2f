import { resolve } from 'node:path';
import { LIMITS } from '../support/limits.ts';
import { isSecretKey, rememberSecret } from '../support/secrets.ts';
import { excessOf, hint, whyAbsent } from './findings.ts';
import { GrammarError, type Interpolation, parseTemplate, parseValue, splitKey } from './grammar.ts';
import { pythonText } from './scalars.ts';
import {
  asMap,
  childOf,
  childrenOf,
  clone,
  extentOf,
  fromPlain,
  isMissing,
  isSet,
  type Leaf,
  type MapNode,
  type Node,
  nodeAt,
  type Path,
  type Place,
  rebuilt,
  stringOf,
  templateOf,
} from './tree.ts';

/** A value that cannot be worked out. It names the key at the root of the trouble. */
export class Unresolved extends Error {
  readonly place: Place;
  readonly path: Path;

  constructor(place: Place, path: Path, message: string) {
    super(message);
    this.place = place;
    this.path = path;
  }
}

/** A value past the limits. Nothing more should be resolved after one. */
export class TooLarge extends Unresolved {}

const RESOLVERS = ['oc.env', 'oc.select', 'oc.decode', 'oc.create', 'oc.dict.keys', 'oc.dict.values'];

export const POLICY_ADVICE = 'pass --model-url URL and --model NAME, or --model embedded for a small local model';

/** The keys that NeMo Gym's loader fills in, so that its configs read them without setting them. */
function implied(path: Path, place: Place): Node | undefined {
  const values = new Map<string, unknown>([
    ['results_dir', resolve('results')],
    ['cache_dir', resolve('cache')],
    ['uv_cache_dir', resolve('cache', 'uv')],
    ['uv_venv_dir', resolve()],
    ['dry_run', false],
    ['skip_venv_if_present', false],
  ]);
  const value = values.get(path.join('.'));
  return value === undefined ? undefined : fromPlain(value, place);
}

/** For `merge`: a copy of the map that a plain `${a.b}` points to, so that one of its keys can be overridden. */
export function follower(root: MapNode): (leaf: Leaf) => MapNode | undefined {
  return (node) => {
    const key = /^\$\{([\w-][\w.-]*)\}$/.exec(templateOf(node) ?? '')?.[1];
    const target = key ? asMap(nodeAt(root, splitKey(key))) : undefined;
    return target && { ...clone(target), place: node.place };
  };
}

/** Works out `${…}` on demand, as OmegaConf does. Results share their parts, and the config is left as it is. */
export class Resolver {
  /** The dotted keys that interpolations have read. */
  readonly used = new Set<string>();
  readonly #root: MapNode;
  readonly #done = new Map<Node, Node | Unresolved>();
  readonly #open = new Set<Node>();
  readonly #printed = { nodes: 0, characters: 0, depth: 0 };

  constructor(root: MapNode) {
    this.#root = root;
  }

  /** The resolved value of a key, if it is there. Throws `Unresolved`. */
  get(path: Path): Node | undefined {
    let node: Node | undefined = this.#root;
    for (const [depth, key] of path.entries()) {
      if (node?.kind === 'leaf') return nodeAt(this.resolve(node, path.slice(0, depth)), path.slice(depth));
      node = childOf(node, key);
    }
    return node && this.resolve(node, path);
  }

  /** As `get`, but what cannot be resolved is undefined. The final pass reports it. */
  peek(path: Path): Node | undefined {
    try {
      return this.get(path);
    } catch (error) {
      if (error instanceof Unresolved) return undefined;
      throw error;
    }
  }

  resolve(node: Node, path: Path): Node {
    if (node.kind === 'leaf' && !isMissing(node) && !templateOf(node)?.includes('${')) return node;
    const known = this.#done.get(node);
    if (known instanceof Unresolved) throw known;
    if (known) return known;
    if (this.#open.has(node))
      throw new Unresolved(node.place, path, 'refers to itself through a cycle of ${…}; break it');
    if (this.#open.size > 2 * LIMITS.depth) throw new TooLarge(node.place, path, 'ends too long a chain of ${…}');
    this.#open.add(node);
    try {
      const result =
        node.kind === 'leaf'
          ? this.#leaf(node, path)
          : rebuilt(node, (child, key) => this.resolve(child, [...path, key]));
      const excess = excessOf(extentOf(result));
      if (excess) throw new TooLarge(node.place, path, excess);
      this.#done.set(node, result);
      return result;
    } catch (error) {
      const failure =
        error instanceof GrammarError
          ? new Unresolved(node.place, path, `cannot be read: ${error.message}; write \\\${ for the text itself`)
          : error;
      if (failure instanceof Unresolved) this.#done.set(node, failure);
      throw failure;
    } finally {
      this.#open.delete(node);
    }
  }

  #leaf(node: Leaf, path: Path): Node {
    const { place } = node;
    if (isMissing(node)) {
      const advice = /^policy_(base_url|model_name)$/.test(path.join('.'))
        ? POLICY_ADVICE
        : `set it in env.yaml, or add ${path.join('.')}=VALUE`;
      throw new Unresolved(place, path, `is still ???; ${advice}`);
    }
    const parts = parseTemplate(String(node.value), place);
    const [only] = parts;
    if (parts.length === 1 && typeof only === 'object') return { ...this.#evaluate(only, place, path), place };
    let text = '';
    for (const part of parts) {
      const piece = typeof part === 'string' ? fromPlain(part, place) : this.#evaluate(part, place, path);
      const { nodes, characters } = extentOf(piece);
      this.#printed.nodes += nodes;
      this.#printed.characters += characters;
      const excess = excessOf(this.#printed);
      if (excess) throw new TooLarge(place, path, excess);
      text += pythonText(piece);
    }
    return fromPlain(text, place);
  }

  /** A resolver's argument. All within it is relative to the key that holds the interpolation. */
  #argument(node: Node, path: Path): Node {
    if (node.kind !== 'leaf') return rebuilt(node, (child) => this.#argument(child, path));
    if (isMissing(node)) return { ...node, literal: true };
    const value = this.resolve(node, path);
    return node.quoted ? fromPlain(pythonText(value), node.place) : value;
  }

  #target(key: string, path: Path): Path {
    const dots = /^\.*/.exec(key)?.[0].length ?? 0;
    const rest = key.slice(dots).replace(/^\[([^\]]*)\]/, '$1');
    const target = [...(dots > 0 ? path.slice(0, -dots) : []), ...(rest ? splitKey(rest) : [])];
    this.used.add(target.join('.'));
    return target;
  }

  #evaluate(part: Interpolation, place: Place, path: Path): Node {
    if ('resolver' in part) return this.#call(part.resolver, part.args, place, path);
    const key = pythonText(this.#argument({ kind: 'leaf', value: part.key, place }, path));
    const target = this.#target(key, path);
    // A local server has no key, and the configs that serve one still name it.
    const unsetKey = key === 'policy_api_key' && isMissing(this.#root.entries.get(key));
    const found = unsetKey ? undefined : (this.get(target) ?? implied(target, place));
    if (found) return found;
    if (key === 'policy_api_key') return fromPlain('', place);
    const advice = /^policy_(base_url|model_name)$/.test(key)
      ? POLICY_ADVICE
      : whyAbsent(this.#root, target, `set it in env.yaml, or add ${target.join('.')}=VALUE`);
    throw new Unresolved(place, path, `needs \${${key}}, which is not set; ${advice}`);
  }

  #call(name: string, args: readonly Node[], place: Place, path: Path): Node {
    const fail = (message: string): never => {
      throw new Unresolved(place, path, message);
    };
    if (name === 'copy' || name === 'inherit_from') fail(`uses \${${name}:…}, which must be a key's whole value`);
    if (!RESOLVERS.includes(name)) {
      fail(`uses the unknown resolver "${name}"; ${hint(name, RESOLVERS, `choose from ${RESOLVERS.join(', ')}`)}`);
    }
    const [given, fallback] = args;
    const most = name === 'oc.env' || name === 'oc.select' ? 2 : 1;
    if (!given || args.length > most)
      return fail(`gives ${name} ${args.length} arguments; quote one that holds a comma`);
    const first = this.#argument(given, path);
    const text = pythonText(first);
    if (name === 'oc.env') {
      const value = Object.hasOwn(process.env, text) ? process.env[text] : undefined;
      if (value !== undefined && isSecretKey(text)) rememberSecret(value);
      if (value !== undefined) return fromPlain(value, place);
      const advice = hint(text, Object.keys(process.env), `export it, or write \${oc.env:${text},DEFAULT}`);
      if (!fallback) return fail(`needs the environment variable ${text}, which is not set; ${advice}`);
      const other = this.#argument(fallback, path);
      return fromPlain(isSet(other) ? pythonText(other) : null, place);
    }
    if (name === 'oc.decode' || name === 'oc.create') {
      return stringOf(first) === undefined ? first : this.#argument(parseValue(text, place), path);
    }
    const target = this.#target(text, path);
    const unset = target.some((_, index) => isMissing(nodeAt(this.#root, target.slice(0, index + 1))));
    const found = unset ? undefined : (this.get(target) ?? implied(target, place));
    if (name === 'oc.select') return found ?? (fallback ? this.#argument(fallback, path) : fromPlain(null, place));
    if (found?.kind !== 'map') return fail(`gives ${name} the key ${text}, which is not a mapping`);
    const items = childrenOf(found).map(([key, child]) => (name === 'oc.dict.keys' ? fromPlain(key, place) : child));
    return { kind: 'list', items, place };
  }
}
