import { asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects } from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { messageOf, UsageError } from '../../contract/failure.ts';
import { exactInteger } from '../../contract/json.ts';
import { IMAGE_FORMATS, imageUrlOf } from '../../support/images.ts';
import { LIMITS } from '../../support/limits.ts';
import { textOf } from '../../support/text.ts';
import { entryOf, type RecordEntry, TOO_LONG } from './entry.ts';

/** Bytes that are not text stay bytes, so that `plain` can refuse their row and no other. */
const stringFromBytes = (bytes: Uint8Array | undefined): unknown => bytes && (textOf(bytes) ?? bytes);

const dateFromDays = (days: number): unknown => new Date(days * 86_400_000).toJSON()?.split('T')[0];

/** A Parquet value as JSON would give it. An image becomes a data URL. */
function plain(value: unknown, column: string, seen: { bytes: number; binary?: string }): unknown {
  if (typeof value === 'string') seen.bytes += Buffer.byteLength(value);
  if (typeof value === 'bigint') return exactInteger(value);
  if (typeof value === 'number') return Number.isFinite(value) ? value : null;
  if (typeof value !== 'object' || value === null) return value ?? null;
  if (value instanceof Date) return value.toJSON();
  if (value instanceof Uint8Array) {
    const text = textOf(value) ?? imageUrlOf(value);
    if (text === undefined) seen.binary = column;
    return plain(text, column, seen);
  }
  if (Symbol.iterator in value) return Array.from(value as Iterable<unknown>, (item) => plain(item, column, seen));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item, column || key, seen)]));
}

function rowOf(place: string, row: unknown): RecordEntry {
  const seen: { bytes: number; binary?: string } = { bytes: 0 };
  const record = plain(row, '', seen);
  if (seen.binary !== undefined) {
    return {
      place,
      problem: `"${seen.binary}" holds bytes that are not UTF-8, nor ${IMAGE_FORMATS}; drop the column, or store it as base64`,
    };
  }
  return seen.bytes > LIMITS.rowBytes ? { place, problem: TOO_LONG } : entryOf(place, record);
}

/** Reads Parquet, one row group at a time. */
export async function* readParquet(path: string, name: string): AsyncGenerator<RecordEntry[]> {
  try {
    const file = await asyncBufferFromFile(path);
    const metadata = await parquetMetadataAsync(file);
    const parsers = { stringFromBytes, dateFromDays } as NonNullable<
      Parameters<typeof parquetReadObjects>[0]['parsers']
    >;
    let rowStart = 0;
    for (const group of metadata.row_groups) {
      const rowEnd = rowStart + Number(group.num_rows);
      const rows = await parquetReadObjects({ file, metadata, compressors, parsers, rowStart, rowEnd });
      yield rows.map((row, index) => rowOf(`${name} row ${rowStart + index + 1}`, row));
      rowStart = rowEnd;
    }
  } catch (error) {
    throw new UsageError(
      `${name} cannot be read as Parquet (${messageOf(error)}); it may be cut off, so copy it again, or save it as JSON Lines`,
    );
  }
}
