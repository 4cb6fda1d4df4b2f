import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import type { Graph } from '../config/graph.ts';
import { UsageError } from '../contract/failure.ts';
import { answerOf } from '../contract/items.ts';
import type { Fields } from '../contract/wire.ts';
import { Groups } from './grouping.ts';
import type { Tasks } from './tasks.ts';

/** What a run is going to do, from one pass over its input. */
export interface Plan {
  readonly path: string;
  /** Of the file's bytes. */
  readonly sha256: string;
  /** Of the rows taken, whatever the file's format. */
  readonly tasks_sha256: string;
  /** Every file that is read. */
  readonly paths: readonly string[];
  /** The files of templates that make the prompts, by the key that names each. */
  readonly promptConfigs: readonly (readonly [string, string | null | undefined])[];
  /** The settings of each part of a mix. */
  readonly parts?: readonly Fields[];
  readonly rows: number;
  readonly badRows: number;
  /** The tasks' own fields. Any other in a rollout came from its verdict. */
  readonly fields: readonly string[];
  readonly rollouts: number;
  readonly agents: readonly string[];
  readonly rolloutsByAgent: Readonly<Record<string, number>>;
  /** Empty unless a server scores whole groups. */
  readonly groups: Groups;
  readonly tasks: PlannedTasks;
}

/** Enough of a hash to say which task changed, and a small integer. */
const markOf = (hash: string): number => Number.parseInt(hash.slice(0, 7), 16);

/** Two numbers a task, by its index. */
export class PlannedTasks {
  size = 0;
  readonly #rollouts: number[] = [];
  readonly #marks: number[] = [];

  add(index: number, hash: string, rollouts: number): void {
    if (this.#marks[index] === undefined) this.size++;
    this.#marks[index] ??= markOf(hash);
    this.#rollouts[index] = Math.max(this.rolloutsOf(index), rollouts);
  }

  rolloutsOf(index: number): number {
    return this.#rollouts[index] ?? 0;
  }

  hasHash(index: number, hash: string): boolean {
    return this.#marks[index] === markOf(hash);
  }
}

export const isPlanned = ({ tasks }: Plan, { _ng_task_index, _ng_rollout_index }: Fields): boolean =>
  Number(_ng_rollout_index) < tasks.rolloutsOf(Number(_ng_task_index));

const MOST_SHOWN = 20;

export function refusalOf(problems: readonly string[], badRows: number, rows: number, hint?: string): UsageError {
  const rest = badRows > MOST_SHOWN ? ` (the first ${MOST_SHOWN} are shown)` : '';
  const fix = 'mend them, or pass --skip-bad-rows to count them as failures';
  const cause = hint && badRows === rows ? [hint] : [];
  return new UsageError([
    ...problems.slice(0, MOST_SHOWN),
    ...cause,
    `${badRows} of ${rows} rows cannot be run${rest}; ${fix}`,
  ]);
}

async function fileHash(paths: readonly string[]): Promise<string> {
  const hash = createHash('sha256');
  for (const path of paths) {
    for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) hash.update(chunk);
  }
  return hash.digest('hex');
}

/** Checks every row before anything is paid for. Throws with all the bad ones, unless they are to become failures. */
export async function planRun(graph: Graph, source: Tasks, skipBadRows: boolean, signal?: AbortSignal): Promise<Plan> {
  const digest = createHash('sha256');
  const tasks = new PlannedTasks();
  const agents = new Map<string, number>();
  const fields = new Set<string>();
  const problems: string[] = [];
  let [rows, badRows, rollouts] = [0, 0, 0];
  const groups = new Groups(graph);
  for await (const task of source) {
    const { place, index, hash, firstRollout, repeats, agent, problem, row, stored } = task;
    signal?.throwIfAborted();
    rows++;
    rollouts += repeats;
    digest.update(`${index}:${hash}\n`);
    if (stored) digest.update(answerOf(stored.response));
    tasks.add(index, hash, firstRollout + repeats);
    groups.add(task);
    for (const field in row) fields.add(field);
    if (agent) agents.set(agent, (agents.get(agent) ?? 0) + repeats);
    if (problem && badRows++ < MOST_SHOWN) problems.push(`${place}: ${problem}`);
  }
  if (badRows > 0 && !skipBadRows) throw refusalOf(problems, badRows, rows, source.hint);
  const { path, dataset } = source.input;
  const paths = [path, ...(source.alsoRead ?? [])];
  return {
    path,
    paths,
    sha256: await fileHash(paths),
    promptConfigs: source.parts?.map((part, at) => [`mix.${at}.prompt_config`, part.source.promptConfig]) ?? [
      ['prompt_config', graph.settings.prompt_config ?? dataset?.prompt_config],
    ],
    parts: source.parts?.map(({ settings }) => settings),
    tasks_sha256: digest.digest('hex'),
    rows,
    badRows,
    fields: [...fields],
    rollouts,
    agents: [...agents.keys()],
    rolloutsByAgent: Object.fromEntries(agents),
    groups,
    tasks,
  };
}
