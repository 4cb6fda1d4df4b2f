import { isObject } from '../../contract/json.ts';
import { isTooDeep, LIMITS } from '../../support/limits.ts';

/** One row of a data file, or the reason why it cannot be read. `place` is such as `tasks.jsonl:12`. */
export type RecordEntry =
  | { readonly place: string; readonly record: Record<string, unknown> }
  | { readonly place: string; readonly problem: string };

export const TOO_LONG = `the row is longer than the limit of ${LIMITS.rowBytes / 2 ** 20} MiB; split it, or put each task on its own line`;
export const TOO_DEEP = `the row nests more deeply than the limit of ${LIMITS.depth} levels; flatten it`;
export const NOT_UTF8 = 'the row is not valid UTF-8 (it may be Windows-1252 or Latin-1); save the file as UTF-8';

/** What may trail the data and is no row: the end of a Markdown code block, or DOS's end-of-file mark. */
export const isFiller = (trimmed: string): boolean => trimmed === '' || trimmed === '```' || trimmed === '\x1a';

function kindOf(value: unknown): string {
  if (value === null) return 'null';
  if (Array.isArray(value)) return 'a list';
  return `a ${typeof value === 'bigint' ? 'number' : typeof value}`;
}

/** A parsed value as an entry. */
export function entryOf(place: string, value: unknown): RecordEntry {
  if (!isObject(value)) {
    return { place, problem: `the row is ${kindOf(value)}, not an object; write it as {"field": …}` };
  }
  return isTooDeep(value) ? { place, problem: TOO_DEEP } : { place, record: value };
}
