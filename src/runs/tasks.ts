import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { dirname } from 'node:path';
import { allAgents, type Graph } from '../config/graph.ts';
import type { ResourcesDefinition } from '../contract/define.ts';
import { BadRow } from '../contract/failure.ts';
import { answerOf } from '../contract/items.ts';
import { stringifyJson } from '../contract/json.ts';
import type { Fields, ModelResponse, Row } from '../contract/wire.ts';
import type { RowPreparer } from '../runtime/rows/rows.ts';
import { NumberList } from '../support/lists.ts';
import { infoOnce } from '../support/log.ts';
import { findFile } from '../support/paths.ts';
import { type ColumnsRead, columnsHint, columnsLine, columnsRead } from './columns.ts';
import type { RecordEntry } from './datasets/entry.ts';
import { findInput } from './datasets/find.ts';
import type { LocatedInput } from './datasets/locate.ts';
import { readRecords } from './datasets/read.ts';
import { Readings } from './datasets/readings.ts';
import { resultsReader } from './datasets/results.ts';
import { withRoots } from './datasets/roots.ts';
import { fieldMapper, type Prompter, prompterOf } from './datasets/shape.ts';
import { TaskNumberer } from './numbering.ts';
import { agentNamed, ownersOf, Router } from './routing.ts';
import { isSameFit, type Matcher, type Survey, surveyOf } from './survey.ts';

/** One row of the input, with the rollouts that it asks for. */
export type InputTask = {
  /** Such as `tasks.jsonl:12`. */
  readonly place: string;
  readonly index: number;
  /** Of the row's content, whatever the file's format. */
  readonly hash: string;
  /** Its rollouts have the indexes from here on. Not 0 when an earlier row is the same task. */
  readonly firstRollout: number;
  readonly repeats: number;
  /** An answer that was made earlier, and is only to be scored. */
  readonly stored?: { readonly response: ModelResponse };
} & (
  | { readonly agent: string; readonly row: Row; readonly problem?: undefined }
  | { readonly problem: string; readonly row: Fields; readonly agent?: string }
);

/** Where a row goes and how it was numbered is not part of what it asks. */
const isBookkeeping = (key: string): boolean => key.startsWith('_ng_') || key === 'agent_ref';

/** Identifies a task by its content. */
export function taskHash(record: Fields): string {
  const content = Object.entries(record).filter(([key]) => !isBookkeeping(key));
  return createHash('sha1').update(stringifyJson(content)).digest('hex').slice(0, 16);
}

/** What a run is made from. It is read twice: to plan, and to run. */
export interface Tasks extends AsyncIterable<InputTask> {
  readonly input: LocatedInput;
  /** Further files that the tasks depend on. */
  readonly alsoRead?: readonly string[];
  /** Those of a mix. */
  readonly parts?: readonly { readonly source: TaskSource; readonly settings: Fields }[];
  /** What to tell the user if no row can be run. */
  readonly hint?: string;
}

/** Holds the later readings of an input's tasks to the first. */
export const taskReadings = (path: string): Readings<InputTask> =>
  new Readings(path, ({ index, firstRollout, agent, hash, stored }) =>
    [index, firstRollout, agent, hash, stored && answerOf(stored.response)].join(),
  );

/** An input within all these is kept in memory. Its rows and their text count too, since a file may be compressed. */
const [SMALL_BYTES, SMALL_ROWS, SMALL_TEXT] = [8 << 20, 4096, 24 << 20];

function textIn(value: unknown): number {
  if (typeof value !== 'object' || value === null) return typeof value === 'string' ? value.length : 8;
  let length = 8;
  for (const item of Object.values(value)) length += textIn(item);
  return length;
}

/** The same tasks, read and checked only once if they are few. */
export function keptIfSmall(source: TaskSource): Tasks {
  if (statSync(source.input.path).size > SMALL_BYTES) return source;
  let kept: readonly InputTask[] | undefined;
  async function* read(): AsyncIterator<InputTask> {
    if (kept) return yield* kept;
    let tasks: InputTask[] | undefined = [];
    let text = 0;
    for await (const task of source) {
      if (tasks) text += textIn(task.row);
      if (tasks && (tasks.push(task) > SMALL_ROWS || text > SMALL_TEXT)) tasks = undefined;
      yield task;
    }
    kept = tasks;
  }
  return {
    input: source.input,
    get hint() {
      return source.hint;
    },
    [Symbol.asyncIterator]: read,
  };
}

type Prepared = { agent: string; row: Row } | { agent?: string; problem: string; row: Fields };

/** `AGENT=FILE` as its two halves. A file may have an equals sign in its path, too. */
function splitInput(graph: Graph, given: string): { graph: Graph; input: string } {
  const [, agent, input] = /^([\w.-]+)=(.+)$/s.exec(given) ?? [];
  if (!agent || !input || findFile(given, graph.folders)) return { graph, input: given };
  return { graph: { ...graph, settings: { ...graph.settings, agent_name: agentNamed(graph, agent) } }, input };
}

/** The tasks of one input, for one graph. They are streamed, and can be read any number of times. */
export class TaskSource implements Tasks {
  /** How the first row that could be run was read, unless it brought its own request. */
  columns: ColumnsRead | undefined;
  hint: string | undefined;
  readonly #map: (record: Fields) => Fields;
  readonly #prompter: Prompter | undefined;
  readonly #readings: Readings<InputTask>;
  /** Of each row. Once a reading has reached the end, no later one needs the hashes that they came from. */
  readonly #indexes = new NumberList();
  #isNumbered = false;
  readonly #folder: string | undefined;
  #survey: Survey | undefined;
  #described = false;

  private constructor(
    private readonly graph: Graph,
    private readonly rows: RowPreparer,
    private readonly router: Router,
    readonly input: LocatedInput,
  ) {
    const { settings, folders, log } = graph;
    this.#map = fieldMapper(settings);
    this.#prompter = prompterOf({ ...settings, prompt_config: this.promptConfig }, withRoots(folders, graph), log);
    this.#readings = taskReadings(input.path);
    this.#folder = input.entries ? undefined : (input.folder ?? dirname(input.path));
  }

  /** Throws `UsageError`. */
  static async open(whole: Graph, rows: RowPreparer, given: string | LocatedInput): Promise<TaskSource> {
    const { graph, input } = typeof given === 'string' ? splitInput(whole, given) : { graph: whole, input: given };
    const router = new Router(graph);
    const owners = allAgents(graph)
      .filter(({ name }) => name === (graph.settings.agent_name || name))
      .flatMap((agent) => ownersOf(graph, agent));
    const located = typeof input === 'string' ? await findInput(graph, input, owners) : input;
    const source = new TaskSource(graph, rows, router, located);
    const readsWholeFiles = [...graph.servers.values()].some(({ definition }) =>
      (definition as ResourcesDefinition | undefined)?.shapes?.some((shape) => shape.survey ?? shape.join),
    );
    if (readsWholeFiles && !located.once) source.#survey = await surveyOf(() => source.#entries(), source.#match);
    return source;
  }

  /** The agent that runs every row, if one was chosen. */
  get agent(): string | undefined {
    return this.graph.settings.agent_name ?? undefined;
  }

  /** The file of templates that makes its prompts, if there is one. */
  get promptConfig(): string | undefined {
    return this.graph.settings.prompt_config ?? this.input.dataset?.prompt_config ?? undefined;
  }

  /** Throws a fatal `Failure` in place of a row that is not the one that an earlier reading gave. */
  [Symbol.asyncIterator](): AsyncIterator<InputTask> {
    return this.#readings.checked(this.#read());
  }

  async countRows(): Promise<number> {
    let count = 0;
    for await (const entry of this.#survey?.joined ?? this.#entries())
      count += ('record' in entry && this.router.fanOut(entry.record)?.length) || 1;
    return count;
  }

  #entries(): AsyncIterable<RecordEntry> {
    return this.input.entries ?? readRecords(this.input.path, this.graph.log);
  }

  readonly #match: Matcher = (record) => {
    const row = this.#map(record);
    return { row, fit: this.rows.fitOf(this.router.fanOut(record)?.[0] ?? this.agentFor(record), row) };
  };

  /** As in NeMo Gym, a row keeps its `_ng_task_index`, and identical rows are one task, as are a row's copies. */
  async *#read(): AsyncIterable<InputTask> {
    const { limit, num_repeats } = this.graph.settings;
    const repeats = num_repeats ?? this.input.dataset?.num_repeats ?? 1;
    const [numberer, isNumbered] = [new TaskNumberer(), this.#isNumbered];
    const rolloutsOf: number[] = [];
    let taken = 0;
    const resultsIn = resultsReader(this.input.path);
    const joined = this.#survey?.joined;
    for await (const entry of joined ?? this.#entries()) {
      const record = 'record' in entry ? entry.record : {};
      const hash = taskHash('record' in entry ? record : { unreadable: taken });
      const problem = 'problem' in entry ? entry.problem : (entry as { flaw?: string }).flaw;
      const copies: Prepared[] = problem
        ? [{ problem, row: record }]
        : (this.router.fanOut(record) ?? [undefined]).map((agent) =>
            this.#prepare(record, joined ? 'mapped' : 'raw', resultsIn(record), agent),
          );
      if (!this.#described && !problem) this.#describe(record, copies[0] as Prepared);
      const index =
        (isNumbered ? this.#indexes.at(taken) : undefined) ?? numberer.indexOf(record, copies[0]?.agent, hash);
      if (taken === this.#indexes.length) this.#indexes.push(index);
      for (const copy of copies) {
        const firstRollout = rolloutsOf[index] ?? 0;
        rolloutsOf[index] = firstRollout + repeats;
        yield { place: entry.place, index, hash, firstRollout, repeats, ...copy };
      }
      if (++taken === limit) break;
    }
    this.#isNumbered = true;
  }

  #describe(record: Fields, prepared: Prepared): void {
    const { path } = this.input;
    if (!record.responses_create_params) this.hint ??= columnsHint(path, record);
    if ('problem' in prepared) return;
    this.#described = true;
    if (record.responses_create_params) return;
    const row = this.#survey?.joined ? record : this.#map(record);
    const fit = this.#survey?.fit ?? this.rows.fitOf(prepared.agent, row);
    const columns = columnsRead(row, fit, this.graph.settings, this.#prompter?.fields, this.#folder);
    this.columns = columns;
    // A prompt from "prompt" goes without saying.
    if (Object.entries(columns).every(([part, names]) => names.join() === part)) return;
    infoOnce(this.graph.log, columnsLine(path, columns, this.#survey?.fields));
  }

  /** Finds a record's agent, and checks it. One that is already `shaped` skips `field_map` and the prompt's template. */
  prepare(record: Fields, shaped = false): Prepared {
    return this.#prepare(record, shaped ? 'shaped' : 'raw', []);
  }

  /** `field_map` and the template may still read the `results` of an earlier run, which are then dropped. */
  #prepare(record: Fields, state: 'raw' | 'mapped' | 'shaped', results: readonly string[], chosen?: string): Prepared {
    const withoutResults = (row: Fields): Fields =>
      results.length === 0
        ? row
        : Object.fromEntries(
            Object.entries(row).filter(([key, value]) => !results.includes(key) || value !== record[key]),
          );
    let agent = chosen;
    try {
      agent ??= this.agentFor(record);
      let shaped = state === 'raw' ? this.#map(record) : record;
      const survey = this.#survey;
      if (survey?.fields && isSameFit(this.rows.fitOf(agent, shaped), survey.fit))
        shaped = { ...survey.fields, ...shaped };
      const prompter = state === 'shaped' ? undefined : this.#prompter;
      const origin = { folder: this.#folder, built: prompter !== undefined };
      const row = this.rows.prepare(agent, withoutResults(prompter?.prompt(shaped) ?? shaped), false, origin);
      const overlay = this.graph.settings.responses_create_params;
      if (!overlay) return { agent, row };
      const responses_create_params = { ...row.responses_create_params, ...overlay };
      return { agent, row: this.rows.prepare(agent, { ...row, responses_create_params }) };
    } catch (error) {
      if (!(error instanceof BadRow)) throw error;
      return { agent, problem: error.message, row: withoutResults(record) };
    }
  }

  agentFor(record: Fields): string {
    return this.router.agentFor(record, this.input.dataset);
  }
}
