import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';

const underWay = new Map<string, Promise<void>>();

async function makeAside(target: string, make: (path: string) => Promise<void>): Promise<void> {
  await mkdir(dirname(target), { recursive: true });
  const aside = await mkdtemp(join(dirname(target), 'unfinished-'));
  const path = join(aside, basename(target));
  try {
    await make(path);
    await rename(path, target);
  } catch (error) {
    // Another process may have finished first.
    if (!existsSync(target)) throw error;
  } finally {
    await rm(aside, { recursive: true, force: true });
    underWay.delete(target);
  }
}

/** Makes a file or folder of the cache unless it is there. It appears whole or not at all. */
export async function makeOnce(target: string, make: (path: string) => Promise<void>): Promise<string> {
  if (existsSync(target)) return target;
  const making = underWay.get(target) ?? makeAside(target, make);
  underWay.set(target, making);
  await making;
  return target;
}
