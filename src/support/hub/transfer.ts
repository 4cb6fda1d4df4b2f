import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, open, readdir, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Dispatcher, EnvHttpProxyAgent } from 'undici';
import { messageOf, UsageError } from '../../contract/failure.ts';
import type { Log } from '../../contract/links.ts';
import { startBar } from '../bar.ts';
import { isRunning } from '../owner.ts';
import { redact } from '../secrets.ts';
import { Busy, type HubReply, type HubRoute, hubEndpoint, hubRequest, isWebPage } from './request.ts';

/** Attempts in a row that bring no new bytes. */
const MOST_ATTEMPTS = 5;
const SILENCE_MS = 60_000;
const DISK_FAULTS = ['ENOSPC', 'EDQUOT', 'EACCES', 'EPERM', 'EROFS', 'ENOTDIR', 'EEXIST'];

export interface Download extends HubRoute {
  readonly target: string;
  readonly log: Log;
}

/** An unfinished download. Its name holds its writer and the file's version, so that two never mix their bytes. */
interface Part {
  readonly path: string;
  readonly version: string;
  readonly size: number;
}

const megabytes = (bytes: number): string => (bytes / 1e6).toFixed(bytes < 1e7 ? 1 : 0);

const partPath = (target: string, version: string): string => `${target}.${process.pid}.${version}.part`;

/** Takes over what this process, or one that has ended, left unfinished. */
async function adoptPart(target: string): Promise<Part | undefined> {
  for (const name of await readdir(dirname(target))) {
    const [, file, pid, version = ''] = /^(.*)\.(\d+)\.([\da-f]+)\.part$/.exec(name) ?? [];
    if (file !== basename(target) || (Number(pid) !== process.pid && isRunning(Number(pid)))) continue;
    const path = partPath(target, version);
    try {
      await rename(join(dirname(target), name), path);
      return { path, version, size: (await stat(path)).size };
    } catch {
      // Another process took it first.
    }
  }
  return undefined;
}

function describe({ statusCode, headers, sha256 }: HubReply): { start: number; total?: number; version: string } {
  const range = statusCode === 206 ? /^bytes (\d+)-\d+\/(\d+)$/.exec(String(headers['content-range'])) : null;
  const length = Number(statusCode === 206 ? range?.[2] : headers['content-length']);
  const total = Number.isFinite(length) ? length : undefined;
  const identity = `${sha256 ?? headers.etag ?? headers['last-modified']} ${total}`;
  return {
    start: Number(range?.[1] ?? 0),
    total,
    version: createHash('sha256').update(identity).digest('hex').slice(0, 16),
  };
}

export async function hashOf(path: string, algorithm = 'sha256', prefix = ''): Promise<string> {
  const hash = createHash(algorithm).update(prefix);
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest('hex');
}

async function attempt(download: Download, dispatcher: Dispatcher): Promise<string | undefined> {
  const { target, label, log } = download;
  const part = await adoptPart(target);
  const reply = await hubRequest(download, 'GET', dispatcher, part?.size);
  // A body that is abandoned, below or by the dispatcher's end, reports that as an error.
  reply.body.on('error', () => {});
  const { start, total, version } = describe(reply);
  const continues = reply.statusCode === 206 && part?.version === version && part.size === start;
  if (part && !continues) await rm(part.path);
  if (reply.statusCode !== 200 && !continues) throw new Error('the file has changed on the hub');
  if (isWebPage(download, reply)) {
    throw new UsageError(`a web page came in place of ${label}; check HF_ENDPOINT and any proxy's sign-in`);
  }
  const path = partPath(target, version);
  const file = await open(path, continues ? 'a' : 'w');
  const size = total && total >= 1e5 ? ` (${megabytes(total)} MB)` : '';
  log.info(`${start > 0 ? 'Resuming' : 'Downloading'} ${label}${size}`);
  let done = start;
  const bar = startBar(
    total ?? Infinity,
    (seconds) => `${megabytes(done)} MB, ${megabytes((done - start) / seconds)} MB/s`,
    log,
  );
  try {
    for await (const chunk of reply.body) {
      await file.appendFile(chunk);
      done += chunk.length;
      bar.update(done);
    }
    await file.datasync();
  } finally {
    bar.stop();
    await file.close();
  }
  if (total !== undefined && (await stat(path)).size !== total) throw new Error('the download ended early');
  if (reply.sha256 && (await hashOf(path)) !== reply.sha256) {
    await rm(path);
    throw new Error('its checksum is wrong');
  }
  await rename(path, target);
  return reply.etag;
}

/**
 * Downloads a route of the hub to a file, which appears whole or not at all, and gives its ETag.
 * `@huggingface/hub` cannot stand in: it starts an interrupted download again from the first byte, and it prints on
 * standard output.
 */
export async function transfer(download: Download): Promise<string | undefined> {
  const { target, label, log } = download;
  const { origin } = hubEndpoint();
  const dispatcher = new EnvHttpProxyAgent({ headersTimeout: SILENCE_MS, bodyTimeout: SILENCE_MS });
  try {
    for (let failures = 0, furthest = 0; ; ) {
      try {
        await mkdir(dirname(target), { recursive: true });
        return await attempt(download, dispatcher);
      } catch (error) {
        if (error instanceof UsageError) throw error;
        const reason = redact(messageOf(error));
        if (DISK_FAULTS.includes((error as NodeJS.ErrnoException).code ?? '')) {
          throw new UsageError(
            `${label} cannot be saved (${reason}); make room, or set NG_CACHE_DIR to another folder`,
          );
        }
        const size = (await adoptPart(target))?.size ?? 0;
        failures = size > furthest ? 1 : failures + 1;
        furthest = Math.max(furthest, size);
        if (failures >= MOST_ATTEMPTS) {
          throw new UsageError(
            `${label} cannot be downloaded from ${origin} (${reason}); check the network, HTTPS_PROXY and HF_ENDPOINT, then run again to resume`,
          );
        }
        const waitMs = Math.max(error instanceof Busy ? error.waitMs : 0, 100 * 2 ** failures * (1 + Math.random()));
        log.warn(`${label}: ${reason}; trying again in ${Math.ceil(waitMs / 1000)} s`);
        await sleep(waitMs);
      }
    }
  } finally {
    await dispatcher.destroy();
  }
}
