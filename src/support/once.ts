import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';

const underWay = new Map<string, Promise<void>>();

const UNFINISHED = 'unfinished-';
const DAY_MS = 86_400_000;

/** Removes what a killed run left, once it is too old to be another run's work in hand. */
async function sweep(folder: string): Promise<void> {
  for (const name of await readdir(folder)) {
    const path = join(folder, name);
    const stats = name.startsWith(UNFINISHED) ? await stat(path).catch(() => undefined) : undefined;
    if (stats && Date.now() - stats.mtimeMs > DAY_MS) await rm(path, { recursive: true, force: true });
  }
}

async function makeAside(target: string, make: (path: string) => Promise<void>): Promise<void> {
  await mkdir(dirname(target), { recursive: true });
  await sweep(dirname(target));
  const aside = await mkdtemp(join(dirname(target), UNFINISHED));
  const path = join(aside, basename(target));
  try {
    await make(path);
    await rename(path, target);
  } catch (error) {
    // Another process may have finished first.
    if (!existsSync(target)) throw error;
  } finally {
    await rm(aside, { recursive: true, force: true });
  }
}

/** Makes a file or folder of the cache unless it is there. It appears whole or not at all. */
export async function makeOnce(target: string, make: (path: string) => Promise<void>): Promise<string> {
  if (existsSync(target)) return target;
  const making = underWay.get(target) ?? makeAside(target, make).finally(() => underWay.delete(target));
  underWay.set(target, making);
  await making;
  return target;
}
