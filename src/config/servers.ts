import { resolve } from 'node:path';
import { Type } from 'typebox';
import type { ConfigProblem, Definition } from '../contract/define.ts';
import { messageOf } from '../contract/failure.ts';
import { AgentRef, Nullable, type Ref, SERVER_TYPES } from '../contract/refs.ts';
import type { Fields } from '../contract/wire.ts';
import { takesSandbox } from '../sandbox/config.ts';
import { isHttpUrl } from '../support/http/url.ts';
import { nearest, suggest } from '../support/nearest.ts';
import { findFile } from '../support/paths.ts';
import { checkRequestFields } from '../support/request-fields.ts';
import { type Block, isServerType } from './blocks.ts';
import { conform, propertiesOf, type Schema } from './conform.ts';
import { Findings } from './findings.ts';
import type { ServerNode } from './graph.ts';
import { COMMON_KEYS } from './known-keys.ts';
import type { Outline } from './outline.ts';
import { type PlacementKeys, placeServer, type Surroundings } from './placement.ts';
import { DatasetEntry } from './settings.ts';
import {
  asMap,
  childOf,
  fromPlain,
  isSet,
  type Leaf,
  mapOf,
  merge,
  type Node,
  nodeAt,
  placeAt,
  someNode,
  stringOf,
  toPlain,
  walk,
} from './tree.ts';

/** The keys of every block that the runtime itself reads. */
export const CommonKeys = Type.Object({
  entrypoint: Nullable(Type.String({ minLength: 1 })),
  runtime: Nullable(Type.Enum(['local', 'process', 'python'])),
  url: Nullable(Type.String()),
  auth_token: Nullable(Type.String()),
  host: Nullable(Type.String()),
  port: Nullable(Type.Integer({ minimum: 0, maximum: 65535 })),
  max_sessions: Nullable(Type.Integer({ minimum: 1, description: 'Open sessions; further rollouts wait' })),
  num_rollouts_per_prompt: Nullable(Type.Integer({ minimum: 1, description: "The size of a trainer's groups" })),
  rescore: Nullable(
    Type.Enum(['stateless', 'replay', 'never'], {
      description: 'How a server in Python, or at a URL, scores a stored answer',
    }),
  ),
  datasets: Nullable(Type.Array(DatasetEntry)),
});
type Common = PlacementKeys & { host?: string | null; port?: number | null; datasets?: DatasetEntry[] | null };

const Relay = Type.Object({ agent_server: AgentRef() });
const NO_KEYS: Schema = { type: 'object', properties: {} };

const isBroken = (node: Node): boolean => someNode(node, (each) => (each as Leaf).broken === true);

/** Checks that every `{type, name}` names a server of that type, and gives those that do. */
function refsOf(block: Block, config: Fields, outline: Outline, findings: Findings): Ref[] {
  const refs = new Map<string, Ref>();
  walk(fromPlain(config, block.node.place), (node, path) => {
    const [type, name] = [stringOf(childOf(node, 'type')), stringOf(childOf(node, 'name'))];
    if (type === undefined || name === undefined || isBroken(nodeAt(block.node, path) ?? node)) return;
    const report = (key: string, message: string): void =>
      findings.problem(placeAt(block.node, [...path, key]), [...block.path, ...path, key], message);
    if (!isServerType(type)) {
      const close = nearest(type, SERVER_TYPES);
      if (close) report('type', `cannot be "${type}"; did you mean "${close}"?`);
      return;
    }
    const target = outline.blocks.find((each) => each.name === name);
    const peers = outline.blocks.filter((each) => each.type === type).map((each) => each.name);
    if (target?.type === type) refs.set(name, { type, name });
    else if (target)
      report('name', `names "${name}", which is one of the ${target.type}, not the ${type}; ${suggest(name, peers)}`);
    else if (!outline.damaged.has(name)) {
      const known = type === 'responses_api_models' ? new Set([...peers, 'policy_model']) : peers;
      report('name', `names "${name}", which is not among the ${type}; ${suggest(name, known)}`);
    }
  });
  return [...refs.values()];
}

/** A seat is a key of the block, or else the block itself. */
function seatProblems(definition: Definition, config: Fields): ConfigProblem[] {
  if (definition.type !== 'responses_api_agents') return [];
  const samplings = new Set(Object.values(definition.seats(config)).map(({ sampling }) => sampling));
  return [...samplings].flatMap((sampling) => {
    const key = Object.keys(config).find((each) => (config[each] as Fields | null)?.sampling === sampling);
    return checkRequestFields(key ? `${key}.sampling` : 'sampling', sampling);
  });
}

function runCheckConfig(
  block: Block,
  definition: Definition,
  config: Fields,
  folders: readonly string[],
  { findings, log }: Surroundings,
): void {
  const resolvePath = (path: string): string => findFile(path, folders) ?? resolve(path);
  try {
    const own = definition.checkConfig?.({ name: block.name, config, log, resolvePath }) ?? [];
    for (const { key, message } of own.length > 0 ? own : seatProblems(definition, config)) {
      const path = key ? key.split('.') : [];
      findings.problem(placeAt(block.node, path), [...block.path, ...path], message);
    }
  } catch (error) {
    findings.problem(block.node.place, block.path, `was refused by ${block.impl}: ${messageOf(error)}`);
  }
}

/** Checks one block: its common keys, its code, its own keys and its references. */
export async function checkServer(
  block: Block,
  outline: Outline,
  around: Surroundings,
): Promise<ServerNode | undefined> {
  const { name, type, impl, path } = block;
  const { findings } = around;
  let { node } = block;
  const relayed = type === 'environment_servers' ? asMap(node.entries.get('agent_server')) : undefined;
  if (relayed && !relayed.entries.has('type')) {
    const typed = mapOf(
      [['type', fromPlain('responses_api_agents', relayed.place)], ...relayed.entries],
      relayed.place,
    );
    node = mapOf([...node.entries, ['agent_server', typed]], node.place);
  }

  const start = findings.count;
  const common = conform(node, CommonKeys, path, findings, { skip: () => true }) as Common;
  if (typeof common.url === 'string' && !isHttpUrl(common.url) && !isBroken(node)) {
    findings.problem(placeAt(node, ['url']), [...path, 'url'], 'must be an address such as http://127.0.0.1:8000');
  }
  const placeable = (['entrypoint', 'runtime', 'url'] as const).every(
    (key) => typeof (common[key] ?? '') === 'string' && !(node.entries.get(key) as Leaf | undefined)?.broken,
  );
  const code = placeable ? await placeServer(block, common, around) : undefined;
  const { definition, placement } = code ?? {};

  let config = toPlain(node) as Fields;
  if (definition && placement?.kind === 'url') {
    // Its settings are the other side's business, but rows are still prepared here, with the defaults.
    config = conform(node, definition.config ?? NO_KEYS, path, new Findings()) as Fields;
  } else if (definition) {
    const schema: Schema = definition.config ?? NO_KEYS;
    if (takesSandbox(schema) && around.sandbox) {
      const own = node.entries.get('sandbox');
      node = mapOf(
        [...node.entries, ['sandbox', isSet(own) ? merge(around.sandbox, own) : around.sandbox]],
        node.place,
      );
    }
    const misplaced = definition.misplacedKeys ?? {};
    const skip = (key: string): boolean => Object.hasOwn(misplaced, key);
    config = conform(node, schema, path, findings, { free: COMMON_KEYS, owner: impl, skip }) as Fields;
    for (const [key, { place }] of node.entries) {
      if (skip(key) && !Object.hasOwn(propertiesOf(schema), key))
        findings.problem(place, [...path, key], `is misplaced: ${misplaced[key]}`);
    }
    if (code && findings.count === start && !isBroken(node))
      runCheckConfig(block, definition, config, code.folders, around);
  } else if (placement?.kind === 'local') {
    config = conform(node, Relay, path, findings, { free: COMMON_KEYS }) as Fields;
  }
  const refs = refsOf(block, config, outline, findings);
  if (!code) return undefined;
  const address = { host: common.host || undefined, port: common.port || undefined };
  return { name, type, impl, config, ...code, refs, datasets: common.datasets ?? [], ...address };
}
