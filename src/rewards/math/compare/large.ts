import { type Budget, OverBudget } from '../budget.ts';
import { constant, PowerSums, powerOf, type Sum, type Term } from '../number/power-sums.ts';
import { abs, fraction, integer, type Rational, rangeProduct } from '../number/rational.ts';
import { type Apply, formOf, type Node, some } from '../read/tree.ts';

type Quotient = readonly [above: Sum, below: Sum];

const UNIT = constant(1n);
const ONE = integer(1);
/** A factorial is written as a multiple of an earlier one that is at most this far off. */
const NEAR = 200n;

const named = (name: string): Quotient => [powerOf(name, ONE), UNIT];
const isPositive = ({ times, powers }: Term): boolean =>
  times > 0n && [...powers.keys()].every((base) => (typeof base === 'bigint' ? base > 0n : /^(?:e|pi)$/.test(base)));

/** Rewrites expressions as quotients of sums of powers. What it cannot rewrite is known by its form. */
class Expander {
  readonly sums: PowerSums;
  private readonly budget: Budget;
  private readonly factorials: bigint[] = [];

  constructor(budget: Budget) {
    this.budget = budget;
    this.sums = new PowerSums(budget);
  }

  value(node: Node): Quotient {
    this.budget.spend(10 + (formOf(node).length >> 4));
    if (node.kind === 'number') return this.divide([constant(node.value.n), UNIT], [constant(node.value.d), UNIT]);
    if (formOf(node) === 'i') return [powerOf(-1n, fraction(1n, 2n)), UNIT];
    return (node.kind === 'apply' && this.applied(node)) || named(formOf(node));
  }

  add([a, b]: Quotient, [c, d]: Quotient): Quotient {
    const { sums } = this;
    if (b === UNIT && d === UNIT) return [sums.add(a, c), UNIT];
    return [sums.add(sums.multiply(a, d), sums.multiply(c, b)), sums.multiply(b, d)];
  }

  multiply([a, b]: Quotient, [c, d]: Quotient): Quotient {
    return [this.sums.multiply(a, c), this.sums.multiply(b, d)];
  }

  private divide(x: Quotient, [c, d]: Quotient): Quotient {
    const [term, other] = c;
    if (!term) throw new OverBudget('division by zero');
    return this.multiply(x, other ? [d, c] : [this.sums.multiply(d, this.sums.raise(term, integer(-1))), UNIT]);
  }

  private rational(node: Node): Rational | undefined {
    const [above, below] = this.value(node).map((sum) => this.sums.rational(sum));
    return above && below && fraction(above.n * below.d, above.d * below.n);
  }

  private applied({ name, args }: Apply): Quotient | undefined {
    const [first, second] = args;
    if (!first) return undefined;
    if (name === 'add') return args.map((arg) => this.value(arg)).reduce((x, y) => this.add(x, y));
    if (name === 'mul') return args.map((arg) => this.value(arg)).reduce((x, y) => this.multiply(x, y));
    if (name === 'neg') return this.multiply([constant(-1n), UNIT], this.value(first));
    if (name === 'div' && second) return this.divide(this.value(first), this.value(second));
    if (name === 'factorial') return this.factorial(this.rational(first));
    if (name === 'exp') return this.power(named('e'), this.rational(first));
    if ((name !== 'pow' && name !== 'root') || !second) return undefined;
    const exponent = this.rational(second);
    if (!exponent || exponent.n === 0n) return undefined;
    return this.power(this.value(first), name === 'pow' ? exponent : fraction(exponent.d, exponent.n));
  }

  private power([above, below]: Quotient, exponent: Rational | undefined): Quotient | undefined {
    if (!exponent || exponent.n === 0n) return undefined;
    const size = { n: abs(exponent.n), d: exponent.d };
    const [top, bottom] = [above, below].map((sum) => {
      const [term, other] = sum;
      if (!term) return sum;
      if (!other) return size.d === 1n || isPositive(term) ? this.sums.raise(term, size) : undefined;
      return size.d === 1n ? this.sums.expand(sum, size.n) : undefined;
    });
    if (!top || !bottom) return undefined;
    return exponent.n < 0n ? this.divide([UNIT, UNIT], [top, bottom]) : [top, bottom];
  }

  private factorial(value: Rational | undefined): Quotient | undefined {
    if (value?.d !== 1n || value.n < 0n) return undefined;
    const { n } = value;
    const product = (low: bigint, high: bigint): Quotient => [constant(rangeProduct(low, high, this.budget)), UNIT];
    if (n <= NEAR) return product(1n, n);
    let at = this.factorials.findIndex((other) => abs(other - n) <= NEAR);
    if (at < 0) at = this.factorials.push(n) - 1;
    const known = this.factorials[at] ?? n;
    return this.divide(this.multiply(named(`!${at}`), product(known + 1n, n)), product(n + 1n, known));
  }
}

/**
 * Whether exact algebra shows two expressions to be equal. It serves for values too large to compute, such as
 * `(1+√3)^4033` or `4^500000`. Nothing is rounded, so `false` only means that no proof was found.
 */
export function provablyEqual(a: Node, b: Node, budget: Budget): boolean {
  const hasNoValue = (node: Node): boolean => node.kind === 'symbol' && /^(?:infty|\.\.\.)$/.test(node.name);
  if (some(a, hasNoValue) || some(b, hasNoValue)) return false;
  const expander = new Expander(budget);
  const [difference] = expander.add(expander.value(a), expander.multiply([constant(-1n), UNIT], expander.value(b)));
  return difference.length === 0;
}
