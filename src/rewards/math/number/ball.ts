import { type Budget, OverBudget } from '../budget.ts';
import { abs, bitLength, integerRoot, type Rational } from './rational.ts';

/** The complex number `(re + i·im)·2^exp`, known to within `2^err`. A part smaller than the error is held as 0. */
export interface Ball {
  readonly re: bigint;
  readonly im: bigint;
  readonly exp: number;
  readonly err: number;
}

export const isZero = (z: Ball): boolean => z.re === 0n && z.im === 0n;

/** About log2 of the absolute value. */
export const magnitude = (z: Ball): number =>
  isZero(z) ? Number.NEGATIVE_INFINITY : Math.max(bitLength(z.re), bitLength(z.im)) + z.exp;

const shift = (x: bigint, bits: number): bigint => (bits === 0 ? x : x << BigInt(bits));
const EXACT = Number.NEGATIVE_INFINITY;
const ONE: Ball = { re: 1n, im: 0n, exp: 0, err: EXACT };
const piByPrecision = new Map<number, bigint>();

/** `2^bits · atan(1/k)`. */
function inverseArctan(k: bigint, bits: number): bigint {
  let sum = 0n;
  let term = (1n << BigInt(bits)) / k;
  for (let odd = 1n; term !== 0n; odd += 2n, term /= -k * k) sum += term / odd;
  return sum;
}

/** Complex floating-point arithmetic at a chosen precision, with a running bound on the error. */
export class BallArithmetic {
  readonly precision: number;
  private readonly budget: Budget;

  constructor(precision: number, budget: Budget) {
    this.precision = precision;
    this.budget = budget;
  }

  private make(re: bigint, im: bigint, exp: number, err: number): Ball {
    this.budget.spendOnProducts(this.precision, 4);
    const reBits = bitLength(re);
    const imBits = bitLength(im);
    const excess = Math.max(0, Math.max(reBits, imBits) - this.precision);
    const bound = excess > 0 ? Math.max(err, exp + excess) + 1 : err;
    if (Math.abs(exp) > 2 ** 40) throw new OverBudget('number too large');
    return {
      re: reBits + exp <= bound + 2 ? 0n : shift(re, -excess),
      im: imBits + exp <= bound + 2 ? 0n : shift(im, -excess),
      exp: exp + excess,
      err: bound,
    };
  }

  from({ n, d }: Rational): Ball {
    if (d === 1n || n === 0n) return this.make(n, 0n, 0, EXACT);
    const scale = this.precision + bitLength(d) - bitLength(n);
    this.budget.spendOnProducts(bitLength(d));
    return this.make(shift(n, scale) / d, 0n, -scale, 1 - scale);
  }

  pi(): Ball {
    const bits = this.precision + 32;
    let pi = piByPrecision.get(bits);
    if (pi === undefined) {
      pi = 16n * inverseArctan(5n, bits) - 4n * inverseArctan(239n, bits);
      piByPrecision.set(bits, pi);
    }
    return this.make(pi, 0n, -bits, -this.precision);
  }

  add(a: Ball, b: Ball): Ball {
    const err = Math.max(a.err, b.err) + 1;
    const [large, small] = magnitude(a) >= magnitude(b) ? [a, b] : [b, a];
    if (isZero(small) || magnitude(large) - magnitude(small) > 2 * this.precision) {
      return this.make(large.re, large.im, large.exp, Math.max(err, magnitude(small) + 1));
    }
    const exp = Math.min(a.exp, b.exp);
    const up = a.exp - exp;
    const over = b.exp - exp;
    return this.make(shift(a.re, up) + shift(b.re, over), shift(a.im, up) + shift(b.im, over), exp, err);
  }

  multiply(a: Ball, b: Ball): Ball {
    const err = Math.max(magnitude(a) + b.err, magnitude(b) + a.err, a.err + b.err) + 1;
    return this.make(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re, a.exp + b.exp, err);
  }

  /** `1/z`, for `z` other than 0. */
  invert(z: Ball): Ball {
    const norm = z.re * z.re + z.im * z.im;
    const scale = this.precision + (bitLength(norm) >> 1) + 2;
    const exp = -z.exp - scale;
    const err = Math.max(z.err - 2 * magnitude(z) + 3, exp);
    return this.make(shift(z.re, scale) / norm, shift(-z.im, scale) / norm, exp, err);
  }

  /** The square root of a positive real. */
  sqrt(z: Ball): Ball {
    const scale = 2 * this.precision - bitLength(z.re);
    const even = scale + Math.abs((z.exp - scale) % 2);
    const exp = (z.exp - even) / 2;
    const root = integerRoot(shift(z.re, even), 2, this.budget);
    return this.make(root, 0n, exp, Math.max(Math.ceil(z.err - magnitude(z) / 2) + 1, exp));
  }

  /** A Taylor series on a small fraction of `z`, squared back up. */
  exp(z: Ball): Ball {
    const size = Math.max(0, magnitude(z));
    if (size > 36) throw new OverBudget('number too large');
    const halvings = size + Math.ceil(Math.sqrt(this.precision));
    const bits = this.precision + halvings + 16;
    const point = BigInt(bits);
    const x = shift(z.re, z.exp + bits - halvings);
    const y = shift(z.im, z.exp + bits - halvings);
    this.budget.spendOnProducts(bits, 8 * halvings);
    let re = 1n << point;
    let im = 0n;
    let termRe = re;
    let termIm = im;
    for (let k = 1n; y === 0n && (termRe > 2n || termRe < -2n); k++) {
      termRe = ((termRe * x) >> point) / k;
      re += termRe;
    }
    for (let k = 1n; abs(termRe) + abs(termIm) > 2n; k++) {
      const nextRe = ((termRe * x - termIm * y) >> point) / k;
      termIm = ((termRe * y + termIm * x) >> point) / k;
      termRe = nextRe;
      re += termRe;
      im += termIm;
    }
    let exp = -bits;
    for (let i = 0; i < halvings; i++) {
      const excess = 2 * Math.max(bitLength(re), bitLength(im)) - bits;
      const nextRe = shift(im === 0n ? re * re : re * re - im * im, -excess);
      if (im !== 0n) im = shift(2n * re * im, -excess);
      re = nextRe;
      exp = 2 * exp + excess;
    }
    return this.make(re, im, exp, exp + bits + Math.max(z.err, -this.precision) + 2);
  }

  /** The principal logarithm of `z` other than 0, by Newton's method from a floating-point guess. */
  log(z: Ball): Ball {
    const excess = magnitude(z) - z.exp - 60;
    const x = Number(shift(z.re, -excess));
    const y = Number(shift(z.im, -excess));
    const fixed = (value: number): bigint => BigInt(Math.round(value * 2 ** 60));
    const modulus = Math.log(Math.hypot(x, y)) + (z.exp + excess) * Math.LN2;
    let w: Ball = { re: fixed(modulus), im: fixed(Math.atan2(y, x)), exp: -60, err: EXACT };
    const centre = { ...z, err: EXACT };
    for (let good = 46 - Math.max(0, Math.log2(Math.abs(modulus))); good < this.precision; good *= 2) {
      const ratio = this.multiply(centre, this.exp(negated(w)));
      w = { ...this.add(w, this.add(ratio, negated(ONE))), err: EXACT };
    }
    const rounding = Math.max(0, magnitude(w)) + 12 - this.precision;
    return this.make(w.re, w.im, w.exp, Math.max(z.err - magnitude(z) + 2, rounding));
  }
}

export const negated = (z: Ball): Ball => ({ re: -z.re, im: -z.im, exp: z.exp, err: z.err });
