import { type Budget, LIMITS, OverBudget } from '../budget.ts';

/** An exact fraction with `d > 0`. Only small ones are kept in lowest terms: a gcd of huge numbers is slow. */
export interface Rational {
  readonly n: bigint;
  readonly d: bigint;
}

const REDUCE_BELOW = 1n << 64n;
const SAFE = 1n << 53n;

export const abs = (x: bigint): bigint => (x < 0n ? -x : x);
export const signOf = (x: bigint): number => (x < 0n ? -1 : x > 0n ? 1 : 0);
export const integer = (n: bigint | number): Rational => ({ n: BigInt(n), d: 1n });
export const negate = (a: Rational): Rational => ({ n: -a.n, d: a.d });

/** The length of `x` in bits, or one more. */
export function bitLength(x: bigint): number {
  const size = Math.abs(Number(x));
  if (size === 0) return 0;
  if (Number.isFinite(size)) return Math.floor(Math.log2(size)) + 1;
  // Shifting costs only as much as the bits that are left, so come down from above.
  let dropped = 0;
  let rest = abs(x);
  for (let step = 1 << 19; step >= 512; step >>= 1) {
    const shifted = rest >> BigInt(step);
    if (shifted > 0n) [rest, dropped] = [shifted, dropped + step];
  }
  return dropped + bitLength(rest);
}

export const sizeOf = (a: Rational): number => Math.max(bitLength(a.n), bitLength(a.d));

/** Most of a gcd is done in doubles, where a step allocates nothing. */
const smallGcd = (x: number, y: number): number => (y === 0 ? x : smallGcd(y, x % y));

export function gcd(a: bigint, b: bigint): bigint {
  let x = abs(a);
  let y = abs(b);
  while (y !== 0n) {
    const rest = x % y;
    x = y;
    y = rest;
    if (x < SAFE) return BigInt(smallGcd(Number(x), Number(y)));
  }
  return x;
}

export function fraction(n: bigint, d: bigint): Rational {
  if (d < 0n) return fraction(-n, -d);
  if (d === 1n || d >= REDUCE_BELOW) return { n, d };
  const common = gcd(n, d);
  return { n: n / common, d: d / common };
}

/** Refuses a result of this many bits if it is too large, and otherwise pays for it. */
export function reserve(bits: number, budget: Budget): void {
  if (bits > LIMITS.exactBits) throw new OverBudget('number too large');
  budget.spendOnProducts(bits);
}

export function add(a: Rational, b: Rational, budget: Budget): Rational {
  if (a.d === b.d) {
    budget.spend(4 + (Math.max(sizeOf(a), sizeOf(b)) >> 9));
    return fraction(a.n + b.n, a.d);
  }
  reserve(sizeOf(a) + sizeOf(b), budget);
  budget.spend(6);
  return fraction(a.n * b.d + b.n * a.d, a.d * b.d);
}

export function multiply(a: Rational, b: Rational, budget: Budget): Rational {
  reserve(sizeOf(a) + sizeOf(b), budget);
  budget.spend(4);
  return fraction(a.n * b.n, a.d * b.d);
}

export function power(base: Rational, exponent: bigint, budget: Budget): Rational {
  if (exponent < 0n) return power(fraction(base.d, base.n), -exponent, budget);
  if (exponent === 0n) return integer(1);
  if (base.n === 0n) return base;
  if (abs(base.n) === base.d) return integer(base.n < 0n && exponent % 2n === 1n ? -1 : 1);
  reserve(sizeOf(base) * Number(exponent), budget);
  return { n: base.n ** exponent, d: base.d ** exponent };
}

export function floor(a: Rational): bigint {
  const quotient = a.n / a.d;
  return a.n < 0n && quotient * a.d !== a.n ? quotient - 1n : quotient;
}

/** The floor of the `degree`-th root of `x >= 0`, by Newton's method from a floating-point guess above it. */
export function integerRoot(x: bigint, degree: number, budget: Budget): bigint {
  if (x < 2n) return x;
  const bits = bitLength(x);
  const dropped = Math.max(0, Math.floor(bits / degree) - 30);
  const k = BigInt(degree);
  const leading = Number(x >> BigInt(dropped * degree)) ** (1 / degree);
  let root = BigInt(Math.ceil(Math.min(leading, 2 ** 32)) + 2) << BigInt(dropped);
  for (;;) {
    budget.spendOnProducts(bits, 2);
    const next = ((k - 1n) * root + x / root ** (k - 1n)) / k;
    if (next >= root) return root;
    root = next;
  }
}

/** The root of `a >= 0` if it is rational. */
export function exactRoot(a: Rational, degree: number, budget: Budget): Rational | undefined {
  const n = integerRoot(a.n, degree, budget);
  const d = integerRoot(a.d, degree, budget);
  return n ** BigInt(degree) === a.n && d ** BigInt(degree) === a.d ? { n, d } : undefined;
}

/** The product of the integers from `low` to `high`. */
export function rangeProduct(low: bigint, high: bigint, budget: Budget): bigint {
  const count = Number(high - low) + 1;
  if (count <= 0) return 1n;
  reserve(count * Math.max(bitLength(low), bitLength(high)), budget);
  budget.spend(count);
  const split = (from: bigint, to: bigint): bigint => {
    const middle = (from + to) >> 1n;
    return from === to ? from : split(from, middle) * split(middle + 1n, to);
  };
  return split(low, high);
}
