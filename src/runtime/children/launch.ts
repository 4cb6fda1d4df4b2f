import type { ConfigSource, Graph, ServerNode } from '../../config/graph.ts';
import type { Launch } from '../../contract/launch.ts';
import type { Address } from '../../support/http/listen.ts';
import { builtFile } from '../../support/paths.ts';

export const CHILD_VARIABLE = 'NG_CHILD';

/** What a Node child is told: the config to load, which server it is, and where the others are. */
export interface ChildOrders {
  readonly source: ConfigSource;
  readonly name: string;
  readonly addresses: readonly (readonly [string, Address])[];
}

/** How to start a server that has a process of its own. */
export async function launchOf(
  node: ServerNode,
  graph: Graph,
  addresses: ReadonlyMap<string, Address>,
): Promise<Launch> {
  if (node.placement.kind === 'python') {
    const { pythonLaunch } = await import('../python/server.ts');
    return pythonLaunch(node, node.placement, graph, addresses);
  }
  const orders: ChildOrders = { source: graph.source, name: node.name, addresses: [...addresses] };
  const args = [builtFile('src/runtime/children/server.worker.ts')];
  return { command: process.execPath, args, env: { [CHILD_VARIABLE]: JSON.stringify(orders) } };
}
