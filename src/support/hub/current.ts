/** Keeps the cache in step with a branch. When the hub cannot be asked, what is cached stands. */
import { existsSync, readFileSync, statSync } from 'node:fs';
import { copyFile, mkdir, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { parseOr } from '../../contract/json.ts';
import { replaceFile } from '../whole-file.ts';
import { hubGlance } from './request.ts';
import { type Download, hashOf, transfer } from './transfer.ts';

/** A file to download, and where the cache keeps what it knows of it. */
export interface Tracked extends Download {
  /** Holds the ETag of the cached version. */
  readonly etagFile: string;
  /** Where a version goes when it is replaced. Without it, that version is lost. */
  readonly formerFile?: string;
}

async function record({ etagFile }: Tracked, etag: string | undefined): Promise<void> {
  await mkdir(dirname(etagFile), { recursive: true });
  replaceFile(etagFile, [etag ?? ''], { fsync: false });
}

/** A file with no record, such as one put there by hand, is known by its hash: the hub's ETag is SHA-256 or Git's. */
async function hasVersion(file: Tracked, etag: string): Promise<boolean> {
  const { target, etagFile } = file;
  const recorded = existsSync(etagFile) && readFileSync(etagFile, 'utf8');
  if (recorded) return recorded === etag;
  const hash = etag.length === 40 ? hashOf(target, 'sha1', `blob ${statSync(target).size}\0`) : hashOf(target);
  if ((await hash) !== etag) return false;
  // The cache may be read-only.
  await record(file, etag).catch(() => {});
  return true;
}

/** Downloads a file, unless the cache has the version that the hub has. */
export async function updateFile(file: Tracked): Promise<void> {
  const { target, label, log } = file;
  const cached = existsSync(target);
  const etag = cached ? (await hubGlance(file, 'HEAD'))?.etag : undefined;
  if (cached && (etag === undefined || (await hasVersion(file, etag)))) return;
  const former = cached ? file.formerFile : undefined;
  if (former) {
    await mkdir(dirname(former), { recursive: true });
    await copyFile(target, former);
  }
  // Some mirrors give an ETag to a HEAD request alone.
  const downloaded = await transfer(file);
  await record(file, etag ?? downloaded);
  if (!former) return;
  if ((await hashOf(former)) === (await hashOf(target))) await rm(former);
  else log.warn(`${label} has changed on the hub; to resume a run on the former version, give it --input ${former}`);
}

/** Downloads a repository's listing, which is small enough to be fetched every time. */
export async function updateListing(listing: Download): Promise<void> {
  if (!existsSync(listing.target)) return void (await transfer(listing));
  const { text = '' } = (await hubGlance(listing, 'GET')) ?? {};
  const filesIn = (json: string): string | undefined =>
    JSON.stringify((parseOr(json) as { siblings?: unknown })?.siblings);
  const now = filesIn(text);
  if (now && now !== filesIn(readFileSync(listing.target, 'utf8'))) replaceFile(listing.target, [text]);
}
