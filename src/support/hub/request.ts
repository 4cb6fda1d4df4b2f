import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { type Dispatcher, request } from 'undici';
import { UsageError } from '../../contract/failure.ts';
import { isHttpUrl } from '../http/url.ts';
import { rememberSecret } from '../secrets.ts';

const DEFAULT_ENDPOINT = 'https://huggingface.co';
const MOST_REDIRECTS = 10;

export interface HubReply extends Dispatcher.ResponseData {
  /** The file's SHA-256, which the hub gives when it redirects to a large file. */
  readonly sha256: string | undefined;
}

/** A reply that a later attempt may not get. */
export class Busy extends Error {
  readonly waitMs: number;

  constructor(status: number, retryAfter: unknown) {
    super(`HTTP ${status}`);
    this.waitMs = Math.min(60, Number(retryAfter) || 0) * 1000;
  }
}

/** The hub's address, with a closing slash. */
export function hubEndpoint(): URL {
  const endpoint = `${(process.env.HF_ENDPOINT || DEFAULT_ENDPOINT).replace(/\/+$/, '')}/`;
  if (isHttpUrl(endpoint)) return new URL(endpoint);
  throw new UsageError(`HF_ENDPOINT is not a URL; write it such as ${DEFAULT_ENDPOINT}`);
}

/** `HF_TOKEN`, or for the hub itself the token that `hf auth login` saved. */
function tokenFor(endpoint: URL): string | undefined {
  const { HF_TOKEN, HUGGING_FACE_HUB_TOKEN, HF_HOME } = process.env;
  const saved = join(HF_HOME || join(homedir(), '.cache', 'huggingface'), 'token');
  const useSaved = endpoint.origin === DEFAULT_ENDPOINT && existsSync(saved);
  const token = (HF_TOKEN || HUGGING_FACE_HUB_TOKEN || (useSaved ? readFileSync(saved, 'utf8') : '')).trim();
  rememberSecret(token);
  return token || undefined;
}

function refusal(status: number, label: string, hasToken: boolean): string {
  const token = hasToken ? 'check that HF_TOKEN is valid and may read it' : 'set HF_TOKEN to a token that may read it';
  if (status === 401)
    return `the hub answered 401 for ${label}: it is private, gated or misspelt; check the name, or ${token}`;
  if (status === 403)
    return `the hub answered 403 for ${label}: access is refused; accept its terms on the hub, and ${token}`;
  if (status === 404)
    return `the hub answered 404 for ${label}: there is no such repository, revision or file; check the name`;
  return `the hub answered ${status} for ${label}; check the name and HF_ENDPOINT`;
}

/** Gets a route of the hub from a byte onwards, following redirects. The token goes to the hub's own origin alone. */
export async function hubGet(route: string, from: number, label: string, dispatcher: Dispatcher): Promise<HubReply> {
  const endpoint = hubEndpoint();
  const token = tokenFor(endpoint);
  let url = new URL(route, endpoint);
  let sha256: string | undefined;
  for (let hop = 0; hop <= MOST_REDIRECTS; hop++) {
    const headers = {
      'user-agent': 'ng-gym',
      'accept-encoding': 'identity',
      ...(from > 0 && { range: `bytes=${from}-` }),
      ...(token && url.origin === endpoint.origin && { authorization: `Bearer ${token}` }),
    };
    const reply = await request(url, { headers, dispatcher });
    const { statusCode: status, headers: given } = reply;
    sha256 ??= /^"?([\da-f]{64})"?$/.exec(String(given['x-linked-etag']))?.[1];
    if (status === 200 || status === 206 || (status === 416 && from > 0)) return { ...reply, sha256 };
    await reply.body.dump();
    if (status === 408 || status === 429 || status >= 500) throw new Busy(status, given['retry-after']);
    if (status >= 400 || typeof given.location !== 'string')
      throw new UsageError(refusal(status, label, Boolean(token)));
    url = new URL(given.location, url);
  }
  throw new UsageError(`the hub redirects ${label} in a circle; check HF_ENDPOINT`);
}
