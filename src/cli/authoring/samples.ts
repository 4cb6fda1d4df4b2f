/** The rows that a server is checked with. */

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Graph, ServerNode } from '../../config/graph.ts';
import { allAgents } from '../../config/graph.ts';
import { resourcesOf } from '../../config/hooks.ts';
import { BadRow, UsageError } from '../../contract/failure.ts';
import { isObject } from '../../contract/json.ts';
import type { Row } from '../../contract/wire.ts';
import { dataFolders, findInput } from '../../runs/datasets/find.ts';
import { readRecords } from '../../runs/datasets/read.ts';
import { rowShaper } from '../../runs/datasets/shape.ts';
import type { RowPreparer } from '../../runtime/rows/rows.ts';
import type { Runtime } from '../../runtime/runtime.ts';

const DEFAULT_LIMIT = 20;

export interface Sample {
  /** Such as `example.jsonl:3`. */
  readonly place: string;
  readonly row: Row;
}

export interface Samples {
  readonly good: readonly Sample[];
  /** What is wrong with each of the others. */
  readonly bad: readonly string[];
}

/** The agents that hand their rows to a server. */
export const agentsUsing = (graph: Graph, server: string): ServerNode[] =>
  allAgents(graph).filter(({ refs }) => refs.some(({ name }) => name === server));

/** Reads the input, else the `example` dataset, else the examples in the server's folder. Undefined if none exists. */
export async function samplesFor(graph: Graph, server: ServerNode, rows: RowPreparer): Promise<Samples | undefined> {
  const { settings } = graph;
  const agents = agentsUsing(graph, server.name).filter(({ name }) => name === (settings.agent_name ?? name));
  const owners = [...agents, server];
  const all = owners.flatMap(({ datasets }) => datasets);
  const example = all.find(({ name }) => name === 'example') ?? all.find(({ type }) => type === 'example');
  const given = settings.input_jsonl_fpath;
  const own = join(server.folders.at(-1) ?? '', 'data', 'example.jsonl');
  const input = given ?? (example ? `dataset:${example.name}` : existsSync(own) && own);
  if (!input) return undefined;
  const { path, dataset } = await findInput(graph, input, owners, given || !example ? all : [example]);
  const folders = dataFolders(graph, owners);
  const shape = rowShaper({ ...settings, prompt_config: settings.prompt_config ?? dataset?.prompt_config }, folders);
  const agent = agents.find(({ datasets }) => dataset && datasets.includes(dataset)) ?? agents[0];

  // Where each task has a grader of its own, a sample says nothing of the rest.
  const limit = settings.limit ?? (resourcesOf(server)?.oracle ? Number.POSITIVE_INFINITY : DEFAULT_LIMIT);
  const good: Sample[] = [];
  const bad: string[] = [];
  for await (const entry of readRecords(path)) {
    try {
      if (!('record' in entry)) throw new BadRow(entry.problem);
      const { agent_ref } = entry.record;
      const meant = isObject(agent_ref) && !settings.agent_name ? graph.servers.get(String(agent_ref.name)) : undefined;
      if (meant && !agents.includes(meant)) continue;
      const record = shape(entry.record);
      const row = rows.prepare(server.name, agent ? rows.prepare((meant ?? agent).name, record) : record);
      good.push({ place: entry.place, row });
    } catch (error) {
      if (!(error instanceof BadRow)) throw error;
      bad.push(`${entry.place}: ${error.message}`);
    }
    if (good.length + bad.length >= limit) break;
  }
  if (good.length + bad.length > 0) return { good, bad };
  throw new UsageError(`${input} has no rows for ${server.name}; add some, or choose another with --server`);
}

/** The samples with the tools that the server found when it started. */
export async function withFoundTools(
  runtime: Runtime,
  node: ServerNode,
  samples: Samples,
  signal: AbortSignal,
): Promise<Samples> {
  if (!resourcesOf(node)?.findTools) return samples;
  const link = runtime.link({ type: 'resources_servers', name: node.name });
  const offer = async ({ place, row }: Sample): Promise<Sample> => ({
    place,
    row: (await link.offerTools?.(row, { id: 'check', signal })) ?? row,
  });
  return { ...samples, good: await Promise.all(samples.good.map(offer)) };
}
