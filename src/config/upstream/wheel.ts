/** NeMo Gym's configs, data and prompts, without its Python: they are all in its wheel, which is a zip file. */
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf, UsageError } from '../../contract/failure.ts';
import type { Log } from '../../contract/links.ts';
import { makeOnce } from '../../support/once.ts';
import { cachePath } from '../../support/paths.ts';
import { gymPackageFolder } from '../../support/python-environment.ts';
import { mayBeUpstream } from './roots.ts';

const WHEEL = 'nemo_gym-0.7.0-py3-none-any.whl';
const SHA256 = 'cce78fc3fd048f36b4c465fe8e9fe3cc5e7afb6f6e287bfe831f156988508a70';

/** Where the wheel is unpacked, as an installer would lay it out. */
export const wheelFolder = (): string => cachePath('nemo-gym-0.7.0', 'site-packages');

/** The folder of NeMo Gym's files, if this machine has them: an installed package, or else the unpacked wheel. */
export function upstreamFolder(python?: string): string | undefined {
  return gymPackageFolder(python) ?? [wheelFolder()].find(existsSync);
}

export class WheelUnavailable extends UsageError {}

/** Gives the wheel's bytes from the package index, by way of files in `scratch`. */
async function download(scratch: string): Promise<Uint8Array> {
  const { downloadOnce } = await import('../../support/download.ts');
  const { UV_DEFAULT_INDEX, UV_INDEX_URL, PIP_INDEX_URL } = process.env;
  const index = UV_DEFAULT_INDEX || UV_INDEX_URL || PIP_INDEX_URL || 'https://pypi.org/simple';
  const page = `${index.replace(/\/+$/, '')}/nemo-gym/`;
  const listing = await readFile(await downloadOnce(page, join(scratch, 'index.html')), 'utf8');
  const link = [...listing.matchAll(/href=["']([^"'#]+)/g)].find(([, href]) => href?.endsWith(WHEEL))?.[1];
  if (!link) throw new Error(`the package index does not list ${WHEEL}`);
  const bytes = await readFile(await downloadOnce(new URL(link, page).href, join(scratch, WHEEL)));
  if (createHash('sha256').update(bytes).digest('hex') !== SHA256) throw new Error(`${WHEEL} has the wrong hash`);
  return bytes;
}

async function unpack(folder: string, log?: Log): Promise<void> {
  log?.info(`Fetching NeMo Gym's configs and data (43 MB) into ${wheelFolder()}. This happens once.`);
  const [bytes, { unzipSync }] = await Promise.all([download(dirname(folder)), import('fflate')]);
  for (const [name, content] of Object.entries(unzipSync(bytes))) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    if (!name.endsWith('/')) await writeFile(join(folder, name), content);
  }
}

/** As `upstreamFolder`, but fetches the wheel if need be. Throws `WheelUnavailable`. */
export async function fetchUpstream(log?: Log, python?: string): Promise<string> {
  try {
    return upstreamFolder(python) ?? (await makeOnce(wheelFolder(), (folder) => unpack(folder, log)));
  } catch (error) {
    throw new WheelUnavailable(
      `NeMo Gym's files could not be fetched: ${messageOf(error)}. Name a package index in PIP_INDEX_URL, an interpreter that has nemo-gym in NG_PYTHON, or a checkout in NEMO_GYM_EXTRA_ROOTS`,
    );
  }
}

/** NeMo Gym's file of this relative path, if it has one. The wheel is fetched only for a path that may be in it. */
export async function upstreamFile(path: string, log?: Log): Promise<string | undefined> {
  return mayBeUpstream(path) ? [join(await fetchUpstream(log), path)].find(existsSync) : undefined;
}
