/** A config for scoring alone. Its agents have no seats, so nothing in it can ask a policy for an answer. */

import type { ConfigSource, Graph, ServerNode } from '../config/graph.ts';
import { allAgents } from '../config/graph.ts';
import { type AgentDefinition, defineAgent } from '../contract/define.ts';
import { Failure, UsageError } from '../contract/failure.ts';
import type { Ref } from '../contract/refs.ts';
import type { Fields } from '../contract/wire.ts';
import { scoreFor } from '../runtime/episodes/single-reply.ts';
import { reachableFrom } from '../runtime/reach.ts';
import { nextInLine } from '../runtime/rows/rows.ts';

const NO_ANSWER = 'the input holds no finished answer for this rollout, and no policy is called';
const UNFAITHFUL =
  'this answer cannot be scored again faithfully: its environment scores only while it is played, or its tools now ' +
  'give other results. Collect it afresh with ng run; or, for a server in Python, set its rescore to stateless or replay';

/** The servers that a block names, other than as a seat's model. */
function namesIn(value: unknown): unknown[] {
  if (typeof value !== 'object' || value === null) return [];
  const within = Object.entries(value).flatMap(([key, item]) => (key === 'model_server' ? [] : namesIn(item)));
  return [(value as Fields).name, ...within];
}

/** An agent whose code is not ours is passed over: its answers go straight to its resources server. */
function seatless(node: ServerNode): ServerNode {
  const own = node.definition as AgentDefinition | undefined;
  const resources = nextInLine(node) as Ref<'resources_servers'> | undefined;
  const definition = defineAgent({
    ...own,
    seats: () => ({}),
    run: () => Promise.reject(new Failure('no_answer', NO_ANSWER)),
    async rescore(task, response, context) {
      const verdict = await (own
        ? own.rescore?.(task, response, context)
        : resources && scoreFor(node.impl, context.link(resources), task, response, context.call));
      if (!verdict) throw new Failure('cannot_rescore', UNFAITHFUL);
      return verdict;
    },
  });
  const named = own ? namesIn(node.config) : [resources?.name];
  return {
    ...node,
    definition,
    placement: { kind: 'local' },
    refs: node.refs.filter(({ name }) => named.includes(name)),
  };
}

/** Lets a config that has only a resources server be scored against. */
function agentFor({ name, folders }: ServerNode): ServerNode {
  const ref = { type: 'resources_servers', name } as const;
  return {
    name: `${name}_agent`,
    type: 'responses_api_agents',
    impl: 'simple_agent',
    config: { resources_server: ref },
    placement: { kind: 'local' },
    refs: [ref],
    datasets: [],
    folders,
  };
}

const isAgent = ({ type }: ServerNode): boolean => type === 'responses_api_agents';

function forScoring(graph: Graph): Graph {
  const given = [...graph.servers.values()];
  const added = given.some(isAgent) ? [] : given.filter(({ type }) => type === 'resources_servers').map(agentFor);
  const nodes = [...given, ...added].map((node) => (isAgent(node) ? seatless(node) : node));
  // A worker would load the config for itself, seats and all, so scoring stays in this process.
  const settings = { ...graph.settings, workers: 1, queue_url: null };
  return { ...graph, settings, servers: new Map(nodes.map((node) => [node.name, node])) };
}

/** Loads a config for scoring. It needs no policy, unless the policy is its judge. */
export async function loadScoringGraph(
  load: (values: NonNullable<ConfigSource['values']>) => Promise<Graph>,
): Promise<Graph> {
  try {
    return forScoring(await load({}));
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    // The embedded model needs no endpoint, so it fills the place of a policy that will never be started.
    const graph = forScoring(await load({ policy_model_name: 'embedded' }));
    const agents = allAgents(graph).map(({ name }) => name);
    if (reachableFrom(graph, agents).some(({ name }) => name === 'policy_model')) throw error;
    return graph;
  }
}
