/** The main module of a server with `runtime: process`. */
import type { ServerNode } from '../config/graph.ts';
import { loadGraph } from '../config/load.ts';
import { messageOf } from '../contract/failure.ts';
import { log } from '../support/log.ts';
import { tokenOf } from './http/guard.ts';
import { urlOf } from './http/listen.ts';
import { CHILD_VARIABLE, type ChildOrders } from './launch.ts';
import { Runtime } from './runtime.ts';

const { source, name, addresses }: ChildOrders = JSON.parse(process.env[CHILD_VARIABLE] ?? '');
delete process.env[CHILD_VARIABLE];

let runtime: Runtime | undefined;
// The pipe closes however the parent ends, kill -9 included.
process.stdin.resume().once('close', () => {
  setTimeout(() => process.exit(0), 2000);
  void Promise.resolve(runtime?.close()).finally(() => process.exit(0));
});

try {
  const graph = await loadGraph(source);
  const known = new Map(addresses);
  const servers = new Map<string, ServerNode>();
  for (const node of graph.servers.values()) {
    const address = known.get(node.name);
    if (node.name === name) servers.set(name, { ...node, ...address, placement: { kind: 'local' } });
    else if (!address || node.placement.kind === 'url') servers.set(node.name, node);
    else
      servers.set(node.name, {
        ...node,
        placement: { kind: 'url', url: urlOf(address), token: tokenOf(graph.settings) },
      });
  }
  runtime = await Runtime.start({ ...graph, servers }, { use: [name], serve: 'used' });
} catch (error) {
  log.error(messageOf(error));
  process.exit(1);
}
