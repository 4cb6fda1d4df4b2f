/** Which agent runs a row. */
import { allAgents, type Graph, type ServerNode } from '../config/graph.ts';
import type { DatasetEntry } from '../config/settings.ts';
import { BadRow, UsageError } from '../contract/failure.ts';
import { isObject } from '../contract/json.ts';
import type { Fields } from '../contract/wire.ts';
import { nextInLine } from '../runtime/rows/rows.ts';
import { suggest } from '../support/nearest.ts';

/** The resources server that an agent plays on, if any. */
export const resourcesOf = (graph: Graph, agent: ServerNode): ServerNode | undefined =>
  graph.servers.get(agent.refs.find(({ type }) => type === 'resources_servers')?.name ?? '');

/** What metrics and files call the environment behind an agent. */
export function environmentName(graph: Graph, agent: ServerNode): string {
  const hosted = String(agent.config.vf_env_name ?? '')
    .split('/')
    .findLast(Boolean);
  return hosted ?? resourcesOf(graph, agent)?.name ?? agent.name;
}

/** Each agent's environment, by the agent's name. */
export function environmentsOf(graph: Graph, agents: readonly string[]): Record<string, string> {
  const nodes = allAgents(graph).filter(({ name }) => agents.includes(name));
  return Object.fromEntries(nodes.map((agent) => [agent.name, environmentName(graph, agent)]));
}

/** The agent with this name, or else the only one of the environment with this name. Throws `UsageError`. */
export function agentNamed(graph: Graph, name: string): string {
  const agents = allAgents(graph);
  if (agents.some((agent) => agent.name === name)) return name;
  const isOf = (agent: ServerNode): boolean =>
    [environmentName(graph, agent), resourcesOf(graph, agent)?.impl].includes(name);
  const [only, ...others] = agents.filter(isOf).map((agent) => agent.name);
  if (only && others.length === 0) return only;
  if (only) throw new UsageError(`"${name}" has several agents; name one of ${[only, ...others].join(', ')}`);
  const names = agents.flatMap((agent) => [agent.name, environmentName(graph, agent)]);
  throw new UsageError(`there is no agent "${name}"; ${suggest(name, new Set(names))}`);
}

/** Finds the agents for the rows of one input. */
export class Router {
  readonly #agents: readonly ServerNode[];
  readonly #names: readonly string[];
  readonly #fanOut = new Map<unknown, readonly string[]>();

  /** Throws `UsageError` if the config names an agent that it lacks. */
  constructor(private readonly graph: Graph) {
    const { agent_name, agent_map, fan_out } = graph.settings;
    this.#agents = allAgents(graph);
    this.#names = this.#agents.map(({ name }) => name);
    if (this.#names.length === 0)
      throw new UsageError('the config has no agent to run the tasks; add one under responses_api_agents');
    const known = (name: string, where = ''): string => {
      if (this.#names.includes(name)) return name;
      throw new UsageError(`${where}there is no agent "${name}"; ${suggest(name, this.#names)}`);
    };
    for (const name of [agent_name, ...Object.values(agent_map ?? {})]) if (name) known(name);
    for (const [key, listed] of Object.entries(fan_out ?? {})) {
      // An agent's former name is in the map.
      const agents = listed.map((name) =>
        known(this.#names.includes(name) ? name : (agent_map?.[name] ?? name), `fan_out.${key}: `),
      );
      if (agents.length === 0 || new Set(agents).size < agents.length)
        throw new UsageError(`fan_out.${key} must list one or more agents, each once; for repeats, use num_repeats`);
      this.#fanOut.set(key, agents);
    }
  }

  /** The agents that each get a copy of a row, if `fan_out` has its agent's name or else its `task_source`. */
  fanOut({ agent_ref, task_source }: Fields): readonly string[] | undefined {
    return this.#fanOut.get((isObject(agent_ref) ? agent_ref.name : undefined) ?? task_source);
  }

  /** `dataset` is the config's entry for the row's file. Throws `BadRow`, or `UsageError` if no row could tell. */
  agentFor({ agent_ref, task_source }: Fields, dataset?: DatasetEntry): string {
    const { agent_map, agent_name } = this.graph.settings;
    const names = this.#names;
    const named = isObject(agent_ref) ? agent_ref.name : undefined;
    const mapped = agent_map?.[String(named)] ?? agent_map?.[String(task_source)];
    const wanted = mapped ?? agent_name ?? agent_map?._default ?? named;
    if (wanted) {
      if (names.includes(String(wanted))) return String(wanted);
      throw new BadRow(
        `agent_ref names "${wanted}", which the config lacks; pass --agent, or ${suggest(String(wanted), names)}`,
      );
    }
    const serves = (agent: ServerNode): boolean =>
      task_source
        ? [agent.name, nextInLine(agent)?.name].includes(String(task_source))
        : ownersOf(this.graph, agent).some(({ datasets }) => datasets.includes(dataset as never));
    const [only, ...others] = names.length === 1 ? this.#agents : this.#agents.filter(serves);
    if (only && others.length === 0) return only.name;
    throw new UsageError(
      `the config has several agents, and the rows have no agent_ref; pass --agent with one of ${names.join(', ')}, or write --input AGENT=FILE`,
    );
  }
}

/** An agent and its resources server, either of which may list its data sets. */
export const ownersOf = (graph: Graph, agent: ServerNode): ServerNode[] =>
  [agent, graph.servers.get(nextInLine(agent)?.name ?? '') ?? []].flat();
