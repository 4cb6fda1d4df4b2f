import {
  closeSync,
  createReadStream,
  fdatasync,
  fdatasyncSync,
  fstatSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readSync,
  statSync,
  writeSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { crc32 } from 'node:zlib';
import { UsageError } from '../../contract/failure.ts';
import { isObject, parseJson } from '../../contract/json.ts';
import type { Log } from '../../contract/links.ts';
import type { Fields } from '../../contract/wire.ts';
import { isFile } from '../../support/paths.ts';
import { replaceFile } from '../../support/whole-file.ts';

/** Where a line lies in its file, with its newline. */
export interface Span {
  readonly start: number;
  readonly length: number;
}

export interface JournalLine extends Span {
  readonly number: number;
  /** Undefined if the line is no JSON object. */
  readonly row: Fields | undefined;
  /** False for a last line without a newline. */
  readonly ended: boolean;
}

const NEWLINE = 10;
const SYNC_EVERY_MS = 5000;
const LOOK_EVERY_MS = 100;
const PIECE = 1 << 18;

function rowIn(bytes: Buffer): Fields | undefined {
  try {
    const value = parseJson(bytes.toString());
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Streams the lines of a JSON Lines file that a run wrote, skipping blank ones. `after` is one read earlier. */
export async function* readLines(path: string, after?: Span & Pick<JournalLine, 'number'>): AsyncIterable<JournalLine> {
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

/** The checksum of each line that is not empty, without its newline. */
function* checksumsOf(pieces: Iterable<Buffer>): Iterable<number> {
  let checksum = 0;
  for (const piece of pieces) {
    let from = 0;
    for (let end = piece.indexOf(NEWLINE); end >= 0; end = piece.indexOf(NEWLINE, from)) {
      if (end > from) checksum = crc32(piece.subarray(from, end), checksum);
      if (checksum !== 0) yield checksum;
      [from, checksum] = [end + 1, 0];
    }
    if (from < piece.length) checksum = crc32(piece.subarray(from), checksum);
  }
  if (checksum !== 0) yield checksum;
}

function readSpan(fd: number, { start, length }: Span, into = Buffer.allocUnsafe(length)): Buffer {
  return into.subarray(0, readSync(fd, into, 0, length, start));
}

/** Each piece is overwritten by the next. */
function* piecesOf(fd: number, spans: readonly Span[] = [{ start: 0, length: fstatSync(fd).size }]): Iterable<Buffer> {
  const into = Buffer.allocUnsafe(PIECE);
  for (const { start, length } of spans) {
    for (let at = 0; at < length; at += PIECE)
      yield readSpan(fd, { start: start + at, length: Math.min(PIECE, length - at) }, into);
  }
}

/** Gives a path a copy of its own. No lock shows that another run is writing the file by way of a hard link. */
export function unshare(path: string): void {
  if (!isFile(path) || statSync(path).nlink === 1) return;
  const fd = openSync(path, 'r');
  try {
    replaceFile(path, piecesOf(fd));
  } finally {
    closeSync(fd);
  }
}

/** The file is no longer what this process wrote. */
export class Tampered extends Error {}

/** A JSON Lines file that only grows, by whole lines. A line is with the system by the time `append` returns. */
export class Journal {
  #fd!: number;
  size = 0;
  /** Of the lines that the file should hold. */
  #checksums: number[] = [];
  #nextSync = performance.now() + SYNC_EVERY_MS;
  #nextLook = 0;

  constructor(readonly path: string) {
    this.#open();
  }

  /** Gives each row that is already there, and mends a last line that a crash tore. */
  async *recover(log: Log): AsyncIterable<JournalLine & { readonly row: Fields }> {
    if (this.size === 0) return;
    for await (const line of readLines(this.path)) {
      const { row, start, length, number, ended } = line;
      if (row) {
        if (!ended) this.append('\n');
        yield { ...line, row, length: ended ? length : length + 1 };
        if (!ended) return;
      } else if (start + length === this.size) {
        log.warn(`${this.path}:${number} was cut short; that rollout is run again`);
        ftruncateSync(this.#fd, start);
        this.#measure();
      } else {
        throw new UsageError(
          `${this.path}:${number} is no JSON object; remove that line, and its rollout is run again`,
        );
      }
    }
  }

  append(lines: string | Buffer): Span {
    const start = this.size;
    const bytes = typeof lines === 'string' ? Buffer.from(lines) : lines;
    try {
      for (let written = 0; written < bytes.length; ) written += writeSync(this.#fd, bytes, written);
    } catch (error) {
      // A full disk takes part of a line. Resuming would mend that too, but readers should not meet it.
      try {
        ftruncateSync(this.#fd, start);
      } catch {}
      throw error;
    }
    this.size += bytes.length;
    this.#checksums.push(...checksumsOf([bytes]));
    if (performance.now() > this.#nextSync) {
      this.#nextSync = performance.now() + SYNC_EVERY_MS;
      fdatasync(this.#fd, () => {});
    }
    return { start, length: bytes.length };
  }

  read(span: Span): Buffer {
    return readSpan(this.#fd, span);
  }

  checksumAt(line: Span): number | undefined {
    return [...checksumsOf([this.read(line)])][0];
  }

  /** Replaces the file by these parts of it. */
  keep(spans: readonly Span[]): void {
    replaceFile(this.path, piecesOf(this.#fd, spans));
    closeSync(this.#fd);
    this.#open();
  }

  /** Throws `Tampered`. It is cheap, since it looks only now and then, and not at the content. */
  glance(): void {
    if (performance.now() < this.#nextLook) return;
    this.#nextLook = performance.now() + LOOK_EVERY_MS;
    this.#compare(false);
  }

  /** Throws `Tampered` unless the path holds exactly what was recovered and appended. */
  verify(): void {
    this.#compare(true);
  }

  /** The checksums of the lines at the path that are not as they were written. */
  foreignLines(): number[] {
    if (!isFile(this.path)) return [];
    const [own, fd] = [new Set(this.#checksums), openSync(this.path, 'r')];
    try {
      return [...checksumsOf(piecesOf(fd))].filter((checksum) => !own.has(checksum));
    } finally {
      closeSync(fd);
    }
  }

  /** Copies the open file, if no name leads to it any more. Says whether it did. */
  rescue(path: string): boolean {
    if (fstatSync(this.#fd).nlink > 0 || this.size === 0) return false;
    mkdirSync(dirname(path), { recursive: true });
    replaceFile(path, piecesOf(this.#fd));
    return true;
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

  #compare(content: boolean): void {
    const [open, named] = [fstatSync(this.#fd), statSync(this.path, { throwIfNoEntry: false })];
    if (!open.isFile()) return;
    const changed = (how: string): Tampered => new Tampered(`${this.path} was ${how} during the run`);
    if (!named) throw changed('removed or moved');
    if (named.ino !== open.ino || named.dev !== open.dev)
      throw changed('replaced by another file, as sed -i and editors do,');
    if (
      open.size !== this.size ||
      (content && !isDeepStrictEqual([...checksumsOf(piecesOf(this.#fd))], this.#checksums))
    )
      throw changed('changed by another program');
  }

  #open(): void {
    this.#fd = openSync(this.path, 'a+');
    this.#measure();
  }

  #measure(): void {
    this.size = fstatSync(this.#fd).size;
    this.#checksums = [...checksumsOf(piecesOf(this.#fd))];
  }
}
