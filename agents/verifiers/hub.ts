/** Environments Hub ids, resolved to what `uv pip install` takes, by the steps of `prime env install`. */
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { type Fields, isObject, messageOf, UsageError } from 'ng-gym';
import { cachePath } from 'ng-gym/toolkit';

export interface Wanted {
  readonly requirements: readonly string[];
  readonly flags: readonly string[];
}

export const HUB_ID = /^(\w[\w.-]*)\/(\w[\w.-]*)(?:@([\w.+-]+))?$/;

/** The Hub's address and the user's key: from the environment, else from what `prime login` saved. */
function account(): { readonly base: string; readonly key: string | undefined } {
  let saved: Record<string, string | undefined> = {};
  try {
    saved = JSON.parse(readFileSync(join(homedir(), '.prime', 'config.json'), 'utf8'));
  } catch {}
  const { PRIME_API_BASE_URL, PRIME_BASE_URL, PRIME_API_KEY } = process.env;
  const base = PRIME_API_BASE_URL || PRIME_BASE_URL || saved.base_url || 'https://api.primeintellect.ai';
  return { base: base.replace(/(?:\/api\/v1)?\/*$/, ''), key: PRIME_API_KEY || saved.api_key };
}

async function get<T>(id: string, url: string, read: (reply: Response) => Promise<T>): Promise<T> {
  const { base, key } = account();
  let trouble: string;
  try {
    const ours = key && new URL(url).origin === new URL(base).origin;
    const headers: Record<string, string> = ours ? { authorization: `Bearer ${key}` } : {};
    const reply = await fetch(url, { headers, signal: AbortSignal.timeout(120_000) });
    if (reply.ok) return await read(reply);
    trouble = `it answered ${reply.status}; check the id, and set PRIME_API_KEY if the environment is private`;
  } catch (error) {
    trouble = `${messageOf(error)}; check the network, or PRIME_API_BASE_URL`;
  }
  throw new UsageError(`cannot get ${id} from the Environments Hub at ${base}: ${trouble}`);
}

/** A private environment has no index, only an archive of its source, which uv builds. */
async function download(id: string, url: string): Promise<string> {
  const bytes = Buffer.from(await get(id, url, (reply) => reply.arrayBuffer()));
  const path = cachePath('verifiers', 'sources', `${createHash('sha256').update(bytes).digest('hex')}.tar.gz`);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, bytes);
  return path;
}

export async function resolveHubId(id: string): Promise<Wanted> {
  const [, owner, name = '', version = 'latest'] = HUB_ID.exec(id) ?? [];
  const url = `${account().base}/api/v1/environmentshub/${owner}/${name}/@${version}`;
  const body: unknown = await get(id, url, (reply) => reply.json());
  const details: Fields = isObject(body) ? (isObject(body.data) ? body.data : body) : {};
  const link = (...keys: string[]): string | undefined =>
    keys.map((key) => String(details[key])).find((value) => /^https?:\/\//.test(value));
  const listed = Array.isArray(details.url_dependencies) ? details.url_dependencies : [];
  // uv takes a dependency that is a URL only when it is asked for directly.
  const extras = listed.map(String).filter((requirement) => !requirement.startsWith('-'));
  const project = name.replaceAll('-', '_').toLowerCase();

  const index = link('install_index_url', 'simple_index_url');
  if (index) {
    const requirement = version === 'latest' ? project : `${project}==${version}`;
    return { requirements: [requirement, ...extras], flags: ['--extra-index-url', index] };
  }
  const [wheel, source] = [link('wheel_url'), link('tracked_package_url', 'package_url')];
  if (wheel) return { requirements: [wheel, ...extras], flags: [] };
  if (source) return { requirements: [`${project} @ ${await download(id, source)}`, ...extras], flags: [] };
  throw new UsageError(`the Environments Hub offers no package of ${id}; get its source, and name that folder`);
}
