import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import type { Graph, ServerNode } from '../config/graph.ts';
import { allAgents } from '../config/graph.ts';
import { BadRow, UsageError } from '../contract/failure.ts';
import { answerOf } from '../contract/items.ts';
import { isObject, stringifyJson } from '../contract/json.ts';
import type { Fields, ModelResponse, Row } from '../contract/wire.ts';
import { nextInLine, type RowPreparer } from '../runtime/rows/rows.ts';
import { suggest } from '../support/nearest.ts';
import { findInput } from './datasets/find.ts';
import type { LocatedInput } from './datasets/locate.ts';
import { readRecords } from './datasets/read.ts';
import { Readings } from './datasets/readings.ts';
import { resultsReader } from './datasets/results.ts';
import { withRoots } from './datasets/roots.ts';
import { rowShaper } from './datasets/shape.ts';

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
export function keptIfSmall(source: Tasks): Tasks {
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
  return { input: source.input, [Symbol.asyncIterator]: read };
}

/** The tasks of one input, for one graph. They are streamed, and can be read any number of times. */
export class TaskSource {
  readonly #shape: (record: Fields) => Fields;
  readonly #agents: readonly ServerNode[];
  readonly #readings: Readings<InputTask>;

  private constructor(
    private readonly graph: Graph,
    private readonly rows: RowPreparer,
    readonly input: LocatedInput,
  ) {
    const { settings } = graph;
    this.#shape = rowShaper(
      { ...settings, prompt_config: settings.prompt_config ?? input.dataset?.prompt_config },
      withRoots(graph.folders, graph),
      graph.log,
    );
    this.#agents = allAgents(graph);
    this.#readings = taskReadings(input.path);
  }

  static async open(graph: Graph, rows: RowPreparer, input: string | LocatedInput): Promise<TaskSource> {
    const names = allAgents(graph).map(({ name }) => name);
    const { agent_name: chosen, agent_map } = graph.settings;
    if (names.length === 0)
      throw new UsageError('the config has no agent to run the tasks; add one under responses_api_agents');
    for (const name of [chosen, ...Object.values(agent_map ?? {})]) {
      if (name && !names.includes(name)) throw new UsageError(`there is no agent "${name}"; ${suggest(name, names)}`);
    }
    if (typeof input !== 'string') return new TaskSource(graph, rows, input);
    const owners = allAgents(graph)
      .filter(({ name }) => !chosen || name === chosen)
      .flatMap((agent) => [agent, graph.servers.get(nextInLine(agent)?.name ?? '') ?? []].flat());
    return new TaskSource(graph, rows, await findInput(graph, input, owners));
  }

  /** Throws a fatal `Failure` in place of a row that is not the one that an earlier reading gave. */
  [Symbol.asyncIterator](): AsyncIterator<InputTask> {
    return this.#readings.checked(this.#read());
  }

  /** As in NeMo Gym, a row keeps its `_ng_task_index`, and identical rows are one task. */
  async *#read(): AsyncIterable<InputTask> {
    const { limit, num_repeats } = this.graph.settings;
    const repeats = num_repeats ?? this.input.dataset?.num_repeats ?? 1;
    const numbered = new Map<string, number>();
    const rolloutsOf = new Map<number, number>();
    let [taken, nextIndex] = [0, 0];
    const resultsIn = resultsReader(this.input.path);
    for await (const entry of this.input.entries ?? readRecords(this.input.path, this.graph.log)) {
      const record = 'record' in entry ? entry.record : {};
      const hash = taskHash('record' in entry ? record : { unreadable: taken });
      const outcome =
        'record' in entry ? this.prepare(record, false, resultsIn(record)) : { problem: entry.problem, row: record };
      const given = record._ng_task_index ?? undefined;
      const key = `${outcome.agent}/${hash}`;
      let index = given === undefined || given === '' ? numbered.get(key) : Number(given);
      if (index === undefined || !Number.isSafeInteger(index) || index < 0) {
        while (rolloutsOf.has(nextIndex)) nextIndex++;
        index = nextIndex;
        numbered.set(key, index);
      }
      const firstRollout = rolloutsOf.get(index) ?? 0;
      rolloutsOf.set(index, firstRollout + repeats);
      yield { place: entry.place, index, hash, firstRollout, repeats, ...outcome };
      if (++taken === limit) return;
    }
  }

  /**
   * Finds a record's agent, and checks it. One that is already `shaped` skips `field_map` and the prompt's template.
   * Those may still read the `results` of an earlier run, which are then dropped.
   */
  prepare(
    record: Fields,
    shaped = false,
    results: readonly string[] = [],
  ): { agent: string; row: Row } | { agent?: string; problem: string; row: Fields } {
    const withoutResults = (row: Fields): Fields =>
      results.length === 0
        ? row
        : Object.fromEntries(
            Object.entries(row).filter(([key, value]) => !results.includes(key) || value !== record[key]),
          );
    let agent: string | undefined;
    try {
      agent = this.agentFor(record);
      const row = this.rows.prepare(agent, withoutResults(shaped ? record : this.#shape(record)));
      const overlay = this.graph.settings.responses_create_params;
      if (!overlay) return { agent, row };
      const responses_create_params = { ...row.responses_create_params, ...overlay };
      return { agent, row: this.rows.prepare(agent, { ...row, responses_create_params }) };
    } catch (error) {
      if (!(error instanceof BadRow)) throw error;
      return { agent, problem: error.message, row: withoutResults(record) };
    }
  }

  agentFor({ agent_ref, task_source }: Fields): string {
    const { agent_map, agent_name } = this.graph.settings;
    const named = isObject(agent_ref) ? agent_ref.name : undefined;
    const mapped = agent_map?.[String(named)] ?? agent_map?.[String(task_source)];
    const wanted = mapped ?? agent_name ?? agent_map?._default ?? named;
    const names = this.#agents.map(({ name }) => name);
    if (wanted) {
      if (names.includes(String(wanted))) return String(wanted);
      throw new BadRow(
        `agent_ref names "${wanted}", which the config lacks; pass --agent, or ${suggest(String(wanted), names)}`,
      );
    }
    const { dataset } = this.input;
    const serves = (agent: ServerNode): boolean =>
      task_source
        ? [agent.name, nextInLine(agent)?.name].includes(String(task_source))
        : agent.datasets.includes(dataset as never);
    const [only, ...others] = names.length === 1 ? this.#agents : this.#agents.filter(serves);
    if (only && others.length === 0) return only.name;
    throw new UsageError(
      `the config has several agents, and the rows have no agent_ref; pass --agent with one of ${names.join(', ')}`,
    );
  }
}
