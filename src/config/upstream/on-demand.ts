import { gymEnvironment, onPath } from '../../support/python-environment.ts';
import type { Graph } from '../graph.ts';
import { fetchUpstream, upstreamFolder, WheelUnavailable } from './wheel.ts';

/** Loads a config that is about to run. If it names a server whose code only NeMo Gym has, that is fetched first. */
export async function loadWithUpstream(load: () => Promise<Graph>): Promise<Graph> {
  try {
    const graph = await load();
    const absent = [...graph.servers.values()].some(({ placement }) => placement.kind === 'python' && !placement.file);
    if (!absent || graph.settings.python || process.env.NG_PYTHON || upstreamFolder()) return graph;
    await fetchUpstream(graph.log);
  } catch (error) {
    if (!(error instanceof WheelUnavailable) || !onPath('uv')) throw error;
    // uv may know of an index that we do not, from its own settings.
    await gymEnvironment().catch(() => Promise.reject(error));
  }
  return load();
}
