import { asMap, fromPlain, type MapNode, mapOf, stringOf } from './tree.ts';

const harness = (name: string, prefix = ''): [string, string] => [
  `reasoning_gym_${name}`,
  `${prefix}${name}_reasoning_gym`,
];

/** Environments that NeMo Gym has renamed. Older data sets and scripts still use the first name. */
const ENVIRONMENTS = [
  ...['claude_code', 'hermes'].map((name) => harness(name)),
  ...['orchestrator', 'parallel_thinking', 'reflection', 'rewoo'].map((name) => harness(name, 'langgraph_')),
];

const agentConfig = (agent: string, old: string): [string, string] => [
  `responses_api_agents/${agent}/configs/${old}.yaml`,
  `responses_api_agents/${agent}/configs/${agent}.yaml`,
];

/** NeMo Gym's configs by the paths that they once had. */
export const MOVED_CONFIGS: ReadonlyMap<string, string> = new Map([
  ...ENVIRONMENTS.map(([old, now]) => [`environments/${old}/config.yaml`, `environments/${now}/config.yaml`] as const),
  agentConfig('stirrup_agent', 'stirrup_gdpval'),
  agentConfig('tau2', 'tau2_agent'),
  agentConfig('verifiers_agent', 'acereason-math'),
]);

/** Sends rows and settings that name a renamed agent to the one that the config has. */
export function routeRenamedAgents(root: MapNode): void {
  for (const [before, after] of ENVIRONMENTS) {
    const old = `${before}_agent`;
    const routes = asMap(root.entries.get('agent_map')) ?? mapOf([], root.place);
    const now = stringOf(routes.entries.get(`${after}_agent`)) ?? `${after}_agent`;
    if (root.entries.has(old) || !root.entries.has(now)) continue;
    const target = fromPlain(now, root.place);
    if (stringOf(root.entries.get('agent_name')) === old) root.entries.set('agent_name', target);
    for (const [key, route] of routes.entries) if (stringOf(route) === old) routes.entries.set(key, target);
    if (!routes.entries.has(old)) routes.entries.set(old, target);
    root.entries.set('agent_map', routes);
  }
}
