import { type Arithmetic, HALF, I, isReal, negate, ONE, sign, UNDEFINED, type Value } from './arithmetic.ts';
import { abs, bitLength, gcd, integer, rangeProduct } from './rational.ts';

type Unary = (math: Arithmetic, x: Value) => Value;
type Binary = (math: Arithmetic, x: Value, y: Value) => Value;

function whole(math: Arithmetic, x: Value): bigint {
  const n = math.wholeNumber(x);
  if (n === undefined) throw UNDEFINED;
  return n;
}

function natural(math: Arithmetic, x: Value): bigint {
  if (sign(x) < 0) throw UNDEFINED;
  return whole(math, x);
}

const halfSum = (math: Arithmetic, x: Value, combine: 'add' | 'subtract'): Value => {
  const grown = math.exp(x);
  return math.multiply(HALF, math[combine](grown, math.divide(ONE, grown)));
};
const cosh: Unary = (math, x) => halfSum(math, x, 'add');
const sinh: Unary = (math, x) => halfSum(math, x, 'subtract');
const cos: Unary = (math, x) => cosh(math, math.multiply(I, x));
const sin: Unary = (math, x) => math.multiply(negate(I), sinh(math, math.multiply(I, x)));

/** The angle of the point `(x, y)`. */
const angle: Binary = (math, x, y) => {
  if (!isReal(x) || !isReal(y)) throw UNDEFINED;
  const point = math.add(x, math.multiply(I, y));
  return math.multiply(negate(I), math.log(math.divide(point, math.abs(point))));
};
const otherLeg: Unary = (math, x) => math.power(math.subtract(ONE, math.multiply(x, x)), HALF);
const arcsin: Unary = (math, x) => angle(math, otherLeg(math, x), x);
const arccos: Unary = (math, x) => math.subtract(math.multiply(HALF, math.pi()), arcsin(math, x));

const binomial: Binary = (math, top, bottom) => {
  let k = whole(math, bottom);
  const n = whole(math, top);
  if (n < 0n || k < 0n) throw UNDEFINED;
  if (k > n) return integer(0);
  if (n - k < k) k = n - k;
  return integer(rangeProduct(n - k + 1n, n, math.budget) / rangeProduct(1n, k, math.budget));
};

const divisor: Binary = (math, x, y) => {
  const [a, b] = [whole(math, x), whole(math, y)];
  const bits = Math.max(bitLength(a), bitLength(b));
  math.budget.spendOnProducts(bits, bits);
  return integer(gcd(a, b));
};

/** Functions of one argument, by name. */
export const UNARY: ReadonlyMap<string, Unary> = new Map(
  Object.entries<Unary>({
    neg: (_, x) => negate(x),
    abs: (math, x) => math.abs(x),
    floor: (math, x) => integer(math.floor(x)),
    ceil: (math, x) => integer(-math.floor(negate(x))),
    factorial: (math, x) => integer(rangeProduct(1n, natural(math, x), math.budget)),
    doubleFactorial: (math, x) => {
      let product: Value = ONE;
      for (let k = natural(math, x); k > 1n; k -= 2n) product = math.multiply(product, integer(k));
      return product;
    },
    exp: (math, x) => math.exp(x),
    ln: (math, x) => math.log(x),
    sin,
    cos,
    tan: (math, x) => math.divide(sin(math, x), cos(math, x)),
    cot: (math, x) => math.divide(cos(math, x), sin(math, x)),
    sec: (math, x) => math.divide(ONE, cos(math, x)),
    csc: (math, x) => math.divide(ONE, sin(math, x)),
    sinh,
    cosh,
    tanh: (math, x) => math.divide(sinh(math, x), cosh(math, x)),
    coth: (math, x) => math.divide(cosh(math, x), sinh(math, x)),
    sech: (math, x) => math.divide(ONE, cosh(math, x)),
    csch: (math, x) => math.divide(ONE, sinh(math, x)),
    arcsin,
    arccos,
    arctan: (math, x) => angle(math, ONE, x),
    arccot: (math, x) => angle(math, x, ONE),
    arcsec: (math, x) => arccos(math, math.divide(ONE, x)),
    arccsc: (math, x) => arcsin(math, math.divide(ONE, x)),
  }),
);

/** Functions of two arguments, by name. More arguments are folded in from the left. */
export const BINARY: ReadonlyMap<string, Binary> = new Map(
  Object.entries<Binary>({
    add: (math, x, y) => math.add(x, y),
    mul: (math, x, y) => math.multiply(x, y),
    div: (math, x, y) => math.divide(x, y),
    pow: (math, x, y) => math.power(x, y),
    root: (math, x, degree) => math.power(x, math.divide(ONE, degree)),
    logBase: (math, x, base) => math.divide(math.log(x), math.log(base)),
    mod: (math, x, y) => math.subtract(x, math.multiply(y, integer(math.floor(math.divide(x, y))))),
    max: (math, x, y) => (sign(math.subtract(x, y)) < 0 ? y : x),
    min: (math, x, y) => (sign(math.subtract(x, y)) > 0 ? y : x),
    binom: binomial,
    gcd: divisor,
    lcm: (math, x, y) => math.divide(integer(abs(whole(math, math.multiply(x, y)))), divisor(math, x, y)),
  }),
);
