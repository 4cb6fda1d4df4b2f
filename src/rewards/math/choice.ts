import { TRANSLATED_MARKER } from './extract/answer-words.ts';
import { visibleReply } from './extract/reply.ts';
import { UnreadableGoldError, type Verdict } from './verdict.ts';

export interface ChoiceOptions {
  /** Also accept answer words in other languages, and Arabic and Bengali option letters. */
  readonly multilingual?: boolean;
}

/** Stands for the opening of a box once LaTeX is stripped. It is a private-use character, removed from input. */
const BOX = '\ue000';
const WINDOW = 200;
/** How much of the end of a reply is searched. */
const TAIL = 200_000;
const MAX_MARKERS = 200;
const LOCAL_LETTERS = new Map([...'أبجد', ...'অবডঢ'].map((letter, at) => [letter, 'ABCD'[at % 4] ?? letter]));
const ENGLISH_MARKER = `(?<![a-z])answer(?:"?[ \\t]{0,20}:|\\s{1,4}is\\b[ \\t]{0,4}:?)|${BOX}`;
const ENGLISH = new RegExp(ENGLISH_MARKER, 'gi');
const MULTILINGUAL = new RegExp(`${ENGLISH_MARKER}|${TRANSLATED_MARKER}`, 'gi');

/** A letter, unless it begins a word. Korean and Japanese endings and Chinese text attach without a space. */
const LETTER = String.raw`([A-Za-zأبجدঅবডঢ])(?![\p{sc=Latin}\p{sc=Arabic}\p{sc=Bengali}\p{sc=Cyrillic}\p{sc=Devanagari}\p{M}\d]|['’-]\p{L}{2}|['’][a-z]|\.[a-z]\.)`;
const OPEN = String.raw`[\s(\[{<"'“「『【${BOX}]*`;
const CLOSE = String.raw`[ \t)\]}>"'”」』】]*`;
const FIRST = new RegExp(
  `^[:\\s]*(?:- |(?:clearly|therefore|thus|indeed|definitely) )?${OPEN}(?:(?:[Oo]ption|[Cc]hoice|[Ll]etter) ${OPEN})?${LETTER}`,
  'u',
);
const JOINER = String.raw`(?:[,;/&+|?、،・]|\b(?:or|and|vs|as well as|maybe|perhaps|possibly|OR|AND|ou|oder|und|et|atau|dan|au|na|tabi|ati|oppure|bien|[oye](?= ))\b|或者?|和|与|及|혹은|এবং|অথবা|または|と|か|또는|와|과|أو|و|বা|या|और)`;
const SECOND = new RegExp(`^${CLOSE}((?:${JOINER}[ \\t]*){0,3})[ \\t(\\[{${BOX}]*(?:[Oo]ption )?${LETTER}`, 'u');
/** More letters after a stop, a dash or a line break, or with their own option text. */
const MORE_LETTERS =
  /^(?:\.? (?:or|and) \(?[A-J]\)?\.?(?:\n|$)|[-–][B-J]\.?(?:\n|$)|[).]?[ \t]*\n\(?[A-J][).]?[ \t]*(?:\n|$)|\) [^\n(]{1,40}[,;] \(?[B-J]\) (?!is ))/;
const LATER_ALTERNATIVE =
  /^(?:(?!\b(?:[Bb]oth|because|since|as|while|whereas|not|unlike)\b)[^\n.]){0,80}?\b(?:or|and) (?:maybe |perhaps |possibly )?(?:\([A-J]\)|[A-J]\))/;
/** Words that can follow the option A or I, but not the article or the pronoun. */
const AFTER_LETTER =
  /^ (?:is|because|since|as|or|and|which|with|for|but|seems|was the|porque|pois|parce|perch|weil|karena|ist|est|es)\b/;

function plainText(text: string): string {
  return text
    .normalize('NFKC')
    .replace(/[\u200b-\u200f\u202a-\u202e\u2060-\u2069\u061c\ufeff\u00ad\ue000]/g, '')
    .replace(/(?<=(?:^|[ *])[AI])\*\*(?= [A-Z])/g, ')') // A bold letter is no word.
    .replace(/\\(?:boxed|fbox)(?![a-zA-Z])|<answer>/g, BOX)
    .replace(
      /\\(?:text[a-z]{0,6}|math[a-z]{2,3}|mbox|boldsymbol|underline|left|right|displaystyle)\b|\\[()[\]]|[*_`$#]/g,
      '',
    )
    .replace(/\\[,;! ]|\\q?quad|~/g, ' ')
    .replace(/(?<=answer ?:?) ?\}/gi, '');
}

/** Whether the letter before `rest` is a word: the English "A" or "I", or the Portuguese "O". */
function isOneLetterWord(letter: string, rest: string): boolean {
  return (
    /^[aio]$/i.test(letter) &&
    /^ +["“]?(?:\d+-)?[A-Za-z]/.test(rest) &&
    !AFTER_LETTER.test(rest) &&
    !/^ +[A-Z]\b/.test(rest)
  );
}

/** The letters offered at the start of `text`: none, one, or the first two of several. */
function lettersAt(text: string, multilingual: boolean, boxed: boolean): string[] {
  const toLatin = (letter: string): string => LOCAL_LETTERS.get(letter) ?? letter.toUpperCase();
  const [found, letter] = FIRST.exec(text) ?? [];
  if (!found || !letter || (!multilingual && LOCAL_LETTERS.has(letter))) return [];
  const rest = text.slice(found.length);
  const isFormula =
    /^ ?(?:[=^]|\\(?:cup|cap|cdot|times)\b)|^[+(][\da-z]/.test(rest) ||
    (boxed && /^ ?[-+/<>\\]/.test(rest) && /[a-z]/.test(letter));
  if (isOneLetterWord(letter, rest) || isFormula) return [];
  const [pair = '', joiner, other] = SECOND.exec(rest) ?? [];
  const tail = rest.slice(pair.length);
  // Without a joining word, a second letter may open the option's text, as in "B) x = 2".
  const isListed = joiner
    ? !/^ ?[=^(]|^\)? is (?:wrong|incorrect|not|false)/.test(tail)
    : /^[A-J]$/.test(other ?? '') && /^[)\]}]{0,3}(?:\s*$|[.,\n]| \(?[A-J]\b)/.test(tail) && !/^\) [A-Z]/.test(rest);
  const isWord =
    other !== undefined && isOneLetterWord(other, tail) && !(other === 'A' && /or|and|\//.test(joiner ?? ''));
  if (other && isListed && !isWord) return [...new Set([toLatin(letter), toLatin(other)])];
  const more = MORE_LETTERS.exec(rest)?.[0];
  const hasMore = more !== undefined && !more.includes(letter);
  return hasMore || LATER_ALTERNATIVE.test(rest) ? [toLatin(letter), 'other'] : [toLatin(letter)];
}

/**
 * The option letters that a text opens with: none, one, or two where it offers several. With `boxed`, the text is what
 * a box holds.
 *
 * @example
 * leadingChoices('**(c)** because…'); // ['C']
 */
export function leadingChoices(text: string, options: ChoiceOptions & { readonly boxed?: boolean } = {}): string[] {
  return lettersAt(plainText(text).slice(0, WINDOW), options.multilingual ?? false, options.boxed ?? false);
}

/**
 * A text without Markdown, LaTeX's styles or invisible characters. Braces stay.
 *
 * @example
 * withoutMarkup('$\\textbf{(D)}$'); // '{(D)}'
 */
export const withoutMarkup = (text: string): string => plainText(text).replaceAll(BOX, '');

/** The letters after the last marker that has any. */
function chosenLetters(reply: string, multilingual: boolean): string[] {
  const text = plainText(reply.slice(-TAIL));
  const marker = multilingual ? MULTILINGUAL : ENGLISH;
  const ends: number[] = [];
  marker.lastIndex = 0;
  while (marker.test(text)) ends.push(marker.lastIndex);
  const lettersAfter = (end: number): string[] =>
    lettersAt(text.slice(end, end + WINDOW), multilingual, text[end - 1] === BOX);
  const recent = ends.slice(-MAX_MARKERS);
  for (let end = recent.pop(); end !== undefined; end = recent.pop()) {
    const letters = lettersAfter(end);
    if (letters.length === 0) continue;
    // In "\boxed{A} or \boxed{B}" the last box is the tail of a list.
    const previous = recent.at(-1);
    const isTail = previous !== undefined && text[end - 1] === BOX && end - previous < 30;
    const earlier = isTail ? lettersAfter(previous) : [];
    return earlier.length > 1 ? earlier : letters;
  }
  return [];
}

function goldLetter(gold: string): string | undefined {
  const letter = plainText(gold).replace(/[\s()[\]{}.\ue000]/g, '');
  return /^[a-z]$/i.test(letter) ? letter.toUpperCase() : LOCAL_LETTERS.get(letter);
}

const NOT_A_LETTER = 'it is not one option letter';

/**
 * What is wrong with a multiple-choice gold, or `undefined` if `gradeChoice` can use it.
 *
 * @example
 * checkChoiceGold('\\text{(B)}'); // undefined
 */
export function checkChoiceGold(gold: string): string | undefined {
  return goldLetter(gold) ? undefined : NOT_A_LETTER;
}

/**
 * Scores a response to a multiple-choice question against the gold letter.
 *
 * @throws {UnreadableGoldError} if the gold is not one letter.
 * @example
 * gradeChoice('Réponse : (b)', 'B', { multilingual: true }).reward; // 1
 */
export function gradeChoice(response: string, gold: string, options: ChoiceOptions = {}): Verdict {
  const wanted = goldLetter(gold);
  if (!wanted) throw new UnreadableGoldError(gold, NOT_A_LETTER);
  const none = (reason: string): Verdict => ({ reward: 0, extracted_answer: null, reason });
  const reply = visibleReply(response);
  if (reply === undefined) return none('no answer: the thinking is not closed');
  const [letter, other] = chosenLetters(reply, options.multilingual ?? false);
  if (!letter) return none('no answer: no marker is followed by a letter');
  if (other) return none('hedged: several letters are given');
  return letter === wanted
    ? { reward: 1, extracted_answer: letter, reason: 'the letter is the gold' }
    : { reward: 0, extracted_answer: letter, reason: 'the letter differs from the gold' };
}
