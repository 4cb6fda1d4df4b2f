import { SERVER_TYPES } from '../contract/refs.ts';
import { nearest } from '../support/nearest.ts';
import { blocksOf } from './blocks.ts';
import { propertiesOf, type Schema } from './conform.ts';
import type { Findings } from './findings.ts';
import { isRead, type Resolved } from './resolve.ts';
import { TOP_LEVEL_KEYS } from './top-level.ts';
import { childOf, type MapNode, mapOf, type Node, type Path, someNode, stringOf, walk } from './tree.ts';

/** `top_k` beside `top_p`, `judge_2` beside `judge_1` and `min_x` beside `max_x` are close, and are no typos. */
const family = (key: string): string => key.replace(/_?\d+|(?<=_)[a-z]$|^(?:min|max)(?=_)/g, '');

/** The key that an override meant, if it made one beside a key of nearly the same name. */
function meantKey(parent: MapNode, key: string, node: Node): string | undefined {
  // What holds parts of a file is a deliberate copy.
  if (node.place.kind !== 'override' || someNode(node, ({ place }) => place.kind === 'file')) return undefined;
  const written = [...parent.entries].filter(
    ([name, { place }]) => place.kind !== 'override' && family(name) !== family(key),
  );
  return nearest(
    key,
    written.map(([name]) => name),
  );
}

function declares(schema: Schema, [key = '', ...rest]: Path): boolean {
  return (schema.anyOf ?? [schema]).some((branch) => {
    const properties = propertiesOf(branch);
    const child = Object.hasOwn(properties, key) ? properties[key] : (branch.items as Schema | undefined);
    return child !== undefined && (rest.length === 0 || declares(child, rest));
  });
}

/** Reports the overrides within a value that miss a key by a typo. Keys that a schema declares are no typos. */
export function checkOverriddenKeys(
  resolved: Resolved,
  value: Node,
  at: Path,
  schemas: readonly object[],
  findings: Findings,
): void {
  walk(value, (parent, path) => {
    for (const [key, node] of parent.kind === 'map' ? parent.entries : []) {
      const meant = meantKey(parent as MapNode, key, node);
      const whole = [...at, ...path, key];
      if (!meant || isRead(resolved, whole) || schemas.some((schema) => declares(schema, [...path, key]))) continue;
      findings.problem(node.place, whole, `is not a known key; did you mean "${meant}"?`);
    }
  });
}

/** Reports overrides of a wrong top-level name, and leaves out what they made, which would only add noise. */
export function withoutStrayOverrides(resolved: Resolved, findings: Findings): Resolved {
  const { tree } = resolved;
  const referred = new Set<string | undefined>();
  walk(tree, (node) => {
    if (node.place.kind !== 'generated' && childOf(node, 'type')) referred.add(stringOf(childOf(node, 'name')));
  });
  const blocks = SERVER_TYPES.flatMap((type) => blocksOf(tree, type));
  /** The servers that an override meant, if it only tunes an implementation under a name that nothing knows. */
  const twinsOf = (name: string): string | undefined => {
    const made = blocks.find((block) => block.name === name && block.node.place.kind === 'override');
    const standsAlone = (node: Node): boolean => ['entrypoint', 'url', 'type'].some((key) => childOf(node, key));
    if (!made || someNode(made.node, standsAlone)) return undefined;
    const twins = blocks.filter((each) => each.type === made.type && each.impl === made.impl && each !== made);
    return twins.map((twin) => twin.name).join('" or "') || undefined;
  };
  const gone = new Set<string>();
  for (const [key, node] of tree.entries) {
    if (node.place.kind !== 'override' || TOP_LEVEL_KEYS.has(key) || referred.has(key) || isRead(resolved, [key]))
      continue;
    const meant = meantKey(tree, key, node) ?? twinsOf(key);
    if (!meant) continue;
    findings.problem(node.place, [key], `is not a known key; did you mean "${meant}"?`);
    gone.add(key);
  }
  for (const { name, node } of blocks) {
    const agent = stringOf(childOf(childOf(node, 'agent_server'), 'name'));
    if (node.place.kind === 'generated' && agent && gone.has(agent)) gone.add(name);
  }
  return {
    ...resolved,
    tree: mapOf(
      [...tree.entries].filter(([key]) => !gone.has(key)),
      tree.place,
    ),
  };
}
