import { messageOf, UsageError } from '../../contract/failure.ts';
import { parseJson } from '../../contract/json.ts';
import { parsePythonLiteral } from '../../runtime/rows/literal.ts';
import { keepSource } from '../../support/json-source.ts';
import { LIMITS } from '../../support/limits.ts';
import { textOf } from '../../support/text.ts';
import { entryOf, isFiller, NOT_UTF8, type RecordEntry, TOO_DEEP, TOO_LONG } from './entry.ts';
import { JsonRows } from './json-values.ts';

const [LF, CR] = [0x0a, 0x0d];
/** How far a line that is too long is followed, to reach the next. A small gzip file can hold one that has no end. */
const LONGEST_SKIPPED = 2 * LIMITS.rowBytes;

/** A row's bytes from several chunks. Past the limit they are only counted, so that memory stays bounded. */
class Pending {
  private parts: Buffer[] = [];
  size = 0;

  add(part: Buffer): void {
    this.size += part.length;
    if (this.size > LIMITS.rowBytes) this.parts = [];
    else if (part.length > 0) this.parts.push(part);
  }

  /** The whole row, or undefined if it is too long. */
  finish(last: Buffer): Buffer | undefined {
    if (this.size === 0) return last;
    this.add(last);
    const row = this.size > LIMITS.rowBytes ? undefined : Buffer.concat(this.parts);
    this.parts = [];
    this.size = 0;
    return row;
  }
}

function whyNotJson(text: string, error: unknown): string {
  if (error instanceof RangeError) return TOO_DEEP;
  const shown = JSON.stringify(text.length > 40 ? `${text.slice(0, 40)}…` : text);
  if (/^(#|\/\/)/.test(text)) return `${shown} is a comment, and JSON has none; remove it`;
  if (/^[{[]\s*[“”]/.test(text)) return 'the row has curly quotes where JSON needs straight ones; replace them with "';
  if (parsePythonLiteral(text)) {
    return /'|True|False|None|nan/.test(text.replace(/"(?:[^"\\]|\\.)*"/g, ''))
      ? "the row is Python's repr, not JSON; write it with json.dumps"
      : 'the row has a comma before a closing bracket, or lacks one between items; JSON allows neither, so mend it';
  }
  const reason = messageOf(error).replace(/\s+/g, ' ');
  if (text.startsWith('{') && (!/\}[\s,]*$/.test(text) || /end of JSON|Unterminated/.test(reason))) {
    return `the row is cut off before its closing brace (${reason}); complete it or remove it`;
  }
  return `the row is not valid JSON (${reason}); mend it or remove it`;
}

/** Joining files that lack a last line break leaves two rows on a line; cutting up an array leaves commas. */
function rowsWithin(name: string, line: number, text: string): RecordEntry[] | undefined {
  try {
    const within = new JsonRows(name, line).push(text, true);
    return text.startsWith('{') && within.every((found) => 'record' in found) ? within : undefined;
  } catch {
    return undefined;
  }
}

/** The rows on a line: as a rule one, and none if it is blank. */
function rowsOf(name: string, line: number, bytes: Buffer | undefined): RecordEntry[] {
  const place = `${name}:${line}`;
  const text = bytes && textOf(bytes)?.trim();
  if (text === undefined) return [{ place, problem: bytes ? NOT_UTF8 : TOO_LONG }];
  try {
    return isFiller(text) ? [] : [entryOf(place, keepSource(parseJson(text), text))];
  } catch (error) {
    return rowsWithin(name, line, text) ?? [{ place, problem: whyNotJson(text, error) }];
  }
}

/** Reads JSON Lines. A line ends at LF, CRLF or a lone CR. */
export async function* readJsonLines(chunks: AsyncIterable<Buffer>, name: string): AsyncGenerator<RecordEntry[]> {
  const pending = new Pending();
  let line = 1;
  let afterCr = false;
  for await (const chunk of chunks) {
    const entries: RecordEntry[][] = [];
    let start = 0;
    let lf = chunk.indexOf(LF);
    let cr = chunk.indexOf(CR);
    while (lf >= 0 || cr >= 0) {
      const isCr: boolean = cr >= 0 && (lf < 0 || cr < lf);
      const end = isCr ? cr : lf;
      const endsCrlf = !isCr && afterCr && end === start && pending.size === 0;
      if (!endsCrlf) entries.push(rowsOf(name, line++, pending.finish(chunk.subarray(start, end))));
      afterCr = isCr;
      start = end + 1;
      if (isCr) cr = chunk.indexOf(CR, start);
      else lf = chunk.indexOf(LF, start);
    }
    pending.add(chunk.subarray(start));
    if (pending.size > LONGEST_SKIPPED) throw new UsageError(`${name}:${line}: ${TOO_LONG}`);
    yield entries.flat();
  }
  yield rowsOf(name, line, pending.finish(Buffer.alloc(0)));
}

/** Whether text that does not begin with an array has a row a line, as opposed to objects that span lines. */
export function hasRowPerLine(head: string): boolean {
  const raw = head.split(/[\r\n]+/, 50);
  const lines = raw.flatMap((line) => line.trim() || []);
  const inner = lines.filter((line) => /^(?:"|[\]}],?$)|[{[]$/.test(line));
  // Indented ones may be the items of a list within one object.
  const whole = raw.filter((line) => line.startsWith('{') && /\}[\s,]*$/.test(line.slice(-16)));
  return inner.length <= whole.length || lines.length < 2;
}
