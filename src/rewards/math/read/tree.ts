import { integer, type Rational } from '../number/rational.ts';

export interface NumberNode {
  readonly kind: 'number';
  readonly value: Rational;
  /** The digits as written, without grouping. */
  readonly text: string;
  /** For a plain decimal: its digits after the point (less its exponent), and its significant digits. */
  readonly decimal?: { readonly places: number; readonly significant: number };
}

/** An operator or function. The evaluator treats a name that it does not know as opaque. */
export interface Apply {
  readonly kind: 'apply';
  readonly name: string;
  readonly args: readonly Node[];
}

/** A chain of comparisons: `ops[i]` stands between `args[i]` and `args[i + 1]`. */
export interface Relation {
  readonly kind: 'relation';
  readonly ops: readonly string[];
  readonly args: readonly Node[];
}

/** What an answer is read into. Every child of a node is in its `args`. */
export type Node =
  | NumberNode
  | Apply
  | Relation
  | { readonly kind: 'symbol'; readonly name: string }
  | { readonly kind: 'text'; readonly name: string }
  /** Well formed, but beyond the grammar or its limits: it matches only the same form. */
  | { readonly kind: 'raw'; readonly name: string }
  | { readonly kind: 'based'; readonly digits: string; readonly base: string }
  | { readonly kind: 'clock'; readonly time: string; readonly meridiem: string }
  /** `name` is the unit in canonical form. */
  | { readonly kind: 'quantity'; readonly name: string; readonly args: readonly [Node] }
  /** An option letter and the value that follows it. */
  | { readonly kind: 'option'; readonly name: string; readonly args: readonly [Node] }
  /** A tuple, vector or interval; `name` is its two brackets. */
  | { readonly kind: 'tuple'; readonly name: string; readonly args: readonly Node[] }
  /** `name` is `set` inside set braces, and otherwise what joins the items. */
  | { readonly kind: 'list'; readonly name: 'set' | 'or' | 'and' | ','; readonly args: readonly Node[] }
  | { readonly kind: 'matrix'; readonly columns: number; readonly args: readonly Node[] };

export const apply = (name: string, ...args: Node[]): Apply => ({ kind: 'apply', name, args });
export const symbol = (name: string): Node => ({ kind: 'symbol', name });
export const whole = (n: number): NumberNode => ({ kind: 'number', value: integer(n), text: String(n) });
export const childrenOf = (node: Node): readonly Node[] => ('args' in node ? node.args : []);
export const isSymbol = (node: Node | undefined, name: string): boolean =>
  node?.kind === 'symbol' && node.name === name;
export const isWhole = (node: Node | undefined): node is NumberNode =>
  node?.kind === 'number' && /^\d+$/.test(node.text);

/** The arguments of `node` if it applies `name`. */
export const argumentsOf = (node: Node, name: string): readonly Node[] | undefined =>
  node.kind === 'apply' && node.name === name ? node.args : undefined;

/** The items of a bare list; anything else is its own only item. */
export const membersOf = (node: Node): readonly Node[] =>
  node.kind === 'list' && node.name !== 'set' ? node.args : [node];

export function some(node: Node, test: (node: Node) => boolean): boolean {
  // A loop, because V8 spends longer compiling the recursive form than a short run spends on grading.
  const pending = [node];
  for (let part = pending.pop(); part; part = pending.pop()) {
    if (test(part)) return true;
    if ('args' in part) for (let at = 0; at < part.args.length; at++) pending.push(part.args[at] as Node);
  }
  return false;
}

export function withChildren(node: Node, args: readonly Node[]): Node {
  return 'args' in node ? ({ ...node, args, form: undefined } as Remembering) : node;
}

const CONSTANTS = new Set(['pi', 'e', 'i', 'infty']);

export const isVariable = (node: Node): boolean => node.kind === 'symbol' && !CONSTANTS.has(node.name);
export const hasVariable = (node: Node): boolean => some(node, isVariable);

const COMMUTATIVE = new Set(['add', 'mul', 'cup', 'cap', 'max', 'min', 'gcd', 'lcm']);

/** A node's form is kept on it once known. A WeakMap would cost more than the rest of a comparison. */
type Remembering = Node & { form?: string };

/** A string that is equal for two nodes of the same structure, whatever the order of commuting operands. */
export function formOf(node: Node): string {
  switch (node.kind) {
    case 'number':
      return node.text;
    case 'symbol':
      return node.name;
    case 'text':
    case 'raw':
      return `"${node.name}"`;
    case 'based':
      return `${node.digits}_${node.base}`;
    case 'clock':
      return node.time + node.meridiem;
  }
  const memo: Remembering = node;
  let { form } = memo;
  if (form === undefined) {
    const parts = node.args.map(formOf);
    if (node.kind === 'apply' && COMMUTATIVE.has(node.name)) parts.sort();
    const head = node.kind === 'relation' ? node.ops.join(' ') : node.kind === 'matrix' ? node.columns : node.name;
    form = `${node.kind[0]}:${head}<${parts.join(',')}>`;
    memo.form = form;
  }
  return form;
}

export const withoutUnit = (node: Node): Node => (node.kind === 'quantity' ? node.args[0] : node);
