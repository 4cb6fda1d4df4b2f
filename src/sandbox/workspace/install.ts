/** Programs for workspaces. They are installed on the host, once, with none of their code run, and mounted read-only. */
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { cp, mkdir } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { promisify } from 'node:util';
import { messageOf, UsageError } from '../../contract/failure.ts';
import type { Log } from '../../contract/links.ts';
import { npmVariables } from '../../support/npm-package.ts';
import { makeOnce } from '../../support/once.ts';
import { sandboxFailure } from '../box.ts';
import { folderOf, installPackages, PACKAGES_MOUNT, packagesHome } from '../packages.ts';

const run = promisify(execFile);
const SYSTEM_PYTHON = '/usr/bin/python3';

function onHost(name: string): string {
  const home = packagesHome();
  if (!home) throw new UsageError('the cache cannot be written; set NG_CACHE_DIR to a folder that can');
  return join(home, name);
}

/** Makes a folder that every workspace can read, and gives its path in there. */
async function shared(name: string, make: (folder: string) => Promise<unknown>): Promise<string> {
  await makeOnce(onHost(name), async (folder) => {
    await mkdir(folder);
    await make(folder);
    await run('chmod', ['-R', 'a+rX', folder]);
  });
  return posix.join(PACKAGES_MOUNT, name);
}

const digestOf = (text: string): string => createHash('sha1').update(text).digest('hex').slice(0, 12);

/** The folder of this Node's program, for a workspace that has none. */
export const shareNode = (): Promise<string> =>
  shared(`node-${process.version}-${digestOf(process.execPath)}`, (folder) =>
    cp(process.execPath, join(folder, 'node')),
  );

/** Copies files of the host, each to its path within one folder. `version` tells this copy from earlier ones. */
export const shareCopies = (copies: Readonly<Record<string, string>>, version: string): Promise<string> =>
  shared(`copy-${digestOf(JSON.stringify([copies, version]))}`, async (folder) => {
    for (const [path, source] of Object.entries(copies)) {
      await mkdir(dirname(join(folder, path)), { recursive: true });
      await run('cp', ['-RH', source, join(folder, path)]);
    }
  });

export interface NpmPackage {
  /** Where a workspace finds it. */
  readonly folder: string;
  /** Its programs by name, as paths in a workspace. */
  readonly bins: Readonly<Record<string, string>>;
}

/** Takes a name with or without its version, such as `@openai/codex@0.177.3`. Throws `UsageError`. */
export async function installFromNpm(wanted: string, log: Log): Promise<NpmPackage> {
  const name = `npm-${digestOf(wanted)}`;
  const root = await shared(name, async (folder) => {
    log.info(`Installing ${wanted} for workspaces in ${onHost(name)}. This happens once.`);
    const flags = ['--prefix', folder, '--ignore-scripts', '--no-audit', '--no-fund', '--force', '--os', 'linux'];
    await run('npm', ['install', ...flags, '--', wanted], { cwd: folder, env: npmVariables() }).catch((error) => {
      throw new UsageError(`${wanted} could not be installed with npm: ${messageOf(error).slice(-600)}`);
    });
  });
  const read = (...path: string[]): { dependencies: object; bin?: string | Record<string, string> } =>
    JSON.parse(readFileSync(join(onHost(name), ...path, 'package.json'), 'utf8'));
  const [own = ''] = Object.keys(read().dependencies);
  const { bin = {} } = read('node_modules', own);
  const folder = posix.join(root, 'node_modules', own);
  const bins = Object.entries(typeof bin === 'string' ? { [posix.basename(own)]: bin } : bin);
  return { folder, bins: Object.fromEntries(bins.map(([program, path]) => [program, posix.join(folder, path)])) };
}

/** A line for a workspace, whose output `installFromPypi` takes. */
export const ASK_PYTHON = `python3 -I -S -c 'import sys; print("%d.%d" % sys.version_info[:2])'`;

const compiled = new Map<string, Promise<unknown>>();

/** A workspace cannot write bytecode there, and compiling a large package at each start would cost more than its run. */
async function compileOnce(folder: string, version: string): Promise<void> {
  const { stdout } = await run(SYSTEM_PYTHON, ['-I', '-V']).catch(() => ({ stdout: '' }));
  const done = join(folder, '.compiled');
  if (!stdout.startsWith(`Python ${version}.`) || existsSync(done)) return;
  // Some packages hold files that are not meant to compile.
  await run(SYSTEM_PYTHON, ['-I', '-m', 'compileall', '-qq', '-j0', folder]).catch(() => {});
  await mkdir(done, { recursive: true });
}

/** Installs for a workspace's own Python, and gives the folder to put on its path. */
export async function installFromPypi(wanted: readonly string[], output: string, log: Log): Promise<string> {
  const version = output.trim();
  if (!/^3\.\d+$/.test(version))
    throw sandboxFailure(`${wanted.join(', ')} needs python3 in the workspace: ${version.slice(-200)}`);
  await installPackages(wanted, version, log);
  const name = folderOf(wanted, version);
  if (!compiled.has(name)) compiled.set(name, compileOnce(onHost(name), version));
  await compiled.get(name);
  return posix.join(PACKAGES_MOUNT, name);
}
