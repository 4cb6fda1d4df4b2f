import type { Headers } from './http.ts';

const NUMBER = /^\s*\d+(?:\.\d+)?\s*$/;

/** How long a reply asks us to wait, in ms. Undefined if it does not say, or says something garbled or past. */
export function retryAfterMs(headers: Headers, body: string, now: number = Date.now()): number | undefined {
  const millis = String(headers['retry-after-ms'] ?? '');
  if (NUMBER.test(millis)) return Number(millis);
  const header = String(headers['retry-after'] ?? '');
  if (NUMBER.test(header)) return Number(header) * 1000;
  const untilDate = /\d\d:\d\d/.test(header) ? Date.parse(header) - now : Number.NaN;
  if (untilDate > 0) return untilDate;
  const inBody = /"retryDelay"\s*:\s*"(\d+(?:\.\d+)?)s"/.exec(body)?.[1];
  return inBody === undefined ? undefined : Number(inBody) * 1000;
}

/** The wait before a retry: from 0.5 s, doubling to 8 s, less up to half at random. */
export function backoffMs(retry: number, jitter: number = Math.random()): number {
  return Math.min(500 * 2 ** retry, 8000) * (1 - jitter / 2);
}
