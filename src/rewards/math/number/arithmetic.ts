import { type Budget, LIMITS, OverBudget } from '../budget.ts';
import { type Ball, BallArithmetic, isZero, magnitude, negated } from './ball.ts';
import * as Q from './rational.ts';

/** A number: exact for as long as it can be, then a ball. */
export type Value = Q.Rational | Ball;

/** Thrown where an expression has no value. One shared object, because a stack trace costs more than the sum. */
export const UNDEFINED = new Error('undefined value');

export const isExact = (x: Value): x is Q.Rational => 'n' in x;
export const vanishes = (x: Value): boolean => (isExact(x) ? x.n === 0n : isZero(x));
export const isReal = (x: Value): boolean => isExact(x) || x.im === 0n;
export const negate = (x: Value): Value => (isExact(x) ? Q.negate(x) : negated(x));
export const ZERO = Q.integer(0);
export const ONE = Q.integer(1);
export const HALF = Q.fraction(1n, 2n);
export const I: Ball = { re: 0n, im: 1n, exp: 0, err: Number.NEGATIVE_INFINITY };

/** How many bits below the smallest term an error must lie for a value within it to count as 0. */
const MARGIN = 64;

export function sign(x: Value): number {
  if (!isReal(x)) throw UNDEFINED;
  return Q.signOf(isExact(x) ? x.n : x.re);
}

/** Arithmetic on values. It notes the range of sizes that it meets, which tells how much precision is enough. */
export class Arithmetic {
  readonly budget: Budget;
  /** Whether roots and logarithms of negative numbers are complex, or else undefined. */
  complex = true;
  private readonly balls: BallArithmetic;
  private highest = 0;
  private lowest = 0;
  private approximate = false;
  /** The widest error of a result that was taken for 0. */
  private blur = Number.NEGATIVE_INFINITY;

  constructor(precision: number, budget: Budget) {
    this.budget = budget;
    this.balls = new BallArithmetic(precision, budget);
  }

  /** Bits at which no term met so far, nor its square, can hide in the rounding error of another. */
  get precisionNeeded(): number {
    const forSizes = this.approximate ? 112 + 2 * (this.highest - this.lowest) : 0;
    // Errors can grow while sizes do not, as in powers of powers of π/π, until a value would equal anything.
    return this.blur <= this.lowest - MARGIN ? forSizes : Math.max(forSizes, 2 * this.balls.precision);
  }

  private result(z: Ball): Ball {
    if (isZero(z)) this.blur = Math.max(this.blur, z.err);
    return z;
  }

  /** Notes a written number, all of whose digits must stay visible. */
  literal(x: Q.Rational): Q.Rational {
    this.highest = Math.max(this.highest, Q.sizeOf(x));
    return x;
  }

  private seen<T extends Value>(x: T): T {
    if (vanishes(x)) return x;
    const size = isExact(x) ? Q.bitLength(x.n) - Q.bitLength(x.d) : magnitude(x);
    this.highest = Math.max(this.highest, size);
    this.lowest = Math.min(this.lowest, size);
    return x;
  }

  private ball(x: Value): Ball {
    this.approximate = true;
    return this.seen(isExact(x) ? this.balls.from(x) : x);
  }

  pi(): Value {
    return this.ball(this.balls.pi());
  }

  add(a: Value, b: Value): Value {
    if (isExact(a) && isExact(b)) return Q.add(this.seen(a), this.seen(b), this.budget);
    return this.result(this.balls.add(this.ball(a), this.ball(b)));
  }

  subtract(a: Value, b: Value): Value {
    return this.add(a, negate(b));
  }

  multiply(a: Value, b: Value): Value {
    if (isExact(a) && isExact(b)) return Q.multiply(a, b, this.budget);
    return this.result(this.balls.multiply(this.ball(a), this.ball(b)));
  }

  divide(a: Value, b: Value): Value {
    if (vanishes(b)) throw UNDEFINED;
    return this.multiply(a, isExact(b) ? Q.fraction(b.d, b.n) : this.balls.invert(this.ball(b)));
  }

  exp(x: Value): Value {
    return this.seen(this.result(this.balls.exp(this.ball(x))));
  }

  log(x: Value): Value {
    if (vanishes(x) || (!this.complex && isReal(x) && sign(x) < 0)) throw UNDEFINED;
    return this.result(this.balls.log(this.ball(x)));
  }

  /** The principal power, except that an odd root of a negative real is real. */
  power(base: Value, exponent: Value): Value {
    const whole = this.wholeNumber(exponent);
    if (vanishes(base)) {
      if (sign(exponent) <= 0) throw UNDEFINED;
      return ZERO;
    }
    if (whole !== undefined) return this.wholePower(base, whole);
    if (isExact(exponent) && exponent.d <= 30n && isReal(base)) {
      if (sign(base) > 0) return this.wholePower(this.root(base, Number(exponent.d)), exponent.n);
      if (exponent.d % 2n === 1n) {
        return this.wholePower(negate(this.root(negate(base), Number(exponent.d))), exponent.n);
      }
      if (exponent.d === 2n && this.complex) {
        return this.wholePower(this.multiply(I, this.root(negate(base), 2)), exponent.n);
      }
    }
    return this.exp(this.multiply(exponent, this.log(base)));
  }

  private root(x: Value, degree: number): Value {
    const exact = isExact(x) ? Q.exactRoot(x, degree, this.budget) : undefined;
    if (exact) return exact;
    return degree === 2
      ? this.result(this.balls.sqrt(this.ball(x)))
      : this.exp(this.divide(this.log(x), Q.integer(degree)));
  }

  private wholePower(base: Value, exponent: bigint): Value {
    if (isExact(base)) return Q.power(base, exponent, this.budget);
    if (exponent < 0n) return this.divide(ONE, this.wholePower(base, -exponent));
    if (Q.bitLength(exponent) > 40) throw new OverBudget('number too large');
    let result: Value = ONE;
    for (const bit of exponent.toString(2)) {
      result = this.multiply(result, result);
      if (bit === '1') result = this.multiply(result, base);
    }
    return result;
  }

  /** The value as an integer, if it is one. */
  wholeNumber(x: Value): bigint | undefined {
    if (isExact(x) && x.d === 1n) return x.n;
    if (!isReal(x)) return undefined;
    const below = this.floor(x);
    return vanishes(this.subtract(x, Q.integer(below))) ? below : undefined;
  }

  floor(x: Value): bigint {
    if (isExact(x)) {
      this.budget.spendOnProducts(Q.sizeOf(x));
      return Q.floor(x);
    }
    if (!isReal(x)) throw UNDEFINED;
    if (magnitude(this.ball(x)) > LIMITS.precision) throw new OverBudget('number too large');
    const below = x.re << BigInt(x.exp);
    return vanishes(this.subtract(x, Q.integer(below + 1n))) ? below + 1n : below;
  }

  conjugate(x: Value): Value {
    return isExact(x) ? x : { ...x, im: -x.im };
  }

  abs(x: Value): Value {
    if (isReal(x)) return sign(x) < 0 ? negate(x) : x;
    return this.power(this.multiply(x, this.conjugate(x)), HALF);
  }
}

/** Runs `task` again at a higher precision until that is enough for the numbers that it met. */
export function withEnoughPrecision<T>(budget: Budget, task: (math: Arithmetic) => T): T {
  for (let precision = 192; ; ) {
    const math = new Arithmetic(precision, budget);
    const result = task(math);
    if (math.precisionNeeded <= precision) return result;
    if (math.precisionNeeded > LIMITS.precision) throw new OverBudget('too much precision needed');
    precision = Math.ceil(math.precisionNeeded / 256) * 256;
  }
}
