import { isObject } from '../contract/json.ts';

/** Where a key was written. */
export type Place =
  | { readonly kind: 'file'; readonly file: string; readonly line: number }
  /** An override, a flag, or something that the loader made. */
  | { readonly kind: 'override' | 'flag' | 'generated'; readonly label: string };

export type Scalar = string | number | bigint | boolean | null;
export type Path = readonly string[];

export interface Leaf {
  readonly kind: 'leaf';
  readonly value: Scalar;
  readonly place: Place;
  /** How a value that is no string was spelt, so that `no` or `1.10` can still be text where text is wanted. */
  readonly text?: string;
  /** Python prints a whole float with its point. */
  readonly float?: boolean;
  /** A resolver's argument in quotes, which stays text even if it is one whole interpolation. */
  readonly quoted?: boolean;
  /** Never interpolated. */
  readonly literal?: boolean;
  /** It has no value, and that has been reported. */
  readonly broken?: boolean;
}

export interface MapNode {
  readonly kind: 'map';
  readonly entries: Map<string, Node>;
  readonly place: Place;
}

export interface ListNode {
  readonly kind: 'list';
  readonly items: Node[];
  readonly place: Place;
  /** An override's own text: `[[YES]]` reads as a list, and may be meant as a label. */
  readonly text?: string;
}

/** A config value that knows where it came from. */
export type Node = Leaf | MapNode | ListNode;

/** Marks a value that someone must still give. */
export const MISSING = '???';

export const leaf = (value: Scalar, place: Place): Leaf => ({ kind: 'leaf', value, place });
export const mapOf = (entries: Iterable<readonly [string, Node]>, place: Place): MapNode => ({
  kind: 'map',
  entries: new Map(entries),
  place,
});

/** A string that may hold `???` or an interpolation. */
export const templateOf = (node: Node | undefined): string | undefined =>
  node?.kind === 'leaf' && !node.literal && typeof node.value === 'string' ? node.value : undefined;

export const isMissing = (node: Node | undefined): boolean => templateOf(node) === MISSING;

export const stringOf = (node: Node | undefined): string | undefined =>
  node?.kind === 'leaf' && typeof node.value === 'string' ? node.value : undefined;

export const asMap = (node: Node | undefined): MapNode | undefined => (node?.kind === 'map' ? node : undefined);

/** Whether a key is there, and is not null. */
export const isSet = (node: Node | undefined): node is Node & { readonly value?: NonNullable<Scalar> } =>
  node !== undefined && !(node.kind === 'leaf' && node.value === null);

export function childrenOf(node: Node): [string, Node][] {
  if (node.kind === 'map') return [...node.entries];
  return node.kind === 'list' ? node.items.map((item, index) => [String(index), item]) : [];
}

export function childOf(node: Node | undefined, key: string): Node | undefined {
  if (node?.kind === 'map') return node.entries.get(key);
  return node?.kind === 'list' && /^\d+$/.test(key) ? node.items[Number(key)] : undefined;
}

export const nodeAt = (root: Node | undefined, path: Path): Node | undefined => path.reduce(childOf, root);

/** The place of the deepest part of a path that exists. */
export function placeAt(root: Node, path: Path): Place {
  let node = root;
  for (const key of path) {
    const next = childOf(node, key);
    if (!next) break;
    node = next;
  }
  return node.place;
}

/** Visits a node and all within it, parents first. */
export function walk(node: Node, visit: (node: Node, path: Path) => void, path: Path = []): void {
  visit(node, path);
  for (const [key, child] of childrenOf(node)) walk(child, visit, [...path, key]);
}

/** Whether a node, or any within it, passes a test. */
export function someNode(node: Node, test: (node: Node) => boolean): boolean {
  return test(node) || childrenOf(node).some(([, child]) => someNode(child, test));
}

/** A container like this one with other children, or a copy of a leaf. */
export function rebuilt(node: Node, make: (child: Node, key: string) => Node): Node {
  if (node.kind === 'leaf') return { ...node };
  if (node.kind === 'list') return { ...node, items: node.items.map((item, index) => make(item, String(index))) };
  return mapOf(
    [...node.entries].map(([key, child]) => [key, make(child, key)]),
    node.place,
  );
}

export const clone = <T extends Node>(node: T): T => rebuilt(node, clone) as T;

/**
 * Lays one value over another: maps merge deeply, `???` replaces nothing, and anything else replaces.
 * It changes `base`, and takes parts of `over`. `follow` gives a copy of the map that an interpolation points to.
 */
export function merge(base: Node | undefined, over: Node, follow?: (leaf: Leaf) => MapNode | undefined): Node {
  if (!base) return over;
  if (isMissing(over)) return base;
  if (over.kind !== 'map') return over;
  const target = base.kind === 'leaf' ? follow?.(base) : base;
  if (target?.kind !== 'map') return over;
  for (const [key, child] of over.entries) target.entries.set(key, merge(target.entries.get(key), child, follow));
  return target;
}

export function toPlain(node: Node): unknown {
  if (node.kind === 'leaf') return node.value;
  if (node.kind === 'list') return node.items.map(toPlain);
  return Object.fromEntries([...node.entries].map(([key, child]) => [key, toPlain(child)]));
}

/** Plain data as a tree that is never interpolated. Keys whose value is undefined are left out. */
export function fromPlain(value: unknown, place: Place): Node {
  if (Array.isArray(value)) return { kind: 'list', items: value.map((item) => fromPlain(item, place)), place };
  if (!isObject(value)) return { kind: 'leaf', value: (value ?? null) as Scalar, place, literal: true };
  const given = Object.entries(value).filter(([, item]) => item !== undefined);
  return mapOf(
    given.map(([key, item]) => [key, fromPlain(item, place)]),
    place,
  );
}

/** What a value would amount to, were each shared part written out. */
export interface Extent {
  readonly nodes: number;
  readonly characters: number;
  readonly depth: number;
}

const extents = new WeakMap<Node, Extent>();

/** Measures a tree that no longer changes. A shared part is measured once, so a bomb is sized without going off. */
export function extentOf(node: Node): Extent {
  if (node.kind === 'leaf') return { nodes: 1, characters: stringOf(node)?.length ?? 0, depth: 0 };
  const known = extents.get(node);
  if (known) return known;
  const extent = { nodes: 1, characters: 0, depth: 1 };
  for (const child of node.kind === 'map' ? node.entries.values() : node.items) {
    const { nodes, characters, depth } = extentOf(child);
    extent.nodes += nodes;
    extent.characters += characters;
    extent.depth = Math.max(extent.depth, depth + 1);
  }
  extents.set(node, extent);
  return extent;
}
