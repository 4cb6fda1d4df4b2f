/** What every judged server asks of a row. */
import { BadRow } from '../../contract/failure.ts';
import { lastUserText } from '../../contract/items.ts';
import { isObject, stringifyJson } from '../../contract/json.ts';
import type { Log } from '../../contract/links.ts';
import type { Fields, Row } from '../../contract/wire.ts';
import { nearest } from '../../support/nearest.ts';

const ITEM_KEYS = ['question', 'pass_criteria', 'weight', 'points'];
const NUMBER = /^[-+]?(?:\d+\.?\d*|\.\d+)$/;

/** Undefined for a field that is left out, which a table does with an empty cell. */
function numberAt(item: Fields, key: string, place: string): number | undefined {
  const value = item[key] ?? '';
  if (typeof value === 'number') return value;
  const text = typeof value === 'string' ? value.trim().replace('−', '-') : stringifyJson(value);
  if (text === '') return undefined;
  if (NUMBER.test(text)) return Number(text);
  throw new BadRow(`${place}.${key} must be number, such as 2.5 or -8, not ${stringifyJson(value).slice(0, 40)}`);
}

function weightOf(item: Fields, place: string): number | undefined {
  const [weight, points] = ['weight', 'points'].map((key) => numberAt(item, key, place));
  if (weight !== undefined && points !== undefined && weight !== points) {
    throw new BadRow(`${place} has weight ${weight} and points ${points}, which mean the same; keep one`);
  }
  return weight ?? points;
}

function criteriaOf({ pass_criteria }: Fields): unknown {
  const given = pass_criteria ?? 'YES';
  const word = typeof given === 'string' ? given.trim().toUpperCase() : given;
  return word === true || word === 'TRUE' ? 'YES' : word === false || word === 'FALSE' ? 'NO' : word;
}

function nameUnknownFields(item: Fields, place: string, log: Log): void {
  for (const key of Object.keys(item).filter((name) => !ITEM_KEYS.includes(name))) {
    const meant = nearest(key, ITEM_KEYS);
    if (meant && !(meant in item)) throw new BadRow(`${place}.${key} is not a known key; did you mean "${meant}"?`);
    log.warnOnce(`a rubric item's "${key}" is not read; an item has question, pass_criteria, and weight or points`);
  }
}

/** Whether a rubric item has `points`, as opposed to a `weight` or nothing. */
export const hasPoints = (item: unknown): boolean => isObject(item) && (item.points ?? '') !== '';

/**
 * A rubric whose items have a `pass_criteria` of YES or NO, and their `points` as a numeric `weight`. Any other field
 * gets a warning. Throws `BadRow`. What is no list of objects is left for the row's schema to refuse.
 * @example readRubric([{ question: 'Rude?', points: '-8' }], log) // [{ …, pass_criteria: 'YES', weight: -8 }]
 */
export function readRubric(rubric: unknown, log: Log, field = 'rubric'): unknown {
  if (!Array.isArray(rubric)) return rubric;
  const countsPoints = rubric.some(hasPoints);
  return rubric.map((item, index) => {
    if (!isObject(item)) return item;
    const place = `${field}.${index}`;
    nameUnknownFields(item, place, log);
    const weight = weightOf(item, place);
    if (weight === undefined && countsPoints) throw new BadRow(`${place} has no points, and other items do; add them`);
    const { weight: _asWritten, ...rest } = item;
    return { ...rest, pass_criteria: criteriaOf(item), ...(weight !== undefined && { weight }) };
  });
}

/**
 * Throws `BadRow` if a judge would grade a reply without seeing what was asked.
 * @example demandPrompt(lastUserText(task.responses_create_params));
 */
export function demandPrompt(shown: string): void {
  if (shown.trim() !== '') return;
  throw new BadRow(
    'the judge would be sent an empty conversation; put the prompt in the row as "prompt", "question" or "messages" ' +
      '(under verl, which does not pass the prompt on, in extra_info)',
  );
}

/** Throws `BadRow` if a field that the judge must be shown is blank. */
export function demandText(task: Fields, ...fields: readonly string[]): void {
  const blank = fields.find((field) => String(task[field] ?? '').trim() === '');
  if (blank) throw new BadRow(`${blank} is empty, so the judge would have nothing to go by; fill it in`);
}

/** What was asked: a field of the row, or else its last user message. Throws `BadRow` if there is neither. */
export function askedIn(task: Row, field: string): string {
  const asked = (typeof task[field] === 'string' && task[field]) || lastUserText(task.responses_create_params);
  demandPrompt(asked);
  return asked;
}
