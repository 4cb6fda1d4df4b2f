import type { Graph, ServerNode } from '../../../config/graph.ts';
import { reachableFrom } from '../../../runtime/reach.ts';

/** Which servers each worker runs a copy of, and which they all reach in the main process. */
export interface Layout {
  readonly spread: readonly string[];
  readonly shared: readonly string[];
}

/** One copy of a model server keeps its limits exact, and loads its weights once. */
function mustBeOne({ type, placement, definition, config }: ServerNode): boolean {
  if (type !== 'responses_api_models' || placement.kind === 'url') return false;
  const limited = config.max_concurrent_requests || config.num_concurrent_requests || config.requests_per_minute;
  return placement.kind !== 'local' || !definition || !('endpoint' in definition) || Boolean(limited);
}

/**
 * A server that depends on sessions in a child process stays in the main process, which alone learns when that child
 * restarts and loses them. The child bounds its speed anyway.
 */
export function layoutOf(graph: Graph, names: Iterable<string>): Layout {
  const inChild = ({ type, placement }: ServerNode): boolean =>
    type !== 'responses_api_models' && (placement.kind === 'process' || placement.kind === 'python');
  const nodes = reachableFrom(graph, names);
  const spread = nodes
    .filter((node) => node.placement.kind === 'local' && !mustBeOne(node))
    .filter(({ name }) => !reachableFrom(graph, [name]).some(inChild))
    .map(({ name }) => name);
  return {
    spread,
    shared: reachableFrom(graph, spread)
      .filter(mustBeOne)
      .map(({ name }) => name),
  };
}
