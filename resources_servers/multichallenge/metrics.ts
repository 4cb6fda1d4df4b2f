import { type ExtraMetrics, type Fields, mean } from 'ng-gym';
import type { Config } from './config.ts';

type Attempts = readonly Fields[];

const meanReward = (attempts: Attempts): number => mean(attempts.map(({ reward }) => Number(reward)));
const anyPasses = (attempts: Attempts): number => Number(attempts.some(({ reward }) => Number(reward) >= 1));

/** Scores by axis. Under the paper's protocol a task passes if any attempt does, and the axes weigh the same. */
export function metrics(tasks: readonly Attempts[], { protocol }: Config): ExtraMetrics {
  const scoreOf = protocol === 'original' ? anyPasses : meanReward;
  // Only numbers are kept, since a run may have a million tasks.
  const axes = new Map<unknown, number[]>();
  for (const attempts of tasks) {
    const axis = attempts[0]?.axis ?? undefined;
    (axes.get(axis) ?? axes.set(axis, []).get(axis))?.push(scoreOf(attempts));
  }
  const figures: Record<string, number> = {};
  const rates = [...axes].map(([axis, scores]) => {
    const rate = mean(scores);
    if (axis !== undefined) figures[`axis/${axis}`] = rate;
    return rate;
  });
  if (protocol === 'original') {
    // Tasks without an axis must not become one more axis.
    const named = Object.values(figures);
    figures.overall_score = mean(named.length > 0 ? named : rates);
    return { metrics: figures, key: Object.keys(figures).reverse() };
  }
  // HealthBench lets a task's score be negative, and clips only the mean.
  if (tasks.every(([first]) => first?.aggregation_mode === 'weighted')) {
    figures.clipped_mean_reward = Math.min(1, Math.max(0, mean(tasks.map(meanReward))));
  }
  return { metrics: figures };
}
