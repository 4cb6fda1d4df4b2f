import { blocksOf } from '../blocks.ts';
import { runsAsPython, type Surroundings } from '../placement.ts';
import { isSet, type MapNode, mapOf, nodeAt, stringOf } from '../tree.ts';

/** These seed a session, take one turn of an agent and verify it, which is what our agents' `/run` does. */
const SINGLE_TURN = ['single_agent_turn', 'single_agent_turn_legacy'];
const OF_A_RELAY = ['entrypoint', 'agent_server', 'host', 'port'];

/** Turns each such environment server into a plain relay, if its agent is native and has the same resources server. */
export function relayTypedServers(tree: MapNode, { builtIns, findings }: Surroundings): void {
  const agents = blocksOf(tree, 'responses_api_agents');
  for (const { name, impl, node, path } of blocksOf(tree, 'environment_servers')) {
    const agent = agents.find((each) => each.name === stringOf(nodeAt(node, ['agent_server', 'name'])));
    if (!SINGLE_TURN.includes(impl) || !agent || runsAsPython(agent, builtIns) || isSet(node.entries.get('url')))
      continue;
    const scorer = node.entries.get('resources_server');
    if (scorer && !agent.node.entries.has('resources_server')) agent.node.entries.set('resources_server', scorer);
    const [wanted, own] = [node, agent.node].map((block) => stringOf(nodeAt(block, ['resources_server', 'name'])));
    if (wanted !== own) {
      const message = `names "${wanted}", and its agent ${agent.name} names "${own}"; give both the same`;
      findings.problem(scorer?.place, [...path, 'resources_server'], message);
    }
    const relay = mapOf(
      [...node.entries].filter(([key]) => OF_A_RELAY.includes(key)),
      node.place,
    );
    tree.entries.set(name, mapOf([['environment_servers', mapOf([['legacy_agent', relay]], node.place)]], node.place));
  }
}
