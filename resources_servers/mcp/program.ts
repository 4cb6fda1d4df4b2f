/** A stdio server's command, as people write it for other clients, made to run in a workspace with no network. */
import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, posix, relative } from 'node:path';
import { type StaticContext, UsageError } from 'ng-gym';
import {
  ASK_PYTHON,
  type Copy,
  installFromNpm,
  installFromPypi,
  isSystemPath,
  type JsonLaunch,
  shareCopies,
  shareNode,
  type Workspaces,
} from 'ng-gym/workspace';
import type { Config, Server } from './config.ts';

export interface Program {
  readonly launch: JsonLaunch;
  /** The folders among its arguments. Each rollout gets its own copy. */
  readonly copies: readonly Copy[];
}

type Context = StaticContext<Config>;

/** Starts a package's console script, as `uvx` would. */
const CONSOLE_SCRIPT = `import sys
from importlib.metadata import distributions
folder, name = sys.argv.pop(1), sys.argv.pop(1)
sys.path.insert(0, folder)
[script] = [each for package in distributions(path=[folder]) for each in package.entry_points if each.group == "console_scripts" and each.name == name]
sys.exit(script.load()())`;

async function fromRegistry(
  runner: string,
  words: readonly string[],
  workspaces: Workspaces,
  { name, log }: Context,
): Promise<[string[], string[]]> {
  const at = words.findIndex((word) => !['-y', '--yes', '-q', '--quiet'].includes(word));
  const [wanted = '', ...args] = words.slice(at);
  if (at < 0 || wanted.startsWith('-'))
    throw new UsageError(`${name}: write ${runner}'s args as the package, then its own arguments`);
  if (runner === 'npx') {
    const { bins } = await installFromNpm(wanted, log);
    const bin = bins[posix.basename(wanted).split('@')[0] as string] ?? Object.values(bins)[0];
    if (!bin) throw new UsageError(`${name}: the package ${wanted} has no program; check its name`);
    return [[`${await shareNode()}/node`, bin], args];
  }
  const pinned = wanted.replace(/@latest$/, '').replace('@', '==');
  const folder = await installFromPypi([pinned], await workspaces.outputOf(ASK_PYTHON), log);
  return [['python3', '-I', '-c', CONSOLE_SCRIPT, folder, wanted.split(/[^\w.-]/)[0] as string], args];
}

function packagesAround(file: string): string | undefined {
  const folder = dirname(file);
  if (existsSync(join(folder, 'node_modules'))) return join(folder, 'node_modules');
  return folder === file ? undefined : packagesAround(folder);
}

/** A file of the host is copied in, and a script of JavaScript with the packages that it can import. */
async function copyOf(given: string): Promise<string> {
  const file = realpathSync(given);
  const owner = /^.*?\/node_modules(?=\/)/.exec(file)?.[0];
  const packages = owner ?? (/\.[cm]?js$/.test(file) ? packagesAround(file) : undefined);
  const copies = { ...(packages && { node_modules: packages }), ...(!owner && { [basename(file)]: file }) };
  const folder = await shareCopies(copies, [file, packages ?? file].map((path) => statSync(path).ctimeMs).join());
  return posix.join(folder, owner ? join('node_modules', relative(owner, file)) : basename(file));
}

/** Throws `UsageError`. */
export async function programOf(server: Server, workspaces: Workspaces, context: Context): Promise<Program> {
  const [command, words] = [server.command as string, server.args.map(String)];
  const isMounted = (path: string): boolean =>
    isSystemPath(path) ||
    context.config.sandbox.mounts.some((folder) => `${path}/`.startsWith(`${context.resolvePath(folder)}/`));
  const copies: Copy[] = [];
  const inside = async (word: string): Promise<string> => {
    // A plain word is a name, though a folder may happen to have it.
    const path = /[/.]/.test(word) && !/^(?:\.|\/|\/tmp|\/app)\/?$/.test(word) ? context.resolvePath(word) : undefined;
    if (!path || !existsSync(path) || isMounted(path)) return word;
    if (statSync(path).isFile()) return copyOf(path);
    const to = isAbsolute(word) ? word : posix.join('/app', posix.resolve('/', word));
    copies.push({ from: path, to });
    return to;
  };
  const runner = basename(command);
  const program = async (): Promise<string> => {
    if (runner === 'node') return `${await shareNode()}/node`;
    return /^python3?$/.test(command) ? 'python3' : inside(command);
  };
  const isPackage = runner === 'npx' || runner === 'uvx';
  const [start, args] = isPackage ? await fromRegistry(runner, words, workspaces, context) : [[await program()], words];
  const env = Object.fromEntries(Object.entries(server.env).map(([name, value]) => [name, String(value)]));
  return {
    copies,
    launch: { command: [...start, ...(await Promise.all(args.map(inside)))], env, alsoOnPath: await shareNode() },
  };
}
