import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { type Dispatcher, EnvHttpProxyAgent, request } from 'undici';
import { UsageError } from '../../contract/failure.ts';
import type { Headers } from '../http/http.ts';
import { retryAfterMs } from '../http/retry-after.ts';
import { isHttpUrl } from '../http/url.ts';
import { isFile } from '../paths.ts';
import { rememberSecret } from '../secrets.ts';

const DEFAULT_ENDPOINT = 'https://huggingface.co';
const MOST_REDIRECTS = 10;
const GLANCE_MS = 10_000;
/** The hub counts requests in windows of five minutes. */
const LONGEST_WAIT_MS = 301_000;

export interface HubRoute {
  readonly route: string;
  /** What messages call it. */
  readonly label: string;
}

export interface HubReply extends Dispatcher.ResponseData {
  /** The file's SHA-256, which the hub gives when it redirects to a large file. */
  readonly sha256: string | undefined;
  /** Changes when the file does. */
  readonly etag: string | undefined;
}

const bareTag = (header: unknown): string | undefined => (header ? String(header).replace(/^W\/|"/g, '') : undefined);

/** Whether a page, such as a proxy's sign-in, came in place of a file. */
export const isWebPage = ({ route }: HubRoute, { statusCode, headers }: HubReply): boolean =>
  statusCode < 300 && String(headers['content-type']).startsWith('text/html') && !route.endsWith('.html');

/** A reply that a later attempt may not get. */
export class Busy extends Error {
  readonly waitMs: number;

  constructor(status: number, headers: Headers) {
    super(`HTTP ${status}`);
    // The hub's own header gives the requests that remain, and the whole seconds until there are more.
    const [, reset] = (status === 429 && /\br\s*=\s*0\s*;\s*t\s*=\s*(\d+)/.exec(String(headers.ratelimit))) || [];
    this.waitMs = Math.min(LONGEST_WAIT_MS, reset ? (Number(reset) + 1) * 1000 : (retryAfterMs(headers, '') ?? 0));
  }
}

/** The hub's address, with a closing slash. */
export function hubEndpoint(): URL {
  const endpoint = `${(process.env.HF_ENDPOINT || DEFAULT_ENDPOINT).replace(/\/+$/, '')}/`;
  if (isHttpUrl(endpoint)) return new URL(endpoint);
  throw new UsageError(`HF_ENDPOINT is not a URL; write it such as ${DEFAULT_ENDPOINT}`);
}

/** `HF_TOKEN`, or the file at `HF_TOKEN_PATH`, or for the hub itself the token that `hf auth login` saved. */
function tokenFor(endpoint: URL): string | undefined {
  const { HF_TOKEN, HUGGING_FACE_HUB_TOKEN, HF_TOKEN_PATH, HF_HOME, XDG_CACHE_HOME } = process.env;
  const home = HF_HOME || join(XDG_CACHE_HOME || '~/.cache', 'huggingface');
  const saved = (HF_TOKEN_PATH || join(home, 'token')).replace(/^~(?=[/\\])/, homedir);
  const useSaved = (HF_TOKEN_PATH || endpoint.origin === DEFAULT_ENDPOINT) && isFile(saved);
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

/** Asks for a route from a byte onwards, following redirects. The token goes to the hub's own origin alone. */
export async function hubRequest(
  { route, label }: HubRoute,
  method: 'GET' | 'HEAD',
  dispatcher: Dispatcher,
  from = 0,
): Promise<HubReply> {
  const endpoint = hubEndpoint();
  const token = tokenFor(endpoint);
  let url = new URL(route, endpoint);
  let linked: string | undefined;
  for (let hop = 0; hop <= MOST_REDIRECTS; hop++) {
    const headers = {
      'user-agent': 'ng-gym',
      'accept-encoding': 'identity',
      ...(from > 0 && { range: `bytes=${from}-` }),
      ...(token && url.origin === endpoint.origin && { authorization: `Bearer ${token}` }),
    };
    const reply = await request(url, { method, headers, dispatcher });
    const { statusCode: status, headers: given } = reply;
    linked ??= bareTag(given['x-linked-etag']);
    const described = method === 'HEAD' && status < 400 && linked;
    if (status === 200 || status === 206 || (status === 416 && from > 0) || described) {
      const etag = linked ?? bareTag(given.etag ?? given['x-repo-commit']);
      return { ...reply, etag, sha256: /^[\da-f]{64}$/.exec(linked ?? '')?.[0] };
    }
    await reply.body.dump();
    if (status === 408 || status === 429 || status >= 500) throw new Busy(status, given);
    if (status >= 400 || typeof given.location !== 'string')
      throw new UsageError(refusal(status, label, Boolean(token)));
    url = new URL(given.location, url);
  }
  throw new UsageError(`the hub redirects ${label} in a circle; check HF_ENDPOINT`);
}

/** Asks once, and briefly. Undefined if the hub gives no good answer. */
export async function hubGlance(
  wanted: HubRoute,
  method: 'GET' | 'HEAD',
): Promise<(HubReply & { readonly text: string }) | undefined> {
  const dispatcher = new EnvHttpProxyAgent({ headersTimeout: GLANCE_MS, bodyTimeout: GLANCE_MS });
  try {
    const reply = await hubRequest(wanted, method, dispatcher);
    const text = await reply.body.text();
    return isWebPage(wanted, reply) ? undefined : { ...reply, text };
  } catch {
    return undefined;
  } finally {
    await dispatcher.destroy();
  }
}
