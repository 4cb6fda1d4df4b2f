/** Several inputs as one, each with its agent and its weight. */
import { allAgents, type Graph } from '../config/graph.ts';
import type { MixEntry } from '../config/settings.ts';
import { UsageError } from '../contract/failure.ts';
import type { Fields } from '../contract/wire.ts';
import type { RowPreparer } from '../runtime/rows/rows.ts';
import type { LocatedInput } from './datasets/locate.ts';
import { agentNamed, ownersOf } from './routing.ts';
import { type InputTask, keptIfSmall, TaskSource, type Tasks } from './tasks.ts';
import { Turns } from './turns.ts';

export interface Part {
  /** The input, as it was given. */
  readonly name: string;
  readonly source: TaskSource;
  readonly weight: number;
  /** All that decides what the part asks, for the manifest. */
  readonly settings: Fields;
}

/** Every task of every part, once. They take turns by their weights, and a part that runs out leaves the rest to go on. */
export class Mix implements Tasks {
  readonly input: LocatedInput;
  readonly alsoRead: readonly string[];
  readonly #tasks: readonly Tasks[];

  constructor(
    private readonly graph: Graph,
    readonly parts: readonly Part[],
  ) {
    this.input = (parts[0] as Part).source.input;
    this.alsoRead = parts.slice(1).map(({ source }) => source.input.path);
    this.#tasks = parts.map(({ source }) => keptIfSmall(source));
  }

  async *[Symbol.asyncIterator](): AsyncIterator<InputTask> {
    const readers = this.#tasks.map((tasks) => tasks[Symbol.asyncIterator]());
    const weights = this.parts.map(({ weight }) => weight);
    // Each part numbers its own tasks, so they get new numbers here.
    const indexes = new Map<string, number>();
    let [turns, taken] = [new Turns(weights), 0];
    let spent: string | undefined;
    try {
      while (weights.some(Boolean) && taken !== this.graph.settings.limit) {
        const part = turns.next();
        const { done, value: task } = await (readers[part] as AsyncIterator<InputTask>).next();
        if (done) {
          weights[part] = 0;
          turns = new Turns(weights);
          spent ??= `${this.parts[part]?.name} runs out after ${taken} tasks of the mix, and the rest is of the other parts; to keep the weights, pass --limit ${taken}`;
          continue;
        }
        if (spent) this.graph.log.warnOnce(spent);
        const key = `${part}/${task.index}`;
        if (!indexes.has(key)) indexes.set(key, indexes.size);
        taken++;
        yield { ...task, index: indexes.get(key) as number };
      }
    } finally {
      await Promise.all(readers.map((reader) => reader.return?.()));
    }
  }
}

/** A part for each data set that a `dataset:NAME` could be: each agent's own, or all the benchmarks of a suite. */
function datasetEntries(graph: Graph, input: string): MixEntry[] {
  const name = /^dataset:(.+)/.exec(input)?.[1];
  const agents = allAgents(graph).filter((agent) => agent.name === (graph.settings.agent_name ?? agent.name));
  const found = agents.flatMap((agent) => {
    const listed = ownersOf(graph, agent).flatMap(({ datasets }) => datasets);
    const named = listed.filter((entry) => entry.name === name);
    const datasets = named.length > 0 ? named : listed.filter(({ type }) => type === name);
    return datasets.map((dataset) => ({ agent: agent.name, dataset }));
  });
  const isOneEach = new Set(found.map(({ agent }) => agent)).size === found.length;
  const files = new Set(found.map(({ dataset }) => dataset.jsonl_fpath));
  if (files.size < 2 || !(isOneEach || name === 'benchmark')) return [];
  return found.map(({ agent, dataset }) => ({ input: `dataset:${dataset.name}`, agent, weight: 'rows' }));
}

async function openPart(graph: Graph, rows: RowPreparer, entry: MixEntry): Promise<Part> {
  const { input, agent, weight, ...given } = entry;
  const own = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null && value !== undefined));
  const settings = {
    ...graph.settings,
    ...((own.prompt_template || own.prompt_config) && { prompt_template: null, prompt_config: null }),
    ...own,
    agent_name: agent ? agentNamed(graph, agent) : graph.settings.agent_name,
    limit: null,
  };
  const source = await TaskSource.open({ ...graph, settings }, rows, input);
  const { num_repeats: _mayRise, ...asked } = own;
  return {
    name: input,
    source,
    weight: weight === 'rows' ? await source.countRows() : weight,
    settings: { ...asked, agent: source.agent, weight },
  };
}

/** The tasks of an input, or without one of the config's own: its input, its mix or its split. Throws `UsageError`. */
export async function openTasks(graph: Graph, rows: RowPreparer, given?: string): Promise<TaskSource | Mix> {
  const { input_jsonl_fpath, mix, split } = graph.settings;
  const input = given ?? input_jsonl_fpath ?? (split && !mix ? `dataset:${split}` : undefined);
  const entries = input ? datasetEntries(graph, input) : (mix ?? []);
  if (input && entries.length === 0) return TaskSource.open(graph, rows, input);
  if (entries.length === 0)
    throw new UsageError('there are no tasks to collect on; name an input, or give the config a mix');
  const parts: Part[] = [];
  for (const entry of entries) parts.push(await openPart(graph, rows, entry));
  return new Mix(graph, parts);
}
