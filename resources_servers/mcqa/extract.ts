/** Where each mode looks for the answer. The letter there is read by `leadingChoices`, as in the math server. */
import { leadingChoices, withoutMarkup } from 'ng-gym/math';
import { compilePattern } from 'ng-gym/toolkit';
import { isListed } from './hedge.ts';
import { fold, isLetter, letterOfText, type Options } from './options.ts';

export const MODES = [
  'strict_single_letter_boxed',
  'lenient_any',
  'lenient_boxed',
  'lenient_answer_colon',
  'lenient_answer_colon_md',
  'lenient_answer_is',
] as const;

export interface Rules {
  readonly mode: (typeof MODES)[number];
  readonly options: Options;
  readonly patterns: readonly string[];
  /** A row's own words for "Answer:". */
  readonly prefix: string | undefined;
}

/** The option that some words name: null if they name several, and undefined if none. */
type Choice = string | null | undefined;

/** A place where a reply gives an answer. */
interface Mark {
  readonly at: number;
  readonly letter: Choice;
}

const BOX = /\\boxed ?\{/g;
const ANSWER_COLON = /answer[*_}"]{0,4}\s{0,20}:/gi;
const ANSWER_IS = /answer[*_ ]{1,5}is\b[*_ ]{0,5}:?/gi;
/** How far an answer is read from its mark. */
const REACH = 2000;
const MOST_MARKS = 100;

const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

/** The first and last of a reply's marks, so that a reply of nothing else takes bounded time. */
const bounded = <T>(all: readonly T[]): T[] => all.toSpliced(MOST_MARKS, Math.max(0, all.length - 2 * MOST_MARKS));

const endsOf = (text: string, marker: RegExp): number[] =>
  bounded([...text.matchAll(marker)]).map(({ 0: whole, index }) => index + whole.length);

const firstLine = (text: string): string => text.trimStart().split('\n', 1)[0] ?? '';

/**
 * The option that a line spells out with its own words, which are then no list, as in "D) both (A) and (B)". A letter
 * outside the Latin alphabet needs no words.
 */
function speltOut(line: string, options: Options): string | undefined {
  const [, letter = '', words] = /^[([]?(\p{L})(?:[ :=).\]-]+(.*))?$/u.exec(fold(line)) ?? [];
  const own = options.get(letter.toUpperCase());
  const isSpelt = words ? words === own || words === `${own}.` : own !== undefined && !/[a-z]/.test(letter);
  return isSpelt ? letter.toUpperCase() : undefined;
}

/** The option whose letter opens a text. */
function leadingLetter(text: string, options: Options, boxed = false): Choice {
  const line = firstLine(text);
  const spelt = speltOut(line, options);
  // The B of the option "B cells" is no letter.
  if (spelt || (/\p{L}{2}/u.test(fold(line)) && letterOfText(line, options))) return spelt;
  const [letter = '', other] = leadingChoices(text, { multilingual: true, boxed });
  return other ? null : options.has(letter) ? letter : undefined;
}

/** What comes before the brace that closes a box. */
function boxContent(rest: string): string | undefined {
  for (let at = 0, depth = 1; at < rest.length; at++) {
    if (rest[at] === '{') depth++;
    else if (rest[at] === '}' && --depth === 0) return rest.slice(0, at);
  }
  return undefined;
}

/** The one option whose text a box holds. An option of "1" is not within "12", nor "ion" within "station". */
function optionWithin(content: string, options: Options): Choice {
  const folded = fold(content);
  const isWithin = (own: string): boolean => {
    const [start, end] = [/^[a-z\d]/.test(own) ? '(?<![a-z\\d])' : '', /[a-z\d]$/.test(own) ? '(?![a-z\\d])' : ''];
    return own !== '' && new RegExp(start + escaped(own) + end).test(folded);
  };
  const within = [...options].filter(([, own]) => isWithin(own));
  return letterOfText(content, options) ?? (within.length === 1 ? within[0]?.[0] : undefined);
}

/** A box may hold a formula, so its letter must be no small one, and must stand alone or be closed off as a label. */
const IS_LABEL = /^[^\p{L}\p{N}]*(?:(?:[Oo]ption|[Cc]hoice) [{(]*)?[^\P{L}\p{Ll}](?:[^\p{L}\p{N}]*$|\s*[:).\]}-])/u;

function boxes(text: string, options: Options, byText?: typeof optionWithin): Mark[] {
  const starts = endsOf(text, BOX);
  return starts.map((at, index) => {
    const content = boxContent(text.slice(at, starts[index + 1])) ?? '';
    const letter = IS_LABEL.test(withoutMarkup(content))
      ? leadingLetter(content, options, true)
      : speltOut(content, options);
    return { at, letter: letter === undefined && byText ? byText(content, options) : letter };
  });
}

function matches(text: string, pattern: string, options: Options): Mark[] {
  return bounded(compilePattern(pattern, 'i').findAll(text)).flatMap(({ text: whole, start, groups }): Mark | [] => {
    const found = (groups.length > 0 ? (groups.find(Boolean) ?? '') : whole).trim();
    const at = start + whole.lastIndexOf(found);
    if (!isLetter(found)) return { at, letter: letterOfText(found, options) };
    const rest = text.slice(at, at + REACH);
    // A row with a pattern need not list its options.
    const isKnown = options.has(found.toUpperCase());
    const [letter = found.toUpperCase()] = isKnown ? [] : leadingChoices(found, { multilingual: true });
    if (!/[a-z]/i.test(found)) return { at, letter };
    const named = leadingLetter(rest, isKnown ? options : new Map([[letter, '']]));
    // Neither the B of "Answer: Because…" nor the I of "Answer: I am unsure" is an answer.
    return named === undefined ? [] : { at, letter: named };
  });
}

/** The last lone capital of a line, as in "Answer: it must be B". None if the line denies or lists anything. */
function letterWithin(line: string, options: Options): Choice {
  const capitals = [...line.matchAll(/(?<![\p{L}\p{N}])[A-Z](?![\p{L}\p{N}])/gu)];
  const named = capitals.slice(-10).map(({ index }) => ({ index, letter: leadingLetter(line.slice(index), options) }));
  if (named.some(({ letter }) => letter === null)) return null;
  const last = named.findLast(({ letter }) => letter);
  const clause =
    line
      .slice(0, last?.index)
      .split(/[,;]|\bbut\b/)
      .at(-1) ?? '';
  return /\b(?:no|not|cannot|neither|except)\b|n['’]t\b/i.test(clause) ? undefined : last?.letter;
}

/** The answer after each marker: its leading letter, or else what `otherwise` finds in its line. */
function marked(text: string, markers: readonly RegExp[], options: Options, otherwise: typeof letterWithin): Mark[] {
  const ends = markers.flatMap((marker) => endsOf(text, marker)).sort((a, b) => a - b);
  return ends.map((at, index) => {
    const rest = text.slice(at, Math.min(at + REACH, ends[index + 1] ?? text.length)).replace(/^[\s*_`.,;:]+/, '');
    const letter = leadingLetter(rest, options);
    return { at, letter: letter === undefined ? otherwise(firstLine(rest), options) : letter };
  });
}

/** The choice of the mark that counts, unless the reply hedges there. */
function decide(text: string, marks: readonly Mark[], options: Options, which = -1): Choice {
  const { at = 0, letter } = marks.at(which) ?? {};
  if (!letter) return letter;
  const count = (letters: readonly Mark[]): number => new Set(letters.flatMap((mark) => mark.letter ?? [])).size;
  // Of two options, naming both can be a change of mind. So can coming back to one after weighing them all.
  const marksAll =
    options.size > 2 && count(marks) >= options.size && marks.filter((mark) => mark.letter === letter).length === 1;
  return marksAll || isListed(text, at, letter, options) ? null : letter;
}

const naming = (marks: readonly Mark[]): Mark[] => marks.filter(({ letter }) => letter !== undefined);

function byMode(text: string, { mode, options, prefix }: Rules): Choice {
  if (mode === 'lenient_answer_colon') {
    return decide(text, marked(text, [ANSWER_COLON], options, letterOfText), options, 0);
  }
  if (mode === 'lenient_answer_is' || mode === 'lenient_any') {
    const boxed = boxes(text, options, mode === 'lenient_any' ? letterOfText : undefined);
    const marks = [...marked(text, [ANSWER_COLON, ANSWER_IS], options, letterOfText), ...boxed];
    return decide(
      text,
      naming(marks).sort((a, b) => a.at - b.at),
      options,
    );
  }
  if (mode === 'lenient_answer_colon_md') {
    const own = prefix ? [new RegExp(escaped(prefix.normalize('NFKC')), 'gi')] : [];
    const letter = decide(text, naming(marked(text, [ANSWER_COLON, ...own], options, letterWithin)), options);
    if (letter !== undefined || !prefix) return letter;
  }
  return decide(text, boxes(text, options, mode === 'lenient_boxed' ? optionWithin : undefined), options);
}

/** The option that a reply commits to, or null. A row's own patterns go before the mode. */
export function extractLetter(text: string, rules: Rules): string | null {
  for (const pattern of rules.patterns) {
    const letter = decide(text, matches(text, pattern, rules.options), rules.options);
    if (letter !== undefined) return letter;
  }
  return byMode(text.normalize('NFKC').replace(/\p{Cf}/gu, ''), rules) ?? null;
}
