import { closeSync, existsSync, openSync, readSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { messageOf, UsageError } from '../contract/failure.ts';
import { parseJson, stringifyJson } from '../contract/json.ts';
import { isMasked } from '../contract/rollout.ts';
import type { Fields } from '../contract/wire.ts';
import { type JournalLine, readLines, type Span } from '../runs/store/journal.ts';
import { lockHolder } from '../runs/store/lock.ts';
import { type Manifest, readManifest } from '../runs/store/manifest.ts';
import { asName, asNumber, hashOf, idOf, promptHash } from './fields.ts';
import { type FilesBeside, filesBeside } from './files.ts';
import { fromTable, isTable } from './table.ts';

/** Where a row lies. `readRow` reads it again, so a list of these can stand for a run of any size. */
export interface Place extends Span {
  readonly file: string;
  readonly line: number;
}

export interface RolloutFailure {
  readonly kind: string;
  readonly reason: string;
}

/** One rollout of a run: with a reward, or with a failure, and never both. */
export type Rollout = {
  readonly row: Fields;
  readonly place: Place;
  /** The same for all rollouts of a task: its `_ng_task_index`, or else a key made from its id or its prompt. */
  readonly task: string;
  /** Its `_ng_rollout_index`, or else its place among the task's rows. */
  readonly repeat: number;
} & (
  | { readonly reward: number; readonly failure?: undefined }
  | { readonly reward?: undefined; readonly failure: RolloutFailure }
);

export function readBytes(file: string, { start, length }: Span): Buffer {
  const fd = openSync(file, 'r');
  try {
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(fd, bytes, 0, length, start));
  } finally {
    closeSync(fd);
  }
}

export const readRow = (place: Place): Fields => parseJson(readBytes(place.file, place).toString()) as Fields;

/** Whether a file is plain JSON Lines, as runs write it, so that its rows can be found by their byte spans. */
function isPlain(path: string): boolean {
  if (!statSync(path).isFile()) return false;
  const head = readBytes(path, { start: 0, length: 1 << 16 }).toString('latin1');
  const [first = '', ...rest] = head.split('\n', 2);
  const wholeRow = rest.length === 0 ? !first.includes('\r') : first.trimEnd().endsWith('}');
  return head === '' || (/^\{ *"/.test(first) && wholeRow);
}

/** Any other data file, such as a gzipped run or a table, as a temporary JSON Lines file. */
async function plainCopy(path: string, notices: Set<string>): Promise<string> {
  const [{ readRecords }, { spool }, { locateInput }] = await Promise.all([
    import('../runs/datasets/read.ts'),
    import('../runs/datasets/spool.ts'),
    import('../runs/datasets/locate.ts'),
  ]);
  async function* lines(): AsyncIterable<Buffer> {
    for await (const entry of readRecords((await locateInput(path, { datasets: [], folders: [] })).path)) {
      const row = 'record' in entry && (isTable(path) ? fromTable(entry.record) : entry.record);
      if (!row)
        notices.add(`${entry.place} is left out: ${'problem' in entry ? entry.problem : 'it is a line of totals'}`);
      else yield Buffer.from(`${stringifyJson(row)}\n`);
    }
  }
  return spool(lines(), basename(path));
}

function markedFailure(row: Fields): RolloutFailure {
  const reason = row.failure_reason ?? row._ng_failure_message ?? row._ng_failure_judge_error;
  return { kind: asName(row.failure_kind ?? row._ng_failure_class) ?? 'masked', reason: asName(reason) ?? '' };
}

const noReward = ({ reward }: Fields, { file, line }: Place): RolloutFailure => ({
  kind: 'no_reward',
  reason: `the reward in row ${line} of ${basename(file)} is ${asName(reward) ?? 'missing'}, and must be a finite number`,
});

/** Whether a row is marked as having no score. A table spells a boolean as text. */
export const isFailure = (row: Fields): boolean =>
  isMasked(row) ||
  /^(?:true|1)$/i.test(asName(row.mask_sample) ?? '') ||
  (Boolean(row.failure_kind) && asNumber(row.reward) === undefined);

function taskOf(row: Fields, place: Place): string {
  const index = asName(row._ng_task_index);
  if (index !== undefined) return index;
  const known = [idOf(row), promptHash(row)];
  return known.some(Boolean) ? `task-${hashOf(known)}` : `${basename(place.file)}:${place.line}`;
}

/** A row as a rollout. `rowsOf` counts each task's rows so far, and `failed` says that it is from a failures file. */
export function rolloutOf(row: Fields, place: Place, rowsOf: Map<string, number>, failed: boolean): Rollout {
  const task = taskOf(row, place);
  const repeat = asNumber(row._ng_rollout_index) ?? rowsOf.get(task) ?? 0;
  rowsOf.set(task, Math.max(repeat + 1, rowsOf.get(task) ?? 0));
  if (failed || isFailure(row)) return { row, place, task, repeat, failure: markedFailure(row) };
  const reward = asNumber(row.reward);
  return reward === undefined
    ? { row, place, task, repeat, failure: noReward(row, place) }
    : { row, place, task, repeat, reward };
}

/** Whether a row is from a run, as opposed to a file of tasks. */
export const isRollout = (row: Fields): boolean => 'reward' in row || isFailure(row);

/**
 * A run's files: ours, NeMo Gym's, or any file of rows with a `reward`.
 * @example for await (const { task, reward, failure } of await Run.open('results/a.jsonl')) …
 */
export class Run {
  readonly files: FilesBeside;
  readonly manifest: Manifest | undefined;
  /** Whether a process was writing it when it was opened. */
  readonly live: boolean;

  private constructor(
    /** As the user gave it. */
    readonly path: string,
    /** The plain JSON Lines file that is read: the path itself, or a temporary copy. */
    readonly source: string,
    /** What whoever reads its figures should know. Whole once the rollouts have been read. */
    readonly notices: Set<string>,
  ) {
    this.files = filesBeside(path);
    this.live = lockHolder(this.files.lock) !== undefined;
    try {
      this.manifest = readManifest(this.files.manifest);
    } catch (error) {
      this.notices.add(`the manifest is not used: ${messageOf(error).replace(/; restore it.*/, '')}`);
    }
    if (this.live) this.notices.add(`${path} is still being written, and is read as far as it goes`);
    else if (this.manifest && this.manifest.status !== 'complete') {
      this.notices.add(`${path} is from a run that did not finish; --resume goes on with it`);
    }
  }

  /** Throws `UsageError` if there is no such file, or it holds no rows. */
  static async open(path: string): Promise<Run> {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) throw new UsageError(`${path} does not exist; name a run's rollouts, such as results/NAME.jsonl`);
    if (stats.isDirectory()) throw new UsageError(`${path} is a folder; name a run's .jsonl file in it`);
    if (/_(?:manifest|aggregate_metrics)\.json$/.test(path)) {
      throw new UsageError(`${path} holds no rollouts; name ${path.replace(/_(?:manifest|agg\w+)\.json$/, '.jsonl')}`);
    }
    const notices = new Set<string>();
    try {
      return new Run(path, isPlain(path) ? path : await plainCopy(path, notices), notices);
    } catch (error) {
      throw (error as NodeJS.ErrnoException).code === 'EACCES'
        ? new UsageError(`${path} may not be read by this user; check its permissions`)
        : error;
    }
  }

  /** The scored rollouts in the file's order, then the last failure of each rollout that has no score. */
  async *[Symbol.asyncIterator](): AsyncIterator<Rollout> {
    const scored = new Set<string>();
    const failed = new Map<string, { place: Place; task: string; repeat: number; failure: RolloutFailure }>();
    const rowsOf = new Map<string, number>();
    let [repeated, meaningful] = [0, false];
    const taskOfId = new Map<string, string>();
    let reworded: string | undefined;
    for (const file of [this.source, this.files.failures].filter(existsSync)) {
      for await (const { row, start, length, number } of this.#rows(file)) {
        const place = { file, start, length, line: number };
        const rollout = rolloutOf(row, place, rowsOf, file !== this.source);
        const { task, repeat, failure } = rollout;
        const pair = `${task}:${repeat}`;
        const id = task.startsWith('task-') ? idOf(row) : undefined;
        if (id !== undefined && !taskOfId.has(id)) taskOfId.set(id, task);
        if (id !== undefined && taskOfId.get(id) !== task) reworded ??= id;
        meaningful ||= file !== this.source || isRollout(row);
        if (failure) {
          failed.set(pair, { place, task, repeat, failure });
          continue;
        }
        if (scored.has(pair)) repeated++;
        scored.add(pair);
        yield rollout;
      }
    }
    if (!meaningful && !this.manifest && !this.live) {
      throw new UsageError(`${this.path} has no row with a "reward"; name a file of rollouts, as \`ng run\` writes`);
    }
    if (reworded !== undefined) {
      this.notices.add(
        `rows of ${this.path} with one id, such as ${reworded}, have different prompts, and count as different tasks; spell each prompt in one way to join them`,
      );
    }
    if (repeated > 0) {
      this.notices.add(
        `${repeated} rows of ${this.path} have the task and rollout index of an earlier row, as when files are joined; ` +
          'they count as further rollouts of that task',
      );
    }
    for (const [pair, own] of failed) if (!scored.has(pair)) yield { ...own, row: readRow(own.place) };
  }

  async *#rows(file: string): AsyncIterable<JournalLine & { readonly row: Fields }> {
    const name = file === this.source ? this.path : file;
    const damaged: number[] = [];
    for await (const line of readLines(file)) {
      if (line.row) yield line as JournalLine & { readonly row: Fields };
      else if (line.ended) damaged.push(line.number);
      else this.notices.add(`${name}:${line.number} is cut short (a torn last line), and is left out`);
    }
    if (damaged.length === 0) return;
    const more = damaged.length > 1 ? `, like ${damaged.length - 1} more lines` : '';
    this.notices.add(`${name}:${damaged[0]} is no JSON object, and is left out${more}`);
  }
}
