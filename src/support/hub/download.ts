import { existsSync, readFileSync, statSync } from 'node:fs';
import { messageOf, UsageError } from '../../contract/failure.ts';
import { cachePath } from '../paths.ts';

/** One file on the Hugging Face hub. */
export interface HubFile {
  /** Such as `HuggingFaceTB/SmolLM2-135M-Instruct`. */
  readonly repo: string;
  /** The path within the repository. */
  readonly file: string;
  readonly kind: 'model' | 'dataset';
  /** A branch, a tag or a commit; `main` by default. */
  readonly revision?: string;
}

const underWay = new Map<string, Promise<void>>();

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

async function cached(route: string, target: string, label: string): Promise<string> {
  if (statSync(target, { throwIfNoEntry: false })?.isFile()) return target;
  if (existsSync(target)) throw new UsageError(`${label} is a folder; name a file in it`);
  if (/^(?:1|on|yes|true)$/i.test(process.env.HF_HUB_OFFLINE ?? '')) {
    throw new UsageError(
      `${label} is not in the cache, and HF_HUB_OFFLINE is set; unset it, or put the file at ${target}`,
    );
  }
  const download =
    underWay.get(target) ??
    import('./transfer.ts')
      .then(({ transfer }) => transfer(route, target, label))
      .finally(() => underWay.delete(target));
  underWay.set(target, download);
  await download;
  return target;
}

/**
 * The local path of a file on the hub, which is downloaded into the cache on first use. Honours `HF_ENDPOINT`,
 * `HF_TOKEN`, `HF_HUB_OFFLINE` and the proxy variables. Throws `UsageError` if the file cannot be had.
 * @example await hubFile({ repo: 'openai/gsm8k', file: 'main/test-00000-of-00001.parquet', kind: 'dataset' })
 */
export async function hubFile({ repo, file, kind, revision = 'main' }: HubFile): Promise<string> {
  const segments = segmentsOf(file, 'file');
  const version = encodeURIComponent(segmentsOf(revision, 'revision').join('/'));
  const target = cachePath(...repoFolder(repo, kind), version, ...segments);
  const route = `${kind === 'dataset' ? 'datasets/' : ''}${repo}/resolve/${version}`;
  return cached(`${route}/${segments.map(encodeURIComponent).join('/')}`, target, `hf:${repo}/${file}`);
}

/** The paths of a repository's files, as they were when first asked for. */
export async function hubListing(repo: string, kind: HubFile['kind']): Promise<string[]> {
  const path = await cached(
    `api/${kind}s/${repo}`,
    cachePath(...repoFolder(repo, kind), '@listing.json'),
    `hf:${repo}`,
  );
  try {
    const { siblings } = JSON.parse(readFileSync(path, 'utf8')) as { siblings: { rfilename: string }[] };
    return siblings.map(({ rfilename }) => rfilename);
  } catch (error) {
    throw new UsageError(`the hub's list of the files in ${repo} cannot be read (${messageOf(error)}); delete ${path}`);
  }
}
