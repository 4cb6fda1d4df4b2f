/** What a server's `shapes` are written with. */
import { BadRow } from '../../contract/failure.ts';
import { inputItems, isMessage, lastUserText } from '../../contract/items.ts';
import { isObject, stringifyJson } from '../../contract/json.ts';
import type { Log } from '../../contract/links.ts';
import type { Columns, Shape } from '../../contract/shape.ts';
import type { Fields, Row } from '../../contract/wire.ts';
import { asText, cellText, parseStructure } from './cell.ts';
import { withRequest } from './request.ts';

/** A heading without what a spreadsheet does to a name: `Expected Answer` is `expected_answer`. */
export const headingOf = (name: string): string => name.toLowerCase().replace(/[\s-]/g, '_');

const isBlank = (value: unknown): boolean =>
  value === undefined || value === null || (typeof value === 'string' && value.trim() === '');

const fieldsIn = (value: unknown): Fields => {
  const fields = typeof value === 'string' ? parseStructure(value) : value;
  return isObject(fields) ? fields : {};
};

/** A column's value. The name may be a path, such as `reward_model.ground_truth`. */
export function cellAt(row: Fields, column: string): unknown {
  if (Object.hasOwn(row, column)) return row[column];
  return column.split('.').reduce((value: unknown, key) => fieldsIn(value)[key], row);
}

/**
 * Those of some columns that a row has a value in, in the order given and as the row spells them.
 * @example filledColumns({ Answer: '4', label: '' }, ['label', 'answer']) // ['Answer']
 */
export function filledColumns(row: Fields, names: readonly string[]): string[] {
  const headings = new Map(Object.keys(row).map((key) => [headingOf(key), key]));
  return names
    .map((name) => (Object.hasOwn(row, name) ? name : (headings.get(name) ?? name)))
    .filter((column) => !isBlank(cellAt(row, column)));
}

const OPTIONS_COLUMN = /^(?:choices|options|(?:choice|option|op)_?[01a]|incorrect_answers?(?:_?1)?|distractor_?1)$/;

/** A column that makes a row multiple choice, if it has one. */
export function optionsColumnOf(row: Fields): string | undefined {
  if ('A' in row && 'B' in row) return 'A';
  const names = Object.keys(row).map(headingOf);
  return filledColumns(row, [...names.filter((name) => OPTIONS_COLUMN.test(name)), 'question.choices'])[0];
}

/** Throws `BadRow` for a multiple-choice row: its gold is an option's index or letter, and its prompt lacks them. */
export function refuseOptions(row: Fields, goldField: string): void {
  const column = optionsColumnOf(row);
  if (!column) return;
  throw new BadRow(
    `"${column}" makes the row multiple choice; use mcqa, or put the options in the prompt and the right one in ${goldField}`,
  );
}

/** Where published sets keep the gold: GSM8K and AIME, OlympiadBench, verl, BBH, and others. */
export const GOLD_COLUMNS: readonly string[] = [
  ...['expected_answer', 'ground_truth', 'answer', 'final_answer', 'reward_model.ground_truth', 'target'],
  ...['correct_answer', 'reference_answer', 'gold_answer', 'gold', 'answerkey'],
];

/** For a shape's `columns`: a row fits if it has a value in one of these. */
export function goldIn(names: readonly string[]): (row: Fields) => Columns | undefined {
  return (row) => {
    const gold = filledColumns(row, names);
    return gold.length > 0 ? { gold } : undefined;
  };
}

function goldText(row: Fields, column: string): string {
  const cell = cellAt(row, column);
  const [gold, ...others] = Array.isArray(cell) ? cell : [cell];
  if (others.length === 0 && !isBlank(gold) && typeof gold !== 'object') return asText(gold);
  const why = others.length > 0 ? ', which may mean any of them or all' : '';
  throw new BadRow(`"${column}" holds ${stringifyJson(cell).slice(0, 80)}${why}; give the one answer, as text`);
}

/** The row with its gold, as text, in `field`. Throws `BadRow` unless its gold columns hold one and the same answer. */
export function withGold(row: Fields, { gold = [] }: Columns, field: string): Fields {
  refuseOptions(row, field);
  const columns = [gold].flat();
  // `field_map` writes to the field itself, which settles the matter.
  const mapped = columns.find((column) => headingOf(column) === field);
  const [first = '', ...others] = mapped ? [mapped] : columns;
  const text = goldText(row, first);
  const rival = others.find((column) => goldText(row, column).trim() !== text.trim());
  if (!rival) return { ...row, [field]: text };
  throw new BadRow(
    `the gold could be "${first}" or "${rival}"; add 'field_map.${field}=${first}' or 'field_map.${field}=${rival}'`,
  );
}

/** The row with a last paragraph in its last user message. A row without a prompt is given as it is. */
export function withClosing(record: Fields, paragraph: string): Fields {
  const row = withRequest(record) as Row;
  const input = row.responses_create_params?.input ? inputItems(row.responses_create_params) : [];
  const at = input.findLastIndex((item) => isMessage(item) && item.role === 'user');
  const message = input[at];
  if (!message || !isMessage(message)) return row;
  const content =
    typeof message.content === 'string'
      ? `${message.content.trimEnd()}\n\n${paragraph}`
      : [...message.content, { type: 'input_text', text: paragraph }];
  const responses_create_params = { ...row.responses_create_params, input: input.with(at, { ...message, content }) };
  return { ...row, responses_create_params };
}

/** The text of the last user message that a row would send. */
export function promptOf(record: Fields): string {
  const params = (withRequest(record) as Row).responses_create_params;
  return params?.input ? lastUserText(params) : '';
}

/** Warns of a column that a question may rest on, and that its prompt lacks. */
export function warnOfPassage(row: Fields, log: Log): void {
  const [column] = row.responses_create_params ? [] : filledColumns(row, ['passage', 'context', 'article']);
  if (!column || promptOf(row).includes(asText(row[column]).trim())) return;
  log.warnOnce(`"${column}" is not shown to the policy; to show it, add 'prompt_template="{${column}} {question}"'`);
}

/** Asks for a boxed answer, unless the row has its own request or its prompt speaks of a box already. */
export function askingForBox(row: Fields, log: Log): Fields {
  warnOfPassage(row, log);
  if (row.responses_create_params || promptOf(row).includes('\\boxed')) return row;
  return withClosing(row, 'Put your final answer in \\boxed{}.');
}

/** For a shape's `columns`: a row fits if one of these holds a text or a number. */
export function plainGoldIn(...names: string[]): (row: Fields) => Columns | undefined {
  return (row) => {
    const gold = filledColumns(row, names).find((column) => {
      const cell = cellAt(row, column);
      return typeof cell !== 'object' || cellText(cell) !== undefined;
    });
    return gold ? { gold } : undefined;
  };
}

/** The shapes of a math server that has its gold in `field`, and reads a boxed answer. */
export function boxedShapes(field: string): Shape<{ readonly log: Log }>[] {
  const read = (row: Fields, columns: Columns, { log }: { readonly log: Log }): Fields =>
    askingForBox(withGold(row, columns, field), log);
  return [
    { columns: plainGoldIn(field) },
    // GSM8K, AIME, verl's Parquet, BBH.
    { columns: goldIn([field, ...GOLD_COLUMNS.filter((name) => name !== field)]), read },
    // MATH.
    { columns: goldIn(['solution']), read },
  ];
}
