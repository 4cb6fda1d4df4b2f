/** The fields of a row that have no place of their own on the page. */

import { isObject, stringifyJson } from '../../contract/json.ts';
import type { Facts } from './api.ts';

const PLACED = new Set([
  ...['responses_create_params', 'response', 'reward', 'traces', 'rubric_evaluations', 'judge_evaluations'],
  ...['agent_ref', 'generated_response', 'mask_sample', 'failure_kind', 'failure_reason', 'id', 'axis'],
  ...['stop_condition', 'extracted_model_output'],
]);
/** Keys whose values are alike in every row, or name a message. */
const BOILERPLATE = /^(?:judge_prompt|type|role|object|status|tool_choice|id|call_id)$/;
const CHARACTERS = 2000;
const ENCODED = /(?:data:image\/\w+;base64,)?[A-Za-z\d+/]{400,2000}[A-Za-z\d+/]*={0,2}/g;

export function clipped(text: string): string {
  const readable = text.slice(0, CHARACTERS * 10).replace(ENCODED, '[encoded data]');
  return readable.length > CHARACTERS ? `${readable.slice(0, CHARACTERS)}…` : readable;
}

function unplaced(fields: unknown): [string, unknown][] {
  const row = isObject(fields) ? fields : {};
  const judged = 'rubric_evaluations' in row;
  const placed = (name: string): boolean =>
    PLACED.has(name) ||
    name.startsWith('_ng_') ||
    (name === 'rubric' && judged) ||
    // MultiChallenge's copy of the prompt.
    (name === 'context' && (judged || 'rubric' in row));
  return Object.entries(row).filter(([name, value]) => !placed(name) && value !== null && value !== undefined);
}

/** `elsewhere` names the fields that a card of this rollout shows. */
export const factsOf = (fields: unknown, elsewhere: readonly string[] = []): Facts =>
  unplaced(fields)
    .filter(([name]) => !elsewhere.includes(name))
    .map(([name, value]) => [name, clipped(typeof value === 'string' ? value : stringifyJson(value))]);

/** Each text and whole number within those fields, under its field's name. */
export function* factWords(fields: unknown): Iterable<readonly [name: string, text: string]> {
  for (const [name, whole] of unplaced(fields)) {
    const waiting = BOILERPLATE.test(name) ? [] : [whole];
    for (const value of waiting) {
      if (typeof value === 'string') yield [name, value.replace(ENCODED, '')];
      else if (Number.isInteger(value)) yield [name, String(value)];
      else if (typeof value === 'object' && value !== null)
        for (const [key, inner] of Object.entries(value)) if (!BOILERPLATE.test(key)) waiting.push(inner);
    }
  }
}
