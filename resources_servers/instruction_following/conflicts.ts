/** Finds the plain reasons why no reply could follow all of a row's instructions. It does not find them all. */
import type { Fields } from 'ng-gym';
import type { Instruction } from './instructions.ts';

export interface Given {
  readonly id: string;
  readonly kwargs: Fields;
  readonly follows: Instruction;
}

const BOUND_KWARGS = ['frequency', 'let_frequency', 'capital_frequency', 'num_sentences', 'num_words', 'N'];

const relationOf = ({ kwargs }: Given): unknown => kwargs.relation ?? kwargs.let_relation ?? kwargs.capital_relation;
const boundOf = ({ kwargs }: Given): number => Number(BOUND_KWARGS.map((key) => kwargs[key]).find(Number.isInteger));
const subjectOf = ({ id, kwargs }: Given): string => `${id} ${kwargs.keyword ?? kwargs.letter}`.toLowerCase();

/** Whether a text that breaks the instruction still does with more around it, and in any case. */
const onlyForbids = (given: Given): boolean =>
  /^punctuation:|:forbidden_words$/.test(given.id) ||
  (relationOf(given) === 'less than' && !/^change_case:/.test(given.id));

/** The texts that an instruction makes a reply contain. A keyword that is a regex spells none. */
function demandedBy({ id, kwargs }: Given): string[] {
  const words = [kwargs.keywords, kwargs.first_word, kwargs.last_word]
    .flat()
    .filter((word) => /^[\p{L} ]+$/u.test(`${word ?? ''}`));
  const phrases = [kwargs.end_phrase, id !== 'new:copy_span_idx' && kwargs.prompt_to_repeat];
  return [...words, ...phrases].filter((text) => typeof text === 'string');
}

function excludes(first: Given, second: Given): boolean {
  if (first.id === 'change_case:english_capital') return second.id === 'change_case:english_lowercase';
  if (onlyForbids(first) && demandedBy(second).some((text) => first.follows(text) === false)) return true;
  const areOpposite = relationOf(first) === 'less than' && relationOf(second) === 'at least';
  return areOpposite && subjectOf(first) === subjectOf(second) && boundOf(first) <= boundOf(second);
}

/** Why the instructions cannot all be followed, if that is plain. */
export function conflictIn(all: readonly Given[]): string | undefined {
  for (const first of all) {
    if (relationOf(first) === 'less than' && boundOf(first) === 0) return `${first.id} asks for less than 0`;
    const second = all.find((other) => excludes(first, other));
    if (second) return `${first.id} forbids what ${second.id} demands`;
  }
  return undefined;
}
