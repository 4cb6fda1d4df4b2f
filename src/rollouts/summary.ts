import type { UsageByModel } from '../contract/links.ts';
import type { Fields } from '../contract/wire.ts';
import { type Estimate, estimate, groupBy, mean } from '../metrics/statistics.ts';
import { chargeUsage } from '../runtime/usage.ts';

/** The figures of a run's closing report. */
export interface Summary {
  readonly rollouts: number;
  readonly tasks: number;
  readonly failures: number;
  readonly not_run: number;
  /** Over tasks, each the mean of its rollouts. Null if nothing was scored. */
  readonly mean_reward: number | null;
  readonly stderr: number | null;
  readonly ci95: Estimate['ci95'];
  readonly by_axis: Readonly<Record<string, Estimate & { readonly tasks: number }>>;
  /** Scored rollouts that ended early, by why. */
  readonly stop_conditions: Readonly<Record<string, number>>;
  readonly tokens: UsageByModel;
  readonly failures_by_kind: Readonly<Record<string, { readonly count: number; readonly example: string }>>;
}

const taskMeans = (rollouts: readonly Fields[]): number[] =>
  [...groupBy(rollouts, (rollout) => rollout._ng_task_index).values()].map((group) =>
    mean(group.map(({ reward }) => Number(reward))),
  );

function tabulate<T>(rollouts: readonly Fields[], field: string, figure: (group: Fields[]) => T): Record<string, T> {
  const groups = groupBy(
    rollouts.filter((rollout) => (rollout[field] ?? null) !== null),
    (rollout) => String(rollout[field]),
  );
  return Object.fromEntries(
    [...groups].sort(([a], [b]) => a.localeCompare(b)).map(([key, group]) => [key, figure(group)]),
  );
}

export function summarise(scored: readonly Fields[], failed: readonly Fields[], planned: number): Summary {
  const means = taskMeans(scored);
  const overall = means.length > 0 ? estimate(means) : undefined;
  const tokens: UsageByModel = {};
  for (const { _ng_usage } of [...scored, ...failed]) {
    for (const [model, used] of Object.entries((_ng_usage ?? {}) as UsageByModel)) chargeUsage(tokens, model, used);
  }
  return {
    rollouts: scored.length,
    tasks: means.length,
    failures: failed.length,
    not_run: Math.max(0, planned - scored.length - failed.length),
    mean_reward: overall?.mean ?? null,
    stderr: overall?.stderr ?? null,
    ci95: overall?.ci95 ?? null,
    by_axis: tabulate(scored, 'axis', (group) => ({ ...estimate(taskMeans(group)), tasks: taskMeans(group).length })),
    stop_conditions: tabulate(scored, 'stop_condition', (group) => group.length),
    tokens,
    failures_by_kind: tabulate(failed, 'failure_kind', (group) => ({
      count: group.length,
      example: String(group[0]?.failure_reason),
    })),
  };
}
