/** Files on their way into a workspace. */
import { createHash } from 'node:crypto';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join, posix } from 'node:path';
import { sandboxFailure } from '../box.ts';
import type { Copy } from './workspace.ts';

/** A file's content is in base64, and a link's is its target. */
export type Entry = readonly [path: string, kind: 'file' | 'folder' | 'link', content: string, mode: number];

/** In one message, they must fit a string. */
const MOST_BYTES = 256 << 20;

/** All the paths within a folder, in order. A link is not followed, so it brings nothing in from outside. */
function pathsIn(root: string, within = ''): string[] {
  return readdirSync(join(root, within), { withFileTypes: true })
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry) => {
      const path = posix.join(within, entry.name);
      return entry.isDirectory() ? [path, ...pathsIn(root, path)] : path;
    });
}

export function entriesOf({ from, to }: Copy): Entry[] {
  let bytes = 0;
  const entries = pathsIn(from).flatMap((path): Entry[] => {
    const [source, target] = [join(from, path), posix.join(to, path)];
    const stats = lstatSync(source);
    bytes += stats.size;
    if (bytes > MOST_BYTES) throw sandboxFailure(`${from} holds more than ${MOST_BYTES >> 20} MB; put it in an image`);
    if (stats.isSymbolicLink()) return [[target, 'link', readlinkSync(source), 0]];
    if (stats.isDirectory()) return [[target, 'folder', '', 0]];
    return stats.isFile() ? [[target, 'file', readFileSync(source, 'base64'), stats.mode & 0o777]] : [];
  });
  return [[to, 'folder', '', 0], ...entries];
}

/** Changes when a name, a content or the leave to execute changes, anywhere in a folder. */
export function folderDigest(folder: string): string {
  const hash = createHash('sha256');
  for (const path of pathsIn(folder)) {
    const source = join(folder, path);
    const stats = lstatSync(source);
    const content = stats.isFile() ? readFileSync(source) : stats.isSymbolicLink() ? readlinkSync(source) : '';
    hash.update(JSON.stringify([path, stats.mode & 0o170100, content.length])).update(content);
  }
  return hash.digest('hex').slice(0, 32);
}
