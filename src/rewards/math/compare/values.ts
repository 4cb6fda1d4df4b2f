import { type Budget, OverBudget } from '../budget.ts';
import {
  type Arithmetic,
  HALF,
  isExact,
  isReal,
  sign,
  UNDEFINED,
  type Value,
  vanishes,
  withEnoughPrecision,
} from '../number/arithmetic.ts';
import { bitLength, integer, power, type Rational } from '../number/rational.ts';
import { argumentsOf, isWhole, type Node, some } from '../read/tree.ts';
import { Evaluator } from './evaluate.ts';
import { provablyEqual } from './large.ts';
import { pointAt, type Sampling, samplingFor } from './points.ts';

const MIN_SIGNIFICANT = 6;
const MAX_SIGNIFICANT = 15;
/** What one comparison of values costs before any arithmetic. */
const SETUP_STEPS = 60;
const TEN = integer(10);

/** A test at one point: does it hold there? */
type Probe = (evaluator: (index: number) => Evaluator, math: Arithmetic, index: number) => boolean;

interface Trial {
  readonly sampling: Sampling;
  readonly budget: Budget;
  readonly logBase?: Value;
}

/** Runs a probe at one point; `undefined` if an expression has no value there. */
function probeAt(probe: Probe, index: number, trial: Trial, complex: boolean, far: boolean): boolean | undefined {
  return withEnoughPrecision(trial.budget, (math) => {
    math.complex = complex;
    try {
      return probe((at) => new Evaluator(math, pointAt(at, trial.sampling, far), trial.logBase), math, index);
    } catch (error) {
      if (error === UNDEFINED) return undefined;
      throw error;
    }
  });
}

/** Whether a probe holds at every sample point where the expressions are defined, and there are enough of those. */
function holdsEverywhere(probe: Probe, trial: Trial): boolean {
  const { varies, piecewise, integers } = trial.sampling;
  if (!varies) return probeAt(probe, 0, trial, true, false) === true;
  const wanted = integers.size > 0 ? 24 : piecewise ? 8 : 4;
  // Real values come first. Complex ones serve for expressions that are real almost nowhere, such as x·√-3.
  for (const complex of [false, true]) {
    let defined = 0;
    for (let index = 0; index < 24 && defined < wanted; index++) {
      const holds = probeAt(probe, index, trial, complex, false);
      if (holds === false) return false;
      if (holds) defined++;
    }
    for (let index = 0; index < 2 && piecewise; index++) {
      try {
        if (probeAt(probe, index, trial, complex, true) === false) return false;
      } catch (error) {
        // Far out, a power may be too large to compute. That says nothing against the near points.
        if (!(error instanceof OverBudget)) throw error;
      }
    }
    if (defined >= 3) return true;
  }
  return false;
}

/** A bare `\log` may be natural or common, but is one of them throughout. */
function trialsFor(nodes: readonly Node[], budget: Budget): Trial[] {
  budget.spend(SETUP_STEPS);
  let hasLog = false;
  for (const node of nodes) {
    some(node, (part) => {
      budget.spend(1);
      hasLog ||= argumentsOf(part, 'log') !== undefined;
      return false;
    });
  }
  const trial = { sampling: samplingFor(nodes), budget };
  return hasLog ? [trial, { ...trial, logBase: TEN }] : [trial];
}

/** The places and significant digits of a written decimal, which may have a sign and a power of ten. */
function decimalOf(node: Node): { places: number; significant: number } | undefined {
  if (node.kind === 'number') return node.decimal;
  const [negated] = argumentsOf(node, 'neg') ?? [];
  if (negated) return decimalOf(negated);
  const [mantissa, scale, extra] = argumentsOf(node, 'mul') ?? [];
  const decimal = mantissa && scale && !extra ? decimalOf(mantissa) : undefined;
  const [ten, exponent] = (scale && argumentsOf(scale, 'pow')) ?? [];
  if (!decimal || !exponent || !isWhole(ten) || ten.text !== '10') return undefined;
  const [below] = argumentsOf(exponent, 'neg') ?? [];
  const size = below ?? exponent;
  return isWhole(size) ? { ...decimal, places: decimal.places + (below ? 1 : -1) * Number(size.text) } : undefined;
}

function terminates(x: Rational, budget: Budget): boolean {
  return (x.n * power(TEN, BigInt(bitLength(x.d)), budget).n) % x.d === 0n;
}

const shifted = (x: Value, places: number, math: Arithmetic): Value =>
  math.multiply(math.abs(x), power(TEN, BigInt(places), math.budget));

/** Whether two reals have the same digits to so many places, once rounded or cut off. */
function agreeTo(places: number, x: Value, y: Value, math: Arithmetic): boolean {
  const a = shifted(x, places, math);
  const b = shifted(y, places, math);
  const rounded = (value: Value): bigint => math.floor(math.add(value, HALF));
  return math.floor(a) === math.floor(b) || rounded(a) === rounded(b);
}

/** Whether a written decimal is a non-terminating value, rounded or cut off. */
function approximates(written: Node, decimal: Value, exact: Value, math: Arithmetic): boolean {
  const shape = decimalOf(written);
  if (!shape || shape.significant < MIN_SIGNIFICANT || !isReal(exact) || sign(decimal) !== sign(exact)) return false;
  const unchecked = Math.min(Math.max(0, shape.significant - MAX_SIGNIFICANT), Math.max(0, shape.places));
  const ends = isExact(exact)
    ? terminates(exact, math.budget)
    : math.wholeNumber(shifted(exact, shape.places + 12, math)) !== undefined;
  return !ends && agreeTo(shape.places - unchecked, decimal, exact, math);
}

/** Whether two expressions have the same value, at seeded points if they have variables. */
export function sameValue(a: Node, b: Node, budget: Budget): boolean {
  if (isWhole(a) && isWhole(b)) return a.value.n === b.value.n;
  try {
    return sameAtPoints(a, b, budget);
  } catch (error) {
    if (error instanceof OverBudget && provablyEqual(a, b, budget)) return true;
    throw error;
  }
}

/** Whether a constant, rounded or cut off, gives a written decimal, however few its digits. */
export function roundsTo(exact: Node, written: Node, budget: Budget): boolean {
  const places = decimalOf(written)?.places;
  const [trial] = trialsFor([exact], budget);
  if (places === undefined || !trial) return false;
  const probe: Probe = (at, math) => {
    const [x, y] = [at(0).value(exact), at(0).value(written)];
    return sign(x) === sign(y) && agreeTo(places, x, y, math);
  };
  return probeAt(probe, 0, trial, true, false) === true;
}

function sameAtPoints(a: Node, b: Node, budget: Budget): boolean {
  return trialsFor([a, b], budget).some((trial) =>
    holdsEverywhere((at, math, index) => {
      const x = at(index).value(a);
      const y = at(index).value(b);
      if (vanishes(math.subtract(x, y))) return true;
      return !trial.sampling.varies && (approximates(a, x, y, math) || approximates(b, y, x, math));
    }, trial),
  );
}

/** Whether `a` is `b` times a constant other than 0; with `positive`, a constant above 0. Both must vary. */
export function proportional(a: Node, b: Node, positive: boolean, budget: Budget): boolean {
  return trialsFor([a, b], budget).some((trial) => {
    if (!trial.sampling.varies) return false;
    let anchor: number | undefined;
    const holds = holdsEverywhere((at, math, index) => {
      const x = at(index).value(a);
      const y = at(index).value(b);
      if (vanishes(x) || vanishes(y)) return vanishes(x) && vanishes(y);
      anchor ??= index;
      const u = at(anchor).value(a);
      const v = at(anchor).value(b);
      if (positive && sign(x) !== sign(y)) return false;
      return vanishes(math.subtract(math.multiply(x, v), math.multiply(y, u)));
    }, trial);
    return holds && anchor !== undefined;
  });
}

/** The sign of `a - b` for real constants. */
export function order(a: Node, b: Node, budget: Budget): number | undefined {
  const [trial] = trialsFor([a, b], budget);
  if (!trial || trial.sampling.varies) return undefined;
  let result: number | undefined;
  const probe: Probe = (at, math) => {
    const x = at(0).value(a);
    const y = at(0).value(b);
    const isClose = approximates(a, x, y, math) || approximates(b, y, x, math);
    result = isClose ? 0 : sign(math.subtract(x, y));
    return true;
  };
  return probeAt(probe, 0, trial, true, false) ? result : undefined;
}
