import { createReadStream } from 'node:fs';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { UsageError } from '../../contract/failure.ts';

/** A stream whose beginning has been looked at. */
export interface Peeked {
  readonly head: Buffer;
  /** The whole stream, the head included. */
  readonly chunks: AsyncIterable<Buffer>;
  /** Frees the file, however much was read. */
  close(): Promise<void>;
}

const HEAD_BYTES = 256 * 1024;
const MOST_GZIP_LAYERS = 2;

async function peek(source: AsyncIterable<Buffer>, below?: Peeked): Promise<Peeked> {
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
  const close = async (): Promise<void> => {
    await iterator.return?.();
    await below?.close();
  };
  return { head, chunks: chunks(), close };
}

/** Whether the bytes begin with a signature, written in Latin-1. */
export const beginsWith = (bytes: Buffer, signature: string): boolean =>
  bytes.toString('latin1', 0, signature.length) === signature;

/** A file's bytes, unpacked if it is gzip. */
export async function openBytes(path: string): Promise<Peeked & { readonly packed: boolean }> {
  let bytes = await peek(createReadStream(path, { highWaterMark: HEAD_BYTES }));
  let layers = 0;
  for (; layers < MOST_GZIP_LAYERS && beginsWith(bytes.head, '\x1f\x8b'); layers++) {
    // An error reaches the reader through the last stream, so the callback has nothing to do.
    const unpacked = pipeline(Readable.from(bytes.chunks), createGunzip({ chunkSize: 64 * 1024 }), () => {});
    const packed = bytes;
    bytes = await peek(unpacked, packed).catch(async (error: unknown) => {
      await packed.close();
      throw error;
    });
  }
  return { ...bytes, packed: layers > 0 };
}

function utf16Of(head: Buffer): string | undefined {
  if (beginsWith(head, '\xff\xfe')) return 'utf-16le';
  if (beginsWith(head, '\xfe\xff')) return 'utf-16be';
  // With no mark, the zero half of each ASCII character gives it away.
  let even = 0;
  let odd = 0;
  for (let at = 0; at + 1 < Math.min(head.length, 512); at += 2) {
    if (head[at] === 0 && head[at + 1] !== 0) even++;
    if (head[at] !== 0 && head[at + 1] === 0) odd++;
  }
  if (Math.max(even, odd) < Math.max(2, 4 * Math.min(even, odd))) return undefined;
  return odd > even ? 'utf-16le' : 'utf-16be';
}

async function* transcoded(chunks: AsyncIterable<Buffer>, encoding: string): AsyncGenerator<Buffer> {
  const decoder = new TextDecoder(encoding, { fatal: true });
  for await (const chunk of chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }));
  yield Buffer.from(decoder.decode());
}

async function* after(chunks: AsyncIterable<Buffer>, count: number): AsyncGenerator<Buffer> {
  let skipped = count;
  for await (const chunk of chunks) {
    yield chunk.subarray(skipped);
    skipped = 0;
  }
}

/** Text without its first bytes, which must lie within the head. */
export function skipBytes(text: Peeked, count: number): Peeked {
  return count === 0 ? text : { ...text, head: text.head.subarray(count), chunks: after(text.chunks, count) };
}

/** Text as UTF-8 with no byte order mark. UTF-8 is not checked here, so that a fault can be pinned on its row. */
export async function asUtf8(bytes: Peeked, name: string): Promise<Peeked> {
  if (beginsWith(bytes.head, '\xff\xfe\0\0') || beginsWith(bytes.head, '\0\0\xfe\xff')) {
    throw new UsageError(`${name} is UTF-32 text; save it as UTF-8`);
  }
  const encoding = utf16Of(bytes.head);
  let text = encoding ? await peek(transcoded(bytes.chunks, encoding), bytes) : bytes;
  while (beginsWith(text.head, '\xef\xbb\xbf')) text = skipBytes(text, 3);
  return text;
}
