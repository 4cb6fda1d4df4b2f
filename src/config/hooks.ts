/** What follows from the hooks that a resources server has, and which of them go together. */
import type { ConfigProblem, ResourcesDefinition } from '../contract/define.ts';
import type { ServerNode } from './graph.ts';

type Servers = ReadonlyMap<string, ServerNode>;

export function resourcesOf(node: ServerNode | undefined): ResourcesDefinition | undefined {
  return node?.definition?.type === 'resources_servers' ? node.definition : undefined;
}

/** A server's own cap on open sessions. */
export function sessionCapOf(node: ServerNode): number | undefined {
  const definition = resourcesOf(node);
  if (!definition?.session) return undefined;
  return Number(node.config.max_sessions) || definition.maxSessions?.(node.config);
}

/** Of Python code, and of a server at a URL whose code we lack, only the config can say so. */
export function verifiesGroups(node: ServerNode): boolean {
  if (node.definition) return resourcesOf(node)?.verifyGroup !== undefined;
  return Number(node.config.num_rollouts_per_prompt) > 1;
}

/** Why a server could score none of the groups of these sizes. NeMo Gym's code waits for the size in its config. */
export function groupSizesProblem(scorer: ServerNode, sizes: readonly number[]): string | undefined {
  const exact = scorer.placement.kind === 'python' ? Number(scorer.config.num_rollouts_per_prompt) : undefined;
  const least = exact ?? resourcesOf(scorer)?.smallestGroup ?? 1;
  if (sizes.length === 0 || sizes.some((size) => (exact ? size === exact : size >= least))) return undefined;
  const wanted = exact ? `${exact} (num_rollouts_per_prompt)` : `${least} or more`;
  return `${scorer.name} scores a task's rollouts together, ${wanted} at a time, and here a task has ${sizes[0]}; pass --num-repeats ${least}`;
}

const namedBy = (node: ServerNode, servers: Servers): ServerNode[] =>
  node.refs.flatMap(({ type, name }) => (type === 'resources_servers' && servers.get(name)) || []);

/** The server that scores this agent's episodes in groups, if one does. */
export function groupScorerOf(agent: ServerNode, servers: Servers): ServerNode | undefined {
  return agent.config.skip_verification ? undefined : namedBy(agent, servers).find(verifiesGroups);
}

function ownProblem({ verify, verifyGroup, session, closeSession, forkSession }: ResourcesDefinition): string | false {
  if (verify !== undefined && verifyGroup) return 'has both verify and verifyGroup; keep one';
  return !session && Boolean(closeSession ?? forkSession) && 'closes or forks sessions, and makes none; add session';
}

/** Hooks that contradict each other, within a server or between it and those that it names. */
export function hookProblems(node: ServerNode, servers: Servers): ConfigProblem[] {
  const { definition } = node;
  const problems = definition?.type === 'resources_servers' ? [ownProblem(definition)] : [];
  for (const other of namedBy(node, servers)) {
    const { closeSession, forkSession } = resourcesOf(other) ?? {};
    if (definition?.type === 'responses_api_agents' && definition.forks && closeSession && !forkSession) {
      problems.push(
        `forks the sessions of ${other.name}, which has closeSession and no forkSession; add forkSession there, or use an agent that does not fork`,
      );
    }
    if (node.type === 'resources_servers' && verifiesGroups(other)) {
      problems.push(
        `scores one answer at a time, and ${other.name} scores whole groups; point the agent at ${other.name} itself`,
      );
    }
  }
  return problems.flatMap((message) => (message ? [{ key: '', message }] : []));
}
