/** The table of a run's rollouts: filters, order and pages. */

import type { Fields } from '../../contract/wire.ts';
import { answerIn, asName, asNumber, fieldAt, idOf, promptIn } from '../fields.ts';
import { readRow } from '../run.ts';
import type { Listed, TablePage } from './api.ts';
import type { Contents, Entry } from './contents.ts';
import { Search } from './search.ts';

const PAGE_ROWS = 50;
const PREVIEW_CHARACTERS = 200;
const SEARCH_SLICE_MS = 200;

const SORTS = new Map<string, (entry: Entry) => number | undefined>([
  ['reward', ({ reward }) => reward],
  ['tokens', ({ tokens }) => tokens],
  ['task', ({ task }) => asNumber(task)],
]);

/** A rollout without the figure goes last either way: a failure is not the lowest reward. */
function sorted(entries: Entry[], order: string): Entry[] {
  const figure = SORTS.get(order.replace(/^-/, ''));
  if (!figure) return entries;
  const sign = order.startsWith('-') ? -1 : 1;
  const ranked = entries.map((entry) => ({ entry, rank: sign * (figure(entry) ?? sign * Number.MAX_VALUE) }));
  const tie = order.endsWith('task') ? 1 : 0;
  return ranked.sort((a, b) => a.rank - b.rank || tie * (a.entry.repeat - b.entry.repeat)).map(({ entry }) => entry);
}

/** The entries that a query picks, in its order, and whether its search has reached them all. */
export function select(contents: Contents, query: URLSearchParams): { entries: Entry[]; done: boolean } {
  const [status, kind, axis, task, text] = ['status', 'kind', 'axis', 'task', 'q'].map((name) => query.get(name));
  const [least, most] = ['min', 'max'].map((name) => asNumber(query.get(name)));
  const filtered = contents.entries.filter(
    ({ reward, failure, axis: ownAxis, task: ownTask }) =>
      (!status || status === (failure ? 'failed' : 'scored')) &&
      (!kind || failure?.kind === kind) &&
      (!axis || ownAxis === axis) &&
      (!task || ownTask === task) &&
      (least === undefined || (reward !== undefined && reward >= least)) &&
      (most === undefined || (reward !== undefined && reward <= most)),
  );
  const { entries, done } = text?.trim()
    ? Search.of(contents, text.trim()).among(filtered, SEARCH_SLICE_MS)
    : { entries: filtered, done: true };
  return { entries: sorted(entries, query.get('sort') ?? ''), done };
}

/** Why a response ended early, if it did. */
export const stopOf = (row: Fields): string | null =>
  asName(row.stop_condition ?? fieldAt(row, 'response.incomplete_details.reason')) ?? null;

const preview = (text: string | undefined): string => (text ?? '').slice(0, PREVIEW_CHARACTERS).replace(/\s+/g, ' ');

export function listed({ key, task, repeat, reward, failure, axis, tokens }: Entry, row: Fields): Listed {
  return {
    key,
    task,
    repeat,
    reward: reward ?? null,
    failure: failure ?? null,
    id: preview(idOf(row)) || null,
    prompt: preview(promptIn(row).findLast(({ role }) => role === 'user')?.text),
    answer: preview(answerIn(row)),
    axis: axis ?? null,
    tokens: tokens ?? null,
    stop: stopOf(row),
  };
}

export function tablePage(contents: Contents, query: URLSearchParams, reading: boolean): TablePage {
  const { entries, done } = select(contents, query);
  const pages = Math.max(1, Math.ceil(entries.length / PAGE_ROWS));
  const page = Math.min(pages, Math.max(1, Math.floor(asNumber(query.get('page')) ?? 1)));
  const rows = entries.slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS).map((entry) => listed(entry, readRow(entry)));
  return { rows, matches: entries.length, page, pages, partial: reading || !done };
}
