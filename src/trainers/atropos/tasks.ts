import type { Graph } from '../../config/graph.ts';
import type { ResourcesDefinition } from '../../contract/define.ts';
import { UsageError } from '../../contract/failure.ts';
import { planRun } from '../../runs/plan.ts';
import { type InputTask, TaskSource } from '../../runs/tasks.ts';
import { RowPreparer } from '../../runtime/rows/rows.ts';
import { log } from '../../support/log.ts';
import { agentsOf, resourcesOf } from '../policy.ts';

export type GoodTask = Extract<InputTask, { readonly problem?: undefined }>;

const SPLITS = { train: ['train', 'example'], eval: ['eval', 'validation', 'example'] };

/** The first of a phase's usual data sets that the agent, or its resources server, lists or generates. */
export function defaultInput(graph: Graph, phase: keyof typeof SPLITS): string | undefined {
  const nodes = agentsOf(graph).flatMap((agent) => [agent, resourcesOf(graph, agent) ?? []].flat());
  const names = nodes.flatMap(({ datasets, definition }) => [
    ...datasets.flatMap(({ name, type }) => [name, type]),
    ...Object.keys((definition as ResourcesDefinition | undefined)?.generate ?? {}),
  ]);
  const split = SPLITS[phase].find((name) => names.includes(name));
  return split && `dataset:${split}`;
}

/** The checked tasks of one input, taken in a cycle. */
export class TaskPool {
  /** How many have been taken, over all rounds. */
  taken = 0;
  #round: AsyncIterator<InputTask> | undefined;
  readonly #returned: GoodTask[] = [];

  private constructor(
    readonly source: TaskSource,
    /** The rows that can be run. */
    readonly size: number,
  ) {}

  /** Throws `UsageError` for a bad row, unless those are to be skipped. */
  static async open(graph: Graph, input: string, skipBadRows: boolean): Promise<TaskPool> {
    const source = await TaskSource.open(graph, new RowPreparer(graph), input);
    const { rows, badRows } = await planRun(graph, source, skipBadRows);
    if (rows === badRows) throw new UsageError(`${input} has no task that can be run; name another with --input`);
    if (badRows > 0) log.warn(`${badRows} of the ${rows} rows of ${input} cannot be run, and are skipped`);
    return new TaskPool(source, rows - badRows);
  }

  /** One call at a time. */
  async next(): Promise<GoodTask> {
    const again = this.#returned.shift();
    if (again) return again;
    for (let fresh = false; ; ) {
      this.#round ??= this.source[Symbol.asyncIterator]();
      const { done, value } = await this.#round.next();
      if (done) {
        if (fresh) throw new Error(`${this.source.input.path} no longer has any task`);
        [this.#round, fresh] = [undefined, true];
      } else if (value.problem === undefined) {
        this.taken++;
        return value;
      }
    }
  }

  /** Takes back a task whose work was cancelled. It comes next. */
  requeue(task: GoodTask): void {
    this.#returned.push(task);
  }

  /** Goes on from where a checkpoint was made. */
  async seek(taken: number): Promise<void> {
    await this.#round?.return?.();
    this.#round = undefined;
    this.#returned.length = 0;
    for (let skipped = 0; skipped < taken % this.size; skipped++) await this.next();
    this.taken = taken;
  }
}
