import type { Graph, ServerNode } from '../config/graph.ts';
import { tokenOf } from './http/guard.ts';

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

/** The graph as another process sees it, with these servers at their URLs. */
export function seenFromOutside(graph: Graph, urls: Readonly<Record<string, string>>): Graph {
  const token = tokenOf(graph.settings);
  const moved = (node: ServerNode): ServerNode => {
    const url = node.placement.kind === 'url' ? undefined : urls[node.name];
    return url ? { ...node, placement: { kind: 'url', url, token } } : node;
  };
  return { ...graph, servers: new Map([...graph.servers].map(([name, node]) => [name, moved(node)])) };
}
