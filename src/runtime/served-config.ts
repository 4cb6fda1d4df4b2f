import type { Graph } from '../config/graph.ts';
import type { Fields } from '../contract/wire.ts';
import { type Address, reachableHost } from './http/listen.ts';

/** The config as NeMo Gym's clients and servers read it: with the host and port of every server that has one. */
export function servedConfig(graph: Graph, addresses: ReadonlyMap<string, Address>, head?: Address): Fields {
  const values = { ...graph.values };
  for (const { name, type, impl, config } of graph.servers.values()) {
    const address = addresses.get(name);
    const where = address && { host: reachableHost(address.host), port: address.port };
    // Upstream takes a block for a server only if it has these.
    const required = { entrypoint: 'app.py', ...(type === 'resources_servers' && { domain: 'other' }) };
    values[name] = { [type]: { [impl]: { ...required, ...config, ...where } } };
  }
  if (head) values.head_server = { host: reachableHost(head.host), port: head.port };
  return values;
}
