/** A graph as data, for a child process. The child never reads the config's files, which may have changed. */
import { listBuiltIns, loadUserServer } from '../../config/catalog.ts';
import type { Graph, ServerNode } from '../../config/graph.ts';
import type { Definition } from '../../contract/define.ts';
import type { Log } from '../../contract/links.ts';
import { rememberSecrets } from '../../support/secrets.ts';
import { reachableFrom } from '../reach.ts';

type PackedNode = Omit<ServerNode, 'definition'> & { readonly hasCode: boolean };

export interface PackedGraph extends Omit<Graph, 'servers' | 'log'> {
  readonly servers: readonly PackedNode[];
}

/** With only these servers, and those that they refer to. */
export function packGraph(graph: Graph, names: readonly string[]): PackedGraph {
  const { log, servers, ...rest } = graph;
  const pack = ({ definition, ...node }: ServerNode): PackedNode => ({ ...node, hasCode: definition !== undefined });
  return { ...rest, servers: reachableFrom(graph, names, true).map(pack) };
}

function codeOf({ file, type, impl }: Omit<PackedNode, 'hasCode'>): Promise<Definition> | undefined {
  if (file) return loadUserServer(file, type);
  return listBuiltIns()
    .find((each) => each.type === type && each.impl === impl)
    ?.load();
}

export async function unpackGraph(packed: PackedGraph, log: Log): Promise<Graph> {
  rememberSecrets(packed.values);
  const servers = new Map<string, ServerNode>();
  for (const { hasCode, ...node } of packed.servers)
    servers.set(node.name, { ...node, definition: hasCode ? await codeOf(node) : undefined });
  return { ...packed, servers, log };
}
