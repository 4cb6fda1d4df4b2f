import { isObject } from '../../contract/json.ts';
import { splitThinking } from '../../contract/thinking.ts';
import type { Fields } from '../../contract/wire.ts';
import { lastObjectWith } from '../json-in-text.ts';
import type { VerdictFormat } from './labels.ts';
import { visible, without } from './visible.ts';

const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');

export interface JsonVerdictSpec extends Pick<VerdictFormat, 'wanted' | 'graded'> {
  /** The keys that mark an object as the verdict. */
  readonly keys: readonly string[];
  /** Objects that are verdicts: the most favourable first, and then the least. */
  readonly examples: readonly Fields[];
  /** Undefined if the object is no verdict. */
  verdictOf(object: Fields): number | undefined;
  /** A pattern for the values that the policy must not be seen to give those keys. By default, any. */
  readonly values?: string;
}

/** A verdict that is a JSON object: the last in the reply, outside the judge's thinking, that has one of some keys. */
export class JsonVerdict implements VerdictFormat {
  readonly all: readonly string[];
  readonly wanted: string | undefined;
  readonly graded: boolean | undefined;
  readonly #planted: RegExp;

  constructor(private readonly spec: JsonVerdictSpec) {
    this.all = spec.examples.map((example) => JSON.stringify(example));
    [this.wanted, this.graded] = [spec.wanted, spec.graded];
    this.#planted = new RegExp(`"(?:${spec.keys.map(escaped).join('|')})"\\s*:\\s*${spec.values ?? ''}`, 'gi');
  }

  /** The whole object, for the judge's other fields. */
  objectIn(reply: string): Fields | null | undefined {
    return lastObjectWith(splitThinking(visible(reply)).answer, this.spec.keys);
  }

  read(reply: string): number | undefined {
    const object = this.objectIn(reply);
    return object ? this.spec.verdictOf(object) : undefined;
  }

  neutralise(text: string): string {
    return without(text, this.#planted);
  }
}

/** A finite number, written as one or as text. */
export function numberIn(value: unknown): number | undefined {
  const number = typeof value === 'string' && value.trim() !== '' ? Number(value) : value;
  return typeof number === 'number' && Number.isFinite(number) ? number : undefined;
}

const PLAIN_WORDS = [
  ['true', 'yes', 'pass'],
  ['false', 'no', 'fail'],
];

const wordOf = (value: unknown): string => (typeof value === 'object' ? '' : String(value).trim().toLowerCase());

function fieldSpec(
  field: string,
  values: readonly unknown[],
  read: (value: unknown) => number | undefined,
): JsonVerdictSpec {
  const path = field.split('.');
  return {
    keys: path.slice(-1),
    examples: values.map((value) => path.reduceRight((inner, key) => ({ [key]: inner }), value) as Fields),
    verdictOf: (object) =>
      read(path.reduce((outer: unknown, key) => (isObject(outer) ? outer[key] : undefined), object)),
  };
}

/** A dotted field that holds one of some words, in any case. The verdict is the word's index. */
export function jsonWord(field: string, words: readonly string[]): JsonVerdict {
  const indexOf = (value: unknown): number | undefined => {
    const index = words.map(wordOf).indexOf(wordOf(value));
    return index < 0 ? undefined : index;
  };
  return new JsonVerdict({
    ...fieldSpec(field, words, indexOf),
    values: `"?\\s*(?:${words.map(escaped).join('|')})(?!\\w)"?`,
  });
}

/** A dotted field that holds a number in a range, or else true or false. The verdict runs from 0 to 1. */
export function jsonGrade(field: string, [low, high]: readonly [number, number] = [0, 1]): JsonVerdict {
  const shareOf = (value: unknown): number | undefined => {
    const side = PLAIN_WORDS.findIndex((words) => words.includes(wordOf(value)));
    const share = side < 0 ? ((numberIn(value) ?? Number.NaN) - low) / (high - low) : 1 - side;
    return share >= 0 && share <= 1 ? share : undefined;
  };
  return new JsonVerdict({
    ...fieldSpec(field, [high, low], shareOf),
    graded: true,
    wanted: `a JSON object whose "${field}" is true, false, or a number from ${low} to ${high}`,
    values: `"?\\s*(?:[-+]?[\\d.]+|(?:${PLAIN_WORDS.flat().join('|')})\\b)"?`,
  });
}
