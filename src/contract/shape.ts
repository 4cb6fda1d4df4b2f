import type { Fields } from './wire.ts';

/** The columns that a row's parts come from, by the part: `prompt`, `options`, `gold` and the like. */
export type Columns = Readonly<Record<string, string | readonly string[]>>;

/** A row of a file. `place` is such as `tasks.csv:12`. One with a `problem` is a bad row. */
export interface PlacedRow {
  readonly place: string;
  readonly row: Fields;
  readonly problem?: string;
}

/** One layout of columns that a server takes, such as a published data set's. */
export interface Shape<Context> {
  /** Undefined for a row that has another shape. */
  columns(row: Fields): Columns | undefined;
  /** Gives the row the server's own shape, unless it has that already. Throws `BadRow`. */
  read?(row: Fields, columns: Columns, context: Context): Fields;
  /** Finds what no one row of a file can tell, and gives it as fields for each. Throws `UsageError` if in doubt. */
  survey?(rows: AsyncIterable<PlacedRow>, context: Context): Promise<Fields>;
  /** Makes tasks of a file that has several lines for each. */
  join?(lines: readonly PlacedRow[], context: Context): PlacedRow[];
}
