import { existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

function findPackageRoot(): string {
  let folder = dirname(fileURLToPath(import.meta.url));
  while (!existsSync(join(folder, 'package.json')) && dirname(folder) !== folder) folder = dirname(folder);
  return folder;
}

/** The folder of the installed package or the checkout. */
export const PACKAGE_ROOT: string = findPackageRoot();

export const PACKAGE_VERSION: string = JSON.parse(readFileSync(join(PACKAGE_ROOT, 'package.json'), 'utf8')).version;

/**
 * The built file of an entry point: a built-in server's `app.ts`, or any `*.worker.ts`.
 * @example builtFile('resources_servers/math/grade.worker.ts')
 */
export const builtFile = (source: string): string => join(PACKAGE_ROOT, 'dist', source.replace(/\.ts$/, '.js'));

/** A folder for what is fetched or installed on first use: under `NG_CACHE_DIR`, else the user's cache. */
export function cachePath(...parts: readonly string[]): string {
  const userCache = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
  return resolve(process.env.NG_CACHE_DIR || join(userCache, 'ng-gym'), ...parts);
}

export const isFile = (path: string | undefined): path is string =>
  path !== undefined && existsSync(path) && statSync(path).isFile();

/** Tries a path against the working folder, then the given folders, then the package. */
export function findFile(path: string, folders: readonly string[] = []): string | undefined {
  const expanded = path.startsWith('~/') ? join(homedir(), path.slice(2)) : path;
  // In a checkout the working folder is the package, whose servers' files must not hide NeMo Gym's of the same path.
  const hides = process.cwd() === PACKAGE_ROOT && /^(?:\.\/)?resources_servers\//.test(path);
  return [...(hides ? [] : [process.cwd()]), ...folders, PACKAGE_ROOT]
    .map((folder) => resolve(folder, expanded))
    .find(existsSync);
}

/** A file as the user would name it: relative to the working folder, if it lies within it. */
export function shownPath(file: string): string {
  const near = relative(process.cwd(), file);
  return near.startsWith('..') || isAbsolute(near) ? file : near || '.';
}
