import { rm } from 'node:fs/promises';
import { basename } from 'node:path';
import { messageOf, UsageError } from '../../contract/failure.ts';
import type { Log } from '../../contract/links.ts';
import { log as programLog } from '../../support/log.ts';
import { NOT_TEXT } from '../../support/text.ts';
import { asUtf8, beginsWith, openBytes, type Peeked, skipBytes } from './bytes.ts';
import type { RecordEntry } from './entry.ts';
import { hasRowPerLine, readJsonLines } from './json-lines.ts';
import { readJsonValues } from './json-values.ts';
import { spool } from './spool.ts';
import { unwrapped } from './unwrap.ts';

export type { RecordEntry } from './entry.ts';

const SAVE_AS_CSV = 'save the sheet as "CSV UTF-8"';

/** What people give by mistake, by how it begins. */
const NOT_DATA: readonly (readonly [RegExp, string])[] = [
  [/^504b0304/, `an Excel workbook or a zip archive; ${SAVE_AS_CSV}, or unpack the archive`],
  [/^d0cf11e0/, `an Excel workbook; ${SAVE_AS_CSV}`],
  [/^1f8b/, 'gzip within gzip; unpack it once with `gunzip`'],
  [/^28b52ffd/, 'packed with zstd; unpack it with `zstd -d`'],
  [/^425a683.3141/, 'packed with bzip2; unpack it with `bunzip2`'],
  [/^fd377a585a/, 'packed with xz; unpack it with `unxz`'],
  [/^(?:4152524f5731|ffffffff)/, 'an Arrow file; save the data set with to_parquet() or to_json()'],
  [/^800[2-5]/, 'a Python pickle; save the data as JSON Lines'],
  [/^255044462d/, 'a PDF; give a file of tasks'],
  [/^.{514}7573746172(?:00|202000)/, 'a tar archive; unpack it, and name one of its files'],
];

function whyUnreadable(error: unknown, path: string): unknown {
  const { code } = error as NodeJS.ErrnoException;
  if (error instanceof UsageError || typeof code !== 'string') return error;
  const reasons: Readonly<Record<string, string>> = {
    ENOENT: 'does not exist; check the path',
    EISDIR: 'is a folder; name a file in it',
    EACCES: 'may not be read by this user; check its permissions',
    ERR_ENCODING_INVALID_ENCODED_DATA: 'begins as UTF-16 text, but is cut off or damaged; save it again as UTF-8',
  };
  const gzip =
    code.startsWith('Z_') && `is a gzip file that is cut off or damaged (${messageOf(error)}); copy it again`;
  return new UsageError(`${path} ${gzip || reasons[code] || `cannot be read (${messageOf(error)})`}`);
}

async function batchesOfText(whole: Peeked, name: string, log: Log): Promise<AsyncIterable<RecordEntry[]>> {
  // Text that was copied from a chat keeps its code fence.
  const text = skipBytes(whole, /^```\w*/.exec(whole.head.toString('latin1', 0, 32))?.[0].length ?? 0);
  const head = text.head.toString().trimStart();
  if (head.startsWith('version https://git-lfs.')) {
    throw new UsageError(`${name} is a Git LFS pointer, not the data; run \`git lfs pull\` in its repository`);
  }
  if (/^<(?:!doctype|html|head|body|\?xml|!--)/i.test(head)) {
    throw new UsageError(`${name} is a web page (HTML or XML), not data; download the raw file`);
  }
  if (head.slice(0, 256).includes('\0')) {
    throw new UsageError(`${name} ${NOT_TEXT}, in JSON Lines, JSON, CSV or TSV`);
  }
  const namedTable = /\.(?:csv|tsv|tab)(?:\.gz)?$/i.test(name);
  const namedJson = /\.(?:jsonl?|ndjson|jsonlines)(?:\.gz)?$/i.test(name);
  if ((namedTable ? /^\[\s*\{/ : /^\[/).test(head)) return readJsonValues(text.chunks, name);
  const isJson = namedTable ? /^\{\s*"/.test(head) : /^\s*\{/m.test(head) && (namedJson || head.startsWith('{'));
  if (isJson || head === '' || (namedJson && !/^(?:sep=|"?[\p{L}_][\p{L}\w ]*"?[,;\t])/u.test(head))) {
    return unwrapped((hasRowPerLine(head) ? readJsonLines : readJsonValues)(text.chunks, name), log);
  }
  const { readTable } = await import('./table.ts');
  return readTable(text, name, log);
}

async function* readBatches(path: string, signal: AbortSignal, log: Log): AsyncGenerator<RecordEntry[]> {
  const name = basename(path);
  const bytes = await openBytes(path, signal);
  if (beginsWith(bytes.head, 'PAR1')) {
    const { readParquet } = await import('./parquet.ts');
    // Parquet is read from its end, which a gzip stream does not allow.
    const unpacked = bytes.packed ? await spool(bytes.chunks, name) : undefined;
    try {
      return yield* readParquet(unpacked ?? path, name);
    } finally {
      if (unpacked) await rm(unpacked, { force: true });
    }
  }
  const hex = bytes.head.toString('hex', 0, 272);
  const mistake = NOT_DATA.find(([signature]) => signature.test(hex));
  if (mistake) throw new UsageError(`${name} is ${mistake[1]}`);
  yield* await batchesOfText(await asUtf8(bytes), name, log);
}

/**
 * Streams the rows of a JSON Lines, JSON, CSV, TSV or Parquet file, gzipped or not. A row that cannot be read is an
 * entry with a `problem`; a file that cannot be read, or that has no rows, throws `UsageError`.
 */
export async function* readRecords(path: string, log: Log = programLog): AsyncIterable<RecordEntry> {
  const reading = new AbortController();
  let count = 0;
  try {
    for await (const batch of readBatches(path, reading.signal, log)) {
      count += batch.length;
      for (const entry of batch) yield entry;
    }
  } catch (error) {
    throw whyUnreadable(error, path);
  } finally {
    reading.abort();
  }
  if (count === 0) throw new UsageError(`${path} is empty: it has no rows; give a file with at least one`);
}
