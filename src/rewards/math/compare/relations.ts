import type { Budget } from '../budget.ts';
import { apply, formOf, hasVariable, type Node, type Relation } from '../read/tree.ts';
import { proportional, sameValue } from './values.ts';

/** One comparison of a chain, turned so that an inequality points from the smaller side to the larger. */
export interface Link {
  readonly left: Node;
  readonly op: string;
  readonly right: Node;
}

export function linksOf({ ops, args }: Relation): Link[] {
  return ops.flatMap((op, at): Link[] => {
    const [left, right] = [args[at], args[at + 1]];
    if (!left || !right) return [];
    return [op.startsWith('>') ? { left: right, op: op.replace('>', '<'), right: left } : { left, op, right }];
  });
}

/** Whether two comparisons are the same up to rearranging and a constant factor. */
export function sameLink(a: Link, b: Link, budget: Budget): boolean {
  if (a.op !== b.op) return false;
  if (!/^(?:=|<=?|\\ne)$/.test(a.op)) return formOf(a.left) === formOf(b.left) && formOf(a.right) === formOf(b.right);
  const gap = ({ left, right }: Link): Node => apply('add', left, apply('neg', right));
  const isSymbolic = (link: Link): boolean => hasVariable(link.left) || hasVariable(link.right);
  if (isSymbolic(a) && isSymbolic(b) && proportional(gap(a), gap(b), a.op.startsWith('<'), budget)) return true;
  return sameValue(a.left, b.left, budget) && sameValue(a.right, b.right, budget);
}
