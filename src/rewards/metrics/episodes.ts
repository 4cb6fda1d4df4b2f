/** Figures for each seat. Every k counts episodes, however many traces a seat has in one. */
import type { Trace } from '../../contract/episode.ts';
import { isMasked } from '../../contract/rollout.ts';
import type { Fields } from '../../contract/wire.ts';
import { groupBy, mean } from './statistics.ts';

type Figures = Record<string, number>;
type TraceSummary = Pick<Trace, 'agent' | 'reward' | 'num_turns'> & { readonly result?: Fields };

/** As much of an episode as its metrics need. */
export interface EpisodeSummary {
  readonly ok: boolean;
  readonly traces: readonly TraceSummary[];
}

/** One seat's traces, by task and then by episode. */
type Plays = readonly (readonly (readonly TraceSummary[])[])[];

const hasAny = ({ length }: { readonly length: number }): boolean => length > 0;

/** A figure of each episode, by task: the mean over the seat's traces that have it. */
function byEpisode(plays: Plays, figure: (trace: TraceSummary) => unknown): number[][] {
  const numbers = (traces: readonly TraceSummary[]): number[] =>
    traces.map(figure).flatMap((value) => (typeof value === 'number' || typeof value === 'boolean' ? +value : []));
  return plays.map((episodes) => episodes.map(numbers).filter(hasAny).map(mean)).filter(hasAny);
}

/** The mean product of k of the chances, over every way to choose them: C(c, k) / C(n, k) when all are 0 or 1. */
export function chanceOfAll(chances: readonly number[], k: number): number {
  const means = new Float64Array(k + 1).fill(1, 0, 1);
  for (const [index, chance] of chances.entries()) {
    for (let size = Math.min(k, index + 1); size > 0; size--) {
      const share = size / (index + 1);
      means[size] = (1 - share) * (means[size] as number) + share * chance * (means[size - 1] as number);
    }
  }
  return means[k] as number;
}

/** One trace is drawn from each of k episodes, so an episode passes with the share of its traces that do. */
function passRates(rewards: readonly (readonly number[])[]): Figures {
  const figures: Figures = {};
  for (let k = 1; rewards.some(({ length }) => length >= k); k *= 2) {
    const tasks = rewards.filter(({ length }) => length >= k);
    const misses = tasks.map((shares) => shares.map((share) => 1 - share));
    figures[`pass@${k}`] = 1 - mean(misses.map((shares) => chanceOfAll(shares, k)));
    figures[`pass^${k}`] = mean(tasks.map((shares) => chanceOfAll(shares, k)));
  }
  return figures;
}

function figuresOf(plays: Plays, size: number, withPasses: boolean): Figures {
  const traces = plays.flat(2);
  const figures: Figures = { episodes: plays.flat().length, traces: traces.length };
  const average = (name: string, figure: (trace: TraceSummary) => unknown): void => {
    const tasks = byEpisode(plays, figure);
    if (tasks.length > 0) figures[name] = mean(tasks.map(mean));
  };
  average(`avg@${size}`, ({ reward }) => reward);
  average('num_turns', ({ num_turns }) => num_turns);
  for (const field of new Set(traces.flatMap(({ result }) => Object.keys(result ?? {})))) {
    average(`metrics/${field}`, ({ result }) => result?.[field]);
  }
  const binary = withPasses && traces.every(({ reward }) => reward === 0 || reward === 1);
  return binary ? { ...figures, ...passRates(byEpisode(plays, ({ reward }) => reward)) } : figures;
}

/**
 * Metrics named `SUBSET/SEAT/FIGURE`, from the episodes of each task. The subset `all` counts failed episodes and
 * shows untrainable seats; `effective` has neither. A failed episode enters no mean in either.
 * @example seatMetrics([episodes])['effective/solver/pass@2']
 */
export function seatMetrics(groups: readonly (readonly EpisodeSummary[])[]): Figures {
  const size = groups.reduce((most, { length }) => Math.max(most, length), 0);
  const clean = groups.map((episodes) => episodes.filter(({ ok }) => ok));
  const [total, succeeded] = [groups.flat().length, clean.flat().length];
  const metrics: Figures = {
    'all/episodes': total,
    'all/failed_episodes': total - succeeded,
    'effective/episodes': succeeded,
  };
  const seats = new Set(clean.flat().flatMap(({ traces }) => traces.map(({ agent }) => agent.name)));
  for (const subset of ['all', 'effective']) {
    for (const seat of seats) {
      const counts = ({ agent }: TraceSummary): boolean => agent.name === seat && (subset === 'all' || agent.trainable);
      const plays = clean.map((episodes) => episodes.map(({ traces }) => traces.filter(counts)).filter(hasAny));
      if (!plays.some(hasAny)) continue;
      for (const [name, value] of Object.entries(figuresOf(plays, size, subset === 'effective'))) {
        metrics[`${subset}/${seat}/${name}`] = value;
      }
    }
  }
  return metrics;
}

/** `seatMetrics` of a run's rollouts, its failures among them. */
export function seatMetricsOfRows(rollouts: readonly Fields[]): Figures {
  const summary = (row: Fields): EpisodeSummary => {
    const traces = Array.isArray(row.traces) ? (row.traces as TraceSummary[]) : [];
    return { ok: !isMasked(row), traces };
  };
  return seatMetrics([...groupBy(rollouts, (row) => row._ng_task_index).values()].map((rows) => rows.map(summary)));
}
