import { isObject } from '../contract/json.ts';
import type { UsageByModel } from '../contract/links.ts';
import type { Fields } from '../contract/wire.ts';
import {
  Breakdown,
  ByTask,
  type RangedEstimate,
  rangedEstimates,
  type TaskEstimate,
  tabulate,
} from '../rewards/metrics/breakdown.ts';
import { type Estimate, groupBy, mean } from '../rewards/metrics/statistics.ts';
import { chargeUsage } from '../runtime/usage.ts';
import { Spellings } from './spellings.ts';
import { Unanswered } from './unanswered.ts';

/** The figures of a run's closing report. `ng report` gives the same, and more. */
export interface Summary {
  readonly rollouts: number;
  readonly tasks: number;
  readonly failures: number;
  readonly not_run: number;
  /** Over tasks, each the mean of its rollouts. Null if nothing was scored. */
  readonly mean_reward: number | null;
  readonly stderr: number | null;
  readonly ci95: Estimate['ci95'];
  /** The lowest and the highest reward. */
  readonly reward_range: readonly [number, number] | null;
  readonly by_axis: Readonly<Record<string, TaskEstimate>>;
  /** In multi-agent episodes. `rollouts` counts the episodes that the seat played in. */
  readonly by_seat: Readonly<Record<string, RangedEstimate>>;
  /** The seat whose reward stands for a multi-agent episode in `mean_reward`. Null for a single agent. */
  readonly lead_seat: string | null;
  /** Scored rollouts that ended early, by why. */
  readonly stop_conditions: Readonly<Record<string, number>>;
  /** Says so, with the likely cause, if hardly any reply had an answer for the verifier to score. */
  readonly no_answer_notice: string | null;
  readonly tokens: UsageByModel;
  readonly failures_by_kind: Readonly<Record<string, { readonly count: number; readonly example: string }>>;
}

/** The agent that made a rollout. */
export function agentOf({ agent_ref }: Fields): string | undefined {
  return isObject(agent_ref) && typeof agent_ref.name === 'string' ? agent_ref.name : undefined;
}

/** The traces of a multi-agent episode. A single-agent rollout has none. */
export function tracesIn({ traces }: Fields): Fields[] {
  const all = Array.isArray(traces) ? traces.filter(isObject) : [];
  return all.length > 1 || (all.length === 1 && seatOf(all[0] as Fields) !== 'policy') ? all : [];
}

export const seatOf = ({ agent }: Fields): string => String((isObject(agent) && agent.name) || 'policy');

/** NeMo Gym's rows record only the policy's tokens. */
function usageIn({ _ng_usage, response }: Fields): Fields {
  if (isObject(_ng_usage)) return _ng_usage;
  return isObject(response) && isObject(response.usage) ? { policy_model: { ...response.usage, calls: 1 } } : {};
}

/** Takes a run's rollouts one at a time, and keeps only their numbers. */
export class Tally {
  readonly rewards = new ByTask();
  readonly axisSpellings = new Spellings();
  readonly #axes = new Breakdown();
  readonly #seats = new Breakdown();
  #leadSeat: string | null = null;
  readonly #unanswered = new Unanswered();
  readonly #stops = new Map<string, number>();
  readonly #failures = new Map<string, { count: number; example: string }>();
  readonly #tokens: UsageByModel = Object.create(null);
  #lowest = Number.POSITIVE_INFINITY;
  #highest = Number.NEGATIVE_INFINITY;

  score(row: Fields, task: unknown, reward: number): void {
    const { axis, stop_condition: stop } = row;
    this.rewards.add(task, reward);
    this.#lowest = Math.min(this.#lowest, reward);
    this.#highest = Math.max(this.#highest, reward);
    if (axis !== undefined && typeof axis !== 'object')
      this.#axes.add(this.axisSpellings.keyOf(String(axis)), task, reward);
    if (row.traces) this.#addSeats(tracesIn(row), task);
    if (typeof stop === 'string') this.#stops.set(stop, (this.#stops.get(stop) ?? 0) + 1);
    this.#unanswered.add(row);
    this.#charge(row);
  }

  fail(row: Fields, kind: string, reason: string): void {
    const own = this.#failures.get(kind) ?? { count: 0, example: reason };
    this.#failures.set(kind, { ...own, count: own.count + 1 });
    this.#charge(row);
  }

  summary(planned: number): Summary {
    const rollouts = this.rewards.count;
    const overall = rollouts > 0 ? this.rewards.estimate() : undefined;
    const failures = [...this.#failures.values()].reduce((sum, { count }) => sum + count, 0);
    return {
      rollouts,
      tasks: this.rewards.tasks.size,
      failures,
      not_run: Math.max(0, planned - rollouts - failures),
      mean_reward: overall?.mean ?? null,
      stderr: overall?.stderr ?? null,
      ci95: overall?.ci95 ?? null,
      reward_range: overall ? [this.#lowest, this.#highest] : null,
      by_axis: this.axisSpellings.named(this.#axes.estimates()),
      by_seat: rangedEstimates(this.#seats),
      lead_seat: this.#leadSeat,
      stop_conditions: tabulate(this.#stops, (times) => times),
      no_answer_notice: this.#unanswered.notice(rollouts),
      tokens: { ...this.#tokens },
      failures_by_kind: tabulate(this.#failures, (own) => own),
    };
  }

  #addSeats(traces: readonly Fields[], task: unknown): void {
    const scored = traces.filter(({ reward }) => typeof reward === 'number');
    for (const [seat, own] of groupBy(scored, seatOf))
      this.#seats.add(seat, task, mean(own.map(({ reward }) => reward as number)));
    // A harness may hold several conversations in the one seat.
    if (traces.every((trace) => seatOf(trace) === 'policy')) return;
    const lead = scored.find(({ agent }) => isObject(agent) && agent.trainable) ?? scored[0];
    if (lead) this.#leadSeat ??= seatOf(lead);
  }

  #charge(row: Fields): void {
    for (const [model, used] of Object.entries(usageIn(row))) {
      if (!isObject(used)) continue;
      chargeUsage(this.#tokens, model, {
        calls: Number(used.calls) || 0,
        input_tokens: Number(used.input_tokens) || 0,
        output_tokens: Number(used.output_tokens) || 0,
      });
    }
  }
}

export function summarise(scored: Iterable<Fields>, failed: readonly Fields[], planned: number): Summary {
  const tally = new Tally();
  for (const row of scored) tally.score(row, row._ng_task_index, Number(row.reward));
  for (const row of failed) tally.fail(row, String(row.failure_kind), String(row.failure_reason));
  return tally.summary(planned);
}
