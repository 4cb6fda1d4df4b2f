import type { Budget } from '../budget.ts';
import { apply, childrenOf, type Node, some, whole } from '../read/tree.ts';

type Matrix = Extract<Node, { kind: 'matrix' }>;

const MAX_MATRICES = 4;
const isMatrix = (node: Node | undefined): node is Matrix => node?.kind === 'matrix';
const mapCells = (matrix: Matrix, change: (cell: Node, at: number) => Node): Matrix => ({
  kind: 'matrix',
  columns: matrix.columns,
  args: matrix.args.map(change),
});

const countMatrices = (node: Node): number =>
  isMatrix(node) ? 1 : childrenOf(node).reduce((count, child) => count + countMatrices(child), 0);

function product(a: Node | undefined, b: Node, budget: Budget): Node | undefined {
  if (!a) return undefined;
  if (!isMatrix(a)) return isMatrix(b) ? mapCells(b, (cell) => apply('mul', a, cell)) : apply('mul', a, b);
  if (!isMatrix(b)) return product(b, a, budget);
  if (a.columns * b.columns !== b.args.length) return undefined;
  budget.spend(a.args.length * b.args.length);
  const args = Array.from({ length: (a.args.length / a.columns) * b.columns }, (_, at) => {
    const start = Math.floor(at / b.columns) * a.columns;
    const row = a.args.slice(start, start + a.columns);
    return apply(
      'add',
      whole(0),
      ...row.map((cell, k) => apply('mul', cell, b.args[k * b.columns + (at % b.columns)] ?? cell)),
    );
  });
  return { kind: 'matrix', columns: b.columns, args };
}

/** Carries out sums, products and multiples of matrices, giving one matrix whose cells are expressions. */
export function asMatrix(node: Node, budget: Budget): Node | undefined {
  if (node.kind !== 'apply' || !some(node, isMatrix)) return node;
  // Cells of a product share their terms, so a long product would be exponential to walk.
  if (countMatrices(node) > MAX_MATRICES || node.args.length > 2 * MAX_MATRICES) return undefined;
  const args = node.args.flatMap((arg) => asMatrix(arg, budget) ?? []);
  const [first, second] = args;
  if (!first || args.length < node.args.length) return undefined;
  if (node.name === 'mul') return args.slice(1).reduce<Node | undefined>((a, b) => product(a, b, budget), first);
  if (!isMatrix(first)) return undefined;
  if (node.name === 'neg') return mapCells(first, (cell) => apply('neg', cell));
  if (node.name === 'div' && second && !isMatrix(second)) return mapCells(first, (cell) => apply('div', cell, second));
  const terms = args
    .filter(isMatrix)
    .filter((term) => term.columns === first.columns && term.args.length === first.args.length);
  if (node.name !== 'add' || terms.length < args.length) return undefined;
  return mapCells(first, (cell, at) => apply('add', ...terms.map((term) => term.args[at] ?? cell)));
}
