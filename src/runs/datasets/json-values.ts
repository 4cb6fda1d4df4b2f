import { getManyValues, isMany } from 'stream-chain/core';
import { Assembler } from 'stream-json/core/assembler.js';
import { jsonParser } from 'stream-json/core/parser.js';
import { UsageError } from '../../contract/failure.ts';
import { parseJson } from '../../contract/json.ts';
import { LIMITS } from '../../support/limits.ts';
import { decoderFor, readableStart } from '../../support/text.ts';
import { entryOf, NOT_UTF8, type RecordEntry, TOO_DEEP, TOO_LONG } from './entry.ts';

/** The parser is fed in pieces, since it counts no lines, and knows neither Python's numbers nor what is between rows. */
const PIECE = /\r\n?|NaN|-?Infinity|[\n,[\]{}]|.[^\r\n,[\]{}NI-]*/sy;
/** Longer pieces are faster, and a row can end only with a bracket. */
const PIECE_OF_ROW = /\r\n?|NaN|-?Infinity|[\n\]}]|.[^\r\n\]}NI-]*/sy;
const NON_FINITE = /^(?:NaN|-?Infinity)$/;
/** What a chunk may end with that is only the start of a piece. */
const UNFINISHED = /(?:\r|[-\w]+)$/;
/** Besides space and commas: the end of a Markdown code block, and DOS's end-of-file mark. */
const FILLER = /^[\s,`\cZ]+/;
const USUAL_FIXES = 'use double quotes as json.dumps does, and remove comments and commas before a closing bracket';

/** Builds the items of one JSON array, or values that follow one another, without holding more than one. */
export class JsonRows {
  readonly #parse = jsonParser({ jsonStreaming: true, streamNumbers: false });
  readonly #row = new Assembler();
  #entries: RecordEntry[] = [];
  #array: 'none' | 'open' | 'closed' = 'none';
  #unfinished = '';
  #inString = false;
  #count = 0;
  #rowLine = 0;
  #rowLength = 0;

  constructor(
    private readonly name: string,
    private line = 1,
  ) {}

  /** The rows that end within this text. Throws `UsageError` at the first fault in the JSON. */
  push(text: string, last: boolean): RecordEntry[] {
    const whole = this.#unfinished + text;
    this.#unfinished = last ? '' : (UNFINISHED.exec(whole.slice(-'-Infinity'.length))?.[0] ?? '');
    const ready = whole.slice(0, whole.length - this.#unfinished.length);
    for (let at = 0; at < ready.length; ) {
      const pattern = this.#row.done ? PIECE : PIECE_OF_ROW;
      pattern.lastIndex = at;
      const [piece] = pattern.exec(ready) as RegExpExecArray;
      at += piece.length;
      // An item that is a bare number or word goes on to the next delimiter.
      const inBareItem = this.#rowLength > 0 && !/^[,\]]/.test(piece);
      if (this.#inString || !this.#row.done || inBareItem) this.#feed(piece);
      else this.#takeBetween(piece);
      if (piece[0] === '\n' || piece[0] === '\r') this.line++;
    }
    if (last && (this.#array === 'open' || !this.#row.done || this.#rowLength > 0)) {
      this.refuse('the JSON is cut off, or a bracket is missing; mend it or copy it again');
    }
    return this.#entries.splice(0);
  }

  /** Takes a piece that lies outside any row, or begins one. */
  #takeBetween(piece: string): void {
    if (this.#rowLength > 0) this.#feed(' ');
    const start = piece.replace(FILLER, '');
    if (start === '') return;
    if (this.#array === 'closed')
      this.refuse('more follows the end of the JSON array; give one array of tasks, or one object a line');
    if (start === '[' && this.#array === 'none' && this.#count === 0) this.#array = 'open';
    else if (start === ']' && this.#array === 'open') this.#array = 'closed';
    else {
      this.#rowLine = this.line;
      this.#feed(start);
    }
  }

  #feed(piece: string): void {
    this.#rowLength += Buffer.byteLength(piece);
    if (this.#rowLength > LIMITS.rowBytes) this.refuse(TOO_LONG);
    let tokens: ReturnType<ReturnType<typeof jsonParser>>;
    try {
      tokens = this.#parse(!this.#inString && NON_FINITE.test(piece) ? 'null ' : piece);
    } catch (error) {
      const near = JSON.stringify(piece.trim().slice(0, 40));
      this.refuse(error instanceof RangeError ? TOO_DEEP : `this is not valid JSON, near ${near}; ${USUAL_FIXES}`);
    }
    for (const token of isMany(tokens) ? getManyValues(tokens) : []) {
      this.#inString = token.name === 'startString' || token.name === 'startKey' || token.name === 'stringChunk';
      if (this.#inString || token.name === 'endString') continue;
      this.#row.consume(
        token.name === 'numberValue' ? { name: 'stringValue', value: parseJson(token.value) as string } : token,
      );
      if (!this.#row.done) continue;
      this.#count++;
      this.#rowLength = 0;
      const item = this.#array === 'open' ? ` item ${this.#count}` : '';
      this.#entries.push(entryOf(`${this.name}:${this.#rowLine}${item}`, this.#row.current));
    }
  }

  refuse(reason: string): never {
    throw new UsageError(`${this.name}:${this.line}: ${reason}`);
  }
}

/** Reads a JSON array, or pretty-printed objects one after another, from UTF-8. */
export async function* readJsonValues(chunks: AsyncIterable<Buffer>, name: string): AsyncGenerator<RecordEntry[]> {
  const [rows, decoder] = [new JsonRows(name), decoderFor(Buffer.alloc(0))];
  const decode = (chunk?: Buffer): string => {
    try {
      return decoder.decode(chunk, { stream: chunk !== undefined });
    } catch {
      if (chunk) rows.push(readableStart(chunk), false);
      return rows.refuse(NOT_UTF8);
    }
  };
  for await (const chunk of chunks) yield rows.push(decode(chunk), false);
  yield rows.push(decode(), true);
}
