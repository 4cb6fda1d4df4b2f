/** Tells the user how a file's columns were read. */
import { basename } from 'node:path';
import type { Settings } from '../config/settings.ts';
import type { Fields } from '../contract/wire.ts';
import { imageColumnsOf } from '../runtime/rows/images.ts';
import { isPromptColumn, promptColumnsOf } from '../runtime/rows/request.ts';
import type { Fit } from '../runtime/rows/rows.ts';

/** A file's columns, by the part of a task that they became. */
export type ColumnsRead = Readonly<Record<string, readonly string[]>>;

const MOST_NAMED = 12;

const quoted = (names: readonly string[]): string =>
  names
    .slice(0, MOST_NAMED)
    .map((name) => JSON.stringify(name.length > 40 ? `${name.slice(0, 40)}…` : name))
    .join(', ') + (names.length > MOST_NAMED ? ' and more' : '');

/** `row` has been through `field_map`, and `templated` are the fields that a template reads, if there is one. */
export function columnsRead(
  row: Fields,
  fit: Fit | undefined,
  { field_map, image_columns }: Settings,
  templated: readonly string[] | undefined,
  folder: string | undefined,
): ColumnsRead {
  const { prompt = [], gold = [], ...others } = fit?.columns ?? {};
  const parts = {
    prompt: templated ?? (prompt.length > 0 ? prompt : promptColumnsOf(row)),
    ...others,
    gold: [gold].flat().slice(0, 1),
    images: imageColumnsOf(row, image_columns, folder),
  };
  const named = Object.entries(parts).map(
    ([part, columns]) => [part, [columns].flat().map((name) => field_map?.[name] ?? name)] as const,
  );
  return Object.fromEntries(named.filter(([, columns]) => columns.length > 0));
}

/** `settled` is what the whole file showed, such as that its indexes count from 0. */
export function columnsLine(path: string, columns: ColumnsRead, settled: Fields = {}): string {
  const parts = Object.entries(columns).map(([part, names]) => `${part} from ${quoted(names)}`);
  const facts = Object.entries(settled).map(([key, value]) => ` (${key}: ${value})`);
  return `${basename(path)}: ${parts.join('; ')}${facts.join('')}`;
}

/** For a file none of whose rows can be run. */
export function columnsHint(path: string, record: Fields): string {
  const names = Object.keys(record);
  const found = `${basename(path)} has the columns ${quoted(names)}`;
  if (names.some(isPromptColumn)) return found;
  const isTable = Object.values(record).every((cell) => typeof cell === 'string') && !/\.(?:json|parquet)/i.test(path);
  const header = isTable ? '. If those are a task, the file has no header; add one, such as question,answer' : '';
  return `${found}${header}. To read the prompt from a column, add field_map.question=COLUMN`;
}
