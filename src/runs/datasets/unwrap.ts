import { isObject } from '../../contract/json.ts';
import type { Log } from '../../contract/links.ts';
import type { Fields } from '../../contract/wire.ts';
import { isPromptColumn } from '../../runtime/rows/request.ts';
import { entryOf, type RecordEntry } from './entry.ts';

const LIST_KEY = /^(?:data|rows|records|examples|tasks|items|questions|problems|samples)$/;
const ABOUT_KEY = /^(?:name|title|description|version|license|meta|metadata|schema|count|total|note|notes|canary)$/;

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

const hasPrompt = (row: unknown): boolean => isObject(row) && Object.keys(row).some(isPromptColumn);

function rowsWithin(record: Fields, place: string, log: Log): unknown[] | undefined {
  const [key = '', ...others] = Object.keys(record).filter((name) => !ABOUT_KEY.test(name));
  const list = record[key];
  const wraps = others.length === 0 && LIST_KEY.test(key) && Array.isArray(list) && list.every(isObject);
  if (wraps) return list;
  // Under any other keys, the rows are the one list that has prompts, if the object itself has none.
  const lists = Object.entries(record).filter(([, value]) => Array.isArray(value) && value.some(hasPrompt));
  const [name, rows] = (lists.length === 1 && !hasPrompt(record) && lists[0]) || [];
  if (!rows) return rowsOfFrame(record);
  const unread = [key, ...others].filter((other) => other !== name);
  if (unread.length > 0) log.warnOnce(`${place}: the tasks are in "${name}"; not read: ${unread.join(', ')}`);
  return rows as unknown[];
}

/** If a file is one object that does no more than hold the rows, such as `{"data": […]}`, gives those rows. */
export async function* unwrapped(batches: AsyncIterable<RecordEntry[]>, log: Log): AsyncGenerator<RecordEntry[]> {
  let held: RecordEntry[] | undefined = [];
  for await (const batch of batches) {
    held = held?.concat(batch);
    if (held && held.length < 2) continue;
    yield held ?? batch;
    held = undefined;
  }
  const [only] = held ?? [];
  if (!only) return;
  const rows = 'record' in only ? rowsWithin(only.record, only.place, log) : undefined;
  yield rows?.map((row, index) => entryOf(`${only.place} item ${index + 1}`, row)) ?? [only];
}
