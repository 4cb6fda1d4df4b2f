/** The built-in checks. Each gives 1 or 0, but for the length penalty, which runs from 0 down to -1. */
import {
  BadRow,
  Failure,
  type Fields,
  lastMessage,
  type ModelResponse,
  reasoningOf,
  type Static,
  splitThinking,
  textOf,
} from 'ng-gym';
import { extractAnswer } from 'ng-gym/math';
import { compilePattern, isSheetError, suggest } from 'ng-gym/toolkit';
import type { Component, ExactMatch, Format, LengthPenalty, Regex } from './config.ts';

export interface Attempt {
  readonly task: Fields;
  readonly answer: string;
  readonly response: ModelResponse;
}

/** The answers that a row accepts. Throws `BadRow` if it has none. */
function acceptedAnswers(task: Fields, field: string): string[] {
  if (!Object.hasOwn(task, field)) {
    throw new BadRow(`exact_match reads "${field}", which the row lacks; ${suggest(field, Object.keys(task))}`);
  }
  const values = [task[field]].flat();
  const texts = values.map((value) => (typeof value === 'object' ? '' : String(value).trim()));
  if (texts.length > 0 && !texts.includes('')) return texts;
  throw new BadRow(`${field} must be a text that is not empty, a number, or a list of them`);
}

/** Throws `BadRow` unless the row has an answer that could match. */
export function demandMatchable({ field, extract, ignore_case }: Static<typeof ExactMatch>, task: Fields): void {
  const answers = acceptedAnswers(task, field);
  const first = `${field} ${JSON.stringify(answers[0]?.slice(0, 200))}`;
  if (!Array.isArray(task[field]) && answers.every(isSheetError)) {
    throw new BadRow(`${first} stands for a missing value; give the answer, in a list if it is this`);
  }
  if (extract && !answers.some((answer) => compilePattern(extract, ignore_case ? 'i' : '').mayCapture(answer))) {
    throw new BadRow(`exact_match.extract cannot capture ${first}; widen the regex, or give the answer alone`);
  }
}

function exactMatch({ field, extract, ignore_case }: Static<typeof ExactMatch>, { task, answer }: Attempt): boolean {
  const found = extract
    ? compilePattern(extract, ignore_case ? 'i' : '')
        .findAll(answer)
        .at(-1)
    : undefined;
  const given = extract ? (found?.groups.find((group) => group !== undefined) ?? found?.text ?? '') : answer;
  const fold = (text: string): string => (ignore_case ? text.toLowerCase() : text).normalize('NFC').trim();
  return acceptedAnswers(task, field).map(fold).includes(fold(given));
}

function matches({ pattern, ignore_case, full_match }: Static<typeof Regex>, answer: string): boolean {
  const compiled = compilePattern(pattern, ignore_case ? 'i' : '');
  return Boolean(full_match ? compiled.fullMatch(answer) : compiled.search(answer));
}

function isJson(text: string): boolean {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === 'object' && value !== null;
  } catch {
    return false;
  }
}

/** An endpoint may have moved the thinking into an item of its own. */
function hasThinking(response: ModelResponse): boolean {
  const apart = response.output.some((item) => item.type === 'reasoning' && reasoningOf(item).trim() !== '');
  return apart || splitThinking(textOf(lastMessage(response)?.content)).thinking !== '';
}

const FORMATS: Record<Static<typeof Format>, (attempt: Attempt) => boolean> = {
  boxed: ({ answer }) => extractAnswer(answer, { requireBoxed: true }) !== null,
  json: ({ answer }) => isJson(answer),
  answer_tag({ answer }) {
    const [, rest = '', ...others] = answer.split('<answer>');
    const [content = '', ...after] = rest.split('</answer>');
    return others.length === 0 && content.trim() !== '' && after.length === 1 && after[0] === '';
  },
  think: ({ answer, response }) => answer !== '' && hasThinking(response),
};

function lengthOf(unit: Static<typeof LengthPenalty>['unit'], { answer, response }: Attempt): number {
  if (unit === 'characters') return [...answer].length;
  if (unit === 'words') return answer.match(/\S+/g)?.length ?? 0;
  if (response.usage) return response.usage.output_tokens;
  throw new Failure('verifier_error', 'the response has no usage to count tokens by; set unit: characters');
}

function lengthPenalty({ unit, free, limit }: Static<typeof LengthPenalty>, attempt: Attempt): number {
  const excess = lengthOf(unit, attempt) - free;
  return excess <= 0 ? 0 : -Math.min(1, excess / (limit - free));
}

/** The score of a component that is not a server. */
export function runCheck({ exact_match, regex, format, length_penalty }: Component, attempt: Attempt): number {
  if (length_penalty) return lengthPenalty(length_penalty, attempt);
  if (exact_match) return Number(exactMatch(exact_match, attempt));
  if (regex) return Number(matches(regex, attempt.answer));
  return Number(FORMATS[format as Static<typeof Format>](attempt));
}
