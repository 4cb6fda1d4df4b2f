import type { Graph, ServerNode } from '../../config/graph.ts';
import type { DatasetEntry } from '../../config/settings.ts';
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
  return (
    (await generateInput(input, owners, graph.log)) ??
    locateInput(input, {
      datasets,
      folders: dataFolders(graph, owners),
      log: graph.log,
      readFolder: (folder) => folderInput(folder, owners, graph.log),
    })
  );
}
