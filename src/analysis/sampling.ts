/** What more samples of a task would buy. */
import { type Ballot, majorityAtK } from '../rewards/metrics/majority.ts';
import { mean, passAtK } from '../rewards/metrics/statistics.ts';

/** Short of all of a task's samples, the exact majority@k costs the cube of k. */
const LARGEST_PARTIAL_MAJORITY = 32;

type ByK = Record<string, number>;

/** Every k up to 16, then the powers of two, then all the samples. */
export function usualKs(samples: number): number[] {
  const ks: number[] = [];
  for (let k = 1; k < samples; k = k < 16 ? k + 1 : k * 2) ks.push(k);
  return samples > 0 ? [...ks, samples] : [];
}

/** A figure for each k, averaged over the tasks with at least k samples: no fewer can estimate it without bias. */
export function overTasks<T>(
  tasks: readonly T[][],
  ks: readonly number[],
  figure: (task: T[], k: number) => number,
): ByK {
  const entries = ks.flatMap((k) => {
    const enough = tasks.filter(({ length }) => length >= k);
    return enough.length > 0 ? [[k, mean(enough.map((task) => figure(task, k)))]] : [];
  });
  return Object.fromEntries(entries);
}

export const passAtKs = (tasks: readonly number[][], ks: readonly number[], threshold: number): ByK =>
  overTasks(tasks, ks, (rewards, k) => passAtK(rewards.length, rewards.filter((each) => each >= threshold).length, k));

export function majorityAtKs(tasks: readonly Ballot[][], ks: readonly number[]): ByK {
  const affordable = ks.filter((k) => k <= LARGEST_PARTIAL_MAJORITY || tasks.every(({ length }) => length <= k));
  return overTasks(tasks, affordable, majorityAtK);
}

export interface Uniformity {
  /** Tasks with two or more scored rollouts, of which the rest are counts. */
  readonly of_tasks: number;
  readonly tasks: number;
  readonly share: number;
  readonly always_pass: number;
  readonly never_pass: number;
}

export const isUniform = (rewards: readonly number[]): boolean => rewards.every((reward) => reward === rewards[0]);

/** The tasks whose rollouts all earned the same, so that none has an advantage. Null without repeats. */
export function uniformity(
  tasks: ReadonlyMap<unknown, number[]>,
  threshold: number,
  varied: ReadonlySet<unknown>,
): Uniformity | null {
  const repeated = [...tasks].filter(([, { length }]) => length > 1);
  if (repeated.length === 0) return null;
  const equal = repeated.filter(([task, rewards]) => isUniform(rewards) && !varied.has(task));
  const always_pass = equal.filter(([, [reward = 0]]) => reward >= threshold).length;
  const share = equal.length / repeated.length;
  return { of_tasks: repeated.length, tasks: equal.length, share, always_pass, never_pass: equal.length - always_pass };
}
