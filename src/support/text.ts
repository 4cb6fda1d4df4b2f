import { readFileSync } from 'node:fs';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { UsageError } from '../contract/failure.ts';
import { shownPath } from './paths.ts';

/** The decoder for every file of a user's: UTF-8, or what a byte order mark says. It throws on what it cannot read. */
export const decoderFor = (head: Uint8Array): InstanceType<typeof TextDecoder> =>
  new TextDecoder(getBOMEncoding(head) ?? 'utf-8', { fatal: true });

/** The text of a file, a row or a cell. Undefined if the decoder refuses it. */
export function textOf(bytes: Uint8Array): string | undefined {
  try {
    return decoderFor(bytes).decode(bytes);
  } catch {
    return undefined;
  }
}

export const NOT_TEXT = 'is not UTF-8 text, or UTF-16 with its byte order mark; save the file as UTF-8';

/** @internal The text before the first byte that cannot be read, by which a message finds the line. */
export const readableStart = (bytes: Buffer): string => bytes.toString().split(/[\0\uFFFD]/, 1)[0] ?? '';

/** The text of a user's file. Throws `UsageError`, which names the line, if it is in another encoding. */
export function readText(path: string): string {
  const bytes = readFileSync(path);
  const text = textOf(bytes);
  if (text !== undefined && !text.includes('\0')) return text;
  throw new UsageError(`${shownPath(path)}:${readableStart(bytes).split('\n').length}: this ${NOT_TEXT}`);
}
