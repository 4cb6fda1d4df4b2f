import { RESPONSE_PARAMS_SCHEMA } from '../contract/schemas.ts';
import type { Fields } from '../contract/wire.ts';
import { nearest, suggest } from '../support/nearest.ts';
import { conform } from './conform.ts';
import type { Findings } from './findings.ts';
import type { ServerNode } from './graph.ts';
import { HARMLESS_KEYS, IGNORED_KEYS, POLICY_KEYS, RESERVED_KEYS } from './known-keys.ts';
import type { Outline } from './outline.ts';
import { isRead, type Resolved } from './resolve.ts';
import { Settings } from './settings.ts';
import { asMap, childrenOf, type Leaf, mapOf, nodeAt, placeAt, stringOf, toPlain } from './tree.ts';

/** Every top-level key that has a meaning, here or in NeMo Gym. */
export const TOP_LEVEL_KEYS = new Set([
  ...Object.keys(Settings.properties),
  'sandbox',
  ...POLICY_KEYS,
  ...RESERVED_KEYS,
  ...HARMLESS_KEYS,
  ...IGNORED_KEYS.keys(),
]);

/** Checked here, so that a typo in it is not blamed on every row that it is laid over. */
const OVERLAY = { ...RESPONSE_PARAMS_SCHEMA, required: [] };

/** Checks the top-level keys that the runtime reads, and those that look as if it should. */
export function checkSettings(resolved: Resolved, outline: Outline, findings: Findings): Settings {
  const { tree } = resolved;
  const servers = new Set([...outline.blocks.map(({ name }) => name), ...outline.damaged]);
  for (const [key, node] of tree.entries) {
    if (servers.has(key) || isRead(resolved, [key])) continue;
    const { place } = node;
    const value = toPlain(node);
    const typed = place.kind === 'override' || place.kind === 'flag';
    const close = TOP_LEVEL_KEYS.has(key) ? undefined : nearest(key, TOP_LEVEL_KEYS);
    // A config that is older than the key may have a `sandboxes` or a `max` of its own.
    if (close === 'sandbox' || close === 'mix')
      findings.warn(place, [key], `is not a known key; did you mean "${close}"?`);
    else if (close) findings.problem(place, [key], `is not a known key; did you mean "${close}"?`);
    else if (IGNORED_KEYS.has(key) && value)
      findings.warn(place, [key], `is NeMo Gym's, and is ignored here; ${IGNORED_KEYS.get(key)}`);
    else if (typed && POLICY_KEYS.some((each) => each === key)) {
      const reason = servers.has('policy_model') ? `policy_model does not use \${${key}}` : 'nothing uses policy_model';
      findings.warn(place, [key], `has no effect, because ${reason}`);
    } else if (typed && !TOP_LEVEL_KEYS.has(key)) {
      const homes = outline.blocks
        .filter((block) => block.node.entries.has(key))
        .map(({ path }) => [...path, key].join('.'));
      findings.warn(
        place,
        [key],
        `has no effect, because nothing reads it${homes.length > 0 ? `; did you mean ${homes.join(' or ')}?` : ''}`,
      );
    }
  }
  // So may it a `mix`: a server, or a value to interpolate.
  const isOwnMix = servers.has('mix') || (isRead(resolved, ['mix']) && tree.entries.get('mix')?.kind !== 'list');
  const own = [...tree.entries].filter(
    ([key]) => Object.hasOwn(Settings.properties, key) && !(key === 'mix' && isOwnMix),
  );
  const settings = conform(mapOf(own, tree.place), Settings, [], findings, { owner: 'ng' }) as Settings;
  const overlay = asMap(tree.entries.get('responses_create_params'));
  if (overlay) {
    settings.responses_create_params = conform(overlay, OVERLAY, ['responses_create_params'], findings) as Fields;
  }

  const agents = outline.blocks.filter(({ type }) => type === 'responses_api_agents').map(({ name }) => name);
  const routes = childrenOf(tree.entries.get('agent_map') ?? mapOf([], tree.place)).map(([key]) => ['agent_map', key]);
  for (const path of [['agent_name'], ...routes]) {
    const node = nodeAt(tree, path);
    const name = stringOf(node);
    if (!name || agents.includes(name) || outline.damaged.has(name) || (node as Leaf).broken) continue;
    if (outline.blocks.some((block) => block.name === name && block.type === 'environment_servers')) continue;
    findings.problem(node?.place, path, `names "${name}", which is not an agent; ${suggest(name, agents)}`);
  }
  const { port_range_low: low, port_range_high: high } = settings;
  if (low && high && low > high)
    findings.problem(placeAt(tree, ['port_range_low']), ['port_range_low'], 'is above port_range_high; swap them');
  return settings;
}

/** Two servers cannot listen on one port. */
export function checkPorts({ tree }: Resolved, servers: Iterable<ServerNode>, findings: Findings): void {
  const taken = new Map<string, string>();
  for (const { name, type, impl, host, port, placement } of servers) {
    if (!port || placement.kind === 'url') continue;
    const [address, path] = [`${host ?? ''}:${port}`, [name, type, impl, 'port']];
    const other = taken.get(address);
    if (other) findings.problem(placeAt(tree, path), path, `is also the port of ${other}; change one, or leave it out`);
    taken.set(address, name);
  }
}
