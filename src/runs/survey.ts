/** What a server learns from a whole file, where one row does not tell how it is meant. */
import { BadRow, UsageError } from '../contract/failure.ts';
import type { PlacedRow } from '../contract/shape.ts';
import type { Fields } from '../contract/wire.ts';
import type { Fit } from '../runtime/rows/rows.ts';
import type { RecordEntry } from './datasets/entry.ts';

/** A record after `field_map`, with the shape that it has for its agent. Throws `BadRow`. */
export type Matcher = (record: Fields) => { readonly row: Fields; readonly fit?: Fit };

export interface Survey {
  /** The shape that the file has. */
  readonly fit: Fit;
  /** For each row of that shape. */
  readonly fields?: Fields;
  /** The tasks, if the file has several lines for each. `field_map` has been applied. */
  readonly joined?: readonly (RecordEntry & { readonly flaw?: string })[];
}

/** A file's first rows may be damaged, or lack a value. */
const ROWS_TO_TELL = 20;

export const isSameFit = (a: Fit | undefined, b: Fit): boolean => a?.shape === b.shape && a.context === b.context;

function matched(entry: RecordEntry, match: Matcher): PlacedRow & { readonly fit?: Fit } {
  try {
    if ('record' in entry) return { place: entry.place, ...match(entry.record) };
    return { ...entry, row: {} };
  } catch (error) {
    if (error instanceof BadRow) return { place: entry.place, row: {}, problem: error.message };
    throw error;
  }
}

/** Whatever is wrong with the file is reported when its tasks are read. */
async function fitOf(entries: AsyncIterable<RecordEntry>, match: Matcher): Promise<Fit | undefined> {
  let seen = 0;
  try {
    for await (const entry of entries) {
      const { fit } = matched(entry, match);
      if (fit || ++seen === ROWS_TO_TELL) return fit;
    }
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
  }
  return undefined;
}

/** Undefined if the file's rows can be read one at a time. Throws `UsageError`. */
export async function surveyOf(read: () => AsyncIterable<RecordEntry>, match: Matcher): Promise<Survey | undefined> {
  const fit = await fitOf(read(), match);
  if (fit?.shape.join) {
    const lines: PlacedRow[] = [];
    for await (const entry of read()) {
      const line = matched(entry, match);
      // Skipped, it would leave some task with a part missing.
      if (line.problem) throw new UsageError(`${line.place}: ${line.problem}`);
      lines.push(line);
    }
    const joined = fit.shape.join(lines, fit.context);
    return { fit, joined: joined.map(({ place, row, problem }) => ({ place, record: row, flaw: problem })) };
  }
  if (!fit?.shape.survey) return undefined;
  async function* rowsOf(shape: Fit): AsyncIterable<PlacedRow> {
    for await (const entry of read()) {
      const row = matched(entry, match);
      if (isSameFit(row.fit, shape)) yield row;
    }
  }
  return { fit, fields: await fit.shape.survey(rowsOf(fit), fit.context) };
}
