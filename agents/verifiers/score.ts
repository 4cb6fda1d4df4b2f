import { Failure, type Fields, type Log, type Verdict } from 'ng-gym';

/** What the environment concluded about one of its agents' runs. A number that is not finite arrives as null. */
export interface Score {
  /** v1: the run's id, which its model calls carry. */
  readonly session?: string;
  readonly role?: string | null;
  readonly trainable?: boolean;
  /** Classic: the ids of the replies that make up the rollout, as opposed to the environment's own calls. */
  readonly replies?: readonly string[];
  readonly reward: number | null;
  /** Each function's score by name, before weighting. */
  readonly metrics: Readonly<Record<string, number | null>>;
  readonly weights: readonly (readonly [name: string, weight: number])[];
  readonly stop_condition: string | null;
  readonly completion?: unknown;
  readonly info?: Fields;
}

const TOLERANCE = 1e-9;
const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** Dividing by a sum of zero is undefined, and by a negative one would reward the worse answer. */
function divisorOf(weights: readonly number[], log: Log): number {
  const total = sum(weights);
  if (total > TOLERANCE) return total;
  if (weights.length > 0) log.warnOnce('the reward weights have no positive sum, so they are used as they are');
  return 1;
}

export function verdictOf(score: Score, normalize: boolean, log: Log): Verdict {
  const { metrics, weights, info } = score;
  if (score.reward === null) {
    const culprits = Object.keys(metrics).filter((name) => metrics[name] === null);
    throw new Failure('verifier_error', `${culprits.join(', ') || 'the rubric'} gave no finite reward`);
  }
  const divisor = normalize
    ? divisorOf(
        weights.map(([, weight]) => weight),
        log,
      )
    : 1;
  const reward = score.reward / divisor;
  const weighted = weights.filter(([, weight]) => weight !== 0);
  const shares = Object.fromEntries(
    weighted.map(([name, weight]) => [name, ((metrics[name] ?? 0) * weight) / divisor]),
  );
  // A rubric may total in a way of its own, and trainers demand that the components add up.
  const addsUp = weighted.length > 0 && Math.abs(sum(Object.values(shares)) - reward) < TOLERANCE;
  return {
    reward,
    raw_reward: score.reward,
    metrics,
    // At the top level too, where a run's aggregate metrics look.
    ...Object.fromEntries(Object.entries(metrics).map(([name, value]) => [`metrics/${name}`, value])),
    ...(addsUp && { reward_components: shares }),
    vf_stop_condition: score.stop_condition,
    ...(score.completion !== undefined && { vf_completion: score.completion }),
    ...(info && Object.keys(info).length > 0 && { vf_info: info }),
  };
}
