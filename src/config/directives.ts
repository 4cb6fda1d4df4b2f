import { nearest } from '../support/nearest.ts';
import { agentRefs, blocksOf, retarget } from './blocks.ts';
import { excessOf, type Findings, hint, whyAbsent } from './findings.ts';
import { follower, Resolver } from './interpolate.ts';
import { remove } from './overrides.ts';
import {
  asMap,
  childOf,
  clone,
  extentOf,
  isMissing,
  leaf,
  type MapNode,
  MISSING,
  merge,
  type Node,
  nodeAt,
  type Path,
  type Place,
  stringOf,
  templateOf,
} from './tree.ts';

export const DIRECTIVE_KEYS = ['_copy', '_inherit_from', '_delete_key'] as const;

interface Directive {
  /** The dotted key that is taken. */
  readonly source: string;
  /** The source goes away. */
  readonly moves: boolean;
  readonly place: Place;
}

/** The `_copy` or `_inherit_from` of a value, in either spelling. */
export function directiveOf(node: Node): Directive | undefined {
  const inline = /^\$\{(copy|inherit_from):(.*)\}$/s.exec(templateOf(node) ?? '');
  if (inline) return { source: inline[2]?.trim() ?? '', moves: inline[1] === 'inherit_from', place: node.place };
  const moved = childOf(node, '_inherit_from');
  const named = childOf(node, '_copy') ?? moved;
  if (!named || isMissing(named)) return undefined;
  return { source: stringOf(named) ?? '', moves: moved !== undefined, place: named.place };
}

/** Carries out the directives. Each reads the config as it was before any of them. */
class Expander {
  readonly sources = new Set<string>();
  readonly #root: MapNode;
  readonly #before: MapNode;
  readonly #resolver: Resolver;
  readonly #findings: Findings;
  readonly #copied = { nodes: 0, characters: 0, depth: 0 };

  constructor(root: MapNode, findings: Findings) {
    this.#root = root;
    this.#before = clone(root);
    this.#resolver = new Resolver(this.#before);
    this.#findings = findings;
  }

  expandWithin(parent: Node, path: Path, chain: readonly string[]): void {
    if (parent.kind === 'list') {
      for (const [index, item] of parent.items.entries()) {
        parent.items[index] = this.#expand(item, [...path, String(index)], chain);
      }
    } else if (parent.kind === 'map') {
      for (const [key, child] of [...parent.entries]) {
        const expanded = this.#expand(child, [...path, key], chain);
        if (expanded !== child) parent.entries.set(key, expanded);
      }
    }
  }

  #expand(node: Node, path: Path, chain: readonly string[]): Node {
    const own = asMap(node)?.entries;
    const deletion = own?.get('_delete_key');
    const listed = deletion?.kind === 'list' ? deletion.items.map(stringOf).join(',') : stringOf(deletion);
    const doomed = (listed?.split(',') ?? []).map((key) => key.trim()).filter(Boolean);
    const inherited = doomed.filter((key) => !own?.delete(key));
    const directive = directiveOf(node);
    own?.delete('_delete_key');
    if (directive) for (const key of DIRECTIVE_KEYS) own?.delete(key);
    this.expandWithin(node, path, chain);
    if (!directive) {
      // A key that is not there may be one that another file would bring, so only a near miss is worth a word.
      for (const key of inherited) {
        const close = nearest(key, own?.keys() ?? []);
        if (close)
          this.#findings.warn(
            deletion?.place,
            [...path, '_delete_key'],
            `names "${key}", which is not there; did you mean "${close}"?`,
          );
      }
      return node;
    }

    const taken = this.#take(directive, path, chain);
    if (!taken) return { ...leaf(null, node.place), broken: true };
    if (!own || isMissing(taken)) return { ...taken, place: node.place };
    if (taken.kind !== 'map') {
      this.#findings.problem(
        directive.place,
        path,
        `takes ${directive.source}, which is not a mapping; write \${copy:${directive.source}}`,
      );
    }
    const merged = { ...merge(taken, node, follower(this.#before)), place: node.place };
    for (const key of inherited) {
      if (merged.kind !== 'map' || merged.entries.delete(key)) continue;
      const advice = hint(key, merged.entries.keys(), 'take it off the list');
      this.#findings.problem(
        deletion?.place,
        [...path, '_delete_key'],
        `names "${key}", which is not there; ${advice}`,
      );
    }
    return merged;
  }

  #take({ source, moves, place }: Directive, path: Path, chain: readonly string[]): Node | undefined {
    const named = source.includes('${') ? this.#resolver.peek([...path, moves ? '_inherit_from' : '_copy']) : undefined;
    const key = stringOf(named) ?? source;
    const from = key.split('.');
    this.sources.add(key);
    if (from.some((_, index) => isMissing(nodeAt(this.#before, from.slice(0, index + 1))))) return leaf(MISSING, place);
    const found = nodeAt(this.#before, from);
    const value = found && (found.kind !== 'leaf' || directiveOf(found)) ? found : (this.#resolver.peek(from) ?? found);
    if (!value) {
      const advice = whyAbsent(this.#before, from, 'add the file that defines it to config_paths');
      this.#findings.problem(place, path, `takes "${key}", which is not in the config; ${advice}`);
      return undefined;
    }
    if (chain.includes(key))
      this.#findings.fatal(place, path, `takes itself, by way of ${chain.join(', ')}; break the cycle`);
    const { nodes, characters, depth } = extentOf(value);
    this.#copied.nodes += nodes;
    this.#copied.characters += characters;
    const excess = excessOf({ ...this.#copied, depth: depth + path.length + chain.length });
    if (excess) this.#findings.fatal(place, path.slice(0, 5), `${excess}; use fewer copies`);
    if (moves && chain.length === 0) remove(this.#root, from);
    return this.#expand(clone(value), path, [...chain, key]);
  }
}

/** Applies `_copy`, `_inherit_from` and `_delete_key` in place. Gives the dotted keys that were read. */
export function applyDirectives(root: MapNode, findings: Findings): ReadonlySet<string> {
  const agents = (): string[] => blocksOf(root, 'responses_api_agents').map(({ name }) => name);
  const heirs = new Map<string, string[]>(agents().map((name) => [name, []]));
  for (const [name, node] of root.entries) {
    const directive = directiveOf(node);
    if (directive?.moves) heirs.get(directive.source)?.push(name);
  }
  const expander = new Expander(root, findings);
  expander.expandWithin(root, [], []);

  const remaining = new Set(agents());
  const renames = new Map<string, string>();
  for (const [source, all] of heirs) {
    const [heir, ...others] = all.filter((name) => remaining.has(name));
    if (!heir || root.entries.has(source)) continue;
    renames.set(source, heir);
    for (const { ref, path } of others.length > 0 ? agentRefs(root) : []) {
      if (stringOf(ref.entries.get('name')) !== source) continue;
      findings.problem(ref.place, path, `names "${source}", which became ${[heir, ...others].join(' and ')}; name one`);
    }
  }
  retarget(root, renames);
  return expander.sources;
}
