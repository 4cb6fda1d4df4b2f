import { pipeline, Readable } from 'node:stream';
import { CsvError, type Info, type Options, parse } from 'csv-parse';
import { UsageError } from '../../contract/failure.ts';
import type { Log } from '../../contract/links.ts';
import { cellValue } from '../../runtime/rows/cell.ts';
import { isPromptColumn } from '../../runtime/rows/request.ts';
import { LIMITS } from '../../support/limits.ts';
import { infoOnce } from '../../support/log.ts';
import { markSemicolonSheet } from '../../support/sheet.ts';
import { textOf } from '../../support/text.ts';
import { type Peeked, skipBytes } from './bytes.ts';
import { entryOf, isFiller, NOT_UTF8, type RecordEntry, TOO_LONG } from './entry.ts';
import { findLayout, LINE_ENDS } from './layout.ts';

const SEP_LINE = /^"?sep=([ -~\t])"?[,;\t]*(?:\r\n|\n|\r)/i;
const LINE_END = /\r\n|\n|\r/g;
const MOST_COLUMNS = 16_384;
const DECIMAL_COMMA = /^\s*[-−+]?(?:\d+|\d{1,3}(?:[.\s]\d{3})+),\d+\s*$/;

const RUNAWAY =
  'a quote is not closed, so its cell runs on into the next lines; close it, and write a quote within a cell as ""';

interface ParsedRow {
  readonly record: readonly string[];
  readonly line: number;
  readonly runaway: boolean;
}

const isBlank = (cell: string): boolean => isFiller(cell.trim());

function columnsOf(cells: readonly string[], place: string): string[] {
  const columns = cells.map((cell) => cell.trim());
  if (columns.length > MOST_COLUMNS) {
    throw new UsageError(`${place}: the header has more than ${MOST_COLUMNS} columns; put each task on its own line`);
  }
  const named = columns.filter(Boolean);
  const twice = named.find((column, index) => named.indexOf(column) !== index);
  if (twice)
    throw new UsageError(
      `${place}: the header names the column "${twice}" twice; rename one, or add a header if this row is a task`,
    );
  if (named.some((column) => /^[[{]|\?$/.test(column)) && !named.some((column) => /^[a-z_]{2,}$/i.test(column))) {
    throw new UsageError(`${place}: the first row holds data; add a header that names the columns, such as "question"`);
  }
  return columns;
}

function rowOf(columns: readonly string[], cells: readonly string[], place: string): RecordEntry {
  const width = columns.findLastIndex(Boolean) + 1;
  if (cells.length < width || !cells.slice(columns.length).every(isBlank)) {
    const fix =
      cells.length < width
        ? 'add the missing cells, or put double quotes around a cell that spans lines'
        : 'put double quotes around a cell that holds the separator';
    return { place, problem: `the row has ${cells.length} cell(s) and the header ${columns.length}; ${fix}` };
  }
  const fields = columns.flatMap((column, index) => {
    const cell = cells[index] ?? '';
    return column || !isBlank(cell) ? [[column || `column_${index + 1}`, cellValue(cell)] as const] : [];
  });
  return entryOf(place, Object.fromEntries(fields));
}

/** Spreadsheets separate with `;` where 2,5 means 2.5, and a grader would take it for a list, or 1,234 for 1234. */
function warnOfDecimalCommas(name: string, columns: readonly string[], cells: readonly string[], log: Log): void {
  for (const [index, cell] of cells.entries()) {
    if (!DECIMAL_COMMA.test(cell)) continue;
    log.warnOnce(
      `${name}: "${columns[index]}" seems to hold decimal commas, which stay as written; only a math gold is converted, under decimal_mark: comma`,
    );
  }
}

function explain(error: CsvError): string {
  if (error.code === 'CSV_MAX_RECORD_SIZE') return `${TOO_LONG}, and check that every quote is closed`;
  if (error.code !== 'CSV_QUOTE_NOT_CLOSED') return `${error.message}; save the table again as CSV`;
  return 'a quoted cell never ends, so the file is cut off or a quote is missing; close it, and write a quote within a cell as ""';
}

/** Reads CSV or TSV. */
export async function* readTable(text: Peeked, name: string, log: Log): AsyncGenerator<RecordEntry[]> {
  const [sepLine = '', stated] = SEP_LINE.exec(text.head.toString('latin1', 0, 1024)) ?? [];
  const { head, chunks } = skipBytes(text, sepLine.length);
  const { delimiter, quoted, titleRows, columns: assumed } = findLayout(head.toString(), name, stated);
  // Not counting empty lines, which the parser skips.
  let nextLine = sepLine ? 2 : 1;
  const options = {
    delimiter,
    quote: quoted ? '"' : false,
    record_delimiter: LINE_ENDS,
    relax_column_count: true,
    relax_quotes: true,
    skip_empty_lines: true,
    max_record_size: LIMITS.rowBytes,
    // One character a byte, so that a cell that is not text spoils only its own row.
    encoding: 'latin1',
    // The parser's own count takes a CRLF within a cell for two lines.
    on_record({ record, raw }: { record: string[]; raw: string }, { empty_lines }: Info): ParsedRow {
      const line = nextLine + empty_lines;
      const spanning = record.filter((cell) => /[\r\n]/.test(cell));
      nextLine += spanning.reduce((count, cell) => count + (cell.match(LINE_END)?.length ?? 0), 1);
      // Stray quotes are let through within a line. Across lines, one would join two rows unnoticed.
      const runaway = spanning.some((cell) => !raw.includes(`"${cell.replaceAll('"', '""')}"`));
      return { record, line, runaway };
    },
    raw: true,
  };
  // The library's types do not follow `raw`.
  const parser = parse(options as unknown as Options);
  let columns = assumed;
  if (assumed) infoOnce(log, `${name} has no header, and is read as MMLU's tables are: ${assumed.join(', ')}`);
  let header: string | undefined;
  let titles = 0;
  try {
    for await (const row of pipeline(Readable.from(chunks), parser, () => {}) as AsyncIterable<ParsedRow>) {
      const place = `${name}:${row.line}`;
      const cells = row.record.flatMap((cell) => textOf(Buffer.from(cell, 'latin1')) ?? []);
      const problem = row.runaway ? RUNAWAY : cells.length < row.record.length ? NOT_UTF8 : undefined;
      if (!problem && cells.every(isBlank)) continue;
      if (titles < titleRows) {
        titles++;
        log.warnOnce(`${place} is above the header, so it is taken for a title and passed over`);
      } else if (problem) {
        if (!columns) throw new UsageError(`${place}: ${problem}`);
        header = undefined;
        yield [{ place, problem }];
      } else if (!columns) [columns, header] = [columnsOf(cells, place), place];
      else if (columns.every((column, index) => column === cells[index]?.trim())) {
        log.warnOnce(`${place} repeats the header, so it is passed over`);
      } else {
        const entry = rowOf(columns, cells, place);
        header = undefined;
        if (delimiter.includes(';') && 'record' in entry && cells.some((cell) => /\d[.,]\d/.test(cell))) {
          markSemicolonSheet(entry.record);
          warnOfDecimalCommas(name, columns, cells, log);
        }
        yield [entry];
      }
    }
  } catch (error) {
    throw error instanceof CsvError
      ? new UsageError(`${name}:${nextLine + parser.info.empty_lines}: ${explain(error)}`)
      : error;
  }
  if (header && !columns?.some(isPromptColumn))
    throw new UsageError(
      `${header} is taken for the header, and no rows follow; if it is a task, add a header above it`,
    );
}
