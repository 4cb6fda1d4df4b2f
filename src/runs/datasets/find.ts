import { allAgents, type Graph, type ServerNode } from '../../config/graph.ts';
import type { DatasetEntry } from '../../config/settings.ts';
import type { ResourcesDefinition } from '../../contract/define.ts';
import { ownersOf } from '../routing.ts';
import { folderInput, generateInput } from './generate.ts';
import { type LocatedInput, locateInput } from './locate.ts';
import { withRoots } from './roots.ts';

/** Where the data of these servers is looked for. */
export const dataFolders = (graph: Graph, owners: readonly ServerNode[]): string[] =>
  withRoots([...graph.folders, ...owners.flatMap(({ folders }) => folders)], graph);

/** The file for an input: one that these servers generate or list, or else a path or a file on the hub. */
export async function findInput(
  graph: Graph,
  input: string,
  owners: readonly ServerNode[],
  datasets: readonly DatasetEntry[] = [...new Set(owners.flatMap((node) => node.datasets))],
): Promise<LocatedInput> {
  const folders = dataFolders(graph, owners);
  return (
    (await generateInput(input, owners, graph.log)) ??
    locateInput(input, {
      datasets,
      folders,
      log: graph.log,
      readFolder: (folder) => folderInput(folder, owners, graph.log),
      prepare: async (dataset) => (await import('./prepare.ts')).prepareDataset(graph, dataset, folders),
    })
  );
}

/** The first of some data sets that the agents, or their resources servers, list or generate. */
export function defaultInput(graph: Graph, wanted: readonly string[]): string | undefined {
  const agents = allAgents(graph).filter(({ name }) => name === (graph.settings.agent_name ?? name));
  const names = agents
    .flatMap((agent) => ownersOf(graph, agent))
    .flatMap(({ datasets, definition }) => [
      ...datasets.flatMap(({ name, type }) => [name, type]),
      ...Object.keys((definition as ResourcesDefinition | undefined)?.generate ?? {}),
    ]);
  const found = wanted.find((name) => names.includes(name));
  return found && `dataset:${found}`;
}
