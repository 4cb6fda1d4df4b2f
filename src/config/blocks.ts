import { SERVER_TYPES, type ServerType } from '../contract/refs.ts';
import { RESERVED_KEYS } from './known-keys.ts';
import { asMap, type MapNode, type Node, type Path, stringOf } from './tree.ts';

/** `<name>: {<type>: {<impl>: node}}`. */
export interface Block {
  readonly name: string;
  readonly type: ServerType;
  readonly impl: string;
  readonly path: Path;
  readonly node: MapNode;
}

export const isServerType = (key: unknown): key is ServerType => SERVER_TYPES.includes(key as ServerType);

/** The well-formed blocks of one type. */
export function blocksOf(root: MapNode, type: ServerType): Block[] {
  return [...root.entries].flatMap(([name, instance]): Block[] => {
    const impls = asMap(asMap(instance)?.entries.get(type))?.entries;
    const [impl, node] = impls?.size === 1 ? ([...impls][0] ?? []) : [];
    if (RESERVED_KEYS.has(name) || impl === undefined || node?.kind !== 'map') return [];
    return [{ name, type, impl, path: [name, type, impl], node }];
  });
}

/** Whether a value has a server's outline, sound or not. */
export const hasServerType = (node: Node): boolean =>
  node.kind === 'map' && [...node.entries.keys()].some(isServerType);

/** The references of environment servers to agents. `agent_server` may leave out its type. */
export function agentRefs(root: MapNode): { readonly ref: MapNode; readonly path: Path }[] {
  return blocksOf(root, 'environment_servers').flatMap(({ node, path }) =>
    [...node.entries].flatMap(([key, ref]) => {
      if (ref.kind !== 'map') return [];
      const type = stringOf(ref.entries.get('type')) ?? (key === 'agent_server' && 'responses_api_agents');
      return type === 'responses_api_agents' ? [{ ref, path: [...path, key] }] : [];
    }),
  );
}

/** Points environment servers at their agents' new names. */
export function retarget(root: MapNode, renames: ReadonlyMap<string, string>): void {
  for (const { ref } of agentRefs(root)) {
    const name = ref.entries.get('name');
    const value = renames.get(stringOf(name) ?? '');
    if (name && value) ref.entries.set('name', { kind: 'leaf', value, place: name.place });
  }
}
