import { parseSetCookie } from 'cookie';

/** Each server has a cookie of its own, since callers keep one jar for all the servers on a host. */
export const cookieName = (server: string): string => `ng_session___${server.replace(/[^\w.-]/g, '_')}`;

/** The names and undecoded values in a Cookie header, or at the start of Set-Cookie headers. */
export function cookiePairs(pairs: readonly string[]): [string, string][] {
  return pairs.flatMap((pair): [string, string][] => {
    const { name, value = '' } = parseSetCookie(pair, { decode: (raw) => raw });
    return name ? [[name, value]] : [];
  });
}

/** A server's session id in a Cookie header. */
export const sessionIdIn = (header: string | undefined, server: string): string | undefined =>
  header ? new Map(cookiePairs(header.split(';'))).get(cookieName(server)) : undefined;
