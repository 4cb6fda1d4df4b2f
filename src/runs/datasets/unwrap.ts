import { isObject } from '../../contract/json.ts';
import type { Fields } from '../../contract/wire.ts';
import { entryOf, type RecordEntry } from './entry.ts';

const LIST_KEY = /^(?:data|rows|records|examples|tasks|items|questions|problems|samples)$/;
const ABOUT_KEY = /^(?:name|title|description|version|license|meta|metadata|schema|count|total)$/;

/** pandas writes `{column: {"0": value, …}}` by default, and `{columns, index, data}` with `orient="split"`. */
function rowsOfFrame(frame: Fields): unknown[] | undefined {
  const { columns, data, index: _index, ...rest } = frame;
  if (Array.isArray(columns) && Array.isArray(data) && Object.keys(rest).length === 0) {
    if (!data.every((row) => Array.isArray(row) && row.length === columns.length)) return undefined;
    return data.map((row) => Object.fromEntries(columns.map((column, at) => [column, row[at]])));
  }
  const labels = Object.values(frame).map((column) => (isObject(column) ? Object.keys(column).join() : ''));
  if (!/^\d[\d,]*$/.test(labels[0] ?? '') || new Set(labels).size > 1) return undefined;
  const cells = Object.entries(frame as Record<string, Fields>);
  return labels[0]?.split(',').map((label) => Object.fromEntries(cells.map(([name, column]) => [name, column[label]])));
}

function rowsWithin(record: Fields): unknown[] | undefined {
  const [key = '', ...others] = Object.keys(record).filter((name) => !ABOUT_KEY.test(name));
  const list = record[key];
  const wraps = others.length === 0 && LIST_KEY.test(key) && Array.isArray(list) && list.every(isObject);
  return wraps ? list : rowsOfFrame(record);
}

/** If a file is one object that does no more than hold the rows, such as `{"data": […]}`, gives those rows. */
export async function* unwrapped(batches: AsyncIterable<RecordEntry[]>): AsyncGenerator<RecordEntry[]> {
  let held: RecordEntry[] | undefined = [];
  for await (const batch of batches) {
    held = held?.concat(batch);
    if (held && held.length < 2) continue;
    yield held ?? batch;
    held = undefined;
  }
  const [only] = held ?? [];
  if (!only) return;
  const rows = 'record' in only ? rowsWithin(only.record) : undefined;
  yield rows?.map((row, index) => entryOf(`${only.place} item ${index + 1}`, row)) ?? [only];
}
