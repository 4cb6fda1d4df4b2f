import { createHash, timingSafeEqual } from 'node:crypto';
import { hostname, networkInterfaces } from 'node:os';
import type { RequestHandler } from 'express';
import type { Settings } from '../../config/settings.ts';
import { UsageError } from '../../contract/failure.ts';
import { isLoopback } from '../../support/http/url.ts';

export const HEALTH_ROUTES = ['/', '/livez', '/health', '/healthz', '/readyz'];

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

function nameIn(authority: string): string {
  const url = authority.includes('://') ? authority : `http://${authority}`;
  return (URL.canParse(url) ? new URL(url).hostname : authority).replace(/^\[|\]$/g, '').toLowerCase();
}

/** The bearer token that callers must send, if any. */
export const tokenOf = (settings: Pick<Settings, 'auth_token'>): string | undefined =>
  settings.auth_token || process.env.NG_AUTH_TOKEN || undefined;

/** Refuses to serve beyond this machine with neither a token nor an explicit waiver. */
export function checkExposure(host: string, settings: Settings): void {
  if (isLoopback(host) || tokenOf(settings) || settings.no_auth) return;
  throw new UsageError(
    `serving on ${host} lets other machines spend your keys. Set a bearer token (--auth-token, or NG_AUTH_TOKEN), ` +
      'or pass --no-auth for peers that cannot send one',
  );
}

/** Refuses web pages (by Host and Origin, which stops DNS rebinding too) and callers without the token. */
export function guard(
  host: string,
  settings: Pick<Settings, 'allowed_hosts' | 'auth_token'>,
  token: string | undefined = tokenOf(settings),
): RequestHandler {
  const addresses = isLoopback(host) ? [] : Object.values(networkInterfaces()).flatMap((list) => list ?? []);
  const own = isLoopback(host) ? [] : [host, hostname(), ...addresses.map(({ address }) => address)];
  const listed = new Set(settings.allowed_hosts.map(nameIn));
  const allowed = new Set([...own.map(nameIn), ...listed]);
  const expected = token && digest(token);
  let lastGoodHost: string | undefined;

  return (request, response, next) => {
    const { host: named = '', origin, authorization = '' } = request.headers;
    const refuse = (header: string, value: string): void => {
      response.status(403).json({ error: { message: `the ${header} ${value} is foreign; add it to allowed_hosts` } });
    };
    if (named !== lastGoodHost) {
      const name = nameIn(named);
      if (!isLoopback(name) && !allowed.has(name) && !listed.has('*')) return refuse('Host', named);
      lastGoodHost = named;
    }
    const sameOrigin = origin === undefined || origin === `http://${named}`;
    if (!sameOrigin && !listed.has(nameIn(origin)) && !listed.has('*')) return refuse('Origin', origin);
    if (!expected || (request.method === 'GET' && HEALTH_ROUTES.includes(request.path))) return next();
    // Anthropic's clients have a header of their own.
    const given = /^Bearer +(.*)$/i.exec(authorization)?.[1] ?? request.headers['x-api-key'] ?? '';
    if (timingSafeEqual(digest(String(given)), expected)) return next();
    const message = 'send the header "Authorization: Bearer TOKEN", with the auth_token that this server was given';
    response.status(401).set('www-authenticate', 'Bearer').json({ error: { message } });
  };
}
