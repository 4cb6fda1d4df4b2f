import type { ExtraMetrics } from '../../contract/define.ts';
import { isMasked } from '../../contract/rollout.ts';
import type { AggregateMetrics, Fields } from '../../contract/wire.ts';
import { watched } from './omitted.ts';
import { deviation, estimate, groupBy, mean, quantile } from './statistics.ts';

type Figures = Record<string, number>;
export type MetricsHook = (tasks: readonly (readonly Fields[])[]) => ExtraMetrics;

const taskOf = (rollout: Fields): number => Number(rollout._ng_task_index ?? 0);
const repeatOf = (rollout: Fields): number => Number(rollout._ng_rollout_index ?? 0);
/** The mean of these says nothing, though upstream reports it. */
const IDENTIFIER = /^(?:id|idx|index|uuid|seed)$|_(?:id|idx|index)$/i;

/** A rollout's top-level numbers and booleans, and its token counts. */
function figuresOf(rollout: Fields): Figures {
  const figures: Figures = {};
  for (const source of [rollout, (rollout.response as Fields | undefined)?.usage as Fields | undefined]) {
    for (const key in source) {
      const value = source[key];
      const numeric = typeof value === 'boolean' || (typeof value === 'number' && Number.isFinite(value));
      if (numeric && key[0] !== '_' && key !== 'mask_sample') figures[key] = Number(value);
    }
  }
  return figures;
}

function columnsOf(rows: readonly Figures[]): Map<string, Float64Array> {
  const columns = new Map<string, number[]>();
  for (const row of rows) {
    for (const key in row) (columns.get(key) ?? columns.set(key, []).get(key))?.push(row[key] as number);
  }
  return new Map([...columns].map(([key, values]) => [key, Float64Array.from(values).sort()]));
}

function basicStats(sorted: Float64Array): Figures {
  const [min, max] = [sorted[0] as number, sorted.at(-1) as number];
  return { mean: mean(sorted), max, min, median: quantile(sorted, 0.5), std: deviation(sorted) };
}

function intervalStats(sorted: Float64Array, errorName: string): Figures {
  const { stderr, ci95 } = estimate(sorted);
  return stderr === null || !ci95 ? {} : { [errorName]: stderr, ci_low_95: ci95[0], ci_high_95: ci95[1] };
}

function repeatStats(sorted: Float64Array): Figures {
  const quartiles = { p25: quantile(sorted, 0.25), p75: quantile(sorted, 0.75) };
  return { ...basicStats(sorted), ...quartiles, ...intervalStats(sorted, 'sem') };
}

/** Each statistic of each field, named `statistic/field`. */
function describe(rows: readonly Figures[], stats: (sorted: Float64Array) => Figures, suffix = ''): Figures {
  const described: Figures = {};
  for (const [field, column] of columnsOf(rows)) {
    for (const [name, value] of Object.entries(stats(column))) described[`${name}${suffix}/${field}`] = value;
  }
  return described;
}

const meansIn = (figures: Figures): Figures =>
  Object.fromEntries(
    Object.entries(figures).filter(([key]) => key.startsWith('mean/') && !IDENTIFIER.test(key.slice(5))),
  );

function sortedGroups<T>(values: readonly T[], keyOf: (value: T) => number): [number, T[]][] {
  return [...groupBy(values, keyOf)].sort(([a], [b]) => a - b);
}

/** A hook's figures, or else the fields that it read in vain. Whatever it made of their absence is void. */
function callHook(hook: MetricsHook, tasks: readonly Fields[][]): { extra?: ExtraMetrics; needed_fields?: string[] } {
  const needed = new Set<string>();
  try {
    const extra = hook(tasks.map((rollouts) => rollouts.map((rollout) => watched(rollout, needed))));
    if (needed.size === 0) return { extra };
  } catch (error) {
    if (needed.size === 0) throw error;
  }
  return { needed_fields: [...needed] };
}

/** Metrics in NeMo Gym's shape. A masked rollout enters no figure, and is counted under `coverage/`. */
export function aggregateMetrics(rollouts: readonly Fields[], hook?: MetricsHook): AggregateMetrics {
  const scored = rollouts
    .filter((rollout) => !isMasked(rollout))
    .sort((a, b) => taskOf(a) - taskOf(b) || repeatOf(a) - repeatOf(b))
    .map((rollout) => ({ rollout, figures: figuresOf(rollout) }));
  const figuresIn = (group: typeof scored): Figures[] => group.map(({ figures }) => figures);
  const expected = groupBy(rollouts, taskOf);
  const tasks = sortedGroups(scored, ({ rollout }) => taskOf(rollout));
  const repeats = sortedGroups(scored, ({ rollout }) => repeatOf(rollout));

  const group_level_metrics = tasks.map(([task, group]) => {
    const wanted = expected.get(task)?.length ?? group.length;
    return {
      _ng_task_index: task,
      ...describe(figuresIn(group), basicStats),
      sample: { agent_ref: group[0]?.rollout.agent_ref ?? { name: 'agent' } },
      num_rollouts: group.length,
      expected_num_rollouts: wanted,
      missing_num_rollouts: wanted - group.length,
      reward_profile_completion_pct: (100 * group.length) / wanted,
      rollout_infos: group.map(({ rollout, figures }) => {
        const repeat = repeatOf(rollout);
        return { rollout_id: `${task}:${repeat}`, _ng_task_index: task, _ng_rollout_index: repeat, ...figures };
      }),
    };
  });
  const repeat_level_metrics = (repeats.length > 1 ? repeats : []).map(([repeat, group]) => ({
    _ng_rollout_index: repeat,
    sample_count: group.length,
    missing_count: tasks.length - group.length,
    ...describe(figuresIn(group), repeatStats),
  }));
  const acrossRepeats = describe(
    repeat_level_metrics.map(meansIn),
    (sorted) => ({ ...basicStats(sorted), ...intervalStats(sorted, 'se') }),
    '_across_repeats',
  );
  const coverage = scored.length < rollouts.length && {
    'coverage/measured_rollouts': scored.length,
    'coverage/masked_rollouts': rollouts.length - scored.length,
    'coverage/measured_tasks': tasks.length,
    'coverage/fully_masked_tasks': expected.size - tasks.length,
  };
  const general = describe(figuresIn(scored), basicStats);
  const rolloutsIn = (group: typeof scored): Fields[] => group.map(({ rollout }) => rollout);
  const { extra, needed_fields } =
    hook && tasks.length > 0
      ? callHook(
          hook,
          tasks.map(([, group]) => rolloutsIn(group)),
        )
      : {};
  const own = Object.fromEntries((extra?.key ?? []).map((key) => [key, extra?.metrics[key] ?? general[key]]));
  const num_repeats = new Set(rollouts.map(repeatOf)).size;
  return {
    agent_metrics: { ...general, ...acrossRepeats, ...coverage, ...extra?.metrics, num_repeats },
    key_metrics: { ...own, ...meansIn(general), ...coverage },
    group_level_metrics,
    repeat_level_metrics,
    ...(needed_fields && { needed_fields }),
  };
}
