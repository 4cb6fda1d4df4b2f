import { wordsOf } from 'ng-gym/toolkit';

export type Grid = readonly (readonly number[])[];

const BOX = '\\boxed{';

/** The value as a grid, if it is rows of whole numbers, all of one length. */
export function asGrid(value: unknown): Grid | undefined {
  const isRow = (row: unknown): row is unknown[] =>
    Array.isArray(row) && row.length > 0 && row.length === (value as Grid)[0]?.length;
  if (!Array.isArray(value) || value.length === 0 || !value.every(isRow)) return undefined;
  const isCell = (cell: unknown): boolean =>
    typeof cell === 'boolean' || Number.isInteger(cell) || (typeof cell === 'string' && /^\d+$/.test(cell));
  return value.every((row) => row.every(isCell)) ? value.map((row) => row.map(Number)) : undefined;
}

/** The lines of single digits from the first box to the last brace, or else in all the text. Other words are passed over. */
export function gridIn(text: string): Grid | undefined {
  const [box, end] = [text.indexOf(BOX), text.lastIndexOf('}')];
  const part = box >= 0 && end > box + BOX.length ? text.slice(box + BOX.length, end) : text;
  const lines = part.replace(/[^\s\p{L}\p{N}_]/gu, '').split('\n');
  return asGrid(lines.map((line) => wordsOf(line).filter((word) => /^\d$/.test(word))).filter((row) => row.length > 0));
}
