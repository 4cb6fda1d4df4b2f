/** What a stored row holds. Rows come from any program, so nothing here takes their shape on trust. */
import { createHash } from 'node:crypto';
import { answerOf, textOf } from '../contract/items.ts';
import { isObject, stringifyJson } from '../contract/json.ts';
import type { ContentPart, Fields, ModelResponse } from '../contract/wire.ts';
import { agentOf } from '../runs/summary.ts';

export { seatOf, tracesIn } from '../runs/summary.ts';

/** Fields that name a task, the likeliest first. */
export const ID_FIELDS = [
  ...['id', 'task_id', 'QUESTION_ID', 'question_id', 'uuid', 'uid', 'prompt_id', 'problem_id', 'instance_id'],
  ...['example_id', 'unique_id', 'ID', 'metadata.taskId', 'metadata.task_id', 'metadata.id'],
];

export const hashOf = (value: unknown): string =>
  createHash('sha1').update(stringifyJson(value)).digest('hex').slice(0, 16);

/** The objects in a list. Anything else has none. */
export const objectsIn = (value: unknown): Fields[] => (Array.isArray(value) ? value.filter(isObject) : []);

/** The value at a dotted path. A field whose own name has dots comes first. */
export function fieldAt(row: Fields, path: string): unknown {
  if (Object.hasOwn(row, path)) return row[path];
  let value: unknown = row;
  for (const key of path.split('.')) {
    value = typeof value === 'object' && value && Object.hasOwn(value, key) ? (value as Fields)[key] : undefined;
  }
  return value;
}

/** A column's name without the case and the spaces that a spreadsheet gives it: `Rollout Index` is `rollout_index`. */
export const plainName = (key: string): string =>
  key
    .trim()
    .toLowerCase()
    .replace(/[\s-]+/g, '_');

/** A value as text, so that 7 in one file equals "7" in another. Undefined for null, absent and empty. */
export function asName(value: unknown): string | undefined {
  if (value === undefined || value === null || value === '') return undefined;
  return typeof value === 'object' ? stringifyJson(value) : String(value);
}

/** The group of the rows that lack the field of `--by`. */
export const NO_VALUE = '(none)';

/** A row's value for `--by`. `agent` and `environment` mean the agent that made it, unless the row has such a field. */
export function groupIn(row: Fields, field: string): string | undefined {
  const isAgent = ['agent', 'environment', 'env', 'agent_ref'].includes(field) && typeof row[field] !== 'string';
  return (isAgent && agentOf(row)) || asName(fieldAt(row, field));
}

/** A finite number, which a table may hold as text. */
export function asNumber(value: unknown): number | undefined {
  const readable = typeof value === 'string' ? value.trim() !== '' : typeof value !== 'object';
  return readable && Number.isFinite(Number(value)) ? Number(value) : undefined;
}

/** The task's own id, if the row has one. */
export function idOf(row: Fields): string | undefined {
  for (const field of ID_FIELDS) {
    const id = asName(fieldAt(row, field));
    if (id !== undefined) return id;
  }
  return undefined;
}

const isPart = (part: unknown): part is ContentPart =>
  isObject(part) && typeof (part.text ?? part.refusal ?? '') === 'string';

/** The row's Response, if it has a well-formed one. */
export function responseIn({ response }: Fields): ModelResponse | undefined {
  const sound = (item: unknown): boolean =>
    isObject(item) &&
    (Array.isArray(item.content) ? item.content.every(isPart) : typeof (item.content ?? '') === 'string');
  const wellFormed = isObject(response) && Array.isArray(response.output) && response.output.every(sound);
  return wellFormed ? (response as ModelResponse) : undefined;
}

/** The policy's last message, without its thinking. */
export function answerIn(row: Fields): string | undefined {
  const response = responseIn(row);
  return response ? answerOf(response) : typeof row.response === 'string' ? row.response : undefined;
}

/** The row's prompt as it is stored: text, or a list of messages. */
export const inputIn = (row: Fields): unknown =>
  fieldAt(row, 'responses_create_params.input') ?? row.messages ?? row.prompt ?? row.question;

/** The messages of the row's prompt, as roles and plain text, however each was spelt. */
export function promptIn(row: Fields): { readonly role: string; readonly text: string }[] {
  const input = inputIn(row);
  return objectsIn(typeof input === 'string' ? [{ role: 'user', content: input }] : input)
    .filter(({ role }) => typeof role === 'string')
    .map(({ role, content }) => ({
      role: String(role),
      text: textOf(typeof content === 'string' ? content : (objectsIn(content) as unknown[]).filter(isPart)).trim(),
    }));
}

/** Identifies a prompt. Undefined if the row has none. */
export function promptHash(row: Fields): string | undefined {
  const messages = promptIn(row);
  return messages.length > 0 ? hashOf(messages) : undefined;
}

/** A short name for a task: its id, or else how its last question begins. */
export function titleOf(row: Fields): string | undefined {
  const title = idOf(row) ?? promptIn(row).findLast(({ role }) => role === 'user')?.text;
  // A copy, because a slice would keep the whole prompt in memory.
  return title && Buffer.from(title.slice(0, 80)).toString();
}
