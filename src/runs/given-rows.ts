/** Rows that a program hands over. */
import { messageOf, UsageError } from '../contract/failure.ts';
import { isObject, parseJson, stringifyJson } from '../contract/json.ts';
import type { Fields } from '../contract/wire.ts';
import { entryOf, type RecordEntry } from './datasets/entry.ts';
import type { LocatedInput } from './datasets/locate.ts';

/** Rows, or anything that `--input` takes. */
export type Rows = string | Iterable<object> | AsyncIterable<object>;

/** The row as it would be in a file. Preparing freezes it, and the caller's own must stay as it is. */
export function copyOfRow(row: unknown): Fields {
  if (!isObject(row)) throw new UsageError('a row must be an object, such as {prompt: "…"}');
  return parseJson(stringifyJson(row)) as Fields;
}

async function* entriesOf(rows: Exclude<Rows, string>): AsyncIterable<RecordEntry> {
  let number = 0;
  for await (const row of rows) {
    const place = `row ${++number}`;
    let entry: RecordEntry;
    try {
      entry = entryOf(place, isObject(row) ? copyOfRow(row) : row);
    } catch (error) {
      entry = { place, problem: `the row cannot be written as JSON: ${messageOf(error)}` };
    }
    yield entry;
  }
}

/** A program's rows as an input. Only a list can be read twice. */
export function inputOfRows(rows: Exclude<Rows, string>): LocatedInput {
  const entries = { [Symbol.asyncIterator]: () => entriesOf(rows)[Symbol.asyncIterator]() };
  return { path: 'rows', entries, once: !Array.isArray(rows) };
}
