import {
  closeSync,
  createReadStream,
  fdatasync,
  fdatasyncSync,
  fstatSync,
  ftruncateSync,
  openSync,
  readSync,
  writeSync,
} from 'node:fs';
import { UsageError } from '../../contract/failure.ts';
import { isObject, parseJson } from '../../contract/json.ts';
import type { Fields } from '../../contract/wire.ts';
import { log } from '../../support/log.ts';

/** Where a line lies in its file, with its newline. */
export interface Span {
  readonly start: number;
  readonly length: number;
}

export interface Line extends Span {
  readonly number: number;
  /** Undefined if the line is no JSON object. */
  readonly row: Fields | undefined;
  /** False for a last line without a newline. */
  readonly ended: boolean;
}

const NEWLINE = 10;
const SYNC_EVERY_MS = 5000;

function rowIn(bytes: Buffer): Fields | undefined {
  try {
    const value = parseJson(bytes.toString());
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Streams the lines of a JSON Lines file that a run wrote, skipping blank ones. `after` is one read earlier. */
export async function* readLines(path: string, after?: Span & Pick<Line, 'number'>): AsyncIterable<Line> {
  let [start, number] = after ? [after.start + after.length, after.number] : [0, 0];
  let held: Buffer[] = [];
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20, start }) as AsyncIterable<Buffer>) {
    let from = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, from)) {
      const tail = chunk.subarray(from, end + 1);
      const bytes = held.length > 0 ? Buffer.concat([...held, tail]) : tail;
      number++;
      if (bytes.length > 2 || bytes.toString().trim())
        yield { start, length: bytes.length, number, row: rowIn(bytes), ended: true };
      [start, from, held] = [start + bytes.length, end + 1, []];
    }
    if (from < chunk.length) held.push(chunk.subarray(from));
  }
  const rest = Buffer.concat(held);
  if (rest.length > 0) yield { start, length: rest.length, number: number + 1, row: rowIn(rest), ended: false };
}

/** A JSON Lines file that only grows, by whole lines. A line is with the system by the time `append` returns. */
export class Journal {
  readonly #fd: number;
  #size: number;
  #nextSync = performance.now() + SYNC_EVERY_MS;

  constructor(readonly path: string) {
    this.#fd = openSync(path, 'a+');
    this.#size = fstatSync(this.#fd).size;
  }

  /** Gives each row that is already there, and mends a last line that a crash tore. */
  async *recover(): AsyncIterable<Line & { readonly row: Fields }> {
    if (this.#size === 0) return;
    for await (const line of readLines(this.path)) {
      const { row, start, length, number, ended } = line;
      if (row) {
        if (!ended) this.append('\n');
        yield { ...line, row, length: ended ? length : length + 1 };
        if (!ended) return;
      } else if (start + length === this.#size) {
        log.warn(`${this.path}:${number} was cut short; that rollout is run again`);
        this.#cut(start);
      } else {
        throw new UsageError(
          `${this.path}:${number} is no JSON object; remove that line, and its rollout is run again`,
        );
      }
    }
  }

  append(line: string | Buffer): Span {
    const start = this.#size;
    const bytes = typeof line === 'string' ? Buffer.from(line) : line;
    try {
      for (let written = 0; written < bytes.length; ) written += writeSync(this.#fd, bytes, written);
    } catch (error) {
      // A full disk takes part of a line. Resuming would mend that too, but readers should not meet it.
      try {
        this.#cut(start);
      } catch {}
      throw error;
    }
    this.#size += bytes.length;
    if (performance.now() > this.#nextSync) {
      this.#nextSync = performance.now() + SYNC_EVERY_MS;
      fdatasync(this.#fd, () => {});
    }
    return { start, length: bytes.length };
  }

  read({ start, length }: Span): Buffer {
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(this.#fd, bytes, 0, length, start));
  }

  close(): void {
    try {
      fdatasyncSync(this.#fd);
    } catch (error) {
      // A device, such as /dev/null, cannot be synced.
      if ((error as NodeJS.ErrnoException).code !== 'EINVAL') throw error;
    } finally {
      closeSync(this.#fd);
    }
  }

  #cut(size: number): void {
    ftruncateSync(this.#fd, size);
    this.#size = size;
  }
}
