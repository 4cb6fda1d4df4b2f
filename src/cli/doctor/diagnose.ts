import { listBuiltIns } from '../../config/catalog.ts';
import type { Graph, ServerNode } from '../../config/graph.ts';
import type { EndpointDefinition } from '../../models/server.ts';
import { type SandboxSettings, takesSandbox } from '../../sandbox/config.ts';
import { BaseUrl } from '../../support/http/url.ts';
import { checkEmbedded } from './embedded.ts';
import { diagnoseEndpoint } from './endpoint.ts';
import type { Diagnosis } from './finding.ts';
import { checkPython, checkUrl } from './hosted.ts';

/** NeMo Gym's model servers have the same keys as ours, so their endpoints can be probed too. */
async function endpointOf({
  definition,
  placement,
  type,
  impl,
}: ServerNode): Promise<EndpointDefinition['endpoint'] | undefined> {
  const twin = placement.kind === 'python' && listBuiltIns().find((each) => each.type === type && each.impl === impl);
  return ((twin ? await twin.load() : definition) as Partial<EndpointDefinition> | undefined)?.endpoint;
}

async function diagnoseServer(node: ServerNode, graph: Graph): Promise<Diagnosis[]> {
  const { name: server, impl, config, placement, folders } = node;
  if (placement.kind === 'url')
    return [{ server, target: new BaseUrl(placement.url).show(), checks: await checkUrl(placement) }];
  if (impl === 'embedded_model') {
    return [{ server, target: String(config.model), checks: checkEmbedded(String(config.model), folders) }];
  }
  const found: Diagnosis[] = [];
  if (takesSandbox(node.definition?.config)) {
    const { checkSandbox } = await import('./sandbox.ts');
    found.push({
      server,
      target: 'its sandbox',
      checks: await checkSandbox(config.sandbox as SandboxSettings, graph.log),
    });
  }
  if (placement.kind === 'python') {
    found.push({ server, target: placement.file ?? impl, checks: await checkPython(placement, graph.settings.python) });
  }
  const options = (await endpointOf(node))?.(config);
  if (!options) return found;
  const target = placement.kind === 'python' ? { ...options, api: options.prefer } : options;
  return [
    ...found,
    ...(await Promise.all([options.urls ?? []].flat().map((url) => diagnoseEndpoint(server, url, target)))),
  ];
}

/** Looks at everything outside this process that a graph depends on. */
export async function diagnose(graph: Graph): Promise<Diagnosis[]> {
  return (await Promise.all([...graph.servers.values()].map((node) => diagnoseServer(node, graph)))).flat();
}
