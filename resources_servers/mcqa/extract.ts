import { compilePattern } from 'ng-gym/toolkit';
import { isListed } from './hedge.ts';
import { fold, isLetter, letterOfText, type Options } from './options.ts';

export const MODES = [
  'strict_single_letter_boxed',
  'lenient_boxed',
  'lenient_answer_colon',
  'lenient_answer_colon_md',
] as const;

export interface Rules {
  readonly mode: (typeof MODES)[number];
  readonly options: Options;
  readonly patterns: readonly string[];
  /** A row's own words for "Answer:". */
  readonly prefix: string | undefined;
}

/** A place where a reply gives an answer, and the option that it names, if it names one. */
interface Mark {
  readonly at: number;
  readonly letter: string | undefined;
}

const BOX = '\\boxed{';
/** The first four option letters in Arabic and in Bengali. */
const FOREIGN = 'أبجدঅবডঢ';

const latin = (text: string): string =>
  text
    .normalize('NFKC')
    .replace(/[أبجدঅবডঢ]/g, (letter) => ` ${'ABCD'[FOREIGN.indexOf(letter) % 4]}`)
    .trim();

const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

const among = (letter: string | undefined, options: Options): string | undefined =>
  letter && options.has(letter.toUpperCase()) ? letter.toUpperCase() : undefined;

function unwrapped(text: string): string {
  let inner = text.trim();
  while (inner.startsWith('\\text{') && inner.endsWith('}')) inner = inner.slice('\\text{'.length, -1).trim();
  return inner;
}

/** What comes before the brace that closes a box. */
function boxContent(rest: string): string | undefined {
  for (let at = 0, depth = 1; at < rest.length; at++) {
    if (rest[at] === '{') depth++;
    else if (rest[at] === '}' && --depth === 0) return rest.slice(0, at);
  }
  return undefined;
}

function boxedLetter(content: string, options: Options, byText: boolean): string | undefined {
  const [, alone, label] = /^[^A-Za-z]*([A-Z])[^A-Za-z]*$|^([A-Z])\s*[:).-]/.exec(unwrapped(content)) ?? [];
  const letter = among(alone ?? label, options);
  if (letter || !byText) return letter;
  const folded = fold(content);
  // An option of "1" is not within an answer of "12", nor "ion" within "station".
  const isWithin = (own: string): boolean => {
    const [start, end] = [/^[a-z\d]/.test(own) ? '(?<![a-z\\d])' : '', /[a-z\d]$/.test(own) ? '(?![a-z\\d])' : ''];
    return own !== '' && new RegExp(start + escaped(own) + end).test(folded);
  };
  const within = [...options].filter(([, own]) => isWithin(own));
  return letterOfText(unwrapped(content), options) ?? (within.length === 1 ? within[0]?.[0] : undefined);
}

function boxes(text: string, options: Options, byText: boolean): Mark[] {
  const [head = '', ...rests] = text.split(BOX);
  let end = head.length;
  return rests.map((rest) => {
    const at = end + BOX.length;
    end = at + rest.length;
    const content = boxContent(rest);
    return { at, letter: content && boxedLetter(content, options, byText) };
  });
}

function matches(text: string, pattern: string, options: Options): Mark[] {
  return compilePattern(pattern, 'i')
    .findAll(text)
    .flatMap(({ text: whole, start, groups }) => {
      const found = (groups.length > 0 ? (groups.find(Boolean) ?? '') : whole).trim();
      const letter = latin(found).toUpperCase();
      const at = start + whole.lastIndexOf(found);
      if (!isLetter(letter)) return { at, letter: letterOfText(letter, options) };
      // The B of "Answer: Because…" is no answer.
      return /^[a-z]{2}/i.test(text.slice(at, at + 2)) ? [] : { at, letter };
    });
}

function plainLines(text: string, options: Options): Mark[] {
  return [...text.matchAll(/answer\s*:\s*(.+)/gi)].map(({ 0: whole, 1: line = '', index }) => {
    const said = unwrapped(line);
    return { at: index + whole.length - line.length, letter: among(said, options) ?? letterOfText(said, options) };
  });
}

/** The letter that leads a line, or else its last lone capital. None if the line lists several. */
function letterInLine(line: string, options: Options): string | undefined {
  const said = latin(line).replace(/^[*_`\s.,;:]+/, '');
  const lone = [...said.matchAll(/(?<![a-z])[a-z](?![a-z])/gi)].filter(([each]) => among(each, options));
  const lists = lone.some(({ 0: each, index }, place) => {
    const next = lone[place + 1];
    const differs = next !== undefined && next[0].toUpperCase() !== each.toUpperCase();
    return differs && /^(?:[/|&,;]|or|and)?$/i.test(said.slice(index + 1, next.index).trim());
  });
  if (lists) return undefined;
  const leading = /^(?:[a-z](?![a-z\d])|\p{L}$)/iu.exec(said)?.[0];
  return among(leading ?? said.match(/(?<![\p{L}\p{N}])[A-Z](?![\p{L}\p{N}])/gu)?.at(-1), options);
}

function markdownLines(text: string, { options, prefix }: Rules): Mark[] {
  const own = prefix && escaped(prefix.normalize('NFKC'));
  const patterns = [/answer[*_]{0,2}\s*:[*_\s]{0,2}(.+)/gi, ...(own ? [new RegExp(`${own}\\s*(.*)`, 'gi')] : [])];
  return patterns
    .flatMap((pattern) => [...text.matchAll(pattern)])
    .sort((a, b) => a.index - b.index)
    .map(({ 0: whole, 1: line = '', index }) => ({
      at: index + whole.length - line.length,
      letter: letterInLine(line, options),
    }))
    .filter(({ letter }) => letter);
}

/** The letter of the mark that counts. Null if the reply hedges there, and undefined if that mark names no option. */
function decide(text: string, marks: readonly Mark[], options: Options, which = -1): string | null | undefined {
  const { at = 0, letter } = marks.at(which) ?? {};
  if (!letter) return undefined;
  const count = (letters: readonly Mark[]): number => new Set(letters.flatMap((mark) => mark.letter ?? [])).size;
  // Of two options, naming both can be a change of mind. So can coming back to one after weighing them all.
  const marksAll =
    options.size > 2 && count(marks) >= options.size && marks.filter((mark) => mark.letter === letter).length === 1;
  return marksAll || isListed(text, at, letter, options) ? null : letter;
}

/** The option that a reply commits to, or null. A row's own patterns go before the mode. */
export function extractLetter(text: string, rules: Rules): string | null {
  const { mode, options, patterns, prefix } = rules;
  for (const pattern of patterns) {
    const letter = decide(text, matches(text, pattern, options), options);
    if (letter !== undefined) return letter;
  }
  if (mode === 'lenient_answer_colon') return decide(text, plainLines(text, options), options, 0) ?? null;
  if (mode === 'lenient_answer_colon_md') {
    const plain = text.normalize('NFKC');
    const letter = decide(plain, markdownLines(plain, rules), options);
    if (letter !== undefined || !prefix) return letter ?? null;
  }
  return decide(text, boxes(text, options, mode === 'lenient_boxed'), options) ?? null;
}
