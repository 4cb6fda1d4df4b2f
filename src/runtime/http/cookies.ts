/** Each server has a cookie of its own, since callers keep one jar for all the servers on a host. */
export const cookieName = (server: string): string => `ng_session___${server.replace(/[^\w.-]/g, '_')}`;

/** The name and value pairs in a Cookie header, or at the start of Set-Cookie headers. */
export function cookiePairs(pairs: readonly string[]): [string, string][] {
  return pairs.flatMap((pair): [string, string][] => {
    const match = /^\s*([^=;\s]+)=([^;]*)/.exec(pair);
    return match ? [[match[1] as string, (match[2] as string).trim()]] : [];
  });
}

/** A server's session id in a Cookie header. */
export function sessionIdIn(header: string | undefined, server: string): string | undefined {
  if (!header) return undefined;
  const name = cookieName(server);
  return cookiePairs(header.split(';')).findLast(([key]) => key === name)?.[1];
}
