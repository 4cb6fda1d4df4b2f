import { SERVER_TYPES } from '../contract/refs.ts';
import { nearest, suggest } from '../support/nearest.ts';
import { type Block, isServerType } from './blocks.ts';
import { type BuiltIn, FOLDERS } from './catalog.ts';
import { DIRECTIVE_KEYS } from './directives.ts';
import { type Findings, hint } from './findings.ts';
import { RESERVED_KEYS } from './known-keys.ts';
import { Settings } from './settings.ts';
import { childOf, childrenOf, isSet, type MapNode, mapOf, type Node, toPlain } from './tree.ts';

/** The top-level keys that are servers. */
export interface Outline {
  readonly blocks: readonly Block[];
  /** Names whose block is too damaged to read. That has been reported, so references to them pass. */
  readonly damaged: ReadonlySet<string>;
}

const SHAPE = 'write NAME: {TYPE: {IMPLEMENTATION: {…}}}';

/** The type that a key was meant to be, if it looks like a server's. */
function intendedType(key: string, value: Node, builtIns: readonly BuiltIn[]): string | undefined {
  const impls = childrenOf(value);
  // `resources_server: {type, name}` is a reference, not a misspelt type.
  if (value.kind !== 'map' || impls.length === 0 || impls.some(([, block]) => block.kind !== 'map' && isSet(block)))
    return undefined;
  const close = nearest(key, SERVER_TYPES) ?? SERVER_TYPES.find((type) => FOLDERS[type] === key);
  if (close) return close;
  const [declared] = impls.find(([, block]) => childOf(block, 'entrypoint')) ?? [];
  return declared && (builtIns.find(({ impl }) => impl === declared)?.type ?? SERVER_TYPES.join('" or "'));
}

/** Reads `NAME: {TYPE: {IMPLEMENTATION: block}}`. Whatever resembles a server and is not one is a problem. */
export function outlineOf(root: MapNode, builtIns: readonly BuiltIn[], findings: Findings): Outline {
  const blocks: Block[] = [];
  const damaged = new Set<string>();
  for (const [name, instance] of root.entries) {
    if (instance.kind === 'leaf' && instance.broken) damaged.add(name);
    if (instance.kind !== 'map') continue;
    const before = findings.count;
    const [type, secondType] = [...instance.entries.keys()].filter(isServerType);
    // Servers were named `mix` before the key was.
    if (RESERVED_KEYS.has(name) || (Object.hasOwn(Settings.properties, name) && !(type && name === 'mix'))) {
      if (type) findings.problem(instance.place, [name], 'is a reserved name; call the server something else');
      continue;
    }
    if (isServerType(name) && !type)
      findings.problem(instance.place, [name], `needs the server's name above it; ${SHAPE}`);
    for (const [key, value] of instance.entries) {
      if (isServerType(key)) continue;
      const meant = intendedType(key, value, builtIns);
      const directive = key.startsWith('_') || type ? nearest(key, DIRECTIVE_KEYS) : undefined;
      if (meant) findings.problem(value.place, [name, key], `is not a type of server; did you mean "${meant}"?`);
      else if (directive)
        findings.problem(value.place, [name, key], `is not a directive; did you mean "${directive}"?`);
      else if (type) {
        const [impl = 'IMPLEMENTATION'] = childrenOf(instance.entries.get(type) as Node)[0] ?? [];
        const message = `is outside the server's block; ${hint(key, [type], `put it under ${name}.${type}.${impl}`)}`;
        if (value.place.kind === 'override') findings.problem(value.place, [name, key], message);
        else findings.warn(value.place, [name, key], message);
      } else if (!isServerType(name) && (key === 'entrypoint' || childOf(value, 'entrypoint'))) {
        findings.problem(
          value.place,
          [name, key],
          `is not under a type of server; ${SHAPE}, and for TYPE ${suggest('', SERVER_TYPES)}`,
        );
      }
    }
    const impls = type && instance.entries.get(type);
    const [first, ...extra] = impls?.kind === 'map' ? impls.entries : [];
    if (type && secondType) {
      findings.problem(
        childOf(instance, secondType)?.place,
        [name, secondType],
        `is a second type beside ${type}; give each server its own name`,
      );
    } else if (type && impls) {
      if (!first || (first[1].kind !== 'map' && toPlain(first[1]) !== null)) {
        findings.problem(impls.place, [name, type], `must hold one implementation and its keys; ${SHAPE}`);
      } else {
        const [impl, node] = first;
        for (const [key, { place }] of extra) {
          const advice = hint(
            key,
            [impl],
            `indent a key of ${impl} under it, or drop one with _delete_key or ~${name}.${type}.${impl}`,
          );
          findings.problem(place, [name, type, key], `is a second implementation beside ${impl}; ${advice}`);
        }
        if (node.kind === 'leaf' && node.broken) damaged.add(name);
        else
          blocks.push({
            name,
            type,
            impl,
            path: [name, type, impl],
            node: node.kind === 'map' ? node : mapOf([], node.place),
          });
        continue;
      }
    }
    if (findings.count > before) damaged.add(name);
  }
  return { blocks, damaged };
}
