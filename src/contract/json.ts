import { randomUUID } from 'node:crypto';

/** Whether a value is a JSON object, as opposed to a list or a scalar. */
export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Freezes a value and all within it, so that code which changes a shared input throws. */
export function deepFreeze<T>(value: T): T {
  if (typeof value === 'object' && value !== null && !Object.isFrozen(value)) {
    for (const child of Object.values(Object.freeze(value))) deepFreeze(child);
  }
  return value;
}

/** Stands in for a big integer while JSON's own parser or printer runs. Random, so that no text can forge one. */
const MARK = `bigint-${randomUUID()}:`;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, 'g');
const LONG_NUMBER = /(?:^|[\s:,[-])\d{16}/;
const QUOTE_OR_NUMBER = /"|NaN|-?Infinity|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/g;

function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let before = quote;
    while (text[before - 1] === '\\') before--;
    if ((quote - before) % 2 === 0) return quote + 1;
  }
  return text.length;
}

/** Rewrites the numbers, outside strings, that JSON.parse would round or refuse. */
function markNumbers(text: string): string {
  let rewritten = '';
  let copied = 0;
  QUOTE_OR_NUMBER.lastIndex = 0;
  for (let match = QUOTE_OR_NUMBER.exec(text); match; match = QUOTE_OR_NUMBER.exec(text)) {
    const [token] = match;
    if (token === '"') {
      QUOTE_OR_NUMBER.lastIndex = endOfString(text, match.index + 1);
      continue;
    }
    const nonFinite = token === 'NaN' || token.endsWith('Infinity');
    if (!nonFinite && (Number.isSafeInteger(Number(token)) || !/^-?\d+$/.test(token))) continue;
    rewritten += text.slice(copied, match.index) + (nonFinite ? 'null' : `"${MARK}${token}"`);
    copied = match.index + token.length;
  }
  return rewritten + text.slice(copied);
}

/**
 * Parses JSON as Python writes it: an integer past 2^53 becomes a `bigint`, and `NaN` or `Infinity` becomes null.
 * @example parseJson('{"id": 9007199254740993, "score": NaN}') // { id: 9007199254740993n, score: null }
 */
export function parseJson(text: string): unknown {
  if (!LONG_NUMBER.test(text)) {
    try {
      return JSON.parse(text);
    } catch (error) {
      if (!text.includes('NaN') && !text.includes('Infinity')) throw error;
    }
  }
  const marked = markNumbers(text);
  if (!marked.includes(MARK)) return JSON.parse(marked);
  return JSON.parse(marked, (_key, value: unknown) =>
    typeof value === 'string' && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value,
  );
}

/** Plain `JSON.parse`, but text that is no JSON gives `fallback`. */
export function parseOr(text: string, fallback?: unknown): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return fallback;
  }
}

/** `JSON.stringify`, but a `bigint` is written as the exact integer. */
export function stringifyJson(value: unknown, indent?: number): string {
  try {
    return JSON.stringify(value, undefined, indent);
  } catch {
    const mark = (_key: string, item: unknown): unknown => (typeof item === 'bigint' ? MARK + item : item);
    return JSON.stringify(value, mark, indent).replace(MARKED, '$1');
  }
}

/** An exact integer as `parseJson` gives it: a number where that is safe. */
export const exactInteger = (value: bigint): number | bigint =>
  Number.isSafeInteger(Number(value)) ? Number(value) : value;
