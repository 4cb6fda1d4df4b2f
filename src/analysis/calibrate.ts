import { UsageError } from '../contract/failure.ts';
import {
  type Agreement,
  agreementOf,
  type Confusion,
  countPair,
  emptyConfusion,
} from '../rewards/metrics/agreement.ts';
import { tabulate } from '../rewards/metrics/breakdown.ts';
import { groupBy } from '../rewards/metrics/statistics.ts';
import { asName, hashOf, idOf, objectsIn, promptHash, titleOf } from './fields.ts';
import { type Hashes, hashesOf, isYes, type Label, labelled, type YesOrNo } from './labels.ts';
import type { Run } from './run.ts';

/** One verdict of a run: on a rubric's item, or with a null `item` on whether the rollout passed. */
interface Ruling extends Hashes {
  readonly task: string;
  readonly id: string | undefined;
  readonly title: string;
  readonly repeat: number;
  readonly item: number | null;
  readonly question: string | undefined;
  readonly prompt: string | undefined;
  /** The line of its rollout. */
  readonly line: number;
  readonly axis: string | undefined;
  readonly yes: boolean;
  /** Its votes split evenly, so it has no verdict, and only they count. */
  readonly tied?: boolean;
  readonly votes: readonly { readonly judge: string; readonly yes: boolean }[];
}

type Matched = readonly [Ruling, boolean];

export interface CalibrateOptions {
  readonly labels?: readonly Label[];
  /** The same answers, judged again. */
  readonly against?: Run;
  /** The least reward that passes. The default is 1. */
  readonly passThreshold?: number;
}

export interface Calibration extends Agreement {
  /** What the verdicts were held against. With `itself`, each of a judge's votes is held against its others. */
  readonly against: 'labels' | 'run' | 'itself' | 'panel';
  /** Labels, or the second run's verdicts, that found no verdict on the same answer. */
  readonly unmatched: number;
  readonly by_axis: Readonly<Record<string, Agreement>>;
  /** Each member of a panel against the same reference. */
  readonly by_judge: Readonly<Record<string, Agreement>>;
  /** Over pairs of votes on one item: by one judge, and by two. */
  readonly self_agreement: Readonly<Record<string, Agreement>>;
  readonly between_judges: Readonly<Record<string, Agreement>>;
  readonly disagreements: readonly (Pick<Ruling, 'task' | 'title' | 'repeat' | 'item' | 'question'> & {
    readonly verdict: YesOrNo;
  })[];
  readonly notices: readonly string[];
}

const FEW = 30;

async function rulingsOf(run: Run, threshold: number): Promise<Ruling[]> {
  const rulings: Ruling[] = [];
  for await (const { row, place, task, repeat, reward } of run) {
    if (reward === undefined) continue;
    const about = { task, repeat, id: idOf(row), title: titleOf(row) ?? `task ${task}`, axis: asName(row.axis) };
    const shared = { ...about, prompt: promptHash(row), line: place.line, ...hashesOf(row) };
    rulings.push({ ...shared, item: null, question: undefined, yes: reward >= threshold, votes: [] });
    for (const [item, { verdict, question, criteria, votes }] of objectsIn(row.rubric_evaluations).entries()) {
      const cast = objectsIn(votes).flatMap((vote) =>
        isYes(vote.verdict) === undefined ? [] : { judge: String(vote.judge), yes: isYes(vote.verdict) === true },
      );
      const tied = isYes(verdict) === undefined;
      if (tied && cast.length === 0) continue;
      rulings.push({
        ...shared,
        item,
        question: asName(question ?? criteria),
        yes: isYes(verdict) === true,
        tied,
        votes: cast,
      });
    }
  }
  return rulings;
}

function withLabels(rulings: readonly Ruling[], labels: readonly Label[]): Matched[] {
  const byIndex = groupBy(rulings, ({ task, repeat }) => `${task}:${repeat}`);
  const byId = groupBy(rulings, ({ id, repeat }) => `${id}:${repeat}`);
  const matched = new Map<Ruling, boolean>();
  for (const label of labels) {
    const { _ng_task_index: index, id, _ng_rollout_index: repeat, item, question } = label;
    const own = (index === undefined ? byId.get(`${id}:${repeat}`) : byIndex.get(`${index}:${repeat}`)) ?? [];
    const rollout = labelled(
      label,
      own.filter((each) => each.item === null),
    );
    const ruling = own.find(
      (each) =>
        each.line === rollout?.line &&
        ((item === null && question) || each.item === item) &&
        (!question || each.question === question),
    );
    if (ruling) matched.set(ruling, label.label === 'YES');
  }
  return [...matched];
}

/** Rubric items where a run has them, else whole rollouts. */
function finest(rulings: readonly Ruling[], itemised: boolean): Ruling[] {
  return rulings.filter(({ item, tied }) => (item !== null) === itemised && !tied);
}

/** Pairs verdicts on the same question about the same answer, never by where they stand. */
function withRun(ours: readonly Ruling[], theirs: readonly Ruling[]): Matched[] {
  const keyOf = ({ prompt, id, task, answer_hash, question }: Ruling): string =>
    hashOf([prompt ?? id ?? task, answer_hash, question]);
  const waiting = groupBy(theirs, keyOf);
  return ours.flatMap((ruling): Matched[] => {
    const same = waiting.get(keyOf(ruling)) ?? [];
    const twin = same.findIndex(({ id, repeat }) => id === ruling.id && repeat === ruling.repeat);
    const [other] = same.splice(Math.max(twin, 0), 1);
    return other ? [[ruling, other.yes]] : [];
  });
}

class Confusions {
  readonly #tables = new Map<string, Confusion>();

  add(name: string, judge: boolean, reference: boolean): void {
    const table = this.#tables.get(name) ?? emptyConfusion();
    this.#tables.set(name, table);
    countPair(table, judge, reference);
  }

  figures(): Record<string, Agreement> {
    return tabulate(this.#tables, agreementOf);
  }
}

function votePairs(rulings: readonly Ruling[]): Record<'self' | 'between' | 'pooled', Record<string, Agreement>> {
  const [self, between, pooled] = [new Confusions(), new Confusions(), new Confusions()];
  for (const { votes } of rulings) {
    for (const [at, first] of votes.entries()) {
      for (const second of votes.slice(at + 1)) {
        const alone = first.judge === second.judge;
        (alone ? self : between).add(alone ? first.judge : `${first.judge} and ${second.judge}`, first.yes, second.yes);
        pooled.add(alone ? 'itself' : 'panel', first.yes, second.yes);
      }
    }
  }
  return { self: self.figures(), between: between.figures(), pooled: pooled.figures() };
}

async function referenceFor(
  rulings: readonly Ruling[],
  { labels, against, passThreshold = 1 }: CalibrateOptions,
): Promise<{ matched: Matched[]; offered: number }> {
  if (!against) {
    const decided = rulings.filter(({ tied }) => !tied);
    return { matched: withLabels(decided, labels ?? []), offered: labels?.length ?? 0 };
  }
  const others = await rulingsOf(against, passThreshold);
  const itemised = [rulings, others].every((own) => own.some(({ item }) => item !== null));
  const theirs = finest(others, itemised);
  return { matched: withRun(finest(rulings, itemised), theirs), offered: theirs.length };
}

/** Measures a run's verdicts against labels, a second run, or else its own votes. Throws `UsageError` if it has none. */
export async function calibrate(run: Run, options: CalibrateOptions): Promise<Calibration> {
  const { labels, against: second } = options;
  const rulings = await rulingsOf(run, options.passThreshold ?? 1);
  const { matched, offered } = await referenceFor(rulings, options);
  const votes = votePairs(rulings);
  const [whole, axes, judges] = [emptyConfusion(), new Confusions(), new Confusions()];
  for (const [ruling, reference] of matched) {
    countPair(whole, ruling.yes, reference);
    if (ruling.axis) axes.add(ruling.axis, ruling.yes, reference);
    for (const vote of ruling.votes) judges.add(vote.judge, vote.yes, reference);
  }
  const against = second ? 'run' : labels?.length ? 'labels' : votes.pooled.itself ? 'itself' : 'panel';
  const overall = matched.length > 0 ? agreementOf(whole) : votes.pooled[against];
  if (!overall) {
    const why = {
      run: `${second?.path} judged none of the answers in ${run.path}; make the second run with ng reverify`,
      labels: `no label is about a verdict in ${run.path}; check their task, rollout index and item`,
    }[against as string];
    throw new UsageError(
      why ??
        `there is nothing to measure ${run.path} against; pass --labels FILE, mark verdicts in ng view, or pass ` +
          '--against with a second run from ng reverify. For a judge against itself, set judge_votes: 3 on its server, and reverify',
    );
  }
  const unmatched = offered - matched.length;
  const notices = [
    unmatched > 0 && `${unmatched} of ${offered} ${second ? 'verdicts' : 'labels'} match no verdict on the same answer`,
    overall.items < FEW && `${overall.items} verdicts are too few for these figures to be precise`,
    second?.manifest?.config.judge_cache &&
      `${second.path} used a judge cache, so the same judge would only repeat its earlier verdicts`,
  ];
  return {
    against,
    ...overall,
    unmatched,
    by_axis: axes.figures(),
    by_judge: judges.figures(),
    self_agreement: votes.self,
    between_judges: votes.between,
    disagreements: matched
      .filter(([{ yes }, reference]) => yes !== reference)
      .map(([{ task, title, repeat, item, question, yes }]) => ({
        task,
        title,
        repeat,
        item,
        question,
        verdict: yes ? 'YES' : 'NO',
      })),
    notices: [...run.notices, ...(second?.notices ?? []), ...notices.filter((notice) => typeof notice === 'string')],
  };
}
