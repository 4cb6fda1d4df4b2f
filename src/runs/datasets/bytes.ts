import { createReadStream } from 'node:fs';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { UsageError } from '../../contract/failure.ts';
import { decoderFor } from '../../support/text.ts';

/** A stream whose beginning has been looked at. */
export interface Peeked {
  readonly head: Buffer;
  /** The whole stream, the head included. */
  readonly chunks: AsyncIterable<Buffer>;
}

const HEAD_BYTES = 256 * 1024;

async function peek(source: AsyncIterable<Buffer>): Promise<Peeked> {
  const iterator = source[Symbol.asyncIterator]();
  const first: Buffer[] = [];
  for (let size = 0; size < HEAD_BYTES; ) {
    const { done, value } = await iterator.next();
    if (done) break;
    first.push(value);
    size += value.length;
  }
  const head = Buffer.concat(first);
  async function* chunks(): AsyncGenerator<Buffer> {
    yield head;
    yield* { [Symbol.asyncIterator]: () => iterator };
  }
  return { head, chunks: chunks() };
}

/** Whether the bytes begin with a signature, written in Latin-1. */
export const beginsWith = (bytes: Buffer, signature: string): boolean =>
  bytes.toString('latin1', 0, signature.length) === signature;

const MOST_PADDING = 2 * 2 ** 20;
const [SPACES, SEPARATORS] = [new Set(Buffer.from(' \t\r\n')), new Set(Buffer.from(',;|'))];

/** Blank lines and empty cells count towards no row's length, and a small gzip file can hold gigabytes of them. */
async function* withoutEndlessPadding(chunks: AsyncIterable<Buffer>, path: string): AsyncGenerator<Buffer> {
  let padding = 0;
  for await (const chunk of chunks) {
    const [blank, empty] = [chunk.every((byte) => SPACES.has(byte)), chunk.every((byte) => SEPARATORS.has(byte))];
    padding = blank || empty ? padding + chunk.length : 0;
    if (padding > MOST_PADDING) {
      throw new UsageError(`${path} unpacks to over 2 MiB of blank space or separators on end; remove them`);
    }
    yield chunk;
  }
}

/** A file's bytes, unpacked if it is gzip. The signal frees the file, however much was read. */
export async function openBytes(path: string, signal: AbortSignal): Promise<Peeked & { readonly packed: boolean }> {
  const bytes = await peek(createReadStream(path, { highWaterMark: HEAD_BYTES, signal }));
  if (!beginsWith(bytes.head, '\x1f\x8b')) return { ...bytes, packed: false };
  // An error reaches the reader through the last stream, so the callback has nothing to do.
  const unpacked = pipeline(Readable.from(bytes.chunks), createGunzip({ chunkSize: 64 * 1024 }), () => {});
  return { ...(await peek(withoutEndlessPadding(unpacked, path))), packed: true };
}

/** Text without its first bytes, which must lie within the head. */
export function skipBytes(text: Peeked, count: number): Peeked {
  async function* chunks(skipped = count): AsyncGenerator<Buffer> {
    for await (const chunk of text.chunks) {
      yield chunk.subarray(skipped);
      skipped = 0;
    }
  }
  return count === 0 ? text : { head: text.head.subarray(count), chunks: chunks() };
}

/** Text as UTF-8 with no byte order mark. UTF-8 is not checked here, so that a fault can be pinned on its row. */
export async function asUtf8(bytes: Peeked): Promise<Peeked> {
  const decoder = decoderFor(bytes.head);
  if (decoder.encoding === 'utf-8') return skipBytes(bytes, beginsWith(bytes.head, '\xef\xbb\xbf') ? 3 : 0);
  async function* transcoded(): AsyncGenerator<Buffer> {
    for await (const chunk of bytes.chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }));
    yield Buffer.from(decoder.decode());
  }
  return peek(transcoded());
}
