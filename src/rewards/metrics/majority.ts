import { groupBy, mean } from './statistics.ts';

/** One sample of a task. Without an answer it takes a place among the k, and has no vote. */
export interface Ballot {
  readonly answer: string | undefined;
  readonly passed: boolean;
}

interface Bloc {
  readonly size: number;
  /** The share of its samples that passed. */
  readonly worth: number;
}

function choose(n: number, k: number): number {
  let ways = 1;
  for (let drawn = 1; drawn <= k; drawn++) ways = (ways * (n - k + drawn)) / drawn;
  return ways;
}

/** The summed worth of all draws of k in which the leading answers have exactly `top` votes each. */
function worthAt(top: number, blocs: readonly Bloc[], silent: number, k: number): number {
  // A cell is a number of samples drawn and of answers in the lead. It holds the ways there, and their leaders' worth.
  const width = Math.floor(k / top) + 1;
  const [ways, worths] = [new Float64Array((k + 1) * width), new Float64Array((k + 1) * width)];
  for (let drawn = 0; drawn <= Math.min(silent, k); drawn++) ways[drawn * width] = choose(silent, drawn);
  for (const { size, worth } of blocs) {
    for (let cell = ways.length - 1; cell >= 0; cell--) {
      const [before, earned] = [ways[cell] as number, worths[cell] as number];
      const most = before === 0 ? 0 : Math.min(size, top, k - Math.floor(cell / width));
      for (let votes = 1, picks = size; votes <= most; picks = (picks * (size - votes)) / ++votes) {
        const leads = Number(votes === top);
        const next = cell + votes * width + leads;
        ways[next] = (ways[next] as number) + before * picks;
        worths[next] = (worths[next] as number) + (earned + leads * before * worth) * picks;
      }
    }
  }
  return worths.subarray(k * width + 1).reduce((sum, earned, index) => sum + earned / (index + 1), 0);
}

/** The chance that the commonest answer among k of a task's samples passes: exact over all draws, with ties split. */
export function majorityAtK(ballots: readonly Ballot[], k: number): number {
  const votes = ballots.filter(({ answer }) => answer !== undefined);
  const blocs = [...groupBy(votes, ({ answer }) => answer).values()].map((group) => ({
    size: group.length,
    worth: mean(group.map(({ passed }) => Number(passed))),
  }));
  if (!blocs.some(({ worth }) => worth > 0)) return 0;
  const largest = blocs.reduce((most, { size }) => Math.max(most, size), 0);
  if (k === ballots.length) return mean(blocs.filter(({ size }) => size === largest).map(({ worth }) => worth));
  let total = 0;
  for (let top = 1; top <= Math.min(largest, k); top++) total += worthAt(top, blocs, ballots.length - votes.length, k);
  return total / choose(ballots.length, k);
}
