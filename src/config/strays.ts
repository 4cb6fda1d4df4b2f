/** Blocks that only tune a server which no file defines. NeMo Gym passes over every block without an entrypoint. */
import { SERVER_TYPES } from '../contract/refs.ts';
import { type Block, blocksOf } from './blocks.ts';
import type { Schema } from './conform.ts';
import { isUnknown, type Surroundings } from './placement.ts';
import { childOf, isSet, type MapNode, type Node, stringOf, walk } from './tree.ts';
import { UPSTREAM_SERVERS } from './upstream/catalog.ts';

function namesReferredTo(tree: MapNode): Set<string | undefined> {
  const names = new Set<string | undefined>();
  walk(tree, (node, path) => {
    const isRef = childOf(node, 'type') || path.at(-1) === 'agent_server';
    if (isRef) names.add(stringOf(childOf(node, 'name')));
  });
  return names.add(stringOf(tree.entries.get('agent_name')));
}

function claimsToBeWhole({ node }: Block): boolean {
  const has = (key: string): boolean => isSet(node.entries.get(key));
  return ['entrypoint', 'url', 'runtime'].some(has) || ['resources_server', 'model_server'].every(has);
}

function lacksKeys(node: Node, { required = [], properties = {}, anyOf }: Schema): boolean {
  if (node.kind !== 'map') return false;
  if (anyOf?.[0]) return lacksKeys(node, anyOf[0]);
  return Object.entries(properties).some(([key, schema]) => {
    const child = node.entries.get(key);
    return child ? lacksKeys(child, schema) : required.includes(key) && schema.default === undefined;
  });
}

/** A built-in server needs no entrypoint, so a fragment of one is known by the keys that it lacks. */
async function isFragment(block: Block, around: Surroundings, hasAgents: boolean): Promise<boolean> {
  const { type, impl, node } = block;
  const builtIn = around.builtIns.find((each) => each.type === type && each.impl === impl);
  if (!builtIn) return isUnknown(block, around);
  // Otherwise it is the user's own block, and the missing key is worth an error.
  const mayBeStray = around.upstream || (type === 'resources_servers' && hasAgents);
  if (!mayBeStray || !UPSTREAM_SERVERS[type].includes(impl)) return false;
  return lacksKeys(node, ((await builtIn.load()).config ?? {}) as Schema);
}

/** Takes such blocks out of the tree, each with a warning, unless something refers to them or nothing else is there. */
export async function dropStrayBlocks(tree: MapNode, around: Surroundings): Promise<void> {
  const blocks = SERVER_TYPES.flatMap((type) => blocksOf(tree, type));
  const referred = namesReferredTo(tree);
  const hasAgents = blocks.some(({ type }) => type === 'responses_api_agents');
  const strays: Block[] = [];
  for (const block of blocks) {
    if (!claimsToBeWhole(block) && !referred.has(block.name) && (await isFragment(block, around, hasAgents)))
      strays.push(block);
  }
  if (blocks.every((block) => strays.includes(block) || block.type === 'responses_api_models')) return;
  for (const { name, node, path } of strays) {
    tree.entries.delete(name);
    const message =
      'is left out: it has no entrypoint, and no file defines it. To run it, add its config to config_paths';
    around.findings.warn(node.place, path, message);
  }
}
