/** The ways in which a row lists its options. */
import { BadRow, type Fields, isObject, stringifyJson } from 'ng-gym';
import { cellAt, filledColumns, headingOf, listIn, promptOf } from 'ng-gym/toolkit';

export interface Option {
  /** What the row calls it, if anything. */
  readonly label?: string;
  /** Empty where a table pads a short question. */
  readonly text: string;
}

/** Finds the columns that hold a row's options, and reads them. */
export interface Layout {
  columns(row: Fields): string[];
  options(row: Fields, columns: readonly string[]): Option[];
}

export const letterAt = (index: number): string => String.fromCharCode(65 + index);

function textIn(value: unknown, column: string): string {
  if (typeof value !== 'object' || value === null) return String(value ?? '').trim();
  throw new BadRow(`an option in "${column}" is ${stringifyJson(value).slice(0, 60)}; give each as text`);
}

/** `A) red`, where every option begins with its own letter, is `red`. */
function unlettered(options: Option[]): Option[] {
  const texts = options.map(({ text }, at) => new RegExp(`^\\(?${letterAt(at)} ?[.):] *(.+)`, 's').exec(text)?.[1]);
  return texts.every(Boolean) ? texts.map((text) => ({ text: text as string })) : options;
}

function optionsIn(cell: unknown, column: string): Option[] {
  const option = (label: unknown, text: unknown): Option => ({
    label: textIn(label, column),
    text: textIn(text, column),
  });
  const value = listIn(cell) ?? cell;
  if (isObject(value)) {
    const { label, text } = value;
    if (Array.isArray(label) && Array.isArray(text)) return text.map((each, at) => option(label[at], each));
    return 'text' in value ? [option(label, text)] : Object.entries(value).map(([key, each]) => option(key, each));
  }
  if (!Array.isArray(value)) {
    throw new BadRow(
      `"${column}" is no list; write it as ["red", "blue"], or give each option a column: A, B and so on`,
    );
  }
  // Parquet gives every `{"A": "red"}` all the letters of its column, with null for the others.
  if (value.every(isObject)) return value.flatMap((item) => optionsIn(item, column)).filter(({ text }) => text);
  return unlettered(value.map((item) => ({ text: textIn(item, column) })));
}

/** One column: a list of texts or of `{label, text}`, parallel lists of those, or texts by letter. */
export const inOneColumn = (...names: string[]): Layout => ({
  columns: (row) => filledColumns(row, names).slice(0, 1),
  options: (row, [column = '']) => optionsIn(cellAt(row, column), column),
});

const SERIES = /^((?:(?:choice|option|op|answer|ans)_?)?)([a-z]|\d\d?)$/;

/** A column each, such as `A`, `B`, `C` or `choice0`, `choice1`. */
export const inSeries: Layout = {
  columns(row) {
    const named = new Map(Object.keys(row).map((column) => [headingOf(column), column]));
    for (const heading of named.keys()) {
      const [, stem = '', first = ''] = SERIES.exec(heading) ?? [];
      if (!/^[a01]$/.test(first) || (first === '1' && named.has(`${stem}0`))) continue;
      const nth = (at: number): string | undefined =>
        named.get(stem + (first === 'a' ? letterAt(at).toLowerCase() : Number(first) + at));
      const series: string[] = [];
      for (let next = nth(0); next; next = nth(series.length)) series.push(next);
      if (series.length > 1) return series;
    }
    return [];
  },
  options: (row, columns) => unlettered(columns.map((column) => ({ text: textIn(row[column], column) }))),
};

const RIGHT = ['correct_answer', 'correct', 'answer'];
const WRONG = /^(?:(?:incorrect|wrong)(?:_answers?)?|distractors?)_?\d*$/;

/** The right answer in one column, and the wrong ones in others or in a list. The right one comes first. */
export const rightAndWrong: Layout = {
  columns(row) {
    const [right] = filledColumns(row, RIGHT);
    const wrong = Object.keys(row).filter((column) => WRONG.test(headingOf(column)));
    return right && wrong.length > 0 ? [right, ...wrong] : [];
  },
  options: (row, columns) =>
    columns
      .flatMap((column) => {
        const cells = (/s$/i.test(column) && listIn(row[column])) || [row[column]];
        return cells.map((cell) => ({ text: textIn(cell, column) }));
      })
      .filter(({ text }) => text),
};

/** The lines that letter options at the end of a text: `(A) red`, `(B) blue`. */
export function letteredIn(prompt: string): Option[] {
  let options: Option[] = [];
  for (const [, label = '', text = ''] of prompt.matchAll(/^[ \t]*\(?([A-Z])[.):][ \t]+(.*)$/gm)) {
    if (label === 'A') options = [];
    if (label === letterAt(options.length)) options.push({ label, text: text.trim() });
  }
  return options;
}

const PAIRS = [
  ['Yes', 'No'],
  ['True', 'False'],
];

/** No column: the prompt lists them, with letters or under `Options:`; or the gold is one of a pair such as Yes and No. */
export function optionsInPrompt(row: Fields, gold: unknown): Option[] {
  const prompt = promptOf(row);
  const lettered = letteredIn(prompt);
  if (lettered.length > 1) return lettered;
  const dashed = /^Options:((?:\r?\n- .*)+)\s*$/m.exec(prompt)?.[1]?.split(/\n- /).slice(1);
  const pair = PAIRS.find((words) => words.some((word) => word.toLowerCase() === String(gold).trim().toLowerCase()));
  return (dashed ?? pair ?? []).map((text) => ({ text: text.trim() }));
}
