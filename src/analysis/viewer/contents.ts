import type { Fields } from '../../contract/wire.ts';
import { Breakdown, rangedEstimates } from '../../rewards/metrics/breakdown.ts';
import { agentOf, Tally } from '../../runs/summary.ts';
import { chargeUsage } from '../../runtime/usage.ts';
import { asName, asNumber, fieldAt, idOf } from '../fields.ts';
import { shownInterval, withShownIntervals } from '../intervals.ts';
import { Reporter } from '../report.ts';
import { type Place, type RolloutFailure, type Run, rolloutOf } from '../run.ts';
import type { Bin, Environment, RunView } from './api.ts';
import { histogramOf } from './histogram.ts';
import { Tail } from './tail.ts';

/** All that is kept in memory of a rollout: where it lies, and what the table filters and sorts by. */
export interface Entry extends Place {
  /** `TASK:REPEAT`, which a link can keep whatever the order of the file. */
  readonly key: string;
  readonly task: string;
  readonly repeat: number;
  /** How many earlier rows have the same task and repeat, as when files are joined. */
  readonly copy: number;
  readonly id: string | undefined;
  readonly agent: string | undefined;
  readonly reward: number | undefined;
  readonly failure: RolloutFailure | undefined;
  readonly axis: string | undefined;
  readonly tokens: number | undefined;
}

const RUBRIC_ITEMS_SHOWN = 8;
const REASON_CHARACTERS = 500;

/** The rollouts of a run that have been read so far, and their figures. */
export class Contents {
  readonly tails: readonly [rollouts: Tail, failures: Tail];
  /** Rises with each row. */
  version = 0;
  readonly #scored = new Map<string, Entry>();
  /** Apart from the reporter, since a resumed run takes a failure back by scoring it. */
  readonly #failed = new Map<string, { readonly entry: Entry; readonly usage: Fields; readonly retried: boolean }>();
  readonly #byAgent = new Breakdown();
  readonly #copies = new Map<string, number>();
  readonly #reporter = new Reporter();
  readonly #rowsOf = new Map<string, number>();
  #repeated = 0;

  constructor({ source, path, files }: Run) {
    this.tails = [new Tail(source, path), new Tail(files.failures, files.failures)];
  }

  /** The scored rollouts in the file's order, then the last failure of each rollout that has no score. */
  get entries(): Entry[] {
    return [...this.#scored.values(), ...Array.from(this.#failed.values(), ({ entry }) => entry)];
  }

  get notices(): string[] {
    const repeated = `rows with the task and rollout index of an earlier row count as further rollouts; this run has ${this.#repeated}`;
    return [...this.tails.flatMap((tail) => tail.notices), ...(this.#repeated > 0 ? [repeated] : [])];
  }

  find(key: string): Entry | undefined {
    return this.#scored.get(key) ?? this.#failed.get(key)?.entry;
  }

  async readOn(): Promise<void> {
    for (const [at, tail] of this.tails.entries()) await tail.read((row, place) => this.#add(row, place, at === 1));
  }

  measure({
    manifest,
  }: Run): Pick<RunView, 'figures' | 'environments'> & { readonly histogram: Bin[]; readonly retried: number } {
    const { cost, notices, ...scored } = this.#reporter.report({ manifest, notices: new Set() });
    const tally = new Tally();
    for (const { entry, usage } of this.#failed.values()) {
      tally.fail(usage, entry.failure?.kind ?? '', entry.failure?.reason ?? '');
    }
    const { failures, failures_by_kind, tokens } = tally.summary(0);
    const spent = Object.assign(Object.create(null), tokens);
    for (const [model, used] of Object.entries(scored.tokens)) chargeUsage(spent, model, { ...used });
    return {
      figures: {
        ...scored,
        ci95: shownInterval(scored.ci95, scored.reward_range),
        by_axis: withShownIntervals(scored.by_axis, scored.reward_range),
        by_seat: withShownIntervals(scored.by_seat),
        reward_components: withShownIntervals(scored.reward_components),
        failures,
        failures_by_kind,
        tokens: spent,
        not_run: Math.max(0, scored.not_run - failures),
        rubric_items: scored.rubric_items.slice(0, RUBRIC_ITEMS_SHOWN),
      },
      histogram: histogramOf(Array.from(this.#scored.values(), ({ reward }) => reward as number)),
      environments: this.#environments(manifest),
      retried: [...this.#failed.values()].filter(({ retried }) => retried).length,
    };
  }

  #environments(manifest: Run['manifest']): Environment[] {
    const failed = Array.from(this.#failed.values(), ({ entry }) => entry.agent);
    const agents = new Set([...Object.keys(manifest?.environments ?? {}), ...this.#byAgent.groups.keys(), ...failed]);
    agents.delete(undefined);
    if (agents.size < 2) return [];
    const estimates = new Map(Object.entries(withShownIntervals(rangedEstimates(this.#byAgent))));
    return ([...agents] as string[]).map((agent) => ({
      agent,
      name: asName(manifest?.environments?.[agent]?.name) ?? agent,
      estimate: estimates.get(agent) ?? null,
      failures: failed.filter((each) => each === agent).length,
    }));
  }

  #add(row: Fields, place: Place, fromFailures: boolean): void {
    const rollout = rolloutOf(row, place, this.#rowsOf, fromFailures);
    const { task, repeat, reward } = rollout;
    let key = `${task}:${repeat}`;
    let copy = 0;
    if (this.#scored.has(key)) {
      if (rollout.failure) return;
      copy = (this.#copies.get(key) ?? 0) + 1;
      this.#copies.set(key, copy);
      key += `~${++this.#repeated}`;
    }
    const failure = rollout.failure && {
      kind: rollout.failure.kind,
      // A copy, because a slice would keep the whole reason in memory.
      reason: Buffer.from(rollout.failure.reason.slice(0, REASON_CHARACTERS)).toString(),
    };
    const { file, start, length, line } = place;
    const axis = typeof row.axis === 'object' ? undefined : asName(row.axis);
    const tokens = asNumber(fieldAt(row, 'response.usage.output_tokens'));
    const [id, agent] = [idOf(row), agentOf(row)];
    const entry: Entry = {
      file,
      start,
      length,
      line,
      key,
      task,
      repeat,
      copy,
      id,
      agent,
      reward,
      failure,
      axis,
      tokens,
    };
    this.version++;
    if (failure) {
      const usage = { _ng_usage: row._ng_usage, response: { usage: fieldAt(row, 'response.usage') } };
      this.#failed.set(key, { entry, usage, retried: this.#failed.has(key) });
      return;
    }
    this.#failed.delete(key);
    this.#scored.set(key, entry);
    this.#reporter.add(rollout);
    if (agent !== undefined) this.#byAgent.add(agent, task, reward as number);
  }
}
