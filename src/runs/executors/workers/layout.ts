import type { Graph, ServerNode } from '../../../config/graph.ts';
import { groupScorerOf, resourcesOf, sessionCapOf, verifiesGroups } from '../../../config/hooks.ts';
import { reachableFrom } from '../../../runtime/reach.ts';
import { takesSandbox } from '../../../sandbox/config.ts';
import { LIMITS } from '../../../support/limits.ts';

/** Which servers each worker runs a copy of, and which they all reach in the main process. */
export interface Layout {
  readonly spread: readonly string[];
  readonly shared: readonly string[];
}

/** One copy of a model server keeps its limits exact, and loads its weights once. */
function isSoleModel({ placement, definition, config }: ServerNode): boolean {
  const limited = config.max_concurrent_requests || config.num_concurrent_requests || config.requests_per_minute;
  return placement.kind !== 'local' || !definition || !('endpoint' in definition) || Boolean(limited);
}

/** Copies would multiply its limit. When serving, the members of a group must also meet in one place. */
function mustBeOne(node: ServerNode, { settings, servers }: Graph, serving: boolean): boolean {
  if (node.placement.kind === 'url') return false;
  // An MCP client sends no cookie, by which its session's worker could be found.
  if (node.config.expose_tools_over_mcp === true) return true;
  if (node.definition?.oneCopy?.(node.config) || takesSandbox(node.definition?.config)) return true;
  if (node.type === 'responses_api_models') return isSoleModel(node);
  if (sessionCapOf(node) || (resourcesOf(node)?.session && settings.max_sessions < LIMITS.sessions)) return true;
  return serving && (verifiesGroups(node) || groupScorerOf(node, servers) !== undefined);
}

/**
 * A server that depends on sessions in a child process stays in the main process, which alone learns when that child
 * restarts and loses them. So does one that depends on a cap: a worker that died would never give its places back.
 */
export function layoutOf(graph: Graph, names: Iterable<string>, serving = false): Layout {
  const isOne = (node: ServerNode): boolean => mustBeOne(node, graph, serving);
  const holdsBack = (node: ServerNode): boolean =>
    node.type !== 'responses_api_models' &&
    (node.placement.kind === 'process' ||
      node.placement.kind === 'python' ||
      (isOne(node) && Boolean(resourcesOf(node)?.session ?? node.type === 'responses_api_agents')));
  const spread = reachableFrom(graph, names)
    .filter((node) => node.placement.kind === 'local' && !isOne(node))
    .filter(({ name }) => !reachableFrom(graph, [name]).some(holdsBack))
    .map(({ name }) => name);
  const shared = reachableFrom(graph, spread).filter(isOne);
  return { spread, shared: shared.map(({ name }) => name) };
}
