import type { Graph } from '../../config/graph.ts';
import { UsageError } from '../../contract/failure.ts';
import { Mix, openTasks } from '../../runs/mix.ts';
import { planRun } from '../../runs/plan.ts';
import type { InputTask, Tasks } from '../../runs/tasks.ts';
import { Turns } from '../../runs/turns.ts';
import { RowPreparer } from '../../runtime/rows/rows.ts';
import { log } from '../../support/log.ts';

export type GoodTask = Extract<InputTask, { readonly problem?: undefined }>;

/** The good tasks of one input, round and round. */
class Cycle {
  #round: AsyncIterator<InputTask> | undefined;

  constructor(
    private readonly source: Tasks,
    readonly size: number,
  ) {}

  async next(): Promise<GoodTask> {
    for (let fresh = false; ; ) {
      this.#round ??= this.source[Symbol.asyncIterator]();
      const { done, value } = await this.#round.next();
      if (!done && value.problem === undefined) return value;
      if (!done) continue;
      if (fresh) throw new Error(`${this.source.input.path} no longer has any task`);
      [this.#round, fresh] = [undefined, true];
    }
  }

  async seek(taken: number): Promise<void> {
    await this.#round?.return?.();
    this.#round = undefined;
    for (let skipped = 0; skipped < taken % this.size; skipped++) await this.next();
  }
}

/** The checked tasks of an input, without end. Each part of a mix has its own cycle, so the weights always hold. */
export class TaskPool {
  /** How many have been taken, over all rounds. */
  taken = 0;
  #turns: Turns;
  readonly #returned: GoodTask[] = [];

  private constructor(
    /** One pass over them all. */
    readonly source: Tasks,
    /** Those that run them. */
    readonly agents: readonly string[],
    private readonly cycles: readonly Cycle[],
    private readonly weights: readonly number[],
  ) {
    this.#turns = new Turns(weights);
  }

  /** Without an input, the config's own. Throws `UsageError` for a bad row, unless those are to be skipped. */
  static async open(graph: Graph, input: string | undefined, skipBadRows: boolean): Promise<TaskPool> {
    const source = await openTasks(graph, new RowPreparer(graph), input);
    // The first tasks of a mix hold its parts in proportion already.
    const whole = { name: input ?? graph.settings.input_jsonl_fpath ?? 'the input', source, weight: 1 };
    const parts = source instanceof Mix && !graph.settings.limit ? source.parts : [whole];
    const [cycles, agents] = [[] as Cycle[], new Set<string>()];
    for (const { name, source: part } of parts) {
      const plan = await planRun(graph, part, skipBadRows);
      const { rows, badRows } = plan;
      if (rows === badRows) throw new UsageError(`${name} has no task that can be run; name another with --input`);
      if (badRows > 0) log.warn(`${badRows} of the ${rows} rows of ${name} cannot be run, and are skipped`);
      cycles.push(new Cycle(part, rows - badRows));
      for (const agent of plan.agents) agents.add(agent);
    }
    return new TaskPool(
      source,
      [...agents],
      cycles,
      parts.map(({ weight }) => weight),
    );
  }

  /** The rows that can be run. */
  get size(): number {
    return this.cycles.reduce((sum, { size }) => sum + size, 0);
  }

  /** One call at a time. */
  async next(): Promise<GoodTask> {
    const again = this.#returned.shift();
    if (again) return again;
    const part = this.#turns.next();
    const task = await (this.cycles[part] as Cycle).next();
    this.taken++;
    // Each part numbers its own tasks.
    return { ...task, index: task.index * this.cycles.length + part };
  }

  /** Takes back a task whose work was cancelled. It comes next. */
  requeue(task: GoodTask): void {
    this.#returned.push(task);
  }

  /** Goes on from where a checkpoint was made. */
  async seek(taken: number): Promise<void> {
    this.#returned.length = 0;
    this.#turns = new Turns(this.weights);
    for (let turn = 0; turn < taken; turn++) this.#turns.next();
    for (const [part, cycle] of this.cycles.entries()) await cycle.seek(this.#turns.counts[part] as number);
    this.taken = taken;
  }
}
