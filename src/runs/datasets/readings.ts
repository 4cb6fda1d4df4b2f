import { crc32 } from 'node:zlib';
import { Failure, messageOf, UsageError } from '../../contract/failure.ts';
import { shownPath } from '../../support/paths.ts';

/** Makes sure that a file gives the same rows each time it is read. It keeps one number a row. */
export class Readings<Row extends { readonly place: string }> {
  readonly #checksums: number[] = [];
  /** Whether some reading has reached the file's end. */
  #complete = false;

  constructor(
    private readonly path: string,
    private readonly contentOf: (row: Row) => string,
  ) {}

  /** The rows of one reading. It throws a fatal `Failure` before it would give one that has changed. */
  async *checked(rows: AsyncIterable<Row>): AsyncGenerator<Row> {
    const checksums = this.#checksums;
    const readBefore = this.#complete;
    let count = 0;
    try {
      for await (const row of rows) {
        const checksum = crc32(this.contentOf(row));
        if (count === checksums.length && !this.#complete) checksums.push(checksum);
        if (checksums[count++] !== checksum) throw this.#changed(`${row.place} is not the row that was there`);
        yield row;
      }
    } catch (error) {
      throw readBefore && error instanceof UsageError ? this.#changed(messageOf(error)) : error;
    }
    if (count < checksums.length) throw this.#changed(`it ends after ${count} of its ${checksums.length} rows`);
    this.#complete = true;
  }

  #changed(how: string): Failure {
    const message = `the input ${shownPath(this.path)} changed during the run (${how}). Restore it to go on, or start afresh`;
    return new Failure('bad_row', message, { fatal: true });
  }
}
