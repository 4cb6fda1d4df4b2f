import { appendFileSync, createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import writeFileAtomic from 'write-file-atomic';

// The library's own write takes one buffer, and overlooks a short write on a full disk. So we fill its draft.

/** Replaces a file in one step, so that a crash or a full disk leaves the old one whole. */
export function replaceFile(path: string, pieces: Iterable<string | Buffer>, { fsync = true } = {}): void {
  const tmpfileCreated = (draft: string): void => {
    for (const piece of pieces) appendFileSync(draft, piece);
  };
  writeFileAtomic.sync(path, '', { fsync, tmpfileCreated });
}

/** As `replaceFile`, for text that arrives over time. */
export const replaceFileFrom = (path: string, pieces: AsyncIterable<string>): Promise<void> =>
  writeFileAtomic(path, '', { tmpfileCreated: (draft) => pipeline(pieces, createWriteStream(draft)) });
