/** What `vf_env_name` and `install` name, and the Python environment that holds it. */
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { type StaticContext, UsageError } from 'ng-gym';
import { cachePath, loadSidecarTools } from 'ng-gym/toolkit';
import type { Api, Config } from './config.ts';
import { HUB_ID, resolveHubId, type Wanted } from './hub.ts';

type Context = StaticContext<Config>;

export interface Source {
  /** What Python imports. */
  readonly module: string;
  /** Put before the interpreter's own import path. */
  readonly paths: readonly string[];
  /** The folder or file, if it is local. */
  readonly local?: string;
  /** The API that the local code seems to use. */
  readonly likely?: Api;
}

/** What was installed for an environment, so that later runs need neither `install` nor the network. */
export interface Installation extends Wanted {
  readonly asked: readonly string[];
  readonly api?: Api;
}

const VERSIONS: Readonly<Record<Api, string>> = { classic: '0.3.1', v1: '0.4.0' };
const PATH_LIKE = /^(?:[.~/\\]|[A-Za-z]:[/\\])|\.py$|\/.*\//;

const moduleName = (id: string): string => id.replaceAll('-', '_');
const textAt = (path: string): string => (existsSync(path) ? readFileSync(path, 'utf8') : '');
const digest = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 10);

/** The module in a folder: the one named like its project or like the folder, else the only one. */
function findModule(folder: string): Source | undefined {
  const at = (root: string, module: string): Source | undefined => {
    const code = [`${module}.py`, `${module}/__init__.py`].map((file) => join(root, file)).find(existsSync);
    const likely = code && /load_environment/.test(textAt(code)) ? 'classic' : 'v1';
    return code ? { module, paths: [root], local: folder, likely } : undefined;
  };
  if (folder.endsWith('.py')) return at(dirname(folder), basename(folder, '.py'));
  if (!statSync(folder).isDirectory()) return undefined;
  const project = /^name\s*=\s*["']([^"']+)/m.exec(textAt(join(folder, 'pyproject.toml')))?.[1];
  const roots = [folder, join(folder, 'src')].filter(existsSync);
  const named = [project ?? [], basename(folder)].flat().flatMap((id) => roots.map((root) => at(root, moduleName(id))));
  const all = roots.flatMap((root) => readdirSync(root).flatMap((file) => at(root, basename(file, '.py')) ?? []));
  const isPackage = existsSync(join(folder, '__init__.py'));
  if (isPackage) return at(dirname(folder), basename(folder));
  return named.find(Boolean) ?? (all.length === 1 ? all[0] : undefined);
}

/** Throws `UsageError` for a name that cannot be an environment. */
export function sourceOf({ config, resolvePath }: Context): Source {
  const name = config.vf_env_name;
  const path = resolvePath(name);
  // A bare name is an id, even where a folder such as `data` or `math` happens to share it.
  const local = /[/\\]|^\.|\.py$/.test(name) && existsSync(path);
  const found = local && findModule(path);
  if (found) return found;
  if (local) throw new UsageError(`${path} holds no Python module named like it or its project; name the .py file`);
  if (PATH_LIKE.test(name)) throw new UsageError(`${name} does not exist; check the path`);
  const module = moduleName(HUB_ID.exec(name)?.[2]?.toLowerCase() ?? name.replace(/(?:@|==).*/, ''));
  if (/^\w+(?:\.\w+)*$/.test(module)) return { module, paths: [] };
  throw new UsageError(`"${name}" is no environment id; write NAME, OWNER/NAME, OWNER/NAME@VERSION or ./FOLDER`);
}

function recordPath({ config }: Context, { module, local }: Source): string {
  return cachePath('verifiers', `${module}-${digest(local ?? config.vf_env_name)}.json`);
}

export function remember(context: Context, source: Source, installation: Installation): void {
  const path = recordPath(context, source);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, JSON.stringify(installation));
}

function recall(context: Context, source: Source): Installation | undefined {
  try {
    return JSON.parse(readFileSync(recordPath(context, source), 'utf8'));
  } catch {
    return undefined;
  }
}

/** A folder is installed as a link, so that edits to it count. */
async function wantedFor(asked: string): Promise<Wanted> {
  if (HUB_ID.test(asked)) return resolveHubId(asked);
  if (!statSync(asked, { throwIfNoEntry: false })?.isDirectory() || !/[/\\]/.test(asked)) {
    return { requirements: [asked.replace(/^([\w.-]+)@(?=\d)/, '$1==')], flags: [] };
  }
  if (['pyproject.toml', 'setup.py'].some((file) => existsSync(join(asked, file)))) {
    return { requirements: [`--editable=${asked}`], flags: [] };
  }
  throw new UsageError(`${asked} has no pyproject.toml to install; list the packages that it needs under install`);
}

/** What the environment needs beside verifiers: what `install` asks for, else what an earlier run installed. */
export async function installationOf(context: Context, source: Source): Promise<Installation | undefined> {
  const { config, resolvePath } = context;
  const { install } = config;
  if (config.python) return undefined;
  const earlier = recall(context, source);
  if (!install) return earlier;
  const asked = (install === true ? [config.vf_env_name] : [install].flat()).map((each) =>
    /[/\\]|^\./.test(each) && existsSync(resolvePath(each)) ? resolvePath(each) : each,
  );
  if (earlier && String(earlier.asked) === String(asked)) return earlier;
  const all = await Promise.all(asked.map(wantedFor));
  return { asked, requirements: all.flatMap((each) => each.requirements), flags: all.flatMap((each) => each.flags) };
}

/** Each installation has a virtual environment of its own, so that none can break another. */
export async function interpreterFor(api: Api, config: Config, installation?: Installation): Promise<string> {
  const { namedInterpreter, pythonEnvironment } = await loadSidecarTools();
  if (config.python) return namedInterpreter(config.python) as string;
  const { requirements = [], flags = [] } = installation ?? {};
  // A folder's dependencies may change under the same path.
  const projects = requirements.flatMap((each) => /^--editable=(.*)/.exec(each)?.[1] ?? []);
  const state = [...requirements, ...flags, ...projects.map((folder) => textAt(join(folder, 'pyproject.toml')))];
  return pythonEnvironment({
    name: `verifiers-${VERSIONS[api]}${state.length > 0 ? `-${digest(String(state))}` : ''}`,
    python: '3.13',
    // Pinned, since a classic package that gives only a lower bound would get a version that cannot load it.
    requirements: [`verifiers==${VERSIONS[api]}`, ...requirements],
    label: [`verifiers ${VERSIONS[api]}`, ...(installation?.asked ?? [])].join(' and '),
    flags,
  });
}
