import { type Budget, OverBudget } from '../budget.ts';
import * as Q from './rational.ts';

/** An integer, whose powers can be multiplied out, or the name of a value that is left alone. */
type Base = bigint | string;

/** An integer times powers that are not multiplied out: `6·√3·2^1000000`. A power of -1 is the principal one. */
export interface Term {
  readonly times: bigint;
  readonly powers: ReadonlyMap<Base, Q.Rational>;
}

/** A sum of terms, no two of which could be joined. The empty sum is 0. */
export type Sum = readonly Term[];

const ZERO = Q.integer(0);
/** What it costs to build one term, beside its arithmetic. */
const TERM_STEPS = 80;
const LARGEST_TRIED = 1000n;
/** Two powers of an integer whose quotient has more bits than this stay apart. */
const MAX_GAP_BITS = 120_000;

export const constant = (times: bigint): Sum => (times === 0n ? [] : [{ times, powers: new Map() }]);
export const powerOf = (base: Base, exponent: Q.Rational): Sum => [{ times: 1n, powers: new Map([[base, exponent]]) }];

/** Exact arithmetic on sums of powers. It may miss that two sums are equal, but never joins unequal terms. */
export class PowerSums {
  private readonly budget: Budget;

  constructor(budget: Budget) {
    this.budget = budget;
  }

  add(a: Sum, b: Sum): Sum {
    const terms = [...a];
    for (const term of b) this.include(terms, term);
    return terms;
  }

  multiply(a: Sum, b: Sum): Sum {
    const terms: Term[] = [];
    for (const x of a) {
      for (const y of b) {
        const powers = new Map(x.powers);
        this.budget.spend(TERM_STEPS + powers.size);
        for (const [base, exponent] of y.powers)
          powers.set(base, Q.add(powers.get(base) ?? ZERO, exponent, this.budget));
        this.include(terms, { times: this.product(x.times, y.times), powers });
      }
    }
    return terms;
  }

  /** A power of a sum, for `exponent >= 0`. */
  expand(base: Sum, exponent: bigint): Sum {
    if (Q.bitLength(exponent) > 20) throw new OverBudget('number too large');
    let result = constant(1n);
    for (const bit of exponent.toString(2)) {
      result = this.multiply(result, result);
      if (bit === '1') result = this.multiply(result, base);
    }
    return result;
  }

  /** A power of one term, which must be positive unless the exponent is whole. */
  raise(term: Term, exponent: Q.Rational): Sum {
    const powers = new Map(term.powers);
    for (const [base, count] of this.factors(term.times)) {
      powers.set(base, Q.add(powers.get(base) ?? ZERO, Q.integer(count), this.budget));
    }
    for (const [base, own] of powers) powers.set(base, Q.multiply(own, exponent, this.budget));
    return [{ times: 1n, powers }];
  }

  /** The value of a sum, if it is plainly rational and of a size to write out. */
  rational([term, other]: Sum): Q.Rational | undefined {
    if (!term || other) return term ? undefined : ZERO;
    let value = Q.integer(term.times);
    for (const [base, exponent] of term.powers) {
      const factor = this.written(base, exponent);
      if (!factor) return undefined;
      value = Q.multiply(value, factor, this.budget);
    }
    return value;
  }

  private written(base: Base, { n, d }: Q.Rational): Q.Rational | undefined {
    if (n === 0n) return Q.integer(1);
    this.budget.spendOnProducts(Q.bitLength(d));
    if (typeof base === 'string' || n % d !== 0n) return undefined;
    const fits = base === -1n || Q.bitLength(base) * Number(Q.abs(n / d)) <= MAX_GAP_BITS;
    return fits ? Q.power(Q.integer(base), n / d, this.budget) : undefined;
  }

  private product(a: bigint, b: bigint): bigint {
    Q.reserve(Q.bitLength(a) + Q.bitLength(b), this.budget);
    return a * b;
  }

  /** The small prime factors of an integer, and what is left of it. */
  private factors(value: bigint): Map<bigint, number> {
    const found = new Map<bigint, number>(value < 0n ? [[-1n, 1]] : []);
    let rest = Q.abs(value);
    const cost = 1 + (Q.bitLength(rest) >> 7);
    for (let factor = 2n; factor <= LARGEST_TRIED && factor * factor <= rest; ) {
      this.budget.spend(cost);
      if (rest % factor === 0n) {
        found.set(factor, (found.get(factor) ?? 0) + 1);
        rest /= factor;
      } else factor++;
    }
    return rest === 1n ? found : found.set(rest, (found.get(rest) ?? 0) + 1);
  }

  private include(terms: Term[], term: Term): void {
    for (const [at, other] of terms.entries()) {
      const joined = this.join(other, term);
      if (!joined) continue;
      terms.splice(at, 1, ...(joined.times === 0n ? [] : [joined]));
      return;
    }
    terms.push(term);
  }

  /** The sum of two terms as one, if their quotient is rational. */
  private join(a: Term, b: Term): Term | undefined {
    const powers = new Map<Base, Q.Rational>();
    let [left, right] = [a.times, b.times];
    this.budget.spend(TERM_STEPS + a.powers.size + b.powers.size);
    for (const base of new Set([...a.powers.keys(), ...b.powers.keys()])) {
      const [x, y] = [a.powers.get(base) ?? ZERO, b.powers.get(base) ?? ZERO];
      const gap = Q.add(x, Q.negate(y), this.budget);
      const factor = this.written(base, { n: Q.abs(gap.n), d: gap.d });
      if (!factor) return undefined;
      if (gap.n > 0n) left = this.product(left, factor.n);
      else if (gap.n < 0n) right = this.product(right, factor.n);
      const lower = gap.n > 0n ? y : x;
      if (lower.n !== 0n) powers.set(base, lower);
    }
    return { times: left + right, powers };
  }
}
