import { createWriteStream, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { isOrphan, ownerMark } from '../../support/owner.ts';

const PREFIX = 'ng-input-';

let root: string | undefined;

/** Copies a stream to a temporary file, which lasts until the process exits, or else until the next one does this. */
export async function spool(source: AsyncIterable<Buffer>, name: string): Promise<string> {
  if (!root) {
    for (const left of readdirSync(tmpdir()).filter((each) => isOrphan(each, PREFIX))) {
      try {
        rmSync(join(tmpdir(), left), { recursive: true });
      } catch {
        // Another user's are not ours to remove.
      }
    }
    const made = mkdtempSync(join(tmpdir(), PREFIX + ownerMark()));
    process.once('exit', () => rmSync(made, { recursive: true, force: true }));
    root = made;
  }
  const path = join(mkdtempSync(join(root, 'copy-')), name);
  await pipeline(source, createWriteStream(path));
  return path;
}
