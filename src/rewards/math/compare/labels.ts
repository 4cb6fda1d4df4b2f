import { FUNCTIONS } from '../read/tokenize.ts';
import { argumentsOf, formOf, hasVariable, isVariable, type Node, type Relation, some } from '../read/tree.ts';

/** A value, and the name that the answer gives it. */
export interface Item {
  readonly label?: Node;
  readonly value: Node;
}

const isCapital = (node: Node): boolean => node.kind === 'symbol' && /^[A-Z]/.test(node.name);

/** `\mathbb{E}[X^2]` and the like, which read as products. */
const isStatistic = ([head, subject, extra]: readonly Node[]): boolean =>
  head?.kind === 'symbol' &&
  /^(?:(?:mathbb)?[EP]|Pr)$/.test(head.name) &&
  subject !== undefined &&
  !extra &&
  some(subject, isCapital);

/** Whether `node` names a quantity: `x`, `f(x)`, `AB`, `|AB|`, `A:B`, `\frac{dy}{dx}`, `(p,q)`, `\sin\theta`. */
export function isLabel(node: Node): boolean {
  if (node.kind === 'symbol') return node.name !== 'pi' && node.name !== 'infty';
  if (node.kind === 'text') return true;
  // The words of `P(\text{two heads})` read as a unit.
  if (node.kind === 'quantity') return isCapital(node.args[0]);
  if (node.kind === 'tuple') return node.args.every(isLabel);
  if (node.kind !== 'apply') return false;
  const { name, args } = node;
  if (name.startsWith('call ') || name === 'lim') return true;
  if (name === 'mul' && isStatistic(args)) return true;
  if (name === 'mul')
    return args.every(isCapital) || (args.length === 2 && formOf(args[0] ?? node) === 'd' && args.every(isLabel));
  if (name === 'abs') return args.every((arg) => isLabel(arg) && !/^[xy]$/.test(formOf(arg)));
  if (name === 'pow') return formOf(args[1] ?? node) === '*';
  return (name === 'ratio' || name === 'div' || FUNCTIONS.has(name)) && args.every(isLabel);
}

/** A label's identity. `AB` is one name whether it was read as letters or as a word. */
export function labelKey(label: Node): string {
  if (label.kind === 'text') return label.name.length > 1 ? label.name.toLowerCase() : label.name;
  const letters = argumentsOf(label, 'mul')?.map(formOf);
  return letters ? letters.sort().join('').toLowerCase() : formOf(label);
}

const relation = (left: Node, op: string, right: Node): Relation => ({
  kind: 'relation',
  ops: [op],
  args: [left, right],
});

/** The item as an equation again, to compare with another equation. */
export const asEquation = ({ label, value }: Item): Node => (label ? relation(label, '=', value) : value);

/** Drops the rounded tail of `x = \sqrt2 \approx 1.41`. Straight after a label, `\approx` gives the value. */
function exactMembers({ ops, args }: Relation): readonly Node[] {
  const first = args[0];
  const cut = ops.findIndex(
    (op, at) => op === '\\approx' && (at > 0 || !(first && (isLabel(first) || hasVariable(first)))),
  );
  return cut < 0 ? args : args.slice(0, cut + 1);
}

/** Splits an assignment into label and value, and cuts a chain of equalities down to its ends. */
export function toItem(node: Node): Item {
  if (node.kind !== 'relation') return { value: node };
  const [first, second] = node.args;
  if (first && second && node.ops.join() === '\\in' && isLabel(first)) return { label: first, value: second };
  if (!node.ops.every((op) => op === '=' || op === '\\approx')) return { value: node };
  const members = exactMembers(node);
  const last = members.at(-1);
  if (!first || !last || members.length === 1) return { value: first ?? node };
  if (isLabel(first)) {
    const recurs = first.kind === 'symbol' && some(last, (part) => part.kind === 'symbol' && part.name === first.name);
    if (recurs) return { value: relation(first, '=', last) };
    // In `a = b = 1` both names are the label.
    const names = members.slice(0, -1).filter(isVariable);
    return { label: names.length > 1 ? { kind: 'apply', name: 'mul', args: names } : first, value: last };
  }
  // `m + n = 25 + 31 = 56` works out a value, where `m + n = 56` is only an equation.
  const isWorkedOut = members.length > 2 && !members.slice(-2).some(hasVariable);
  if (hasVariable(first) && isWorkedOut) return { label: first, value: last };
  if (hasVariable(first) && !isCalculation(first)) return { value: relation(first, '=', last) };
  if (!hasVariable(last)) return { value: last };
  return isVariable(last) && members.length === 2
    ? { label: last, value: first }
    : { value: relation(first, '=', last) };
}

/** Whether every variable in `node` is bound by a sum or an integral around it. */
function isCalculation(node: Node): boolean {
  return node.kind === 'apply' && /^(?:sum|prod|int)$/.test(node.name);
}
