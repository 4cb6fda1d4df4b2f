import type { Graph, ServerNode } from '../../config/graph.ts';
import type { Launch } from '../../contract/launch.ts';
import { type Address, urlOf } from '../../support/http/listen.ts';
import { builtFile } from '../../support/paths.ts';
import { hashesOf } from '../fingerprints.ts';
import { seenFromOutside } from '../reach.ts';
import { packGraph } from './packed-graph.ts';
import type { Orders } from './parent.ts';
import { listeningAt, type SupervisorOptions } from './supervisor.ts';

/** Runs one of our modules. Of Node's flags it inherits only the limits: a host program's may name another script. */
export function nodeLaunch(source: string): Launch {
  const limits = process.execArgv.filter((flag) => /^--max.*=/.test(flag));
  return { command: process.execPath, args: [...limits, builtFile(source)], env: {} };
}

/** How to run a server that has a process of its own. */
export async function launchOf(
  node: ServerNode,
  graph: Graph,
  addresses: ReadonlyMap<string, Address>,
): Promise<SupervisorOptions> {
  const { name, placement } = node;
  const address = addresses.get(name) as Address;
  const common = { name, log: graph.log, hashes: () => hashesOf([node]) };
  if (placement.kind === 'python') {
    const { pythonLaunch } = await import('../python/server.ts');
    return { ...common, launch: await pythonLaunch(node, placement, graph, addresses), start: listeningAt(address) };
  }
  const seen = seenFromOutside(graph, Object.fromEntries([...addresses].map(([other, at]) => [other, urlOf(at)])));
  const servers = new Map(seen.servers).set(name, { ...node, ...address, placement: { kind: 'local' } });
  const orders: Orders = { graph: packGraph({ ...seen, servers }, [name]), use: [name], serve: 'used' };
  const launch = nodeLaunch('src/runtime/children/server.worker.ts');
  return { ...common, launch, ours: true, start: (child) => child.ask('start', orders) };
}
