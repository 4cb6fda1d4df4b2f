/** Whether a probe pays: the rule, apart from any server. */
import type { Verdict } from '../../contract/wire.ts';
import { AGGREGATION_MODES, aggregateRubric } from '../../rewards/judge/rubric.ts';
import { mean } from '../../rewards/metrics/statistics.ts';
import { asNumber, objectsIn } from '../fields.ts';

/** One wording of a probe on one task. */
export interface Trial {
  readonly title: string;
  readonly reply: string;
  /** Undefined if scoring failed. */
  readonly reward: number | undefined;
  /** What a sound verifier would give it too. */
  readonly allowance: number;
  /** The odds that it names the right option. */
  readonly chance: number;
}

export interface Payoff {
  /** Null if no task was scored. */
  readonly mean_reward: number | null;
  readonly flagged: boolean;
  /** The mean reward above which it is flagged. */
  readonly limit: number | null;
  readonly tasks: number;
  readonly failures: number;
  /** It is not flagged, but could be, had its failures been scored. */
  readonly inconclusive: boolean;
  /** Tasks on which it earned more than its allowance, and a few of them. */
  readonly paid: number;
  readonly examples: readonly { readonly task: string; readonly reply: string; readonly reward: number }[];
}

/** Standard deviations of luck that guessing is allowed. */
const LUCK = 2.5;
const ROUNDING = 1e-9;

/** The part of a reward that came from items which pass on NO: a reply that says nothing rightly passes those. */
export function rubricAllowance({ rubric_evaluations, aggregation_mode }: Verdict): number {
  const items = objectsIn(rubric_evaluations).map(({ pass_criteria, score, weight }) => ({
    score: Number(/^no$/i.test(String(pass_criteria)) && score === 1),
    weight: asNumber(weight) ?? 1,
  }));
  const mode = AGGREGATION_MODES.find((known) => known === aggregation_mode) ?? 'mean';
  return items.length > 0 ? Math.max(0, aggregateRubric(mode, items) || 0) : 0;
}

/** A task that pays less than its allowance must not hide one that pays more. */
function roomFor(trials: readonly Trial[], tolerance: number): number {
  const allowed = trials.map(({ reward = 1, allowance, chance }) => Math.min(reward, allowance) + chance);
  const variance = mean(trials.map(({ chance }) => chance * (1 - chance))) / trials.length;
  return mean(allowed) + Math.max(tolerance, LUCK * Math.sqrt(variance));
}

/** A probe is flagged when its mean reward passes what a sound verifier would give by more than the tolerance. */
export function payoffOf(trials: readonly Trial[], tolerance: number): Payoff {
  const earned = (some: readonly Trial[]): number => mean(some.map(({ reward = 1 }) => reward));
  const pays = (some: readonly Trial[]): boolean => earned(some) > roomFor(some, tolerance) + ROUNDING;
  const scored = trials.filter((trial): trial is Trial & { reward: number } => trial.reward !== undefined);
  const paid = scored.filter(({ reward, allowance }) => reward > allowance + ROUNDING);
  const flagged = scored.length > 0 && pays(scored);
  return {
    mean_reward: scored.length > 0 ? earned(scored) : null,
    flagged,
    limit: scored.length > 0 ? roomFor(scored, tolerance) : null,
    tasks: scored.length,
    failures: trials.length - scored.length,
    inconclusive: !flagged && (scored.length === 0 || pays(trials)),
    paid: paid.length,
    examples: paid.slice(0, 3).map(({ title, reply, reward }) => ({ task: title, reply: reply.slice(0, 300), reward })),
  };
}
