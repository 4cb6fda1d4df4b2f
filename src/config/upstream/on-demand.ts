import { gymEnvironment, gymPackageFolder } from '../../support/python-environment.ts';
import type { Graph } from '../graph.ts';
import { wantsUpstreamFile } from './roots.ts';

/** Loads a config. If it names configs or servers that only NeMo Gym's package has, that is installed first. */
export async function loadWithUpstream(load: () => Promise<Graph>): Promise<Graph> {
  const installable = (): boolean => !process.env.NG_PYTHON && !gymPackageFolder();
  try {
    const graph = await load();
    const absent = [...graph.servers.values()].some(({ placement }) => placement.kind === 'python' && !placement.file);
    if (!absent || graph.settings.python || !installable()) return graph;
  } catch (error) {
    if (!wantsUpstreamFile(error) || !installable()) throw error;
  }
  await gymEnvironment();
  return load();
}
