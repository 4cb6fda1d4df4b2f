import { agentRefs, type Block, blocksOf, retarget } from './blocks.ts';
import type { Findings } from './findings.ts';
import { Resolver } from './interpolate.ts';
import {
  asMap,
  childOf,
  childrenOf,
  clone,
  fromPlain,
  isMissing,
  isSet,
  type MapNode,
  mapOf,
  merge,
  nodeAt,
  stringOf,
  toPlain,
} from './tree.ts';

const AGENTS = 'responses_api_agents';
const KEPT_IN_A_SWAP = ['resources_server', 'model_server', 'datasets'];
const RELAY_SUFFIX = '_environment_server';

const isUnbound = ({ node }: Block): boolean => isMissing(nodeAt(node, ['resources_server', 'name']));
const without = (text: string, suffix: string): string =>
  text.endsWith(suffix) ? text.slice(0, -suffix.length) : text;

/** An agent's name less its implementation, or else less `_agent`. */
function stemOf({ name, impl }: Block): string {
  const stem = without(without(name, `_${impl}`), impl).replace(/_+$/, '');
  return stem === name ? without(name, '_agent').replace(/_+$/, '') : stem;
}

const swappedName = (target: Block, impl: string): string => (stemOf(target) ? `${stemOf(target)}_${impl}` : impl);

/** The names that `swapAgents` will make. An override of one has to wait for it. */
export function swappedNames(root: MapNode): Set<string> {
  const agents = blocksOf(root, AGENTS);
  const [source, ...others] = agents.filter(isUnbound);
  if (!source || others.length > 0) return new Set();
  return new Set(agents.filter((agent) => agent !== source).map((agent) => swappedName(agent, source.impl)));
}

/** Refuses an agent or a model that its resources server says it cannot be scored with. */
function checkPairing(root: MapNode, agent: Block, key: string, impl: string, findings: Findings): void {
  const resolver = new Resolver(root);
  const waived = resolver.peek(['allow_unsupported_pairing']);
  if ((waived && toPlain(waived)) || !/^(?:0|false|)$/i.test(process.env.NEMO_GYM_ALLOW_UNSUPPORTED_PAIRING ?? ''))
    return;
  const name = stringOf(resolver.peek([...agent.path, 'resources_server', 'name']));
  const server = blocksOf(root, 'resources_servers').find((block) => block.name === name);
  const listed = server && resolver.peek([...server.path, key]);
  if (!server || !isSet(listed)) return;
  const allowed = [toPlain(listed)].flat();
  if (allowed.length === 0 || allowed.includes(impl)) return;
  const advice = `use ${allowed.join(' or ')}, or set allow_unsupported_pairing=true`;
  findings.problem(listed.place, [...server.path, key], `does not allow ${impl} for ${agent.name}; ${advice}`);
}

/** Checks each agent's model against its resources server's `allowed_model_types`. */
export function checkModelPairings(root: MapNode, findings: Findings): void {
  const models = blocksOf(root, 'responses_api_models');
  for (const agent of blocksOf(root, AGENTS)) {
    const model = models.find(({ name }) => name === stringOf(nodeAt(agent.node, ['model_server', 'name'])));
    if (model) checkPairing(root, agent, 'allowed_model_types', model.impl, findings);
  }
}

/** An agent whose `resources_server.name` is `???` takes the place of every agent that has a resources server. */
export function swapAgents(root: MapNode, findings: Findings): void {
  const agents = blocksOf(root, AGENTS);
  const [source, second] = agents.filter(isUnbound);
  const targets = agents.filter((agent) => agent !== source && asMap(agent.node.entries.get('resources_server')));
  // With nothing to replace, the ??? is reported like any other.
  if (!source || targets.length === 0) return;
  if (second) {
    findings.problem(
      second.node.place,
      [second.name],
      `and ${source.name} both lack a resources server; load only one`,
    );
    return;
  }
  const renames = new Map(targets.map((target) => [target.name, swappedName(target, source.impl)]));
  const instances = targets.map(({ name }) => clone(root.entries.get(name) as MapNode));
  for (const target of targets) checkPairing(root, target, 'allowed_agents', source.impl, findings);
  for (const { name } of [source, ...targets]) root.entries.delete(name);
  for (const [index, target] of targets.entries()) {
    const [name, instance, block] = [
      renames.get(target.name) as string,
      instances[index] as MapNode,
      clone(source.node),
    ];
    for (const [key, value] of target.node.entries) if (KEPT_IN_A_SWAP.includes(key)) block.entries.set(key, value);
    instance.entries.set(AGENTS, mapOf([[source.impl, block]], instance.place));
    if (root.entries.has(name))
      findings.problem(instance.place, [target.name], `would become "${name}", which is taken; rename it`);
    root.entries.set(name, instance);
  }
  retarget(root, renames);

  const declared = root.entries.get('agent_map');
  const routes = declared ? childrenOf(declared).map(([key]) => ['agent_map', key]) : [];
  for (const path of [['agent_name'], ...routes]) {
    const route = nodeAt(root, path);
    const now = renames.get(stringOf(route) ?? '');
    if (now && now !== stringOf(route))
      findings.problem(route?.place, path, `names an agent that was replaced; use "${now}"`);
  }
  // Rows that name the old agent go to the new one.
  const map = fromPlain(Object.fromEntries(renames), source.node.place);
  root.entries.set('agent_map', isSet(declared) ? merge(map, declared) : map);
}

/**
 * Gives a `legacy_agent` relay to each agent that no environment server names: NeMo Gym's collector needs one.
 * To NeMo Gym a block without an entrypoint is no server, and here it may be one.
 */
export function addRelays(root: MapNode, which: 'with an entrypoint' | 'all'): void {
  const resolver = new Resolver(root);
  const fronted = new Set(agentRefs(root).map(({ path }) => stringOf(resolver.peek([...path, 'name']))));
  const bare = blocksOf(root, AGENTS).filter(
    ({ name, node }) => !fronted.has(name) && (which === 'all' || isSet(node.entries.get('entrypoint'))),
  );
  for (const agent of bare.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    let name = (stemOf(agent) || agent.impl) + RELAY_SUFFIX;
    if (root.entries.has(name)) name = agent.name + RELAY_SUFFIX;
    while (root.entries.has(name)) name += RELAY_SUFFIX;
    const relay = { entrypoint: 'app.py', agent_server: { type: AGENTS, name: agent.name } };
    const place = { kind: 'generated', label: `the relay of ${agent.name}` } as const;
    root.entries.set(name, fromPlain({ environment_servers: { legacy_agent: relay } }, place));
  }
}

/** Hands the run's `skip_verification` keys to each agent that does not set its own. */
export function spreadSkipVerification(root: MapNode): void {
  for (const key of ['skip_verification', 'skip_verification_reward']) {
    const value = childOf(root, key);
    if (!isSet(value)) continue;
    for (const { node } of blocksOf(root, AGENTS)) if (!node.entries.has(key)) node.entries.set(key, clone(value));
  }
}
