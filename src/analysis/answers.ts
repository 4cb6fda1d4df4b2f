/** The answers in a row that some other program wrote. */
import { BadRow } from '../contract/failure.ts';
import { assistantMessage, responseOf } from '../contract/items.ts';
import { isObject } from '../contract/json.ts';
import type { ChatCompletion, Fields, ModelResponse } from '../contract/wire.ts';
import { chatFault, fromChatCompletion } from '../models/dialects/chat/reply.ts';
import { parseStructure } from '../runtime/rows/cell.ts';
import { asName, fieldAt, plainName, responseIn } from './fields.ts';
import { isFailure } from './run.ts';

const ANSWER_COLUMNS = [
  ...['response', 'responses', 'completion', 'completions', 'model_answer', 'model_response', 'model_output'],
  ...['generated_response', 'generation', 'prediction', 'output'],
];
/** Beside one of these, `answer` is the policy's. Alone, it is likelier the right one. */
const GOLD_COLUMNS = ['expected_answer', 'ground_truth', 'rubric', 'rubrics', 'target_question'];

/** A column's name as the row spells it. */
export const columnNamed = (row: Fields, name: string): string | undefined =>
  name in row ? name : Object.keys(row).find((key) => plainName(key) === plainName(name));

/** The column with the policy's answer. With `answersOnly`, the file is known to hold no gold answers. */
export function answerColumn(row: Fields, answersOnly = false): string | undefined {
  const isPolicys = answersOnly || GOLD_COLUMNS.some((name) => columnNamed(row, name));
  const names = isPolicys ? [...ANSWER_COLUMNS, 'answer', 'answers'] : ANSWER_COLUMNS;
  return names.map((name) => columnNamed(row, name)).find(Boolean);
}

/** A failed rollout's answer counts only if all that failed was its scoring. */
export function isUnfinished(row: Fields): boolean {
  if ('_ng_failure_answer_complete' in row) return !row._ng_failure_answer_complete;
  if (!isFailure(row)) return false;
  const onlyScoring = /^(?:judge|verifier)_/.test(String(row.failure_kind ?? row._ng_failure_class));
  return !(onlyScoring && responseIn(row)?.output.length);
}

function asResponse(value: unknown, row: Fields, column: string): ModelResponse | undefined {
  if (value === undefined || value === null) return undefined;
  const model = asName(row.model) ?? 'recorded';
  if (typeof value !== 'object') return responseOf(model, [assistantMessage(String(value))]);
  const whole = responseIn({ response: value });
  if (whole) return responseOf(model, whole.output, whole);
  if (isObject(value) && value.choices) {
    const fault = chatFault(value);
    if (fault) throw new BadRow(`${column} is no answer: its endpoint ${fault.message}`);
    return fromChatCompletion(value as ChatCompletion, { input: [] }, false);
  }
  if (isObject(value) && typeof value.content === 'string') return asResponse(value.content, row, column);
  throw new BadRow(`${column} is neither text, a Response nor a chat completion; give one, or a list of them`);
}

/** One entry an attempt, undefined where it gave no answer. Throws `BadRow`. */
export function answersIn(row: Fields, column: string, inTable: boolean): (ModelResponse | undefined)[] {
  const cell = fieldAt(row, column);
  // A table holds a list of attempts or a Response as text. Any other JSON there is what the model wrote.
  const parsed = inTable && typeof cell === 'string' ? parseStructure(cell) : undefined;
  const isList = Array.isArray(parsed) && /^RESPONSE$|s$/.test(column);
  const value = isList || responseIn({ response: parsed }) ? parsed : cell;
  const attempts = Array.isArray(value) && value.length > 0 ? value : [Array.isArray(value) ? null : value];
  if (attempts.some((attempt) => isObject(attempt) && attempt.role && attempt.role !== 'assistant')) {
    throw new BadRow(`${column} is a conversation; give only the policy's answer, or a list of its attempts`);
  }
  return attempts.map((attempt) => asResponse(attempt, row, column));
}
