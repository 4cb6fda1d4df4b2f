import type { ExtraMetrics } from '../../contract/define.ts';
import { isMasked } from '../../contract/rollout.ts';
import type { AggregateMetrics, Fields } from '../../contract/wire.ts';
import { asArray, type Listing, listingOf, NumberList } from '../../support/lists.ts';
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

/** The values of each field. */
class Columns {
  rows = 0;
  readonly lists = new Map<string, NumberList>();

  add(row: Figures): void {
    this.rows++;
    for (const key in row)
      (this.lists.get(key) ?? this.lists.set(key, new NumberList()).get(key))?.push(row[key] as number);
  }
}

function columnsOf(rows: readonly Figures[]): Columns {
  const columns = new Columns();
  for (const row of rows) columns.add(row);
  return columns;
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
function describe({ lists }: Columns, stats: (sorted: Float64Array) => Figures, suffix = ''): Figures {
  const described: Figures = {};
  for (const [field, column] of lists) {
    for (const [name, value] of Object.entries(stats(column.view().sort())))
      described[`${name}${suffix}/${field}`] = value;
  }
  return described;
}

const meansIn = (figures: Figures): Figures =>
  Object.fromEntries(
    Object.entries(figures).filter(([key]) => key.startsWith('mean/') && !IDENTIFIER.test(key.slice(5))),
  );

/** A hook's figures, or else the fields that it read in vain. Whatever it made of their absence is void. */
function callHook(
  hook: MetricsHook,
  tasks: Listing<readonly Fields[]>,
  lazily: boolean,
): { extra?: ExtraMetrics; needed_fields?: string[] } {
  const needed = new Set<string>();
  const lazy = asArray({
    length: tasks.length,
    at: (index) => tasks.at(index).map((rollout) => watched(rollout, needed)),
  });
  try {
    const extra = hook(lazily ? lazy : [...lazy]);
    if (needed.size === 0) return { extra };
  } catch (error) {
    if (needed.size === 0) throw error;
  }
  return { needed_fields: [...needed] };
}

function taskMetrics(rollouts: readonly Fields[], masked: number): Fields {
  const [task, figures, wanted] = [taskOf(rollouts[0] as Fields), rollouts.map(figuresOf), rollouts.length + masked];
  return {
    _ng_task_index: task,
    ...describe(columnsOf(figures), basicStats),
    sample: { agent_ref: rollouts[0]?.agent_ref ?? { name: 'agent' } },
    num_rollouts: rollouts.length,
    expected_num_rollouts: wanted,
    missing_num_rollouts: masked,
    reward_profile_completion_pct: (100 * rollouts.length) / wanted,
    rollout_infos: rollouts.map(repeatOf).map((repeat, at) => {
      return { rollout_id: `${task}:${repeat}`, _ng_task_index: task, _ng_rollout_index: repeat, ...figures[at] };
    }),
  };
}

/**
 * Metrics in NeMo Gym's shape, from scored rollouts that are sorted by task and repeat. It holds one task at a time, and
 * so do its `group_level_metrics`. With `lazily`, so does the list that the hook gets.
 */
export function aggregateTasks(
  tasks: Listing<readonly Fields[]>,
  masked: readonly Fields[],
  hook?: MetricsHook,
  lazily = false,
): AggregateMetrics {
  const maskedOf = groupBy(masked, taskOf);
  const [all, byRepeat] = [new Columns(), new Map<number, Columns>()];
  let partlyMasked = 0;
  for (const rollouts of asArray(tasks)) {
    partlyMasked += Number(maskedOf.has(taskOf(rollouts[0] as Fields)));
    for (const rollout of rollouts) {
      const [figures, repeat] = [figuresOf(rollout), repeatOf(rollout)];
      all.add(figures);
      (byRepeat.get(repeat) ?? byRepeat.set(repeat, new Columns()).get(repeat))?.add(figures);
    }
  }
  const repeats = byRepeat.size > 1 ? [...byRepeat].sort(([a], [b]) => a - b) : [];
  const repeat_level_metrics = repeats.map(([repeat, columns]) => ({
    _ng_rollout_index: repeat,
    sample_count: columns.rows,
    missing_count: tasks.length - columns.rows,
    ...describe(columns, repeatStats),
  }));
  const acrossRepeats = describe(
    columnsOf(repeat_level_metrics.map(meansIn)),
    (sorted) => ({ ...basicStats(sorted), ...intervalStats(sorted, 'se') }),
    '_across_repeats',
  );
  const coverage = masked.length > 0 && {
    'coverage/measured_rollouts': all.rows,
    'coverage/masked_rollouts': masked.length,
    'coverage/measured_tasks': tasks.length,
    'coverage/fully_masked_tasks': maskedOf.size - partlyMasked,
  };
  const general = describe(all, basicStats);
  const { extra, needed_fields } = hook && tasks.length > 0 ? callHook(hook, tasks, lazily) : {};
  const own = Object.fromEntries((extra?.key ?? []).map((key) => [key, extra?.metrics[key] ?? general[key]]));
  const num_repeats = new Set([...byRepeat.keys(), ...masked.map(repeatOf)]).size;
  const ofTask = (rollouts: readonly Fields[]): Fields =>
    taskMetrics(rollouts, maskedOf.get(taskOf(rollouts[0] as Fields))?.length ?? 0);
  return {
    agent_metrics: { ...general, ...acrossRepeats, ...coverage, ...extra?.metrics, num_repeats },
    key_metrics: { ...own, ...meansIn(general), ...coverage },
    group_level_metrics: asArray({ length: tasks.length, at: (index) => ofTask(tasks.at(index)) }),
    repeat_level_metrics,
    ...(needed_fields && { needed_fields }),
  };
}

/** Metrics in NeMo Gym's shape. A masked rollout enters no figure, and is counted under `coverage/`. */
export function aggregateMetrics(rollouts: readonly Fields[], hook?: MetricsHook): AggregateMetrics {
  const scored = rollouts
    .filter((rollout) => !isMasked(rollout))
    .sort((a, b) => taskOf(a) - taskOf(b) || repeatOf(a) - repeatOf(b));
  const metrics = aggregateTasks(listingOf([...groupBy(scored, taskOf).values()]), rollouts.filter(isMasked), hook);
  return { ...metrics, group_level_metrics: [...metrics.group_level_metrics] };
}
