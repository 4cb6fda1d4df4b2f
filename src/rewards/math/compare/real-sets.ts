import type { Budget } from '../budget.ts';
import {
  apply,
  argumentsOf,
  formOf,
  isSymbol,
  isVariable,
  type Node,
  type Relation,
  some,
  symbol,
} from '../read/tree.ts';
import { isLabel, labelKey, toItem } from './labels.ts';
import { linksOf } from './relations.ts';
import { order } from './values.ts';

/** A set of reals as a formula over its boundary points. */
type Region =
  | { readonly kind: 'above' | 'below'; readonly bound: Node; readonly closed: boolean }
  | { readonly kind: 'all' | 'any'; readonly parts: readonly Region[] }
  /** Items that are conditions on one variable if they can all hold, and otherwise separate pieces. */
  | { readonly kind: 'listed'; readonly parts: readonly Region[] }
  | { readonly kind: 'not'; readonly part: Region };

const EVERYTHING: Region = { kind: 'all', parts: [] };
const NOTHING: Region = { kind: 'any', parts: [] };
const MINUS_INFINITY = apply('neg', symbol('infty'));

/** 1 for ∞, -1 for -∞ and 0 for anything else. */
export const infinitude = (node: Node): number =>
  isSymbol(node, 'infty') ? 1 : formOf(node) === formOf(MINUS_INFINITY) ? -1 : 0;

function ray(kind: 'above' | 'below', bound: Node, closed: boolean): Region {
  const infinite = infinitude(bound);
  if (infinite === 0) return { kind, bound, closed };
  return infinite > 0 === (kind === 'below') ? EVERYTHING : NOTHING;
}

const single = (point: Node): Region => ({
  kind: 'all',
  parts: [ray('above', point, true), ray('below', point, true)],
});
const allDefined = <T>(items: readonly (T | undefined)[]): items is readonly T[] => !items.includes(undefined);

/** The variable that an inequality is solved for. */
function subjectOf({ ops, args }: Relation): Node | undefined {
  if (!ops.every((op) => /^(?:[<>]=?|\\ne)$/.test(op)) || ops.length > 2) return undefined;
  const isName = (node: Node): boolean => isVariable(node) || (node.kind === 'apply' && node.name.startsWith('call '));
  const subject = ops.length === 2 ? args[1] : args.find(isName);
  if (!subject || !isName(subject)) return undefined;
  const recurs = args.some((side) => side !== subject && some(side, (part) => formOf(part) === formOf(subject)));
  return recurs ? undefined : subject;
}

/** Reads answers as sets of reals, noting the variables that they are about. */
class RegionReader {
  readonly subjects = new Set<string>();
  private readonly budget: Budget;

  constructor(budget: Budget) {
    this.budget = budget;
  }

  read(node: Node): Region | undefined {
    this.budget.spend(2);
    switch (node.kind) {
      case 'symbol':
        return node.name === 'mathbbR' || node.name === 'R' ? EVERYTHING : undefined;
      case 'text':
        if (/^(?:nosolutions?|norealsolutions?|emptyset)$/i.test(node.name)) return NOTHING;
        return /^(?:all)?real(?:s|numbers)$/i.test(node.name) ? EVERYTHING : undefined;
      case 'quantity':
        return this.read(node.args[0]);
      case 'tuple':
        return this.interval(node.name, node.args);
      case 'relation':
        return this.condition(node);
      case 'list':
        return this.listed(node.name, node.args);
      case 'apply':
        return this.operation(node.name, node.args);
      default:
        return undefined;
    }
  }

  private interval(brackets: string, [low, high, extra]: readonly Node[]): Region | undefined {
    if (!low || !high || extra || brackets === '<>' || infinitude(low) > 0 || infinitude(high) < 0) return undefined;
    if ((order(low, high, this.budget) ?? -1) > (brackets === '[]' ? 0 : -1)) return undefined;
    return { kind: 'all', parts: [ray('above', low, brackets[0] === '['), ray('below', high, brackets[1] === ']')] };
  }

  private condition(node: Relation): Region | undefined {
    const [left, right] = node.args;
    if (left && right && node.ops.join() === '\\notin' && isLabel(left)) {
      this.subjects.add(labelKey(left));
      const part = this.read(right);
      return part && { kind: 'not', part };
    }
    const { label, value } = toItem(node);
    if (label) {
      if (label.kind === 'tuple') return undefined;
      this.subjects.add(labelKey(label));
      return this.read(value) ?? this.point(value);
    }
    const subject = subjectOf(node);
    if (!subject) return undefined;
    this.subjects.add(labelKey(subject));
    const parts = linksOf(node).map((link): Region | undefined => {
      const bound = link.left === subject ? link.right : link.left;
      if (link.op !== '\\ne') return ray(link.left === subject ? 'below' : 'above', bound, link.op === '<=');
      const part = this.point(bound);
      return part && { kind: 'not', part };
    });
    return allDefined(parts) ? { kind: 'all', parts } : undefined;
  }

  private point(node: Node): Region | undefined {
    const [size] = argumentsOf(node, 'pm') ?? [];
    if (size) return { kind: 'any', parts: [single(size), single(apply('neg', size))] };
    return node.kind === 'number' || node.kind === 'apply' || node.kind === 'symbol' ? single(node) : undefined;
  }

  private listed(joiner: string, items: readonly Node[]): Region | undefined {
    const [first] = items;
    const excludes = first?.kind === 'relation' && first.ops.join() === '\\ne';
    const parts = items.map((item): Region | undefined => {
      const region = joiner === 'set' ? undefined : this.read(item);
      const point = region ? undefined : this.point(item);
      return point && excludes ? { kind: 'not', part: point } : (region ?? point);
    });
    if (!allDefined(parts)) return undefined;
    const areConditions = excludes || items.every((item) => item.kind === 'relation');
    return { kind: joiner === 'or' || joiner === 'set' || !areConditions ? 'any' : 'listed', parts };
  }

  private operation(name: string, args: readonly Node[]): Region | undefined {
    const [first, second, third] = args;
    if (name === 'builder' && first && second && third) {
      const inner = new RegionReader(this.budget);
      const parts = [this.read(second), inner.read(third)];
      const isAboutMember = inner.subjects.size === 1 && inner.subjects.has(labelKey(first));
      return isAboutMember && allDefined(parts) ? { kind: 'all', parts } : undefined;
    }
    if (name === 'cup' || name === 'cap') {
      const parts = args.map((arg) => this.read(arg));
      return allDefined(parts) ? { kind: name === 'cup' ? 'any' : 'all', parts } : undefined;
    }
    const removed =
      name === 'setminus' ? second : name === 'add' && second && !third && argumentsOf(second, 'neg')?.[0];
    const [kept, part] = first && removed ? [this.read(first), this.read(removed)] : [];
    return kept && part && { kind: 'all', parts: [kept, { kind: 'not', part }] };
  }
}

function boundsOf(region: Region): Node[] {
  if ('bound' in region) return [region.bound];
  return region.kind === 'not' ? boundsOf(region.part) : region.parts.flatMap(boundsOf);
}

/** Ranks boundary points from 0 upward, equal ones alike; `undefined` if they cannot be ordered. */
function rank(bounds: readonly Node[], budget: Budget): Map<Node, number> | undefined {
  const groups: Node[][] = [];
  for (const bound of bounds) {
    let [low, high] = [0, groups.length];
    let home: Node[] | undefined;
    while (low < high && !home) {
      const middle = (low + high) >> 1;
      const other = groups[middle]?.[0] ?? bound;
      const side = formOf(bound) === formOf(other) ? 0 : order(bound, other, budget);
      if (side === undefined) return undefined;
      if (side === 0) home = groups[middle];
      else if (side < 0) high = middle;
      else low = middle + 1;
    }
    if (home) home.push(bound);
    else groups.splice(low, 0, [bound]);
  }
  return new Map(groups.flatMap((group, index) => group.map((bound): [Node, number] => [bound, index])));
}

/** Membership of each cell of the line: the gap below the first boundary, that boundary, the next gap, and so on. */
function cellsOf(region: Region, ranks: Map<Node, number>, budget: Budget): boolean[] {
  const length = 2 * ranks.size + 1;
  budget.spend(length);
  if ('bound' in region) {
    const edge = 2 * (ranks.get(region.bound) ?? 0) + 1;
    return Array.from({ length }, (_, at) => (at === edge ? region.closed : at > edge === (region.kind === 'above')));
  }
  if (region.kind === 'not') return cellsOf(region.part, ranks, budget).map((member) => !member);
  const parts = region.parts.map((part) => cellsOf(part, ranks, budget));
  const common = Array.from({ length }, (_, at) => parts.every((part) => part[at]));
  if (region.kind === 'all' || (region.kind === 'listed' && common.includes(true))) return common;
  return common.map((_, at) => parts.some((part) => part[at]));
}

/** Whether an answer can only be a set of reals, unlike `(1,2)` or `1, 2`, which have other readings. */
export function isRealSet(node: Node): boolean {
  if (node.kind === 'relation')
    return (
      subjectOf(node) !== undefined ||
      /\\(?:not)?in$/.test(node.ops.join()) ||
      (node.ops.join() === '=' && node.args.some(isRealSet))
    );
  if (node.kind === 'tuple') return node.args.length === 2 && (/[[\]]/.test(node.name) || node.args.some(infinitude));
  if (node.kind === 'list') return node.name === 'set' ? node.args.length === 0 : node.args.some(isRealSet);
  if (node.kind === 'apply')
    return /^(?:cup|cap|setminus|builder)$/.test(node.name) || (node.name === 'add' && node.args.some(isRealSet));
  return isSymbol(node, 'mathbbR');
}

/** Whether two answers are sets with the same members. `sameBound` serves for boundaries with no known order. */
export function sameRealSet(a: Node, b: Node, budget: Budget, sameBound: (x: Node, y: Node) => boolean): boolean {
  const reader = new RegionReader(budget);
  const [first, second] = [reader.read(a), reader.read(b)];
  if (!first || !second || reader.subjects.size > 1) return false;
  const ranks = rank([...boundsOf(first), ...boundsOf(second)], budget);
  if (ranks) return cellsOf(first, ranks, budget).join() === cellsOf(second, ranks, budget).join();
  return sameShape(first, second, sameBound);
}

/** Compares regions piece by piece, in any order. */
function sameShape(first: Region, second: Region, sameBound: (x: Node, y: Node) => boolean): boolean {
  const [a, b] = [simplified(first), simplified(second)];
  if ('bound' in a && 'bound' in b) return a.kind === b.kind && a.closed === b.closed && sameBound(a.bound, b.bound);
  if ('part' in a && 'part' in b) return sameShape(a.part, b.part, sameBound);
  if (!('parts' in a && 'parts' in b) || a.kind !== b.kind) return false;
  const covers = (parts: readonly Region[], others: readonly Region[]): boolean =>
    parts.every((part) => others.some((other) => sameShape(part, other, sameBound)));
  return covers(a.parts, b.parts) && covers(b.parts, a.parts);
}

function simplified(region: Region): Region {
  if (region.kind !== 'all') return region;
  const parts = region.parts.filter((part) => part !== EVERYTHING);
  return parts.length === 1 && parts[0] ? simplified(parts[0]) : { kind: 'all', parts };
}
