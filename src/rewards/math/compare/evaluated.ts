import { Budget } from '../budget.ts';
import { exactRoot, gcd, sizeOf } from '../number/rational.ts';
import { argumentsOf, childrenOf, hasVariable, isWhole, type Node } from '../read/tree.ts';
import { itemsOf } from './items.ts';

const SMALL_BITS = 2000;
const NOTATION = new Set(['neg', 'pm', 'mp', 'percent', 'cup', 'builder']);

const unsigned = (node: Node): Node => {
  const inner =
    node.kind === 'quantity' ? node.args[0] : (argumentsOf(node, 'neg') ?? argumentsOf(node, 'percent'))?.[0];
  return inner ? unsigned(inner) : node;
};

/** Whether `node` is a finished number: a literal, a fraction in lowest terms, or scientific notation. */
export function isPlainNumber(written: Node): boolean {
  const node = unsigned(written);
  if (node.kind !== 'apply') return node.kind === 'number';
  const [a, b, extra] = node.args.map(unsigned);
  if (!a || !b || extra) return false;
  if (node.name === 'div' && isWhole(a) && isWhole(b)) {
    return b.value.n > 1n && (sizeOf(b.value) > SMALL_BITS || gcd(a.value.n, b.value.n) === 1n);
  }
  if (node.name !== 'mul' || a.kind !== 'number') return false;
  const [ten, exponent] = argumentsOf(b, 'pow') ?? [];
  const isScaleWord = b.kind === 'number' && b.text.startsWith('1e');
  return isScaleWord || (isWhole(ten) && ten.text === '10' && !!exponent && isWhole(unsigned(exponent)));
}

function isPending(name: string, args: readonly Node[]): boolean {
  const [first, second] = args;
  if (NOTATION.has(name) || name === 'ratio' || name.startsWith('call ') || !first) return false;
  if (/^(?:sum|prod|lim|.?int|det)$/.test(name)) return true;
  const isConstantSum = (node: Node): boolean => !!argumentsOf(node, 'add') && !hasVariable(node);
  if (name === 'add') return args.filter(isPlainNumber).length > 1;
  if (name === 'mul') return args.filter(isPlainNumber).length > 1 || args.filter(isConstantSum).length > 1;
  if (name === 'div') return args.every(isPlainNumber);
  if (name === 'pow') return !!second && isWhole(unsigned(second)) && (isPlainNumber(first) || isConstantSum(first));
  if (name !== 'root') return !args.some(hasVariable);
  if (!isWhole(first) || !isWhole(second) || sizeOf(first.value) > SMALL_BITS) return false;
  const degree = Number(second.text);
  return degree >= 2 && degree <= 30 && exactRoot(first.value, degree, new Budget()) !== undefined;
}

/** How many operations in `node` could still be carried out on numbers. */
export function pendingWork(node: Node): number {
  if (isPlainNumber(node)) return 0;
  const own = node.kind === 'apply' && isPending(node.name, node.args) ? 1 : 0;
  return childrenOf(node).reduce((count, child) => count + pendingWork(child), own);
}

/** Whether an answer leaves no more arithmetic undone than the gold does. */
export function isEvaluated(answer: Node, gold: Node): boolean {
  const values = (node: Node): Node[] =>
    itemsOf(node.kind === 'option' ? node.args[0] : node).map(({ value }) => value);
  const [given, wanted] = [values(answer), values(gold)];
  const isWorking = (node: Node): boolean =>
    unsigned(node).kind === 'apply' && !isPlainNumber(node) && !argumentsOf(node, 'ratio');
  if (wanted.every(isPlainNumber) && given.some(isWorking)) return false;
  const total = (nodes: Node[]): number => nodes.reduce((count, node) => count + pendingWork(node), 0);
  return total(given) <= total(wanted);
}
