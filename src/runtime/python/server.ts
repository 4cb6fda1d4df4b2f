import { existsSync } from 'node:fs';
import { delimiter, dirname, join, normalize, relative, resolve, sep } from 'node:path';
import { extraRoots } from '../../config/files.ts';
import type { Graph, Placement, ServerNode } from '../../config/graph.ts';
import { rootOf } from '../../config/upstream/roots.ts';
import { wheelFolder } from '../../config/upstream/wheel.ts';
import { UsageError } from '../../contract/failure.ts';
import type { Launch } from '../../contract/launch.ts';
import type { Address } from '../../support/http/listen.ts';
import { isLoopback } from '../../support/http/url.ts';
import { PACKAGE_ROOT } from '../../support/paths.ts';
import {
  gymEnvironment,
  gymPackageFolder,
  namedInterpreter,
  pythonEnvironment,
} from '../../support/python-environment.ts';
import { environmentFor } from './requirements.ts';
import { configVariables, launcherValues } from './server-config.ts';

type PythonPlacement = Extract<Placement, { kind: 'python' }>;

/** A server's folder: the one that its entrypoint is relative to. */
export function folderOf(file: string, entrypoint: string): string {
  const tail = sep + normalize(entrypoint);
  return file.endsWith(tail) ? file.slice(0, -tail.length) : dirname(file);
}

/** The interpreter and the script of a server. Its environment is made if need be. */
async function install(
  node: ServerNode,
  { file, entrypoint }: PythonPlacement,
  named?: string,
): Promise<[string, string]> {
  // The unpacked wheel is for reading. Code runs from an installed package.
  let script = file?.startsWith(wheelFolder() + sep) && named ? undefined : file;
  if (!script) {
    const python = named ?? (await gymEnvironment());
    const upstream = gymPackageFolder(python);
    script = upstream && join(upstream, node.type, node.impl, entrypoint);
    if (!script || !existsSync(script)) {
      const fix = upstream ? `put it in ${join(node.type, node.impl)}` : `install nemo-gym for ${python}`;
      throw new UsageError(`${node.name}: ${join(node.type, node.impl, entrypoint)} was not found; ${fix}`);
    }
  }
  if (named) return [named, script];
  const python = await pythonEnvironment(environmentFor(folderOf(script, entrypoint)));
  // An environment of its own has its own copy of NeMo Gym's servers, which import each other from there.
  const shared = [wheelFolder(), gymPackageFolder()].find((folder) => folder && script.startsWith(folder + sep));
  const own = gymPackageFolder(python);
  return [python, shared && own ? join(own, relative(shared, script)) : script];
}

/** How to start a server that is Python code: NeMo Gym's own, or a user's. */
export async function pythonLaunch(
  node: ServerNode,
  placement: PythonPlacement,
  graph: Graph,
  addresses: ReadonlyMap<string, Address>,
): Promise<Launch> {
  const { host } = addresses.get(node.name) as Address;
  if (!isLoopback(host) && !graph.settings.no_auth) {
    throw new UsageError(
      `${node.name} is a Python server, which checks no token, so it cannot serve on ${host}; give it "host: 127.0.0.1", or pass --no-auth`,
    );
  }
  const [python, script] = await install(node, placement, namedInterpreter(graph.settings.python));
  const cwd = folderOf(script, placement.entrypoint);
  const root = rootOf(cwd);
  const paths = (...entries: (string | undefined)[]): string => entries.filter(Boolean).join(delimiter);
  const inherited = process.env.PYTHONPATH?.split(delimiter).map((entry) => entry && resolve(entry)) ?? [];
  // NeMo Gym would put its downloads in the server's folder, which may lie within the installed package.
  const hub = join(launcherValues(graph).cache_dir, 'huggingface');
  const env = {
    ...configVariables(node, graph, addresses, cwd),
    NEMO_GYM_EXTRA_ROOTS: paths(...extraRoots()),
    PYTHONPATH: paths(cwd, root?.endsWith('site-packages') ? undefined : root, ...inherited),
    PYTHONUNBUFFERED: '1',
    PATH: paths(dirname(python), process.env.PATH),
    HF_HOME: process.env.HF_HOME ?? hub,
    HF_DATASETS_CACHE: process.env.HF_DATASETS_CACHE ?? hub,
    RAY_USAGE_STATS_ENABLED: process.env.RAY_USAGE_STATS_ENABLED ?? '0',
  };
  return { command: python, args: [join(PACKAGE_ROOT, 'src/runtime/python/serve.py'), script], cwd, env };
}
