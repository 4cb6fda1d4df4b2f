import type { Fields } from '../contract/wire.ts';
import { type BuiltIn, listBuiltIns } from './catalog.ts';
import { propertiesOf, type Schema } from './conform.ts';
import { Findings } from './findings.ts';
import type { ConfigSource, Graph, ServerNode } from './graph.ts';
import { COMMON_KEYS } from './known-keys.ts';
import { outlineOf } from './outline.ts';
import { type Resolved, resolveTree } from './resolve.ts';
import { checkServer } from './servers.ts';
import { Settings } from './settings.ts';
import { checkPorts, checkSettings, misspeltOverrides } from './top-level.ts';
import { childOf, mapOf, type Path, placeAt, stringOf, toPlain, walk } from './tree.ts';

export { resolveConfig } from './resolve.ts';

function reportSlip({ tree }: Resolved, { path, meant }: { path: Path; meant: string }, findings: Findings): void {
  findings.problem(placeAt(tree, path), path, `is not a known key; did you mean "${meant}"?`);
}

/** Reports overrides of a misspelt top-level name, and leaves out what they made, which would only add noise. */
function withoutStrays(resolved: Resolved, findings: Findings): Resolved {
  const { tree } = resolved;
  const referred = new Set<string | undefined>();
  walk(tree, (node) => {
    if (node.place.kind !== 'generated' && childOf(node, 'type')) referred.add(stringOf(childOf(node, 'name')));
  });
  const strays = misspeltOverrides(resolved, tree, []).filter(({ path }) => !referred.has(path[0]));
  for (const stray of strays) reportSlip(resolved, stray, findings);
  const gone = new Set(strays.flatMap(({ path }) => [path[0], `the relay of ${path[0]}`]));
  const kept = [...tree.entries].filter(
    ([key, { place }]) => !gone.has(key) && !(place.kind === 'generated' && gone.has(place.label)),
  );
  return { ...resolved, tree: mapOf(kept, tree.place) };
}

function declares(schema: Schema | undefined, [key = '', ...rest]: Path): boolean {
  return (schema?.anyOf ?? [schema ?? {}]).some((branch) => {
    const properties = propertiesOf(branch);
    const child = Object.hasOwn(properties, key) ? properties[key] : (branch.items as Schema | undefined);
    return child !== undefined && (rest.length === 0 || declares(child, rest));
  });
}

/**
 * Loads a config: merges its files and overrides, resolves it, finds each server's code and checks its settings.
 * Nothing is started. Throws one `UsageError` that holds every problem found.
 * @example const graph = await loadGraph({ files: ['configs/math.yaml'], overrides: ['num_repeats=4'] });
 */
export async function loadGraph(source: ConfigSource, builtIns: readonly BuiltIn[] = listBuiltIns()): Promise<Graph> {
  const findings = new Findings();
  const resolved = withoutStrays(resolveTree(source, findings), findings);
  const { tree, folders } = resolved;
  const outline = outlineOf(tree, builtIns, findings);
  const settings = checkSettings(resolved, outline, findings);
  const python = typeof settings.python === 'string' ? settings.python : undefined;

  const servers = new Map<string, ServerNode>();
  for (const block of outline.blocks) {
    const server = await checkServer(block, outline, { builtIns, folders, python, findings });
    if (server) servers.set(block.name, server);
    for (const slip of misspeltOverrides(resolved, block.node, block.path)) {
      const inner = slip.path.slice(block.path.length);
      const common = inner.length === 1 && COMMON_KEYS.has(inner[0] ?? '');
      if (!common && !declares(server?.definition?.config, inner)) reportSlip(resolved, slip, findings);
    }
  }
  for (const [key, node] of tree.entries) {
    if (outline.blocks.some(({ name }) => name === key)) continue;
    for (const slip of misspeltOverrides(resolved, node, [key]))
      if (!declares(Settings as Schema, slip.path)) reportSlip(resolved, slip, findings);
  }
  checkPorts(resolved, servers.values(), findings);
  if (outline.blocks.length === 0 && findings.count === 0) {
    const subject =
      source.files.length > 0 ? `${source.files.join(', ')}: the config defines no server` : 'no config was given';
    findings.problem(undefined, [], `${subject}; name one that does, such as configs/multichallenge.yaml`);
  }
  findings.throwIfAny();
  return { source, servers, settings, values: toPlain(tree) as Fields, folders, warnings: findings.warnings };
}
