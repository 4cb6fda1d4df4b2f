import { patternProblem, suggest } from 'ng-gym/toolkit';

/** Reads one of a check's kwargs, or throws with what it must be. */
export type Kind<T> = (value: unknown) => T;

export interface Check {
  readonly kinds: Readonly<Record<string, Kind<unknown>>>;
  readonly follows: (text: string, kwargs: never) => boolean | Promise<boolean>;
  /** What is wrong with kwargs that are each right on their own. */
  readonly conflict?: (kwargs: never) => string | false;
}

type Read<K> = { readonly [Name in keyof K]: K[Name] extends Kind<infer T> ? T : never };

/** A check, with the kwargs that it needs. */
export function check<K extends Record<string, Kind<unknown>>>(
  kinds: K,
  follows: (text: string, kwargs: Read<K>) => boolean | Promise<boolean>,
  conflict?: (kwargs: Read<K>) => string | false,
): Check {
  return { kinds, follows, conflict };
}

function refuse(message: string): never {
  throw new Error(message);
}

const integerFrom =
  (least: number): Kind<number> =>
  (value) =>
    Number.isInteger(value) && Number(value) >= least
      ? Number(value)
      : refuse(`must be an integer of ${least} or more`);

export const Count = integerFrom(0);
export const Place = integerFrom(1);

export const Text: Kind<string> = (value) =>
  typeof value === 'string' && value.trim() ? value : refuse('must be some text');

/** Some data sets wrap a word in a list. */
export const Word: Kind<string> = (value) => Text(Array.isArray(value) && value.length === 1 ? value[0] : value).trim();

export const Letter: Kind<string> = (value) =>
  [...Word(value)].length === 1 ? Word(value).toLowerCase() : refuse('must be one character');

/** A keyword, which is searched for as a regex. */
export const Keyword: Kind<string> = (value) => {
  const problem = patternProblem(`\\b${Word(value)}`);
  return problem ? refuse(`${problem}; put a \\ before each special character`) : Word(value);
};

export const Keywords: Kind<string[]> = (value) =>
  Array.isArray(value) && value.length > 0 ? value.map(Keyword) : refuse('must be a list of one or more words');

export const oneOf =
  (allowed: readonly string[]): Kind<string> =>
  (value) =>
    allowed.find((each) => each === value) ??
    refuse(`cannot be ${JSON.stringify(value)}; ${suggest(String(value), allowed)}`);

export const Relation: Kind<(actual: number, bound: number) => boolean> = (value) =>
  oneOf(['less than', 'at least'])(value) === 'at least'
    ? (actual, bound) => actual >= bound
    : (actual, bound) => actual < bound;
