/** Ranks a group's answers by judging them in pairs. */
import { answerOf, type CallContext, Failure, type ModelResponse, mean } from 'ng-gym';
import { Scope } from 'ng-gym/toolkit';
import { withBonuses } from './bonuses.ts';
import type { Config } from './config.ts';
import type { PairJudge, Prompt, Scores } from './judge.ts';

type Pair = readonly [first: number, second: number];

export interface Comparison extends Scores {
  readonly response_i: number;
  readonly response_j: number;
  readonly judge_idx: number;
}

export interface Ranking {
  readonly rewards: readonly number[];
  readonly comparison_results: readonly Comparison[];
  readonly metrics: Readonly<Record<string, number>>;
}

function pairsOf(count: number, { comparison_strategy, ask_both_orders }: Config): Pair[] {
  const members = Array.from({ length: count }, (_, at) => at);
  const isCircle = comparison_strategy === 'circular';
  const pairs = members.flatMap((i) => (isCircle ? [(i + 1) % count] : members.slice(i + 1)).map((j): Pair => [i, j]));
  // A circle of two has both orders already.
  return ask_both_orders && !(isCircle && count === 2) ? [...pairs, ...pairs.map(([i, j]): Pair => [j, i])] : pairs;
}

/** A member's score in one comparison. The ranking parts equal scores, but takes neither off the scale. */
function scoreOf(member: number, { response_i, score_1, score_2, ranking }: Comparison): number {
  if (score_1 !== score_2) return member === response_i ? score_1 : score_2;
  const lead = member === response_i ? 3.5 - ranking : ranking - 3.5;
  return Math.min(5, Math.max(1, score_1 + lead));
}

function metricsOf(comparisons: readonly Comparison[]): Ranking['metrics'] {
  const scores = comparisons.flatMap(({ score_1, score_2 }) => [score_1, score_2]);
  const middle = mean(scores);
  return {
    mean_individual_score: middle,
    std_individual_score: Math.sqrt(mean(scores.map((score) => (score - middle) ** 2))),
    tiebreak_usage_rate: mean(comparisons.map(({ score_1, score_2 }) => Number(score_1 === score_2))),
  };
}

/** It needs two responses or more. If one pair has no verdict, no member has a reward. */
export async function rank(
  prompt: Prompt,
  responses: readonly ModelResponse[],
  { config, state: judge, call }: CallContext<Config, PairJudge>,
): Promise<Ranking> {
  // All pairs are asked at once, so the shorter deadline is the one that passes.
  const seconds = Math.min(config.judge_request_timeout_s, config.cohort_evaluation_timeout_s);
  const late = (): Failure =>
    new Failure(
      'judge_failed',
      `the judge took over ${seconds} s (judge_request_timeout_s, cohort_evaluation_timeout_s)`,
    );
  const scope = new Scope(call.signal, { ms: seconds * 1000, failure: late });
  const answers = responses.map(answerOf);
  const rounds = Array.from({ length: config.num_judges_per_comparison }, (_, judge_idx) =>
    pairsOf(responses.length, config).map(async ([response_i, response_j]): Promise<Comparison> => {
      const pair = [answers[response_i] ?? '', answers[response_j] ?? ''] as const;
      return {
        response_i,
        response_j,
        judge_idx,
        ...(await judge(prompt, pair, judge_idx, { ...call, signal: scope.signal })),
      };
    }),
  );
  const comparisons = await Promise.all(rounds.flat()).finally(() => {
    scope.abort(new Failure('cancelled', 'another pair of its group has no verdict'));
    scope.end();
  });
  const base = responses.map((_, member) =>
    mean(
      comparisons
        .filter((each) => each.response_i === member || each.response_j === member)
        .map((each) => scoreOf(member, each)),
    ),
  );
  return {
    rewards: withBonuses(base, responses, config),
    comparison_results: comparisons,
    metrics: metricsOf(comparisons),
  };
}
