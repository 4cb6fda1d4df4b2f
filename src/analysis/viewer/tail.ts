import { statSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import type { Fields } from '../../contract/wire.ts';
import { readLines, type Span } from '../../runs/store/journal.ts';
import { type Place, readBytes } from '../run.ts';

/** The start of a row tells it from another that a new run has put in its place. */
const MARK_BYTES = 4096;
/** In a large file, reading rests once after the first pages, so that the browser has the CPU to draw them. */
const REST = { afterLines: 200, overBytes: 100e6, ms: 1000 };

/** Follows a JSON Lines file as it grows, and gives each row once. */
export class Tail {
  /** How far the file has been looked at, a torn last line included. */
  position = 0;
  #last: (Span & { readonly number: number }) | undefined;
  #mark: { readonly span: Span; readonly bytes: Buffer } | undefined;
  #inode: number | undefined;
  #torn: number | undefined;
  #damaged = { first: 0, count: 0 };

  constructor(
    readonly file: string,
    private readonly name: string,
  ) {}

  get size(): number {
    return statSync(this.file, { throwIfNoEntry: false })?.size ?? 0;
  }

  /** Whether what was read is no longer what the file holds. */
  get replaced(): boolean {
    if (!this.#last) return false;
    const stats = statSync(this.file, { throwIfNoEntry: false });
    if (!stats || stats.ino !== this.#inode || stats.size < this.#last.start + this.#last.length) return true;
    return this.#mark !== undefined && !readBytes(this.file, this.#mark.span).equals(this.#mark.bytes);
  }

  get notices(): string[] {
    const { first, count } = this.#damaged;
    const more = count > 1 ? `, like ${count - 1} more lines` : '';
    return [
      ...(this.#torn ? [`${this.name}:${this.#torn} is cut short (a torn last line), and is left out`] : []),
      ...(count > 0 ? [`${this.name}:${first} is no JSON object, and is left out${more}`] : []),
    ];
  }

  /** Gives the rows that have been added. A torn last line is tried again once the file has changed. */
  async read(take: (row: Fields, place: Place) => void): Promise<void> {
    const stats = statSync(this.file, { throwIfNoEntry: false });
    if (!stats || stats.size === this.position) return;
    this.#inode ??= stats.ino;
    this.#torn = undefined;
    this.position = this.#last ? this.#last.start + this.#last.length : 0;
    for await (const { row, start, length, number, ended } of readLines(this.file, this.#last)) {
      this.position = start + length;
      if (!row && !ended) {
        this.#torn = number;
        break;
      }
      // The newline that a whole row still lacks will be read as a blank line, with the same number.
      this.#last = { start, length, number: ended ? number : number - 1 };
      if (row) take(row, { file: this.file, start, length, line: number });
      else this.#damaged = { first: this.#damaged.first || number, count: this.#damaged.count + 1 };
      if (number === REST.afterLines && stats.size > REST.overBytes) await delay(REST.ms);
    }
    this.position = Math.max(this.position, stats.size);
    if (!this.#last) return;
    const span = { start: this.#last.start, length: Math.min(this.#last.length, MARK_BYTES) };
    this.#mark = { span, bytes: readBytes(this.file, span) };
  }
}
