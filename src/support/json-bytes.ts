/**
 * JSON straight to UTF-8. A rollout is mostly a few long texts, each sent many times: a conversation goes into every
 * later turn, every judge's prompt and the output row. `JSON.stringify` would escape it afresh each time, which is the
 * largest cost of a run. Here a long text is escaped once, and copied after that.
 */
import { stringifyJson } from '../contract/json.ts';
import { joinedIn } from './joined.ts';

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const SPACE = 0x20;
/** Below this, copying letter by letter beats a call into the runtime. */
const SHORT_TEXT = 40;
/** From this length on, a text's bytes are remembered. */
const LONG_TEXT = 400;
/** Of remembered bytes, in each of two generations. */
const GENERATION_SIZE = 1 << 22;
const FIRST_SIZE = 1 << 18;
/** A buffer that one huge value grew past this is not kept. */
const KEPT_SIZE = 1 << 23;
/** Deeper than any real value. Past it, the standard encoder takes over, and reports a cycle if that is the cause. */
const DEEPEST = 64;

/** What each byte that JSON forbids in a string is written as. */
const ESCAPES = Array.from({ length: BACKSLASH + 1 }, (_, byte) =>
  JSON.stringify(String.fromCharCode(byte)).slice(1, -1),
);

class Bytes {
  buffer = Buffer.allocUnsafeSlow(FIRST_SIZE);
  view = new DataView(this.buffer.buffer);

  /** Makes room for `size` bytes, keeping the first `used`. */
  reserve(size: number, used: number): void {
    if (size <= this.buffer.length) return;
    const larger = Buffer.allocUnsafeSlow(Math.max(size, this.buffer.length * 2));
    this.buffer.copy(larger, 0, 0, used);
    this.buffer = larger;
    this.view = new DataView(larger.buffer);
  }
}

let out = new Bytes();
let unescaped = new Bytes();
let end = 0;
let [recent, older] = [new Map<string, Buffer>(), new Map<string, Buffer>()];
/** Holds the bytes of `recent`. It starts as full, so that a process that sends no long text never makes one. */
let [slab, slabUsed] = [Buffer.alloc(0), GENERATION_SIZE];

function writeByte(byte: number): void {
  out.reserve(end + 1, end);
  out.buffer[end++] = byte;
}

/** Text that is JSON already. */
function writeRaw(text: string): void {
  out.reserve(end + text.length * 3, end);
  if (!writeIfPlain(text)) end += out.buffer.write(text, end);
}

/** Copies a short ASCII text that needs no escapes, or else writes nothing. */
function writeIfPlain(text: string): boolean {
  if (text.length > SHORT_TEXT) return false;
  const { buffer } = out;
  let at = end;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code < SPACE || code > 0x7e || code === QUOTE || code === BACKSLASH) return false;
    buffer[at++] = code;
  }
  end = at;
  return true;
}

/** Whether any of four bytes may be a control character, a quote or a backslash. */
function mayNeedEscape(word: number): boolean {
  const quotes = word ^ 0x22222222;
  const backslashes = word ^ 0x5c5c5c5c;
  return (((word - 0x20202020) | (quotes - 0x01010101) | (backslashes - 0x01010101)) & ~word & 0x80808080) !== 0;
}

/** The inside of a JSON string. */
function writeEscaped(text: string): void {
  // UTF-8 has no form for half a surrogate pair, which JSON can escape.
  if (!text.isWellFormed()) {
    writeRaw(JSON.stringify(text).slice(1, -1));
    return;
  }
  unescaped.reserve(text.length * 3, 0);
  const { buffer: source, view: words } = unescaped;
  const size = source.write(text);
  out.reserve(end + size * 6 + 2, end);
  const { buffer, view } = out;
  let at = end;
  for (let from = 0; from < size; ) {
    for (; from + 4 <= size; from += 4, at += 4) {
      const word = words.getInt32(from, true);
      if (mayNeedEscape(word)) break;
      view.setInt32(at, word, true);
    }
    for (const stop = Math.min(from + 4, size); from < stop; from++) {
      const byte = source[from] as number;
      if (byte >= SPACE && byte !== QUOTE && byte !== BACKSLASH) buffer[at++] = byte;
      else {
        const written = ESCAPES[byte] as string;
        for (let index = 0; index < written.length; index++) buffer[at++] = written.charCodeAt(index);
      }
    }
  }
  end = at;
}

function writeText(text: string): void {
  if (text.length < LONG_TEXT) {
    out.reserve(end + SHORT_TEXT, end);
    if (!writeIfPlain(text)) writeEscaped(text);
    return;
  }
  const known = recent.get(text) ?? older.get(text);
  if (known) {
    out.reserve(end + known.length, end);
    out.buffer.set(known, end);
    end += known.length;
    return;
  }
  const start = end;
  writeEscaped(text);
  if (end - start > GENERATION_SIZE) return;
  if (slabUsed + end - start > GENERATION_SIZE) {
    [older, recent] = [recent, new Map()];
    [slab, slabUsed] = [Buffer.allocUnsafeSlow(GENERATION_SIZE), 0];
  }
  recent.set(text, slab.subarray(slabUsed, slabUsed + end - start));
  slabUsed += out.buffer.copy(slab, slabUsed, start, end);
}

function writeString(text: string, parts?: readonly string[]): void {
  writeByte(QUOTE);
  if (parts) for (const part of parts) writeText(part);
  else writeText(text);
  writeByte(QUOTE);
}

const JSON_PIECES = Symbol('JSON pieces');
type Numbers = readonly number[] & { readonly [JSON_PIECES]?: () => readonly Uint8Array[] };

/** A list, frozen, whose items' JSON is at hand in pieces. */
export const withJson = (list: number[], pieces: () => readonly Uint8Array[]): readonly number[] =>
  Object.freeze(Object.defineProperty(list, JSON_PIECES, { value: pieces }));

function writePieces(pieces: readonly Uint8Array[]): void {
  writeByte(0x5b);
  for (const piece of pieces) {
    out.reserve(end + piece.length, end);
    out.buffer.set(piece, end);
    end += piece.length;
  }
  writeByte(0x5d);
}

const isSkipped = (value: unknown): boolean =>
  value === undefined || typeof value === 'function' || typeof value === 'symbol';

function writeValue(value: unknown, depth: number): void {
  if (typeof value === 'string') writeString(value);
  else if (typeof value === 'number') writeRaw(Number.isFinite(value) ? String(value) : 'null');
  else if (typeof value !== 'object' || value === null) writeRaw(isSkipped(value) ? 'null' : String(value));
  else if (Array.isArray(value) && typeof value[0] !== 'number' && depth < DEEPEST) {
    writeByte(0x5b);
    for (let index = 0; index < value.length; index++) {
      if (index > 0) writeByte(0x2c);
      writeValue(value[index], depth + 1);
    }
    writeByte(0x5d);
  } else if (Object.getPrototypeOf(value) === Object.prototype && !('toJSON' in value) && depth < DEEPEST) {
    writeByte(0x7b);
    const start = end;
    const made = joinedIn(value);
    for (const key in value) {
      const item = (value as Record<string, unknown>)[key];
      if (isSkipped(item)) continue;
      if (end > start) writeByte(0x2c);
      writeString(key);
      writeByte(0x3a);
      if (key === made?.key && item === made.text) writeString(made.text, made.parts);
      else writeValue(item, depth + 1);
    }
    writeByte(0x7d);
  } else {
    const pieces = (value as Numbers)[JSON_PIECES];
    if (pieces) writePieces(pieces());
    else writeRaw(stringifyJson(value) ?? 'null');
  }
}

/** The bytes of `stringifyJson(value) + ending`. */
export function jsonBytes(
  value: unknown,
  ending = '',
  allocate: (size: number) => Buffer = Buffer.allocUnsafe,
): Buffer {
  end = 0;
  writeValue(value, 0);
  writeRaw(ending);
  const bytes = allocate(end);
  out.buffer.copy(bytes, 0, 0, end);
  if (out.buffer.length > KEPT_SIZE) [out, unescaped] = [new Bytes(), new Bytes()];
  return bytes;
}
