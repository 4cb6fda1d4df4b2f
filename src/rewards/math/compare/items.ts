import { apply, childrenOf, formOf, type Node, some, withChildren } from '../read/tree.ts';
import { type Item, labelKey, toItem } from './labels.ts';

/** In a longer list, `\pm` is left as it is. */
const MAX_EXPANDED = 40;

const isTwoWay = (node: Node): boolean => node.kind === 'apply' && (node.name === 'pm' || node.name === 'mp');

/** Whether an answer is one value with no label. */
export const isSingleValue = (node: Node): boolean =>
  node.kind !== 'list' && node.kind !== 'relation' && node.kind !== 'tuple' && !some(node, isTwoWay);

/** The `\pm` signs of one item. Those inside a set belong to the set's own items. */
function twoWaySigns(node: Node): Node[] {
  if (node.kind === 'list') return [];
  return [...(isTwoWay(node) ? [node] : []), ...childrenOf(node).flatMap(twoWaySigns)];
}

function withSigns(node: Node, isNegative: (sign: Node) => boolean): Node {
  if (node.kind === 'list') return node;
  const args = childrenOf(node).map((child) => withSigns(child, isNegative));
  if (!isTwoWay(node) || !args[0]) return withChildren(node, args);
  return isNegative(node) ? apply('neg', args[0]) : args[0];
}

/** Each value that an item with `\pm` stands for. Signs are independent, unless a `\mp` ties them together. */
function expand(node: Node): Node[] {
  const signs = some(node, isTwoWay) ? twoWaySigns(node) : [];
  if (signs.length === 0) return [node];
  const isOpposite = (sign: Node): boolean => sign.kind === 'apply' && sign.name === 'mp';
  if (signs.some(isOpposite) || signs.length > 4 || formOf(node).length > 400) {
    return [false, true].map((flipped) => withSigns(node, (sign) => isOpposite(sign) !== flipped));
  }
  return Array.from({ length: 2 ** signs.length }, (_, bits) =>
    withSigns(node, (sign) => ((bits >> signs.indexOf(sign)) & 1) === 1),
  );
}

/** The distinct labels of a list of items, in order of first use. */
export const labelsOf = (items: readonly Item[]): string[] => [
  ...new Set(items.flatMap(({ label }) => (label ? [labelKey(label)] : []))),
];

/** One item `(p,q) = (5,2)` for the items `p=5, q=2`. */
export function asTuple(items: readonly Item[]): Item {
  const labels = items.flatMap(({ label }) => label ?? []);
  const value: Node = { kind: 'tuple', name: '()', args: items.map((item) => item.value) };
  const isNamed = labels.length === items.length && labelsOf(items).length === items.length;
  return isNamed ? { label: { kind: 'tuple', name: '()', args: labels }, value } : { value };
}

/** Reads `p=5, q=2, p=7, q=2` as two solutions. */
function groupSolutions(items: Item[]): Item[] {
  const labels = labelsOf(items);
  const size = labels.length;
  const cycles = items.every(({ label }, at) => label && labelKey(label) === labels[at % size]);
  if (size < 2 || items.length === size || items.length % size !== 0 || !cycles) return items;
  return Array.from({ length: items.length / size }, (_, at) => asTuple(items.slice(at * size, (at + 1) * size)));
}

/** Reads `(x=1, y=2)` as `(x,y) = (1,2)`. */
function liftLabels(item: Item): Item {
  const { label, value } = item;
  if (label || value.kind !== 'tuple' || !value.args.every((arg) => arg.kind === 'relation')) return item;
  return asTuple(value.args.map(toItem));
}

/** The items of an answer. A label carries over to the bare values after it, as in `n = 1, 2, 3`. */
export function itemsOf(node: Node): Item[] {
  const { label: outer, value } = toItem(node);
  const members = value.kind === 'list' ? value.args : [outer ? value : node];
  let carried = outer;
  const items = (members.length > MAX_EXPANDED ? members : members.flatMap(expand)).map((member): Item => {
    const item = liftLabels(toItem(member));
    if (item.value.kind === 'relation') return item;
    carried = item.label ?? carried;
    return carried ? { label: carried, value: item.value } : item;
  });
  return groupSolutions(items);
}

/** Whether an answer stands for several values or a range of them. */
export const isPlural = (node: Node): boolean =>
  itemsOf(node).length > 1 || some(node, (part) => part.kind === 'relation' && /[<>]/.test(part.ops.join()));

/** A label without its numeric subscript: `x_1` and `x_2` are both values of `x`. */
export const stemOf = (label: Node): string => formOf(label).replace(/_[\d,]+$/, '');
