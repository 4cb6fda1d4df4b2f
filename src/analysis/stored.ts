import { existsSync } from 'node:fs';
import type { Graph } from '../config/graph.ts';
import { BadRow, UsageError } from '../contract/failure.ts';
import { isObject } from '../contract/json.ts';
import type { Fields, ModelResponse } from '../contract/wire.ts';
import type { LocatedInput } from '../runs/datasets/locate.ts';
import { readRecords } from '../runs/datasets/read.ts';
import { expanded } from '../runs/store/compact.ts';
import { realPath, runFiles } from '../runs/store/files.ts';
import { type InputTask, type TaskSource, type Tasks, taskHash, taskReadings } from '../runs/tasks.ts';
import { log } from '../support/log.ts';
import { suggest } from '../support/nearest.ts';
import { answerColumn, answersIn, columnNamed, isUnfinished } from './answers.ts';
import { asName, asNumber, fieldAt } from './fields.ts';
import { filesBeside } from './files.ts';
import { Run } from './run.ts';
import { fromTable, isTable } from './table.ts';
import { taskReader } from './task-fields.ts';
import { TaskIndex } from './task-index.ts';

export interface StoredOptions {
  /** The tasks, where the input holds only answers. */
  readonly tasks?: string;
  /** The field that joins an answer to its task. The default is the task's id. */
  readonly key?: string;
  readonly answerField?: string;
}

type Entry = { readonly place: string; readonly record: Fields; readonly problem?: string };

/** Whether a row is a rollout, as opposed to a task, perhaps with an answer beside it. */
const wasRun = (row: Fields): boolean => 'reward' in row || '_ng_rollout_index' in row;

async function firstRow(path: string): Promise<Fields> {
  for await (const entry of readRecords(path)) if ('record' in entry) return entry.record;
  return {};
}

async function hasRewards(path: string): Promise<boolean> {
  for await (const entry of readRecords(path))
    if ('record' in entry && columnNamed(entry.record, 'reward')) return true;
  return false;
}

/** Whether a file is a run's rollouts, by the files beside it or by its first row. */
async function isRun(path: string): Promise<boolean> {
  const { manifest, failures } = filesBeside(path);
  if (existsSync(manifest) || existsSync(failures)) return true;
  const row = await firstRow(path);
  return isObject(row.response) && 'reward' in row;
}

/** Whether a file holds a policy's answers, as opposed to tasks alone. */
export const holdsAnswers = async (path: string): Promise<boolean> =>
  (await isRun(path)) || /^(?!answers?$|output$)./i.test(answerColumn(await firstRow(path)) ?? '');

/** Answers that were made earlier, each as a task of one rollout that is only to be scored. */
export class StoredAnswers implements Tasks {
  readonly input: LocatedInput;
  readonly alsoRead: string[] = [];
  readonly #readings: ReturnType<typeof taskReadings>;
  #run: Run | undefined;
  #taskOf: (row: Fields) => Fields = (row) => row;
  #tasks: TaskIndex | undefined;

  private constructor(
    private readonly graph: Graph,
    private readonly source: TaskSource,
    private readonly options: StoredOptions,
  ) {
    this.input = source.input;
    this.#readings = taskReadings(source.input.path);
  }

  /** Throws `UsageError`. */
  static async open(graph: Graph, source: TaskSource, options: StoredOptions = {}): Promise<StoredAnswers> {
    const stored = new StoredAnswers(graph, source, options);
    const { path } = source.input;
    if (await isRun(path)) stored.#run = await Run.open(path);
    stored.#taskOf = await taskReader(path, stored.#run?.manifest);
    if (options.tasks) {
      stored.#tasks = await TaskIndex.read(graph, options.tasks, options.key);
      stored.alsoRead.push(stored.#tasks.path);
    }
    const output = graph.settings.output_jsonl_fpath;
    const written = output ? Object.values(runFiles(output)).map(realPath) : [];
    const clash = [...stored.alsoRead, filesBeside(path).failures].find((each) => written.includes(realPath(each)));
    if (clash) throw new UsageError(`the output ${output} would overwrite the input ${clash}; choose another --output`);
    return stored;
  }

  [Symbol.asyncIterator](): AsyncIterator<InputTask> {
    return this.#readings.checked(this.#read());
  }

  async *#read(): AsyncIterable<InputTask> {
    const numbers = new Map<string, number>();
    const used = new Map<number, Set<number>>();
    const { limit } = this.graph.settings;
    let nextIndex = 0;
    for await (const { place, record, problem } of this.#entries()) {
      const { task, answers, flaw } = this.#split(record, problem);
      const hash = (!this.#tasks && asName(record._ng_task_hash)) || taskHash(task);
      const given = asNumber(record._ng_task_index);
      const key = String(given ?? hash);
      if (!numbers.has(key) && numbers.size === limit) continue;
      while (used.has(nextIndex)) nextIndex++;
      const index = numbers.get(key) ?? (given !== undefined && isIndex(given) && !used.has(given) ? given : nextIndex);
      const taken = used.get(index) ?? new Set();
      numbers.set(key, index);
      used.set(index, taken);
      const outcome = flaw ? { problem: flaw, row: task } : this.#prepare(task, !this.#tasks && wasRun(record));
      for (const response of answers) {
        let firstRollout = asNumber(record._ng_rollout_index) ?? taken.size;
        while (!isIndex(firstRollout) || taken.has(firstRollout))
          firstRollout = isIndex(firstRollout) ? firstRollout + 1 : 0;
        taken.add(firstRollout);
        yield {
          place,
          index,
          hash,
          firstRollout,
          repeats: 1,
          stored: response && { response: expanded(response) },
          ...outcome,
        };
      }
    }
    for (const notice of this.#run?.notices ?? []) log.warnOnce(notice);
    const [first, ...others] = this.#tasks?.unanswered.values() ?? [];
    if (first) {
      log.warnOnce(`tasks without an answer are left out: ${others.length + 1} in all, and the first is ${first}`);
    }
  }

  async *#entries(): AsyncIterable<Entry> {
    if (this.#run) {
      for await (const { row, place } of this.#run) yield { place: `${place.file}:${place.line}`, record: row };
      return;
    }
    const { path } = this.input;
    // A table of rollouts names its indexes in its own way, and without them each repeat would be a task.
    const scoredTable = isTable(path) && (await hasRewards(path));
    for await (const entry of readRecords(path)) {
      const record = 'record' in entry ? (scoredTable ? fromTable(entry.record) : entry.record) : {};
      if (record) yield { ...entry, record };
    }
  }

  /** A row's task and its answers, or the `flaw` that keeps it from having them. */
  #split(record: Fields, problem?: string): { task: Fields; answers: (ModelResponse | undefined)[]; flaw?: string } {
    const column = this.options.answerField ?? answerColumn(record, this.#tasks !== undefined);
    const { [column ?? '']: _answer, ...rest } = record;
    let task = wasRun(record) ? this.#taskOf(rest) : rest;
    try {
      if (problem) throw new BadRow(problem);
      if (this.#tasks) task = this.#tasks.taskFor(record);
      if (isUnfinished(record)) return { task, answers: [undefined] };
      if (!column || fieldAt(record, column) === undefined) {
        const fix = suggest(column ?? 'response', Object.keys(record));
        throw new BadRow(
          `the row has no ${column ?? 'response'}; name the answer's column with --answer-field: ${fix}`,
        );
      }
      return { task, answers: answersIn(record, column, isTable(this.input.path)) };
    } catch (error) {
      if (!(error instanceof BadRow)) throw error;
      return { task, answers: [undefined], flaw: error.message };
    }
  }

  #prepare(task: Fields, fromRun: boolean): ReturnType<TaskSource['prepare']> {
    // The agent that made the answer need not be in the config that scores it.
    const { agent_ref, ...rest } = task;
    const named = asName(fieldAt(task, 'agent_ref.name')) ?? '';
    const known = this.graph.servers.has(named) || this.graph.settings.agent_map?.[named] !== undefined;
    const outcome = this.source.prepare(known ? task : rest, fromRun && isObject(task.responses_create_params));
    if (!('problem' in outcome) || this.#tasks || (!fromRun && Object.keys(rest).length > 2)) return outcome;
    return {
      ...outcome,
      problem: `${outcome.problem}. If the rows lack their tasks' fields, name the tasks with --tasks`,
    };
  }
}

const isIndex = (value: number): boolean => Number.isInteger(value) && value >= 0 && value < 2 ** 32;
