/** Blocks that only tune a server which no file defines. NeMo Gym passes over every block without an entrypoint. */
import { resolve } from 'node:path';
import { SERVER_TYPES } from '../contract/refs.ts';
import type { Fields } from '../contract/wire.ts';
import { type Block, blocksOf } from './blocks.ts';
import type { BuiltIn } from './catalog.ts';
import { conform } from './conform.ts';
import { Findings } from './findings.ts';
import { isUnknown, type Surroundings } from './placement.ts';
import { childOf, isSet, type MapNode, stringOf, walk } from './tree.ts';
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

const fileOf = ({ node: { place } }: Block): string | undefined => (place.kind === 'file' ? place.file : undefined);

/** Whether a built-in server would miss a key. */
async function lacksKeys({ name, node }: Block, builtIn: BuiltIn, { log }: Surroundings): Promise<boolean> {
  const [definition, trial] = [await builtIn.load(), new Findings()];
  const config = conform(node, definition.config ?? {}, [], trial, { skip: () => true }) as Fields;
  const messages =
    trial.count > 0
      ? trial.problems
      : (definition.checkConfig?.({ name, config, log, resolvePath: resolve }) ?? []).map(({ message }) => message);
  return messages.some((message) => message.includes('is missing'));
}

/** A built-in server needs no entrypoint, so it takes more to tell that a block of one is not meant to run. */
async function isFragment(block: Block, blocks: readonly Block[], around: Surroundings): Promise<boolean> {
  const { type, impl } = block;
  const builtIn = around.builtIns.find((each) => each.type === type && each.impl === impl);
  if (!builtIn) return isUnknown(block, around);
  if (!UPSTREAM_SERVERS[type].includes(impl)) return false;
  const isUnused = type === 'resources_servers' && blocks.some((each) => each.type === 'responses_api_agents');
  // A file that gives its other servers an entrypoint was written for NeMo Gym.
  const defines = (other: Block): boolean =>
    stringOf(other.node.entries.get('entrypoint')) === 'app.py' && fileOf(other) === fileOf(block);
  if (around.upstream && isUnused && blocks.some(defines)) return true;
  return (Boolean(around.upstream) || isUnused) && lacksKeys(block, builtIn, around);
}

/** Takes such blocks out of the tree, each with a warning, unless something refers to them or nothing else is there. */
export async function dropStrayBlocks(tree: MapNode, around: Surroundings): Promise<void> {
  const blocks = SERVER_TYPES.flatMap((type) => blocksOf(tree, type));
  const referred = namesReferredTo(tree);
  const strays: Block[] = [];
  for (const block of blocks) {
    if (!claimsToBeWhole(block) && !referred.has(block.name) && (await isFragment(block, blocks, around)))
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
