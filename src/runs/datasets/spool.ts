import { createWriteStream, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';

let root: string | undefined;

/** Copies a stream to a temporary file, which lasts until the process exits. */
export async function spool(source: AsyncIterable<Buffer>, name: string): Promise<string> {
  if (!root) {
    const made = mkdtempSync(join(tmpdir(), 'ng-input-'));
    process.once('exit', () => rmSync(made, { recursive: true, force: true }));
    root = made;
  }
  const path = join(mkdtempSync(join(root, 'copy-')), name);
  await pipeline(source, createWriteStream(path));
  return path;
}
