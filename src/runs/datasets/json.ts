import { isUtf8 } from 'node:buffer';
import { messageOf, UsageError } from '../../contract/failure.ts';
import { parseJson } from '../../contract/json.ts';
import { parsePythonLiteral } from '../../runtime/rows/literal.ts';
import { LIMITS } from '../../support/limits.ts';
import { entryOf, isFiller, NOT_UTF8, type RecordEntry, TOO_DEEP, TOO_LONG } from './entry.ts';

const [LF, CR, SPACE, QUOTE, COMMA] = [0x0a, 0x0d, 0x20, 0x22, 0x2c];
const [OPEN_LIST, BACKSLASH, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5c, 0x5d, 0x7b, 0x7d];
const BACKTICK = 0x60;
const NOTHING = Buffer.alloc(0);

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

/** Undefined for a blank row. */
function parseRow(place: string, bytes: Buffer | undefined): RecordEntry | undefined {
  if (!bytes) return { place, problem: TOO_LONG };
  if (!isUtf8(bytes)) return { place, problem: NOT_UTF8 };
  // trim() also takes the byte order marks that joining files leaves at the start of a line.
  const text = bytes.toString().trim();
  if (isFiller(text)) return undefined;
  try {
    return entryOf(place, parseJson(text));
  } catch (error) {
    return { place, problem: whyNotJson(text, error) };
  }
}

/** Finds the values of one JSON array, or values that follow one another, without holding more than one. */
class ValueScanner {
  private readonly pending = new Pending();
  private array: 'none' | 'open' | 'closed' = 'none';
  private values = 0;
  private inValue = false;
  private inString = false;
  private escaped = false;
  private depth = 0;
  private previous = 0;
  private line: number;
  private firstLine = 0;
  private readonly name: string;

  constructor(name: string, line = 1) {
    this.name = name;
    this.line = line;
  }

  private finish(last: Buffer, entries: RecordEntry[]): void {
    this.inValue = false;
    const place = `${this.name}:${this.firstLine}${this.array === 'none' ? '' : ` item ${this.values}`}`;
    const entry = parseRow(place, this.pending.finish(last));
    if (entry) entries.push(entry);
  }

  /** Takes a byte outside any value, and says whether one begins with it. */
  private begins(byte: number): boolean {
    if (byte <= SPACE || byte === COMMA || byte === BACKTICK) return false;
    if (this.array === 'closed') {
      throw new UsageError(
        `${this.name}:${this.line}: more follows the end of the JSON array; give one array of tasks, or one object a line`,
      );
    }
    if (byte === OPEN_LIST && this.array === 'none' && this.values === 0) this.array = 'open';
    else if (byte === CLOSE_LIST && this.array === 'open') this.array = 'closed';
    else return true;
    return false;
  }

  push(chunk: Buffer): RecordEntry[] {
    const entries: RecordEntry[] = [];
    let start = 0;
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at] as number;
      if (byte === CR || (byte === LF && this.previous !== CR)) this.line++;
      this.previous = byte;
      if (this.inString) {
        // A string cannot span lines: ending it there keeps a lost quote from swallowing later rows.
        this.inString = byte !== LF && byte !== CR && (this.escaped || byte !== QUOTE);
        this.escaped = !this.escaped && byte === BACKSLASH;
        continue;
      }
      if (this.inValue && this.depth === 0) {
        const ends = byte === COMMA || byte === LF || byte === CR || byte === CLOSE_LIST || byte === OPEN_OBJECT;
        if (ends) this.finish(chunk.subarray(start, at), entries);
      }
      if (!this.inValue) {
        if (!this.begins(byte)) continue;
        this.inValue = true;
        this.firstLine = this.line;
        this.values++;
        start = at;
      }
      if (byte === QUOTE) this.inString = true;
      else if (byte === OPEN_OBJECT || byte === OPEN_LIST) this.depth++;
      else if ((byte === CLOSE_OBJECT || byte === CLOSE_LIST) && this.depth > 0 && --this.depth === 0) {
        this.finish(chunk.subarray(start, at + 1), entries);
      }
    }
    if (this.inValue) this.pending.add(chunk.subarray(start));
    return entries;
  }

  end(): RecordEntry[] {
    const entries: RecordEntry[] = [];
    const torn = this.inValue;
    if (torn) this.finish(NOTHING, entries);
    if (this.array === 'open') {
      const where = torn ? `the item that begins on line ${this.firstLine} never ends` : 'it has no closing ]';
      throw new UsageError(
        `${this.name}:${this.line}: the JSON array is cut off or a bracket is missing (${where}); mend it or copy it again`,
      );
    }
    return entries;
  }
}

/** Reads a JSON array, or pretty-printed objects one after another. */
export async function* readJsonValues(chunks: AsyncIterable<Buffer>, name: string): AsyncGenerator<RecordEntry[]> {
  const scanner = new ValueScanner(name);
  for await (const chunk of chunks) yield scanner.push(chunk);
  yield scanner.end();
}

function parseLine(name: string, line: number, bytes: Buffer | undefined, entries: RecordEntry[]): void {
  const entry = parseRow(`${name}:${line}`, bytes);
  if (entry && 'problem' in entry && bytes?.[0] === OPEN_OBJECT) {
    // Joining files that lack a last line break leaves two rows on a line; cutting up an array leaves commas.
    const scanner = new ValueScanner(name, line);
    const within = [...scanner.push(bytes), ...scanner.end()];
    if (within.every((found) => 'record' in found)) {
      for (const found of within) entries.push(found);
      return;
    }
  }
  if (entry) entries.push(entry);
}

/** Reads JSON Lines. A line ends at LF, CRLF or a lone CR. */
export async function* readJsonLines(chunks: AsyncIterable<Buffer>, name: string): AsyncGenerator<RecordEntry[]> {
  const pending = new Pending();
  let line = 1;
  let afterCr = false;
  for await (const chunk of chunks) {
    const entries: RecordEntry[] = [];
    let start = 0;
    let lf = chunk.indexOf(LF);
    let cr = chunk.indexOf(CR);
    while (lf >= 0 || cr >= 0) {
      const isCr: boolean = cr >= 0 && (lf < 0 || cr < lf);
      const end = isCr ? cr : lf;
      const endsCrlf = !isCr && afterCr && end === start && pending.size === 0;
      if (!endsCrlf) parseLine(name, line++, pending.finish(chunk.subarray(start, end)), entries);
      afterCr = isCr;
      start = end + 1;
      if (isCr) cr = chunk.indexOf(CR, start);
      else lf = chunk.indexOf(LF, start);
    }
    pending.add(chunk.subarray(start));
    yield entries;
  }
  const last: RecordEntry[] = [];
  parseLine(name, line, pending.finish(NOTHING), last);
  yield last;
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
