import type { Bin } from './api.ts';

const BINS = 16;

/** One bin for each reward if there are few distinct ones, else bins of equal width. */
export function histogramOf(rewards: readonly number[]): Bin[] {
  const counts = new Map<number, number>();
  for (const reward of rewards) counts.set(reward, (counts.get(reward) ?? 0) + 1);
  const values = [...counts].sort(([a], [b]) => a - b);
  if (values.length <= BINS) return values.map(([value, count]) => ({ low: value, high: value, count }));

  const [least, most] = [values[0]?.[0] ?? 0, values.at(-1)?.[0] ?? 0];
  const width = most / BINS - least / BINS;
  const bins = Array.from({ length: BINS }, (_, at) => ({
    low: least + at * width,
    high: least + (at + 1) * width,
    count: 0,
  }));
  // A bin's ends are rewards that it holds, so that filtering by them gives exactly its rollouts.
  for (const [value, count] of values) {
    const bin = bins[Math.min(BINS - 1, Math.floor((value - least) / width) || 0)] as (typeof bins)[number];
    if (bin.count === 0) bin.low = value;
    bin.high = value;
    bin.count += count;
  }
  return bins;
}
