import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { messageOf, UsageError } from '../contract/failure.ts';
import type { Log } from '../contract/links.ts';
import { makeOnce } from './once.ts';

/** An npm package that is too large for the core install. */
export interface OnDemandPackage {
  readonly name: string;
  readonly files: Readonly<Record<'package.json' | 'package-lock.json', string>>;
  /** Where in the cache it goes. A hash of the lockfile is appended. */
  readonly folder: string;
  readonly log: Log;
  /** What messages call it. */
  readonly label?: string;
  /** What a user can do without it. */
  readonly otherWay?: string;
}

/** @internal What an outer `npm exec --global` or `npm start --silent` hands down must not steer an install. */
export const npmVariables = (): NodeJS.ProcessEnv => ({
  ...process.env,
  npm_config_global: 'false',
  npm_config_loglevel: 'error',
});

async function npmCi(folder: string, { name, label = name, otherWay }: OnDemandPackage): Promise<void> {
  const args = ['ci', '--prefix', '.', '--omit=optional', '--ignore-scripts', '--no-audit', '--no-fund'];
  try {
    await promisify(execFile)('npm', args, { cwd: folder, env: npmVariables(), shell: process.platform === 'win32' });
  } catch (error) {
    const { code, stderr } = error as { code?: unknown; stderr?: string };
    const reason = code === 'ENOENT' ? 'npm is not on the PATH' : stderr?.trim().slice(0, 800) || messageOf(error);
    throw new UsageError(`${label} could not be installed; mend this${otherWay ? `, or ${otherWay}` : ''}:\n${reason}`);
  }
}

/** Imports a package from the cache, and installs it there first if need be. */
export async function importOnDemand(wanted: OnDemandPackage): Promise<unknown> {
  const { name, files, log, label = name } = wanted;
  const target = `${wanted.folder}-${createHash('sha256').update(files['package-lock.json']).digest('hex').slice(0, 12)}`;
  await makeOnce(target, async (folder) => {
    log.info(`Installing ${name} into ${target} (once)`);
    await mkdir(folder);
    for (const [file, text] of Object.entries(files)) await writeFile(join(folder, file), text);
    await npmCi(folder, wanted);
  });
  try {
    return await import(pathToFileURL(createRequire(join(target, 'package.json')).resolve(name)).href);
  } catch (error) {
    throw new UsageError(`${label} does not load (${messageOf(error)}); delete ${target} and run again`);
  }
}
