import { fraction, integer } from '../number/rational.ts';
import { argumentsOf, childrenOf, hasVariable, isVariable, type Node } from '../read/tree.ts';
import type { Point } from './evaluate.ts';

/** How a pair of expressions is to be sampled. */
export interface Sampling {
  /** Whether anything in them varies from point to point. */
  readonly varies: boolean;
  /** Whether they have kinks or steps, which a few points could miss. */
  readonly piecewise: boolean;
  /** Variables that make sense only as integers. */
  readonly integers: ReadonlySet<string>;
  /** The largest number written in them: a kink may lie that far out. */
  readonly reach: number;
}

const NEEDS_INTEGERS = new Set(['factorial', 'doubleFactorial', 'binom', 'sum', 'prod', 'gcd', 'lcm']);
const STEPPED = new Set(['floor', 'ceil', 'mod']);
const KINKED = new Set(['abs', 'max', 'min', 'root', 'arcsin', 'arccos', 'arctan']);

export function samplingFor(nodes: readonly Node[]): Sampling {
  const integers = new Set<string>();
  let [varies, piecewise, reach] = [false, false, 1];
  const visit = (node: Node, counts: 'all' | 'usual' | 'none'): void => {
    if (node.kind === 'number')
      reach = Math.max(reach, Math.min(1e6, Number(node.value.n) / Number(node.value.d) || 0));
    if (node.kind === 'symbol' && isVariable(node)) {
      varies = true;
      if (counts === 'all' || (counts === 'usual' && /^[jklmnN]$/.test(node.name))) integers.add(node.name);
    }
    let inner = counts;
    if (node.kind === 'apply') {
      const [base, exponent] = argumentsOf(node, 'pow') ?? [];
      const alternates = base && exponent && argumentsOf(base, 'neg') && !hasVariable(base);
      if (NEEDS_INTEGERS.has(node.name) || alternates) inner = 'all';
      else if (STEPPED.has(node.name) && counts === 'none') inner = 'usual';
      piecewise ||= inner !== 'none' || KINKED.has(node.name) || (exponent !== undefined && exponent.kind !== 'number');
    }
    for (const child of childrenOf(node)) visit(child, inner);
  };
  for (const node of nodes) visit(node, 'none');
  return { varies, piecewise, integers, reach };
}

function hash(name: string, seed: number): number {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  for (let at = 0; at < name.length; at++) {
    state = Math.imul(state ^ name.charCodeAt(at), 0x85ebca6b);
    state ^= state >>> 13;
  }
  state = Math.imul(state ^ (state >>> 16), 0xc2b2ae35);
  return (state ^ (state >>> 15)) >>> 0;
}

/** A prime, so that no sample is a round number. */
const DENOMINATOR = 10_007;
const SPANS = [3, 1, 9, 2, 1, 5];

/**
 * The `index`-th sample point, the same on every run. Points take turns at being all positive, all negative and
 * mixed, and at several scales. With `far`, they lie beyond the numbers written in the expressions.
 */
export function pointAt(index: number, sampling: Sampling, far: boolean): Point {
  return (name) => {
    const random = hash(name, index);
    const negative = index % 4 === 1 || (index % 4 === 3 && (name.charCodeAt(0) + (index >> 2)) % 2 === 0);
    const sign = negative ? -1 : 1;
    if (sampling.integers.has(name)) return integer(sign * (1 + (((index >> 1) + hash(name, index >> 3)) % 23)));
    const span = SPANS[(index >> 1) % SPANS.length] ?? 1;
    const offset = far ? Math.ceil(sampling.reach) * DENOMINATOR : 500;
    return fraction(BigInt(sign * (offset + (random % (span * DENOMINATOR - 600)))), BigInt(DENOMINATOR));
  };
}
