/** Intervals as people are shown them, in the terminal and in the viewer alike. JSON keeps them whole. */
import type { RewardRange } from '../rewards/metrics/breakdown.ts';
import type { Estimate } from '../rewards/metrics/statistics.ts';

/** If the rewards all lie from 0 to 1, the interval of their mean is not shown as reaching outside that. */
export function shownInterval(ci95: Estimate['ci95'], range: RewardRange): Estimate['ci95'] {
  const bounded = range && range[0] >= 0 && range[1] <= 1;
  return ci95 && bounded ? [Math.max(0, ci95[0]), Math.min(1, ci95[1])] : ci95;
}

/** The same for each group of a breakdown. `range` stands for that of a group without its own. */
export function withShownIntervals<T extends Estimate & { readonly reward_range?: RewardRange }>(
  groups: Readonly<Record<string, T>>,
  range: RewardRange = null,
): Record<string, T> {
  const shown = (own: T): T => ({ ...own, ci95: shownInterval(own.ci95, own.reward_range ?? range) });
  return Object.fromEntries(Object.entries(groups).map(([name, own]) => [name, shown(own)]));
}
