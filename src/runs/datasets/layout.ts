import { parse } from 'csv-parse/sync';
import { UsageError } from '../../contract/failure.ts';
import { isFiller } from './entry.ts';

/** How a table is written. */
export interface Layout {
  /** The separator, after its form with a space if the header has one after each. */
  readonly delimiter: string[];
  /** False for tab-separated text whose quotes are plain characters. */
  readonly quoted: boolean;
  /** The rows above the header that are not blank. */
  readonly titleRows: number;
  /** The names of the columns of a table that has no header. */
  readonly columns?: readonly string[];
}

export const LINE_ENDS = ['\r\n', '\n', '\r'];
const DELIMITERS = [',', '\t', ';', '|'];
const SAMPLE_ROWS = 60;
const MOST_TITLE_ROWS = 12;
const KNOWN_COLUMN =
  /^(?:responses_create_params|messages|prompt|question|problem|input|conversation|topic|answer|expected_answer|ground_truth)$/i;
const MMLU = ['question', 'A', 'B', 'C', 'D', 'answer'];
const NAME_LIKE = /^[\p{L}_#][^?\r\n]{0,63}$/u;

const widthOf = (row: readonly string[]): number => row.findLastIndex((cell) => cell !== '') + 1;

function sampleRows(head: string, delimiter: string): string[][] {
  const rows: string[][] = parse(head, {
    delimiter,
    record_delimiter: LINE_ENDS,
    relax_column_count: true,
    relax_quotes: true,
    skip_empty_lines: true,
    // The sample may end within a quoted cell.
    skip_records_with_error: true,
    to: SAMPLE_ROWS,
  });
  return rows.filter((row) => row.some((cell) => !isFiller(cell.trim())));
}

function usualWidth(rows: readonly string[][]): number {
  const counts = new Map<number, number>();
  for (const width of rows.map(widthOf)) counts.set(width, (counts.get(width) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1] || b[0] - a[0])[0]?.[0] ?? 0;
}

/** The header under one delimiter, and how well that delimiter explains the sample. */
function findHeader(rows: readonly string[][]): { readonly index: number; readonly score: number } {
  const top = rows.slice(0, MOST_TITLE_ROWS);
  const usual = usualWidth(rows);
  const isNames = (row: readonly string[]): boolean => row.every((cell) => cell === '' || NAME_LIKE.test(cell));
  const knownCounts = top.map((row) => row.filter((cell) => KNOWN_COLUMN.test(cell.replace(' ', '_'))).length);
  const known = knownCounts.findIndex((count) => count > 0);
  const full = top.findIndex((row) => {
    const filled = row.filter(Boolean).length;
    return widthOf(row) >= usual && filled * 2 >= usual && (filled > 1 || usual === 1);
  });
  // A first row of column names is the header, even if a later row happens to hold a word such as "question".
  const trusted = known >= 0 && (full < 0 || known <= full || knownCounts[known] !== 1 || !isNames(top[full] ?? []));
  const index = trusted ? known : isNames(top[full] ?? ['?']) ? full : 0;
  const header = rows[index] ?? [];
  const body = rows.slice(index);
  const fitting = body.filter((row) => row.length === header.length).length / Math.max(1, body.length);
  const splits = header.length > 1 ? 1 + fitting + Number(isNames(header)) : 0;
  return { index, score: splits + (trusted ? 4 : 0) };
}

/** Where the rows of a table begin that has no header, and MMLU's columns. Undefined for any other table. */
function findMmluRows(rows: readonly string[][]): number | undefined {
  const isTask = (row: readonly string[]): boolean => widthOf(row) === MMLU.length && /^[A-D]$/i.test(row[5] ?? '');
  const first = rows.findIndex((row) => row.filter(Boolean).length > 2);
  const body = rows.slice(first);
  const isHeader = body[0]?.some((cell, at) => at === 0 && KNOWN_COLUMN.test(cell));
  return !isHeader && isTask(body[0] ?? []) && body.filter(isTask).length > body.length / 2 ? first : undefined;
}

/** Whether some cell begins with a quote that no CSV writer would have put there, and none is quoted by need. */
function hasPlainQuotes(head: string): boolean {
  const lines = head.split(/[\r\n]+/, SAMPLE_ROWS);
  const cells = lines.flatMap((line) => line.split('\t')).filter((cell) => cell.startsWith('"'));
  return cells.some((cell) => /^"[^"]*"[^"]/.test(cell)) && !cells.some((cell) => cell.includes('""'));
}

/** Works out a table's layout from its beginning. `stated` is the delimiter of a `sep=` line. */
export function findLayout(head: string, name: string, stated: string | undefined): Layout {
  const byName = /\.(?:tsv|tab)(?:\.gz)?$/i.test(name) ? '\t' : /\.csv(?:\.gz)?$/i.test(name) ? ',' : undefined;
  const candidates = (stated ? [stated] : DELIMITERS).map((delimiter) => {
    const rows = sampleRows(head, delimiter).map((row) => row.map((cell) => cell.trim()));
    const headless = findMmluRows(rows);
    if (headless !== undefined) return { delimiter, index: headless, score: Number.POSITIVE_INFINITY, columns: MMLU };
    const { index, score } = findHeader(rows);
    return { delimiter, index, score: score + (delimiter === byName ? 0.01 : 0) };
  });
  const best = candidates.reduce((a, b) => (b.score > a.score ? b : a));
  if (best.score < 2.5 && !byName && !stated) {
    throw new UsageError(
      `${name} is not JSON Lines, JSON, Parquet, or a CSV or TSV table with a header; write each task as {"prompt": "…"} on its own line`,
    );
  }
  const quoted = best.delimiter !== '\t' || !hasPlainQuotes(head);
  const names = sampleRows(head, best.delimiter)[best.index]?.slice(1) ?? [];
  const spaced = names.length > 0 && names.every((cell) => cell.startsWith(' '));
  return {
    delimiter: spaced ? [`${best.delimiter} `, best.delimiter] : [best.delimiter],
    quoted,
    titleRows: best.index,
    columns: best.columns,
  };
}
