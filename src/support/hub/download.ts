import { readFileSync, statSync } from 'node:fs';
import { messageOf, UsageError } from '../../contract/failure.ts';
import type { Log } from '../../contract/links.ts';
import { log as programLog } from '../log.ts';
import { cachePath } from '../paths.ts';
import type { Download } from './transfer.ts';

/** One file on the Hugging Face hub. */
export interface HubFile {
  /** Such as `HuggingFaceTB/SmolLM2-135M-Instruct`. */
  readonly repo: string;
  /** The path within the repository. */
  readonly file: string;
  readonly kind: 'model' | 'dataset';
  /** A branch, a tag or a commit; `main` by default. */
  readonly revision?: string;
  /** Told of downloads and retries. */
  readonly log?: Log;
}

type Updates = typeof import('./current.ts');

/** Two downloads to one file would write to the same part, whichever runtimes ask for them. */
const underWay = new Map<string, Promise<void>>();

export const isOffline = (): boolean => /^(?:1|on|yes|true)$/i.test(process.env.HF_HUB_OFFLINE ?? '');

function segmentsOf(path: string, what: string): string[] {
  const segments = path.split('/');
  if (segments.some((segment) => /^\.{0,2}$|[\\:\0]/.test(segment))) {
    throw new UsageError(`"${path}" is not a ${what} on the hub; write it without "..", "\\" or a leading "/"`);
  }
  return segments;
}

function repoFolder(repo: string, kind: HubFile['kind']): string[] {
  if (!/^\w[\w.-]*(?:\/\w[\w.-]*)?$/.test(repo)) {
    throw new UsageError(`"${repo}" is not a repository on the hub; write it as OWNER/REPO`);
  }
  return ['hub', `${kind}s`, repo.replace('/', '--')];
}

/** Gives a file of the cache, after `update` has had its turn. Offline, or if it is `pinned`, a cached one will do. */
async function cached(
  { target, label }: Download,
  pinned: boolean,
  update: (updates: Updates) => Promise<void>,
): Promise<string> {
  const found = statSync(target, { throwIfNoEntry: false });
  if (found && !found.isFile()) throw new UsageError(`${label} is a folder; name a file in it`);
  if (found && (pinned || isOffline())) return target;
  if (isOffline()) {
    throw new UsageError(
      `${label} is not in the cache, and HF_HUB_OFFLINE is set; unset it, or put the file at ${target}`,
    );
  }
  const download = underWay.get(target) ?? import('./current.ts').then(update).finally(() => underWay.delete(target));
  underWay.set(target, download);
  await download;
  return target;
}

/**
 * The local path of a file on the hub, which is downloaded into the cache on first use, and again when
 * its branch has moved. Honours `HF_ENDPOINT`, `HF_TOKEN`, `HF_HUB_OFFLINE` and the proxy variables.
 * Throws `UsageError` if the file cannot be had.
 * @example await hubFile({ repo: 'openai/gsm8k', file: 'main/test-00000-of-00001.parquet', kind: 'dataset' })
 */
export async function hubFile({ repo, file, kind, revision = 'main', log = programLog }: HubFile): Promise<string> {
  const segments = segmentsOf(file, 'file');
  const version = encodeURIComponent(segmentsOf(revision, 'revision').join('/'));
  const within = (...folder: string[]): string => cachePath(...repoFolder(repo, kind), ...folder, version, ...segments);
  const route = `${kind === 'dataset' ? 'datasets/' : ''}${repo}/resolve/${version}/${segments.map(encodeURIComponent).join('/')}`;
  const download = { route, target: within(), label: `hf:${repo}/${file}`, log };
  const tracked = {
    ...download,
    etagFile: within('@etags'),
    formerFile: kind === 'dataset' && file !== 'README.md' ? within('@former') : undefined,
  };
  return cached(download, /^[\da-f]{40}$/.test(revision), ({ updateFile }) => updateFile(tracked));
}

/** The paths of a repository's files on its main branch. */
export async function hubListing(repo: string, kind: HubFile['kind'], log: Log = programLog): Promise<string[]> {
  const target = cachePath(...repoFolder(repo, kind), '@listing.json');
  const listing = { route: `api/${kind}s/${repo}`, target, label: `hf:${repo}`, log };
  const path = await cached(listing, false, ({ updateListing }) => updateListing(listing));
  try {
    const { siblings } = JSON.parse(readFileSync(path, 'utf8')) as { siblings: { rfilename: string }[] };
    return siblings.map(({ rfilename }) => rfilename);
  } catch (error) {
    throw new UsageError(`the hub's list of the files in ${repo} cannot be read (${messageOf(error)}); delete ${path}`);
  }
}
