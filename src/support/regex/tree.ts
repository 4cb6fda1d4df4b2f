import type { CharTest, PlaceTest } from './characters.ts';

/** A pattern that Python's `re` would refuse too, or one too large to run. */
export class PatternError extends Error {
  override readonly name = 'PatternError';
}

export interface Repeat {
  readonly kind: 'repeat';
  readonly body: Node;
  readonly min: number;
  readonly max: number;
  readonly lazy: boolean;
}

export type Node =
  | { readonly kind: 'char'; readonly test: CharTest }
  | { readonly kind: 'anchor'; readonly test: PlaceTest }
  | { readonly kind: 'sequence' | 'either'; readonly parts: readonly Node[] }
  | { readonly kind: 'group'; readonly index: number; readonly body: Node }
  | { readonly kind: 'atomic'; readonly body: Node }
  | { readonly kind: 'look'; readonly body: Node; readonly negated: boolean; readonly back: number }
  | { readonly kind: 'reference'; readonly index: number; readonly anyCase: boolean; readonly width: Width }
  | { readonly kind: 'conditional'; readonly index: number; readonly parts: readonly [Node, Node] }
  | Repeat;

export type Width = readonly [least: number, most: number];

/** How many characters a node can match. */
export function widthOf(node: Node): Width {
  switch (node.kind) {
    case 'char':
      return [1, 1];
    case 'anchor':
    case 'look':
      return [0, 0];
    case 'reference':
      return node.width;
    case 'group':
    case 'atomic':
      return widthOf(node.body);
    case 'repeat': {
      const [least, most] = widthOf(node.body);
      return [least * node.min, most && node.max && most * node.max];
    }
    case 'sequence':
      return node.parts.map(widthOf).reduce((a, b) => [a[0] + b[0], a[1] + b[1]], [0, 0]);
    default:
      return node.parts.map(widthOf).reduce((a, b) => [Math.min(a[0], b[0]), Math.max(a[1], b[1])]);
  }
}

/** A node and all that are within it. */
export function nodesIn(node: Node): Node[] {
  return [node, ...('parts' in node ? node.parts : 'body' in node ? [node.body] : []).flatMap(nodesIn)];
}
