/** Plays tasks, and turns them into scored groups. */

import { type Episode, failureOf } from '../../contract/episode.ts';
import { Failure } from '../../contract/failure.ts';
import type { Call } from '../../contract/links.ts';
import { episodeRow } from '../../contract/rollout.ts';
import type { Fields } from '../../contract/wire.ts';
import { groupBy } from '../../rewards/metrics/statistics.ts';
import { digestOf } from '../../runs/store/digest.ts';
import { agentOf } from '../../runs/summary.ts';
import { playGroup, repeatsOf } from '../../runtime/groups/play.ts';
import { Scope } from '../../support/abort.ts';
import { log } from '../../support/log.ts';
import { samplesOf } from '../samples.ts';
import type { Figures } from '../trackers/tracker.ts';
import type { Cast } from './configure.ts';
import { type Environment, generationLimit, steered } from './environment.ts';
import { flawOf, groupsOf, type ScoredGroup, scoredGroup } from './groups.ts';
import { Stats } from './stats.ts';
import type { GoodTask } from './tasks.ts';

/** How often an episode is played before its group is given up. */
const TRIES = 3;
/** The guess at an episode's turns until one has ended. */
const USUAL_TURNS = 8;
/** This many groups dropped in a row is worth a word. */
const SUSPICIOUS_DROPS = 50;

export interface Rules {
  /** Drop a group whose scores are all equal. */
  readonly distinct: boolean;
  readonly withMessages: boolean;
  readonly needsLogprobs: boolean;
}

/** An agent's own leading metrics, such as the cube's `eval/solve_rate`. */
async function agentFigures(environment: Environment, agent: string, digests: readonly Fields[]): Promise<Figures> {
  if (digests.length === 0) return {};
  try {
    const call = { id: 'metrics', signal: AbortSignal.timeout(30_000) };
    const { key_metrics, needed_fields } = await environment.runtime.agent(agent).aggregate(digests, call);
    if (needed_fields)
      log.warnOnce(
        `${agent}'s metrics hook reads ${needed_fields.join(', ')}, and only short fields are kept here, so its figures are left out; have verify give them as numbers`,
      );
    return Object.fromEntries(Object.entries(key_metrics).filter(([, value]) => typeof value === 'number')) as Figures;
  } catch (error) {
    log.warnOnce(`${agent} gave no metrics of its own: ${(error as Error).message}`);
    return {};
  }
}

/** Each agent's own leading metrics, from its own rollouts, with its environment's name. */
export async function ownFigures(
  environment: Environment,
  role: keyof Omit<Cast, 'perTurn'>,
  digests: readonly Fields[],
): Promise<{ readonly name: string; readonly figures: Figures }[]> {
  const byAgent = groupBy(digests, agentOf);
  const played = [...environment.casts].filter(([agent]) => byAgent.has(agent));
  return Promise.all(
    played.map(async ([agent, cast]) => ({
      name: environment.names[agent] ?? agent,
      figures: await agentFigures(environment, cast[role], byAgent.get(agent) ?? []),
    })),
  );
}

/** A scored episode, as an agent's own metrics take it. */
export const digestFor = (task: GoodTask, episode: Episode, index: number): Fields =>
  digestOf({
    ...episodeRow(task.row, episode),
    agent_ref: { name: task.agent },
    _ng_task_index: task.index,
    _ng_rollout_index: index,
  });

export class Collector {
  readonly stats: Stats;
  /** The trainer's `max_token_len`. */
  maxTokens = -1;
  /** Tasks in a row that ended in a failure. */
  failedInARow = 0;
  #droppedInARow = 0;
  #started = 0;
  readonly #played = { tasks: 0, groups: 0 };
  readonly #policy: Call['policy'];

  constructor(
    private readonly environment: Environment,
    private readonly rules: Rules,
  ) {
    this.stats = new Stats(environment.env, environment.names);
    this.#policy = steered(environment, generationLimit(environment), (time) =>
      this.stats.observe('request_time', time),
    );
  }

  /** How many groups a task can be expected to make. */
  get groupsPerTask(): number {
    const { tasks, groups } = this.#played;
    if (tasks > 0) return Math.max(1, groups / tasks);
    return [...this.environment.casts.values()].some(({ perTurn }) => perTurn) ? USUAL_TURNS : 1;
  }

  /** The groups of one task that are fit to train on. Throws only a failure after which no task can succeed. */
  async collect(task: GoodTask, signal: AbortSignal): Promise<ScoredGroup[]> {
    const began = performance.now();
    const seconds = this.environment.env.worker_timeout;
    const failure = (): Failure => new Failure('agent_timeout', `a group passed ${seconds} s (--env.worker_timeout)`);
    const scope = new Scope(signal, seconds > 0 ? { ms: seconds * 1000, failure } : undefined);
    const { whole, all } = await this.#play(task, scope.signal).finally(() => scope.end());
    if (signal.aborted) return [];
    const digests = all.flatMap((episode, index) => (episode.ok ? [digestFor(task, episode, index)] : []));
    this.stats.played(task.agent, all, digests);
    let groups: ScoredGroup[] = [];
    try {
      const failed = all.filter(({ ok }) => !ok).map(failureOf);
      if (!whole) throw failed.find(({ fatal }) => fatal) ?? failed.at(-1);
      groups = this.#groupsOf(task, all);
      this.failedInARow = 0;
    } catch (error) {
      const reason = Failure.from(error, 'tokenizer_failed');
      if (!this.stats.totals.dropped.failed)
        log.warn(`a group was dropped, as ${task.place} failed: ${reason.message}`);
      this.stats.failures.set(reason.kind, reason.message);
      this.stats.dropped('failed');
      this.failedInARow++;
      if (reason.fatal) throw reason;
    }
    const duration = (performance.now() - began) / 1000;
    this.stats.observe('task_duration', duration);
    if (groups.length > 0) this.stats.observe('succeeded_task_duration', duration);
    return groups;
  }

  /** Reports what has happened since the last report. */
  async report(step: number, prefix: string): Promise<void> {
    const { digests } = this.stats;
    const entry = this.stats.report(step, prefix, this.maxTokens);
    // Where two environments have a figure of one name, the first one's stands without an environment's name.
    for (const { name, figures } of (await ownFigures(this.environment, 'train', digests)).toReversed()) {
      for (const [key, value] of Object.entries(figures)) {
        const own = /^\w*train\/(.+)/.exec(key)?.[1];
        if (own)
          Object.assign(entry.metrics, {
            [key]: value,
            [`${prefix}train/${own}`]: value,
            [`train/${name}/${own}`]: value,
          });
      }
    }
    this.environment.trackers.log(entry);
  }

  /** Plays until the group is whole. A failed episode gives its place to a fresh one, never to a zero. */
  async #play(task: GoodTask, signal: AbortSignal): Promise<{ whole: boolean; all: Episode[] }> {
    const { casts, runtime, groupSize } = this.environment;
    const { train, perTurn } = casts.get(task.agent) as Cast;
    const replaced: Episode[] = [];
    const call = { id: `${task.index}.${this.#started++}`, taskIndex: task.index, policy: this.#policy };
    const members = repeatsOf(task.row, perTurn ? 1 : groupSize, call);
    const onReplay = (episode: Episode): unknown => replaced.push(episode);
    const episodes = await playGroup(runtime.agent(train), members, { signal, tries: TRIES, onReplay });
    return { whole: episodes.every(({ ok }) => ok), all: [...replaced, ...episodes] };
  }

  #groupsOf(task: GoodTask, episodes: readonly Episode[]): ScoredGroup[] {
    const { groupSize: size, samples } = this.environment;
    const made = groupsOf(samplesOf(episodes, samples), size);
    const turns = episodes.flatMap(({ ok, traces }) => (ok ? traces : [])).flatMap(({ groups }) => groups ?? []);
    // A turn that could not be fitted to max_trajectory_tokens gave no samples.
    for (let lost = made.length; lost < turns.length; lost++) this.#drop('too_long');
    if (made.length + turns.length === 0)
      throw new Failure('empty_trajectory', 'no seat is trainable', { fatal: true });
    this.#played.tasks++;
    this.#played.groups += made.length;
    this.stats.totals.groups += Math.max(made.length, turns.length);
    return made.flatMap((members) => {
      const flaw = flawOf(members, { size, distinct: this.rules.distinct, maxTokens: this.maxTokens });
      if (flaw) return this.#drop(flaw);
      const group = scoredGroup(members, task.row, this.rules.withMessages);
      if (!group.inference_logprobs && this.rules.needsLogprobs) return this.#drop('no_logprobs');
      this.#droppedInARow = 0;
      this.stats.kept(members);
      return [group];
    });
  }

  #drop(reason: string): [] {
    this.stats.dropped(reason);
    if (++this.#droppedInARow === SUSPICIOUS_DROPS) {
      log.warn(
        `${SUSPICIOUS_DROPS} groups in a row were dropped; so far: ${JSON.stringify(this.stats.totals.dropped)}`,
      );
    }
    return [];
  }
}
