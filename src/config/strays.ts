/** Blocks that only tune a server which no file defines. NeMo Gym passes over every block without an entrypoint. */
import { SERVER_TYPES } from '../contract/refs.ts';
import { type Block, blocksOf } from './blocks.ts';
import type { Schema } from './conform.ts';
import { isUnknown, type Surroundings } from './placement.ts';
import { childOf, isSet, type MapNode, stringOf, walk } from './tree.ts';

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

/** A built-in server needs no entrypoint, so among NeMo Gym's files it is known by the keys that it lacks. */
async function isFragment(block: Block, around: Surroundings): Promise<boolean> {
  const builtIn = around.builtIns.find(({ type, impl }) => type === block.type && impl === block.impl);
  if (!builtIn) return isUnknown(block, around);
  if (!around.upstream) return false;
  const schema = ((await builtIn.load()).config ?? {}) as Schema;
  const hasDefault = (key: string): boolean => schema.properties?.[key]?.default !== undefined;
  return (schema.required ?? []).some((key) => !block.node.entries.has(key) && !hasDefault(key));
}

/** Takes such blocks out of the tree, each with a warning, unless something refers to them or nothing else is there. */
export async function dropStrayBlocks(tree: MapNode, around: Surroundings): Promise<void> {
  const blocks = SERVER_TYPES.flatMap((type) => blocksOf(tree, type));
  const referred = namesReferredTo(tree);
  const strays: Block[] = [];
  for (const block of blocks) {
    if (!claimsToBeWhole(block) && !referred.has(block.name) && (await isFragment(block, around))) strays.push(block);
  }
  if (blocks.every((block) => strays.includes(block) || block.type === 'responses_api_models')) return;
  for (const { name, node, path } of strays) {
    tree.entries.delete(name);
    const message =
      'is left out: it has no entrypoint, and no file defines it. To run it, add its config to config_paths';
    around.findings.warn(node.place, path, message);
  }
}
