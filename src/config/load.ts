import type { Neighbour } from '../contract/define.ts';
import type { UsageError } from '../contract/failure.ts';
import type { Log } from '../contract/links.ts';
import type { Ref } from '../contract/refs.ts';
import type { Fields } from '../contract/wire.ts';
import { SandboxConfig } from '../sandbox/config.ts';
import { log as processLog } from '../support/log.ts';
import { addRelays } from './agents.ts';
import { type BuiltIn, listBuiltIns } from './catalog.ts';
import { propertiesOf, type Schema } from './conform.ts';
import { Findings } from './findings.ts';
import type { ConfigSource, Graph, ServerNode } from './graph.ts';
import { hookProblems } from './hooks.ts';
import { outlineOf } from './outline.ts';
import { resolveTree } from './resolve.ts';
import { CommonKeys, checkServer } from './servers.ts';
import { Settings } from './settings.ts';
import { dropStrayBlocks } from './strays.ts';
import { checkPorts, checkSettings } from './top-level.ts';
import { isSet, placeAt, stringOf, toPlain } from './tree.ts';
import { checkOverriddenKeys, withoutStrayOverrides } from './typos.ts';
import { leaveLaunchersToPython } from './upstream/launchers.ts';
import { UpstreamWanted } from './upstream/roots.ts';
import { relayTypedServers } from './upstream/typed-servers.ts';
import { fetchUpstream, WheelUnavailable } from './upstream/wheel.ts';

export { resolveConfig } from './resolve.ts';

/**
 * Loads a config: merges its files and overrides, resolves it, finds each server's code and checks its settings.
 * NeMo Gym's files are fetched if it names one. Nothing is started. Throws one `UsageError` that holds every problem found.
 * @example const graph = await loadGraph({ files: ['configs/math.yaml'], overrides: ['num_repeats=4'] });
 */
export async function loadGraph(
  source: ConfigSource,
  builtIns: readonly BuiltIn[] = listBuiltIns(),
  log: Log = processLog,
): Promise<Graph> {
  try {
    return await checkedGraph(source, builtIns, log);
  } catch (error) {
    if (!(error instanceof UpstreamWanted)) throw error;
    await fetchUpstream(log).catch((trouble: UsageError) => {
      throw new WheelUnavailable(`${error.message}, and ${trouble.message}`);
    });
    return checkedGraph(source, builtIns, log);
  }
}

async function checkedGraph(source: ConfigSource, builtIns: readonly BuiltIn[], log: Log): Promise<Graph> {
  const findings = new Findings();
  const resolved = withoutStrayOverrides(resolveTree(source, findings), findings);
  const { tree, folders, shipped, upstream } = resolved;
  const python = stringOf(tree.entries.get('python'));
  const around = { builtIns, folders, upstream, python, findings, log };
  await dropStrayBlocks(tree, around);
  relayTypedServers(tree, around);
  leaveLaunchersToPython(tree);
  addRelays(tree, 'all');
  const outline = outlineOf(tree, builtIns, findings);
  const settings = checkSettings(resolved, outline, findings);

  // A config may also have a server of that name, so the key is checked only where a server takes it.
  const shared = outline.blocks.some(({ name }) => name === 'sandbox') ? undefined : tree.entries.get('sandbox');
  const sandbox = isSet(shared) ? shared : undefined;

  const servers = new Map<string, ServerNode>();
  for (const block of outline.blocks) {
    const server = await checkServer(block, outline, { ...around, sandbox });
    if (server) servers.set(block.name, server);
    const schemas = [CommonKeys, server?.definition?.config ?? {}];
    checkOverriddenKeys(resolved, block.node, block.path, schemas, findings);
  }
  for (const [key, node] of tree.entries) {
    if (outline.blocks.some(({ name }) => name === key)) continue;
    const schema = key === 'sandbox' ? SandboxConfig() : propertiesOf(Settings as Schema)[key];
    checkOverriddenKeys(resolved, node, [key], [schema ?? {}], findings);
  }
  for (const block of findings.count === 0 ? outline.blocks : []) {
    const server = servers.get(block.name);
    if (!server || server.placement.kind === 'url') continue;
    const lookUp = ({ name }: Ref): Neighbour => servers.get(name) ?? { refs: [] };
    const ofRefs = server.definition?.checkRefs?.(server.config, lookUp, block.name) ?? [];
    for (const { key, message } of [...ofRefs, ...hookProblems(server, servers)]) {
      const path = key ? key.split('.') : [];
      findings.problem(placeAt(block.node, path), [...block.path, ...path], message);
    }
  }
  checkPorts(resolved, servers.values(), findings);
  if (outline.blocks.length === 0 && findings.count === 0) {
    const subject =
      source.files.length > 0 ? `${source.files.join(', ')}: the config defines no server` : 'no config was given';
    findings.problem(undefined, [], `${subject}; name one that defines servers, such as configs/multichallenge.yaml`);
  }
  findings.throwIfAny();
  return {
    source,
    servers,
    settings,
    values: toPlain(tree) as Fields,
    shipped,
    folders,
    upstream,
    warnings: findings.warnings,
    log,
  };
}
