import { UsageError } from '../contract/failure.ts';
import { isObject } from '../contract/json.ts';
import type { Fields } from '../contract/wire.ts';
import {
  Breakdown,
  ByTask,
  type RangedEstimate,
  rangedEstimates,
  type TaskEstimate,
  tabulate,
} from '../rewards/metrics/breakdown.ts';
import type { Ballot } from '../rewards/metrics/majority.ts';
import { listAt } from '../rewards/metrics/statistics.ts';
import { addUsage, type Cost, costOf, type Prices } from '../runs/cost.ts';
import { Spellings } from '../runs/spellings.ts';
import { agentOf, type Summary, Tally } from '../runs/summary.ts';
import { suggest } from '../support/nearest.ts';
import { answerIn, asName, asNumber, fieldAt, groupIn, NO_VALUE, objectsIn } from './fields.ts';
import { type LengthFigures, LengthTally } from './length.ts';
import type { Rollout, Run } from './run.ts';
import { majorityAtKs, passAtKs, type Uniformity, uniformity, usualKs } from './sampling.ts';
import { type SeatFigures, SeatTally } from './seats.ts';

export interface ReportOptions {
  /** Dotted fields to break the mean down by. */
  readonly by?: readonly string[];
  readonly k?: readonly number[];
  /** The least reward that passes. The default is 1. */
  readonly passThreshold?: number;
  /** What rollouts vote with in majority@k. The default is `extracted_answer`. */
  readonly answerField?: string;
  /** By model server, laid over the manifest's. */
  readonly prices?: Readonly<Record<string, Prices>>;
}

export interface RubricItemRate {
  readonly question: string;
  /** An item of negative weight, which is passed by avoiding it. */
  readonly penalty?: true;
  readonly passed: number;
  readonly judged: number;
  readonly pass_rate: number;
}

export interface Report extends Summary {
  readonly pass_threshold: number;
  readonly pass_at_k: Readonly<Record<string, number>>;
  /** How many tasks had the k scored rollouts that each figure needs. */
  readonly tasks_at_k: Readonly<Record<string, number>>;
  /** Empty unless the rows hold the answer that was extracted. */
  readonly majority_at_k: Readonly<Record<string, number>>;
  /** By field, then by its value. */
  readonly by: Readonly<Record<string, Readonly<Record<string, TaskEstimate>>>>;
  readonly by_seat: Readonly<Record<string, SeatFigures>>;
  readonly reward_components: Readonly<Record<string, RangedEstimate>>;
  /** The hardest first. */
  readonly rubric_items: readonly RubricItemRate[];
  /** The mean share of a panel's votes that went against its verdict. */
  readonly judge_disagreement: number | null;
  readonly equal_rewards: Uniformity | null;
  readonly length: LengthFigures | null;
  /** Null when no model that was called has prices. */
  readonly cost: Cost | null;
  /** Where the report is of one agent. */
  readonly environment?: string;
  readonly notices: readonly string[];
}

export interface RunReport extends Report {
  /** A whole report for each agent that the rows name. */
  readonly by_agent: Readonly<Record<string, Report>>;
}

/** Builds a report from rollouts given one at a time. It keeps a few numbers of each, and none of its text. */
export class Reporter {
  readonly #tally = new Tally();
  readonly #by: ReadonlyMap<string, readonly [Breakdown, Spellings]>;
  readonly #seats: SeatTally;
  readonly #components = new Breakdown();
  readonly #disagreement = new ByTask();
  readonly #items = new Map<string, Omit<RubricItemRate, 'pass_rate'>>();
  readonly #ballots = new Map<string, Ballot[]>();
  readonly #characters = new LengthTally('characters');
  readonly #tokens = new LengthTally('tokens');
  readonly #threshold: number;
  #fields: string[] | undefined;
  #hasAnswers = false;

  constructor(private readonly options: ReportOptions = {}) {
    this.#by = new Map(options.by?.map((field) => [field, [new Breakdown(), new Spellings()]]));
    this.#threshold = options.passThreshold ?? 1;
    this.#seats = new SeatTally(this.#threshold);
  }

  add({ row, task, reward, failure }: Rollout): void {
    if (failure) {
      this.#tally.fail(row, failure.kind, failure.reason);
      return;
    }
    this.#fields ??= Object.keys(row).filter((key) => key[0] !== '_');
    this.#tally.score(row, task, reward);
    for (const [field, [groups, spellings]] of this.#by)
      groups.add(spellings.keyOf(groupIn(row, field) ?? NO_VALUE), task, reward);
    const answer = asName(fieldAt(row, this.options.answerField ?? 'extracted_answer'));
    this.#hasAnswers ||= answer !== undefined;
    listAt(this.#ballots, task).push({ answer, passed: reward >= this.#threshold });
    this.#characters.add(task, answerIn(row)?.length, reward);
    this.#tokens.add(task, asNumber(fieldAt(row, 'response.usage.output_tokens')), reward);
    this.#addParts(row, task);
  }

  /** Throws `UsageError` for a field or a model in the options that the run lacks, unless it is of one `agent`. */
  report({ manifest, notices }: Pick<Run, 'manifest' | 'notices'>, agent?: string): Report {
    const { options } = this;
    const planned = agent ? manifest?.environments?.[agent]?.planned : manifest?.counts?.planned;
    const summary = this.#tally.summary(planned ?? 0);
    const tokens = addUsage(addUsage({}, summary.tokens), agent ? undefined : manifest?.discarded_usage);
    if (!agent) this.#checkOptions(summary);
    const tasks = [...this.#tally.rewards.tasks.values()];
    const ks = options.k ?? usualKs(tasks.reduce((most, { length }) => Math.max(most, length), 0));
    const items = [...this.#items.values()].map((own) => ({ ...own, pass_rate: own.passed / own.judged }));
    const characters = this.#characters.figures();
    return {
      ...summary,
      tokens,
      pass_threshold: this.#threshold,
      pass_at_k: passAtKs(tasks, ks, this.#threshold),
      tasks_at_k: Object.fromEntries(ks.map((k) => [k, tasks.filter(({ length }) => length >= k).length])),
      majority_at_k: this.#hasAnswers ? majorityAtKs([...this.#ballots.values()], ks) : {},
      by: tabulate(this.#by, ([groups, spellings]) => spellings.named(groups.estimates())),
      by_seat: this.#seats.figures(summary.by_seat, ks),
      reward_components: rangedEstimates(this.#components),
      rubric_items: items.sort((a, b) => a.pass_rate - b.pass_rate || b.judged - a.judged),
      judge_disagreement: this.#disagreement.count > 0 ? this.#disagreement.estimate().mean : null,
      equal_rewards: uniformity(this.#tally.rewards.tasks, this.#threshold, this.#seats.varied),
      length: characters?.mean ? characters : (this.#tokens.figures() ?? characters),
      cost: costOf(tokens, (model) => options.prices?.[model] ?? manifest?.models?.[model]?.prices),
      notices: [
        ...notices,
        ...this.#tally.axisSpellings.notices('axis'),
        ...[...this.#by].flatMap(([field, [, spellings]]) => (field === 'axis' ? [] : spellings.notices(field))),
      ],
    };
  }

  #addParts(row: Fields, task: string): void {
    this.#seats.add(row, task);
    for (const [name, value] of Object.entries(isObject(row.reward_components) ? row.reward_components : {})) {
      if (typeof value === 'number') this.#components.add(name, task, value);
    }
    for (const { question, score, weight } of objectsIn(row.rubric_evaluations)) {
      if (typeof question !== 'string' || typeof score !== 'number') continue;
      const penalty = Number(weight) < 0;
      const key = `${penalty}/${question}`;
      const { passed, judged } = this.#items.get(key) ?? { passed: 0, judged: 0 };
      const passes = penalty ? score <= 0 : score >= 1;
      this.#items.set(key, {
        question,
        ...(penalty && { penalty }),
        passed: passed + Number(passes),
        judged: judged + 1,
      });
    }
    if (typeof row.judge_disagreement === 'number') this.#disagreement.add(task, row.judge_disagreement);
  }

  #checkOptions({ tokens }: Summary): void {
    const fields = this.#fields;
    if (!fields) return;
    const lacking = (flag: string, field: string): UsageError =>
      new UsageError(`${flag} ${field}: no scored rollout has that field; ${suggest(field, fields)}`);
    for (const [field, [{ groups }]] of this.#by)
      if (groups.size === 1 && groups.has(NO_VALUE)) throw lacking('--by', field);
    const { answerField, prices = {} } = this.options;
    if (answerField && !this.#hasAnswers) throw lacking('--answer-field', answerField);
    const stray = Object.keys(prices).find((model) => !tokens[model]);
    if (stray)
      throw new UsageError(`--price ${stray}: the run has no such model; ${suggest(stray, Object.keys(tokens))}`);
  }
}

/** A run's report. One with several agents is read again, for a report of each. */
export async function reportOn(run: Run, options?: ReportOptions): Promise<RunReport> {
  const environments = run.manifest?.environments ?? {};
  const [whole, agents] = [new Reporter(options), new Set<string | undefined>(Object.keys(environments))];
  for await (const rollout of run) {
    whole.add(rollout);
    agents.add(agentOf(rollout.row));
  }
  const report = whole.report(run);
  const named = [...agents].filter((agent) => agent !== undefined);
  const reporters = new Map(named.map((agent) => [agent, agents.size > 1 ? new Reporter(options) : undefined]));
  if (agents.size > 1) for await (const rollout of run) reporters.get(agentOf(rollout.row) ?? '')?.add(rollout);
  const reports = [...reporters].map(([agent, own]) => [
    agent,
    { environment: environments[agent]?.name ?? agent, ...(own?.report(run, agent) ?? report) },
  ]);
  return { ...report, by_agent: Object.fromEntries(reports) };
}
