/** Rubrics as people write them down: under any heading, as plain statements, or with a line for each criterion. */
import { BadRow, type Columns, type Fields, isObject, type PlacedRow, type RowContext, type Shape } from 'ng-gym';
import { filledColumns, headingOf, listIn, promptOf, spellingOf } from 'ng-gym/toolkit';
import type { Config } from './config.ts';
import { asStatement } from './rows.ts';

type Context = RowContext<Config>;

const RUBRICS = ['rubric', 'rubrics', 'criteria', 'criterion', 'rubric_item', 'rubric_items'];
const IDS = ['id', 'task_id', 'prompt_id', 'question_id', 'example_id', 'uuid'];
const POINTS = ['points', 'weight', 'score', 'pts', 'point', 'value'];
const OF_AN_ITEM = [...POINTS, 'pass_criteria'];
const BULLET = /^(?:[-*•]|\d+[.)])\s+/;
const POINTS_IN_WORDS = /\d\s*(?:points?|pts?)\b\W*$|^[([]?[+−-]\d+\b|[([][+−-]?\d+[)\]]\W*$|^[([]\d+[)\]]/i;

/** Each criterion in a cell of text. */
function criteriaIn(cell: string, column: string): string[] {
  const lines = cell.split(/\r\n?|\n/).flatMap((line) => line.trim() || []);
  const fix = 'give each criterion a line of the sheet, with its points in a column "points"';
  if (/^\[\s*[{"']/.test(lines[0] ?? ''))
    throw new BadRow(`"${column}" begins as a list that cannot be read, so it may be cut off; save it again as JSON`);
  if (lines.length > 1 && !lines.every((line) => BULLET.test(line)))
    throw new BadRow(`"${column}" has several lines, which may be one criterion or many; ${fix}`);
  return lines.map((line) => line.replace(BULLET, '')).map((criterion) => withoutPoints(criterion, column));
}

function withoutPoints(criterion: string, column: string): string {
  if (!POINTS_IN_WORDS.test(criterion)) return criterion;
  throw new BadRow(`a criterion in "${column}" has points within its words; put them apart, as "points"`);
}

/** An item under any of its fields' names. What is not known stays, to be named when the rubric is read. */
function itemOf(given: unknown, column: string): unknown {
  if (typeof given === 'string') return { question: asStatement(withoutPoints(given, column)) };
  if (!isObject(given)) return given;
  const fields = Object.entries(given).flatMap(([key, value]): [string, unknown][] => {
    const name = headingOf(key);
    if (name === 'tags' || value === null) return [];
    if (RUBRICS.includes(name) && typeof value === 'string') return [['question', asStatement(value)]];
    return [[name !== 'weight' && POINTS.includes(name) ? 'points' : name, value]];
  });
  return Object.fromEntries(fields);
}

function itemsOnLine(line: Fields, column: string): unknown[] {
  const own = Object.fromEntries(filledColumns(line, OF_AN_ITEM).map((name) => [name, line[name]]));
  const cell = String(line[column]);
  if (Object.keys(own).length === 0) return criteriaIn(cell, column).map((criterion) => itemOf(criterion, column));
  // With points of its own, a line is one criterion however it is written.
  return [itemOf({ ...own, [headingOf(column) === 'question' ? 'question' : 'criterion']: cell.trim() }, column)];
}

/** The column with a line's criterion. `question` is one only beside a prompt, and a field of an item. */
function criterionOf(line: Fields): string | undefined {
  const headings = Object.keys(line).map(headingOf);
  const asks = headings.includes('prompt') && OF_AN_ITEM.some((name) => headings.includes(name));
  return filledColumns(line, [...RUBRICS, ...(asks ? ['question'] : [])]).find(
    (name) => typeof line[name] === 'string',
  );
}

/** A line without the fields of its item. */
function taskOn(line: Fields): Fields {
  const column = criterionOf(line);
  const isOfItem = (name: string): boolean => name === column || OF_AN_ITEM.includes(headingOf(name));
  return Object.fromEntries(Object.entries(line).filter(([name]) => !isOfItem(name)));
}

/** Lines with one id, or without ids one prompt, are one task. A line with only a criterion goes on with the task above it. */
function joinLines(lines: readonly PlacedRow[], { log }: Context): PlacedRow[] {
  const tasks = new Map<string, { place: string; row: Fields; rubric: unknown[]; problem?: string }>();
  let key = '';
  for (const { place, row: line } of lines) {
    const [id] = filledColumns(line, IDS);
    const [row, column] = [taskOn(line), criterionOf(line)];
    const prompt = spellingOf(promptOf(row));
    const cells = filledColumns(row, Object.keys(row)).map((name) => row[name]);
    if (cells.length > 0)
      key = spellingOf(JSON.stringify(id ? String(line[id]).trim() : [row.system, prompt || cells]));
    const task = tasks.get(key) ?? { place, row, rubric: [] };
    tasks.set(key, task);
    const first = spellingOf(promptOf(task.row));
    if (prompt && !first) task.row = row;
    try {
      if (prompt && first && prompt !== first)
        throw new BadRow('the id is the same, and the prompt is not; give each task an id of its own');
      if (!column) throw new BadRow('the criterion is missing; add it, or remove the line');
      task.rubric.push(...itemsOnLine(line, column));
    } catch (error) {
      if (!(error instanceof BadRow)) throw error;
      task.problem ??= place === task.place ? error.message : `in ${place}, ${error.message}`;
    }
    for (const name of filledColumns(row, Object.keys(row))) {
      if (spellingOf(JSON.stringify(row[name])) === spellingOf(JSON.stringify(task.row[name]) ?? '')) continue;
      if (name !== id && row[name] !== promptOf(row))
        log.warnOnce(
          `"${name}" differs between a task's lines, and is not read; a line has a criterion and its points`,
        );
    }
  }
  return [...tasks.values()].map(({ place, row, rubric, problem }) => ({ place, row: { ...row, rubric }, problem }));
}

function listedIn(row: Fields, fits: (item: unknown, column: string) => boolean): Columns | undefined {
  const rubric = filledColumns(row, RUBRICS).find((column) => {
    const items = listIn(row[column]);
    return items?.length && items.every((item) => fits(item, column));
  });
  return rubric ? { rubric } : undefined;
}

const isOwnItem = (item: unknown, column: string): boolean =>
  isObject(item) &&
  (column === 'rubrics'
    ? 'criterion' in item && 'points' in item
    : headingOf(column) === 'rubric' && 'question' in item);

export const SHAPES: readonly Shape<Context>[] = [
  // Ours and NeMo Gym's, and HealthBench.
  { columns: (row) => listedIn(row, isOwnItem) },
  // MultiChallenge.
  {
    columns(row) {
      const [rubric] = filledColumns(row, ['target_question', 'metadata.rubric']);
      return rubric ? { prompt: filledColumns(row, ['conversation']), rubric } : undefined;
    },
  },
  // A list under another heading, or of plain statements.
  {
    columns: (row) => listedIn(row, () => true),
    read(row, { rubric }) {
      const { [String(rubric)]: items, ...rest } = row;
      return { ...rest, rubric: listIn(items)?.map((item) => itemOf(item, String(rubric))) };
    },
  },
  // A line for each criterion.
  {
    columns(row) {
      const rubric = criterionOf(row);
      return rubric ? { rubric, points: filledColumns(row, POINTS) } : undefined;
    },
    read: (row, { rubric }) => ({ ...taskOn(row), rubric: itemsOnLine(row, String(rubric)) }),
    join: joinLines,
  },
];
