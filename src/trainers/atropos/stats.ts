/** Training figures since the last report, under Atropos's names. */

import type { Episode } from '../../contract/episode.ts';
import type { Fields } from '../../contract/wire.ts';
import { groupBy, mean, quantile } from '../../rewards/metrics/statistics.ts';
import { environmentFigures, type Played, prefixed, rewardFigures, summarize, transcript } from '../figures.ts';
import { trainedLength } from '../samples.ts';
import type { Entry, Figures } from '../trackers/tracker.ts';
import type { Members } from './groups.ts';
import type { Env } from './settings.ts';

/** A trainer that is stalled while groups keep being dropped must not fill the memory. */
const MOST_KEPT = 100_000;

function spreadOf(values: readonly number[]): Figures {
  if (values.length === 0) return {};
  const sorted = Float64Array.from(values).sort();
  const centre = mean(values);
  const std = Math.sqrt(mean(values.map((value) => (value - centre) ** 2)));
  return { mean: centre, std, min: sorted[0] as number, max: sorted.at(-1) as number };
}

/** The named parts of a reward: its components, or the reward functions of a Verifiers environment. */
function partsOf(digest: Fields): [string, unknown][] {
  const functions = Object.entries(digest).filter(([name]) => name.startsWith('metrics/'));
  const renamed = functions.map(([name, value]): [string, unknown] => [name.slice('metrics/'.length), value]);
  return [...Object.entries(digest.reward_components ?? {}), ...renamed].filter(([, value]) => value !== null);
}

type Series =
  | 'task_duration'
  | 'succeeded_task_duration'
  | 'mainloop_timings'
  | 'workers_added_per_attempt'
  | 'request_time'
  | 'completion_length';

export class Stats {
  /** Over the whole run. */
  readonly totals = { episodes: 0, failed_episodes: 0, groups: 0, sent: 0, dropped: {} as Figures };
  /** The last failure of each kind. */
  readonly failures = new Map<string, string>();
  #series = new Map<Series, number[]>();
  #tasks: Played[] = [];
  #digests: Fields[] = [];
  readonly #rollouts: Members[number][][] = [];

  constructor(
    private readonly env: Env,
    /** Each agent's environment. */
    private readonly names: Readonly<Record<string, string>>,
  ) {}

  /** The rollouts since the last report, as an agent's own metrics take them. */
  get digests(): readonly Fields[] {
    return this.#digests;
  }

  observe(series: Series, value: number): void {
    const values = this.#series.get(series) ?? [];
    if (values.length < MOST_KEPT) values.push(value);
    this.#series.set(series, values);
  }

  played(agent: string, episodes: readonly Episode[], digests: readonly Fields[]): void {
    this.totals.episodes += episodes.length;
    for (const { errors } of episodes.filter(({ ok }) => !ok)) {
      this.totals.failed_episodes++;
      this.failures.set(errors[0]?.failure_kind ?? 'agent_run_error', errors[0]?.message ?? '');
    }
    if (this.#digests.length >= MOST_KEPT || this.#tasks.length >= MOST_KEPT) return;
    this.#tasks.push({ agent, episodes: episodes.map(summarize) });
    this.#digests.push(...digests);
  }

  dropped(reason: string): void {
    this.totals.dropped[reason] = (this.totals.dropped[reason] ?? 0) + 1;
  }

  kept(members: Members): void {
    const { num_rollouts_per_group_for_logging: shown, num_rollouts_to_keep } = this.env;
    for (const sample of members) this.observe('completion_length', trainedLength(sample));
    if (this.#rollouts.push(members.slice(0, shown < 0 ? undefined : shown)) > num_rollouts_to_keep) {
      this.#rollouts.shift();
    }
  }

  /** Gives the figures and starts afresh. `prefix` is `WANDB_NAME_` when serving. */
  report(step: number, prefix: string, maxTokens: number): Entry {
    const of = (series: Series): number[] => this.#series.get(series) ?? [];
    const { sent, groups, dropped, failed_episodes } = this.totals;
    const { mean: length, ...lengths } = spreadOf(of('completion_length'));
    const nearLimit = mean(of('completion_length').map((each) => Number(each > 0.95 * maxTokens)));
    const times = spreadOf(of('request_time'));
    const own: Figures = {
      ...prefixed('train/', {
        ...rewardFigures(this.#tasks.map(({ episodes }) => episodes)),
        items_sent_to_api: sent,
        failed_episodes,
      }),
      ...prefixed('train/groups_dropped/', dropped),
      ...(length !== undefined && { 'train/completion_lengths': length }),
      ...prefixed('train/completion_lengths_', { ...lengths, ...(maxTokens > 0 && { p95: nearLimit }) }),
      ...prefixed('metrics/', this.#groupFigures(groups)),
    };
    for (const series of this.#series.keys()) {
      if (series === 'request_time' || series === 'completion_length') continue;
      Object.assign(own, prefixed(`train_perf/${series}_`, spreadOf(of(series))));
    }
    const slowest = quantile(Float64Array.from(of('request_time')).sort(), 0.99);
    const server = { avg: times.mean as number, std: times.std as number, '99p': slowest };
    const metrics = {
      ...prefixed(prefix, own),
      ...prefixed('server/server_0_request_time_', server),
      ...environmentFigures('train', this.names, this.#tasks),
    };
    const rows = this.#rollouts
      .splice(0)
      .flatMap((group) => group.map((one) => [transcript(one.messages), one.reward]));
    [this.#series, this.#tasks, this.#digests] = [new Map(), [], []];
    const tables = { [`${prefix}train/rollouts`]: { columns: ['text', 'score'], rows } };
    return rows.length > 0 ? { step, metrics, tables } : { step, metrics };
  }

  /** The names of Atropos's adapter for Verifiers, which has one for each reward function too. */
  #groupFigures(groups_total: number): Figures {
    const scored = this.#tasks.map(({ episodes }) => episodes.flatMap(({ lead }) => lead?.reward ?? []));
    const compared = scored.filter(({ length }) => length > 1);
    const identical = compared.filter((rewards) => new Set(rewards).size === 1).length;
    const traces = this.#tasks.flatMap(({ episodes }) => episodes).flatMap(({ ok, traces }) => (ok ? traces : []));
    const [rewards, turns] = [spreadOf(scored.flat()), spreadOf(traces.map(({ num_turns }) => num_turns))];
    const parts = groupBy(this.#digests.flatMap(partsOf), ([name]) => name);
    const named = [...parts].map(([name, entries]) => [name, mean(entries.map(([, value]) => Number(value)))]);
    return {
      ...Object.fromEntries(named),
      mean_reward: rewards.mean,
      reward_std: rewards.std,
      avg_num_turns: turns.mean,
      max_num_turns: turns.max,
      groups_total,
      groups_with_identical_scores: identical,
      identical_score_rate: identical / compared.length,
    };
  }
}
