/** The table of a run's rollouts: filters, order and pages. */

import type { Fields } from '../../contract/wire.ts';
import { answerIn, asNumber, idOf, promptIn } from '../fields.ts';
import { readRow } from '../run.ts';
import type { Listed, TablePage } from './api.ts';
import type { Contents, Entry } from './contents.ts';
import type { Marks } from './marks.ts';
import { phrasePattern } from './phrase.ts';
import { matchIn, Search } from './search.ts';
import { stopOf } from './transcript.ts';

/** A run as it stands at one request. */
export interface Source {
  readonly contents: Contents;
  readonly marks: Marks;
  /** Whether some of its rows have yet to be read. */
  readonly reading: boolean;
}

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

/** The entries that a query picks, in its order, and whether its search has reached them all. `kept` is always picked. */
export function select(
  { contents, marks }: Source,
  query: URLSearchParams,
  kept?: Entry,
): { entries: Entry[]; done: boolean } {
  const [status, kind, axis, task, agent, mark] = ['status', 'kind', 'axis', 'task', 'agent', 'mark'].map((name) =>
    query.get(name),
  );
  const [least, most] = ['min', 'max'].map((name) => asNumber(query.get(name)));
  const hasMark = (entry: Entry): boolean =>
    mark === 'any' ? marks.on.has(entry) : !entry.failure && mark === (marks.on.get(entry)?.mark ?? 'none');
  const passes = (entry: Entry): boolean =>
    (!status || status === (entry.failure ? 'failed' : 'scored')) &&
    (!kind || entry.failure?.kind === kind) &&
    (!axis || entry.axis === axis) &&
    (!task || entry.task === task) &&
    (!agent || entry.agent === agent) &&
    (!mark || hasMark(entry)) &&
    (least === undefined || (entry.reward !== undefined && entry.reward >= least)) &&
    (most === undefined || (entry.reward !== undefined && entry.reward <= most));
  const filtered = contents.entries.filter((entry) => entry === kept || passes(entry));
  const found = Search.of(contents, query.get('q') ?? '')?.among(filtered, SEARCH_SLICE_MS, kept);
  return { entries: sorted(found?.entries ?? filtered, query.get('sort') ?? ''), done: found?.done ?? true };
}

const preview = (text: string | undefined): string => (text ?? '').slice(0, PREVIEW_CHARACTERS).replace(/\s+/g, ' ');

export function listed(entry: Entry, row: Fields, marks?: Marks): Listed {
  const { key, task, repeat, reward, failure, axis, tokens, agent } = entry;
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
    agent: agent ?? null,
    mark: marks?.on.get(entry)?.mark ?? null,
  };
}

export const pageAt = (index: number): number => Math.floor(index / PAGE_ROWS) + 1;

export function tablePage(source: Source, query: URLSearchParams): TablePage {
  const { entries, done } = select(source, query);
  const pattern = phrasePattern(query.get('q'));
  const pages = Math.max(1, Math.ceil(entries.length / PAGE_ROWS));
  // The reader's row decides, since rows may have come in above it.
  const row = query.get('row');
  const at = row === null ? -1 : entries.findIndex(({ key }) => key === row);
  const page = at >= 0 ? pageAt(at) : Math.min(pages, Math.max(1, Math.floor(asNumber(query.get('page')) ?? 1)));
  const rows = entries.slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS).map((entry) => {
    const stored = readRow(entry);
    return { ...listed(entry, stored, source.marks), match: pattern ? matchIn(stored, pattern) : null };
  });
  return { rows, matches: entries.length, page, pages, partial: source.reading || !done };
}
