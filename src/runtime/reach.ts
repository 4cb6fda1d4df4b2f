import type { Graph, ServerNode } from '../config/graph.ts';

/**
 * The named servers and all that they refer to. A server at a URL brings its own, so its references are followed
 * only with `beyondUrls`.
 */
export function reachableFrom(graph: Graph, names: Iterable<string>, beyondUrls = false): ServerNode[] {
  const found = new Set(names);
  for (const name of found) {
    const node = graph.servers.get(name);
    if (node && (beyondUrls || node.placement.kind !== 'url')) for (const ref of node.refs) found.add(ref.name);
  }
  return [...graph.servers.values()].filter(({ name }) => found.has(name));
}
