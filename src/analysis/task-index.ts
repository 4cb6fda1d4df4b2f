import type { Graph } from '../config/graph.ts';
import { BadRow, UsageError } from '../contract/failure.ts';
import type { Fields } from '../contract/wire.ts';
import { listAt } from '../rewards/metrics/statistics.ts';
import { findInput } from '../runs/datasets/find.ts';
import { readRecords } from '../runs/datasets/read.ts';
import { taskHash } from '../runs/tasks.ts';
import { columnNamed } from './answers.ts';
import { asName, fieldAt, ID_FIELDS, promptHash } from './fields.ts';

/** A file of tasks, in which answers find theirs: by id, or by prompt where the answer has no id. */
export class TaskIndex {
  /** The tasks that no answer has asked for yet, with their places. */
  readonly unanswered = new Map<Fields, string>();
  readonly #tasks = new Map<string, Fields[]>();

  private constructor(
    readonly path: string,
    private readonly key: string | undefined,
  ) {}

  /** Throws `UsageError`. */
  static async read(graph: Graph, given: string, key?: string): Promise<TaskIndex> {
    const { path } = await findInput(graph, given, [...graph.servers.values()]);
    const index = new TaskIndex(path, key);
    const seen = new Set<string>();
    for await (const entry of readRecords(index.path)) {
      if ('problem' in entry) throw new UsageError(`${entry.place}: ${entry.problem}`);
      const hash = taskHash(entry.record);
      if (seen.has(hash)) continue;
      seen.add(hash);
      index.unanswered.set(entry.record, entry.place);
      for (const name of index.#namesOf(entry.record)) listAt(index.#tasks, name).push(entry.record);
    }
    return index;
  }

  /** Throws `BadRow` unless exactly one task fits. */
  taskFor(answer: Fields): Fields {
    const [name] = this.#namesOf(answer);
    if (!name) throw new BadRow(`the answer has no ${this.key ?? 'id or prompt'} to find its task by; add one`);
    const [task, another] = this.#tasks.get(name) ?? [];
    if (!task) throw new BadRow(`no task in ${this.path} has ${name}; check --tasks and --key`);
    if (another)
      throw new BadRow(`several tasks in ${this.path} have ${name}; pass --key with a field that parts them`);
    this.unanswered.delete(task);
    return task;
  }

  #namesOf(row: Fields): string[] {
    const ids = (this.key ? [this.key] : ID_FIELDS).map((name) => asName(fieldAt(row, columnNamed(row, name) ?? name)));
    const [id, prompt] = [ids.find(Boolean)?.trim(), this.key ? undefined : promptHash(row)];
    return [...(id ? [`the ${this.key ?? 'id'} "${id}"`] : []), ...(prompt ? [`this prompt (${prompt})`] : [])];
  }
}
