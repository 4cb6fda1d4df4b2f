import { UsageError } from '../../contract/failure.ts';
import type { Fields } from '../../contract/wire.ts';
import { suggest } from '../../support/nearest.ts';
import { answerIn, asName, fieldAt, promptIn } from '../fields.ts';
import type { Rollout, Run } from '../run.ts';

/** What a spreadsheet takes for the start of a formula, in full width too, after anything that it would skip. */
const FORMULA = /^[\t\r\n]|^[\s\p{C}]*[=+\-@＝＋－＠]/u;
/** Where `;` is the list separator, a spreadsheet starts a new cell after one, whatever the quotes. */
const SPLIT_FORMULA = /([;\t])(?=[ "]*(?:[=@]|[+-][^\s\d]|[+-][\d.]+[-+*/&^|(]))/g;

/** A value as one cell. Text that could be a formula gets a leading apostrophe; numbers stay numbers. */
function csvCell(value: unknown): string {
  if (typeof value === 'number' || typeof value === 'bigint' || typeof value === 'boolean') return String(value);
  const text = asName(value)?.replace(SPLIT_FORMULA, "$1'");
  if (text === undefined) return '';
  return `"${FORMULA.test(text) ? "'" : ''}${text.replaceAll('"', '""')}"`;
}

const csvLine = (cells: readonly unknown[]): string => `${cells.map(csvCell).join(',')}\r\n`;

/** The columns that every export has. A failure's reward is empty, never 0. */
const MAIN: Readonly<Record<string, (rollout: Rollout) => unknown>> = {
  task_index: ({ task }) => (/^\d+$/.test(task) ? Number(task) : task),
  rollout_index: ({ repeat }) => repeat,
  reward: ({ reward }) => reward,
  failure_kind: ({ failure }) => failure?.kind,
  failure_reason: ({ failure }) => failure?.reason,
  last_user_message: ({ row }) => promptIn(row).findLast(({ role }) => role === 'user')?.text,
  response: ({ row }) => answerIn(row),
};
const REDUNDANT = /^(?:_ng_.*|mask_sample|generated_response|context)$/;

const scalarsOf = (row: Fields): string[] =>
  Object.keys(row).filter((key) => typeof row[key] !== 'object' && !REDUNDANT.test(key));

/** A header, then a line for each rollout. The columns are the given dotted fields, or the main ones and each scalar. */
export async function* csvLines(
  run: Run,
  { columns }: { readonly columns?: readonly string[] },
): AsyncIterable<string> {
  const found = new Set(Object.keys(MAIN));
  for await (const { row } of run) {
    for (const name of scalarsOf(row)) found.add(name);
    for (const name of columns ?? []) if (fieldAt(row, name) !== undefined) found.add(name);
  }
  const unknown = columns?.find((name) => !found.has(name));
  if (unknown !== undefined)
    throw new UsageError(`--columns ${unknown}: no rollout has it; ${suggest(unknown, found)}`);
  const names = columns ?? [...found];
  yield csvLine(names);
  for await (const rollout of run) {
    yield csvLine(
      names.map((name) => (Object.hasOwn(MAIN, name) ? MAIN[name]?.(rollout) : fieldAt(rollout.row, name))),
    );
  }
}
