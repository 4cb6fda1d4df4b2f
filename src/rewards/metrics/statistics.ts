import { t95, twoSidedP } from './student-t.ts';

/** Read by index: on typed and plain arrays in turn, a `for…of` has V8 optimise it and undo that thousands of times. */
type Numbers = ArrayLike<number>;

export function mean(values: Numbers): number {
  let sum = 0;
  for (let at = 0; at < values.length; at++) sum += values[at] as number;
  return sum / values.length;
}

/** The sample standard deviation; 0 for one value. */
export function deviation(values: Numbers): number {
  if (values.length < 2) return 0;
  const centre = mean(values);
  let squares = 0;
  for (let at = 0; at < values.length; at++) squares += ((values[at] as number) - centre) ** 2;
  return Math.sqrt(squares / (values.length - 1));
}

/** A quantile of sorted values, by linear interpolation. */
export function quantile(sorted: ArrayLike<number>, share: number): number {
  const place = (sorted.length - 1) * share;
  const [below, above] = [sorted[Math.floor(place)] as number, sorted[Math.ceil(place)] as number];
  return below + (above - below) * (place % 1);
}

export interface Estimate {
  readonly mean: number;
  /** Null for a single value, which says nothing of the spread. */
  readonly stderr: number | null;
  readonly ci95: readonly [number, number] | null;
}

/** The mean of independent values, with Student's interval. Give it one value a task: repeats are not independent. */
export function estimate(values: Numbers): Estimate {
  const centre = mean(values);
  if (values.length < 2) return { mean: centre, stderr: null, ci95: null };
  const stderr = deviation(values) / Math.sqrt(values.length);
  const reach = t95(values.length - 1) * stderr;
  return { mean: centre, stderr, ci95: [centre - reach, centre + reach] };
}

/** The chance that k of a task's samples hold a pass: the unbiased estimate, 1 − C(n − c, k) / C(n, k). */
export function passAtK(samples: number, passes: number, k: number): number {
  let allFail = 1;
  for (let drawn = 0; drawn < k && allFail > 0; drawn++) allFail *= (samples - passes - drawn) / (samples - drawn);
  return 1 - Math.max(allFail, 0);
}

/** Groups values by a key, keeping their order. */
export function groupBy<T, K>(values: Iterable<T>, keyOf: (value: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const value of values) listAt(groups, keyOf(value)).push(value);
  return groups;
}

/** The two-sided p-value for a true mean of 0. Null for a single value. */
export function pValue({ mean: centre, stderr }: Estimate, values: number): number | null {
  if (stderr === null) return null;
  return stderr === 0 ? Number(centre === 0) : twoSidedP(centre / stderr, values - 1);
}

/** Pearson's correlation. Null if either side never varies. */
export function correlation(xs: readonly number[], ys: readonly number[]): number | null {
  const [xCentre, yCentre] = [mean(xs), mean(ys)];
  let [xx, yy, xy] = [0, 0, 0];
  for (const [index, value] of xs.entries()) {
    const [x, y] = [value - xCentre, (ys[index] as number) - yCentre];
    [xx, yy, xy] = [xx + x * x, yy + y * y, xy + x * y];
  }
  // Equal values can differ from their own mean by a rounding error.
  return xx > 1e-18 && yy > 1e-18 ? xy / Math.sqrt(xx * yy) : null;
}

/** The list under a key, made on first use. */
export function listAt<K, T>(lists: Map<K, T[]>, key: K): T[] {
  let list = lists.get(key);
  if (!list) {
    list = [];
    lists.set(key, list);
  }
  return list;
}
