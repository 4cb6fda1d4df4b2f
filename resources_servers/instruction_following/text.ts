/** Ways to cut a text up. The checks disagree on what a word or a sentence is, and each keeps its own meaning. */
import { compilePattern } from 'ng-gym/toolkit';

export const count = (text: string, pattern: string, flags = ''): number =>
  compilePattern(pattern, flags).findAll(text).length;

/** What lies between spaces. */
export const chunks = (text: string): string[] => text.match(/\S+/g) ?? [];

export const same = (a: string | undefined, b: string): boolean => a?.trim().toLowerCase() === b.trim().toLowerCase();

export const isUpper = (text: string): boolean => /\p{Uppercase}/u.test(text) && !/[\p{Lowercase}\p{Lt}]/u.test(text);

export const isLower = (text: string): boolean => /\p{Lowercase}/u.test(text) && !/[\p{Uppercase}\p{Lt}]/u.test(text);

/** The parts between dividers. A divider may open or close the text; two in a row give undefined. */
export function parts(text: string, divider: string): string[] | undefined {
  const pieces = text.split(divider).map((piece) => piece.trim());
  return pieces.slice(1, -1).includes('') ? undefined : pieces.filter(Boolean);
}

/** Stand-ins, from the private-use area, for a dot that ends nothing and for the end of a sentence. */
const [DOT, END] = ['\uE000', '\uE001'];
const OPENER = '(?=Mr|Ms|Dr|Prof|Capt|Cpt|Lt|Wherever|(?:He|She|It|They|Their|Our|We|But|However|That|This)\\s)';
const hideDots = (text: string): string => text.replaceAll('.', DOT);
const SENTENCE_RULES: readonly (readonly [RegExp, (match: string) => string])[] = [
  [/(?:Mrs?|Ms|Dr|St)\.|\.(?:com|net|org|io|gov|edu|me)/g, hideDots],
  [/\d\.\d/g, hideDots],
  [/\.{2,}/g, (dots) => hideDots(dots) + END],
  [/Ph\.D\.|\s[A-Za-z]\. /g, hideDots],
  [new RegExp(`(?:[A-Z]\\.){2,3}(?= ${OPENER})`, 'g'), (acronym) => acronym + END],
  [/(?:[A-Za-z]\.){2,3}/g, hideDots],
  [new RegExp(` (?:Inc|Ltd|Jr|Sr|Co)\\.(?= ${OPENER})`, 'g'), (suffix) => suffix.slice(0, -1) + END],
  [/ (?:Inc|Ltd|Jr|Sr|Co|[A-Za-z])\./g, hideDots],
  [/\.”|[.!?]"/g, ([mark, quote]) => `${quote}${mark}`],
  [/[.!?]/g, (mark) => mark + END],
];

/** Sentences by fixed rules, for the checks on a sentence's words. */
export function ruledSentences(text: string): string[] {
  const marked = SENTENCE_RULES.reduce(
    (so, [rule, change]) => so.replace(rule, change),
    ` ${text.replaceAll('\n', ' ')} `,
  );
  const sentences = marked.split(END).map((sentence) => sentence.replaceAll(DOT, '.').trim());
  return sentences.at(-1) ? sentences : sentences.slice(0, -1);
}
