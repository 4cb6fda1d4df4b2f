import { UsageError } from '../contract/failure.ts';
import type { Fields } from '../contract/wire.ts';
import { deviation, type Estimate, estimate, mean, pValue } from '../rewards/metrics/statistics.ts';
import { Spellings } from '../runs/spellings.ts';
import { agentOf } from '../runs/summary.ts';
import { groupIn, NO_VALUE } from './fields.ts';
import { matchTasks, type Pair, scoresByGroup, type TaskScores } from './match.ts';
import type { Run } from './run.ts';

/** What B is, beside A. */
export type Conclusion = 'better' | 'worse' | 'no_clear_difference' | 'inconclusive';

export interface CompareOptions {
  /** A dotted field that names the task in both runs. */
  readonly key?: string;
  /** A gap no wider than this is no difference. The default is 0. */
  readonly margin?: number;
  /** Dotted fields, or `agent`, for each of whose values the runs are compared too. */
  readonly by?: readonly string[];
}

export interface Flip {
  readonly title: string;
  /** The task's `Rollout.task` in each run. */
  readonly task_a: string;
  readonly task_b: string;
  readonly a: number;
  readonly b: number;
}

export interface Comparison {
  /** Those that both runs scored. */
  readonly tasks: number;
  /** B minus A. */
  readonly difference: number;
  readonly stderr: number | null;
  readonly ci95: Estimate['ci95'];
  readonly p_value: number | null;
  readonly mean_a: number;
  readonly mean_b: number;
  readonly verdict: Conclusion;
  /** The verdicts that the failures and the unmatched tasks leave possible. */
  readonly possible: readonly Conclusion[];
  /** The difference if all that is missing went against B, and if it all went B's way. */
  readonly difference_range: readonly [number, number];
  /** Tasks in all, for an 80% chance of showing a gap of this size. Null if there is no gap. */
  readonly tasks_needed: number | null;
  readonly matched_by: string;
  readonly unmatched: { readonly a: number; readonly b: number };
  readonly failures: { readonly a: number; readonly b: number };
  /** The tasks whose mean reward changed, the largest change first. */
  readonly flipped: { readonly improved: readonly Flip[]; readonly regressed: readonly Flip[] };
  readonly notices: readonly string[];
}

export interface RunComparison extends Comparison {
  /** By field, then by its value. */
  readonly by: Readonly<Record<string, Readonly<Record<string, Comparison>>>>;
  /** For each agent that both runs have. */
  readonly by_agent: Readonly<Record<string, Comparison>>;
}

/** With fewer tasks, even all of them moving one way has a chance above 5%. */
const FEWEST_UNANIMOUS = 6;
/** The normal quantiles for a 5% level and for 80% power, summed. */
const POWER_FACTOR = 2.8;

/** The same rewards, summed in another order, are no change. */
const gap = (a: number, b: number): number => (Math.abs(b - a) < 1e-12 ? 0 : b - a);

function conclude(differences: readonly number[], margin: number): Conclusion {
  const { ci95, stderr } = estimate(differences);
  if (!ci95) return 'inconclusive';
  if (ci95[0] <= margin && ci95[1] >= -margin) return 'no_clear_difference';
  if ((stderr ?? 0) < 1e-12 && differences.length < FEWEST_UNANIMOUS) return 'inconclusive';
  return ci95[0] > margin ? 'better' : 'worse';
}

/** A task's mean if each rollout that it lacks had earned `assumed`. */
function meanAssuming(scores: TaskScores | undefined, assumed: number): number {
  if (!scores || scores.rewards.length === 0) return assumed;
  const { rewards, failures } = scores;
  return (mean(rewards) * rewards.length + assumed * failures) / (rewards.length + failures);
}

/** Each task's difference in the worst case for B, and in the best. A missing reward may be any seen, or 0 to 1. */
function extremes(a: readonly TaskScores[], b: readonly TaskScores[], pairs: readonly Pair[]): [number[], number[]] {
  const rewards = [...a, ...b].flatMap((scores) => scores.rewards);
  const [low, high] = [rewards.reduce((x, y) => Math.min(x, y), 0), rewards.reduce((x, y) => Math.max(x, y), 1)];
  const paired = new Set(pairs.flat());
  const all = [
    ...pairs,
    ...a.filter((scores) => !paired.has(scores)).map((scores) => [scores, undefined]),
    ...b.filter((scores) => !paired.has(scores)).map((scores) => [undefined, scores]),
  ];
  const assuming = (forA: number, forB: number): number[] =>
    all.map(([x, y]) => gap(meanAssuming(x, forA), meanAssuming(y, forB)));
  return [assuming(high, low), assuming(low, high)];
}

/** Compares two runs' tasks. If none has a score in both, it gives the fix instead. */
export function compareScores(
  a: readonly TaskScores[],
  b: readonly TaskScores[],
  notices: Set<string>,
  { key, margin = 0 }: CompareOptions = {},
): Comparison | string {
  const { by, pairs } = a.length > 0 && b.length > 0 ? matchTasks(a, b, notices, key) : { by: 'id', pairs: [] };
  const both = pairs
    .filter(([x, y]) => x.rewards.length > 0 && y.rewards.length > 0)
    .map(
      ([x, y]): Flip => ({ title: x.title, task_a: x.task, task_b: y.task, a: mean(x.rewards), b: mean(y.rewards) }),
    );
  if (both.length === 0)
    return pairs.length > 0 ? 'retry their failures with --resume' : 'run both on one input, or pass --key FIELD';
  const change = (flip: Flip): number => gap(flip.a, flip.b);
  const differences = both.map(change);
  const paired = estimate(differences);
  const [worst, best] = extremes(a, b, pairs);
  const possible = [...new Set([worst, differences, best].map((each) => conclude(each, margin)))];
  const needed = Math.ceil(((POWER_FACTOR * deviation(differences)) / paired.mean) ** 2);
  const failuresIn = (tasks: readonly TaskScores[]): number => tasks.reduce((sum, own) => sum + own.failures, 0);
  const largestFirst = both.toSorted((x, y) => Math.abs(change(y)) - Math.abs(change(x)));
  return {
    tasks: both.length,
    difference: paired.mean,
    stderr: paired.stderr,
    ci95: paired.ci95,
    p_value: pValue(paired, both.length),
    mean_a: mean(both.map((flip) => flip.a)),
    mean_b: mean(both.map((flip) => flip.b)),
    verdict: possible.length === 1 ? (possible[0] as Conclusion) : 'inconclusive',
    possible,
    difference_range: [mean(worst), mean(best)],
    tasks_needed: gap(0, paired.mean) !== 0 && both.length > 1 ? Math.max(needed, FEWEST_UNANIMOUS) : null,
    matched_by: by,
    unmatched: { a: a.length - pairs.length, b: b.length - pairs.length },
    failures: { a: failuresIn(a), b: failuresIn(b) },
    flipped: {
      improved: largestFirst.filter((flip) => change(flip) > 0),
      regressed: largestFirst.filter((flip) => change(flip) < 0),
    },
    notices: [...notices],
  };
}

type Groups = ReadonlyMap<string | undefined, readonly TaskScores[]>;

/** A comparison for each group that has a scored task in both runs. */
function compareGroups(a: Groups, b: Groups, options: CompareOptions): Record<string, Comparison> {
  const results = [...a].flatMap(([group, tasks]) => {
    const result = group !== undefined && compareScores(tasks, b.get(group) ?? [], new Set(), options);
    return typeof result === 'object' ? [[group, result] as const] : [];
  });
  return Object.fromEntries(results);
}

/** Compares two runs, task by task. Throws `UsageError` if no task has a score in both. */
export async function compareRuns(runA: Run, runB: Run, options: CompareOptions = {}): Promise<RunComparison> {
  const grouped = async (groupOf: (row: Fields) => string | undefined): Promise<[Groups, Groups]> => [
    await scoresByGroup(runA, groupOf, options.key),
    await scoresByGroup(runB, groupOf, options.key),
  ];
  const byAgent = await grouped(agentOf);
  const [a, b] = byAgent.some(({ size }) => size > 1) ? await grouped(() => '') : byAgent;
  const notices = new Set([...runA.notices, ...runB.notices]);
  const whole = compareScores([...a.values()].flat(), [...b.values()].flat(), notices, options);
  if (typeof whole === 'string')
    throw new UsageError(`${runA.path} and ${runB.path} have no scored task in common; ${whole}`);
  const by: Record<string, Record<string, Comparison>> = {};
  for (const field of options.by ?? []) {
    const spellings = new Spellings();
    const groups = await grouped((row) => spellings.keyOf(groupIn(row, field) ?? NO_VALUE));
    if (groups.some((each) => each.size === 1 && each.has(NO_VALUE)))
      throw new UsageError(`--by ${field}: one of the runs has no row with that field; name one in both, or agent`);
    by[field] = spellings.named(compareGroups(...groups, options));
    for (const notice of spellings.notices(field)) notices.add(notice);
  }
  return { ...whole, by, by_agent: compareGroups(...byAgent, options), notices: [...notices] };
}
