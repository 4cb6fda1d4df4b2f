import { fold, type Options } from './options.ts';

const REACH = 2000;
const MARKUP = /\\(?:boxed|text[a-z]*|math[a-z]*|q?quad)/g;
const LONE_CAPITAL = /(?<![\p{L}\p{N}])\p{Lu}(?![\p{L}\p{N}'’])/gu;
const ALTERNATIVE = /^[^\p{L}\p{N}.\n]*(?:or|\/)[^\p{L}\p{N}.\n]*$/u;

/** Whether a stretch of text says nothing but, perhaps, an option's own words. */
function isFiller(text: string, option = ''): boolean {
  return !/[\p{L}\p{N}]/u.test(
    fold(text)
      .replace(option, '')
      .replace(/\b(?:or|and)\b/g, ''),
  );
}

/**
 * Whether the letter that was read at a place is only one of a list, as in `A or B`, `A, B, C` or `A) red B) blue`.
 * A sentence that goes on about another option, as in `B. A is wrong`, is no list.
 */
export function isListed(text: string, at: number, letter: string, options: Options): boolean {
  const own = options.get(letter);
  const isOption = (each: string): boolean => (options.size > 0 ? options.has(each) : true);
  // An option such as "both A and B" names others by right.
  const isRival = (each: string): boolean =>
    each !== letter && isOption(each) && !own?.split(/[^\p{L}\p{N}]+/u).includes(each.toLowerCase());

  const before = text.slice(Math.max(0, at - 40), at).replace(MARKUP, '');
  const previous = [...before.matchAll(LONE_CAPITAL)].at(-1);
  if (previous && isRival(previous[0]) && ALTERNATIVE.test(before.slice(previous.index + 1))) return true;

  const [written = ''] = text
    .slice(at, at + REACH)
    .replace(MARKUP, '')
    .split(/\n\s*\n/);
  // A list keeps to the case of its first letter.
  const passage = written.startsWith(letter.toLowerCase())
    ? written.replace(/\b[a-z]\b/g, (each) => each.toUpperCase())
    : written;
  const letters = [...passage.matchAll(LONE_CAPITAL)];
  const chosen = letters.find(([each]) => each === letter);
  if (!chosen) return false;
  return letters.some(({ 0: rival, index }) => {
    if (index < chosen.index || !isRival(rival)) return false;
    const gap = passage.slice(chosen.index + 1, index);
    if (ALTERNATIVE.test(gap)) return true;
    if (!isFiller(gap, own)) return false;
    const [rest = ''] = passage.slice(index + 1).split('\n');
    const stops = [...rest.matchAll(LONE_CAPITAL)].filter(([each]) => isOption(each)).map((match) => match.index);
    return [...stops.slice(0, 4), rest.length].some((stop) => isFiller(rest.slice(0, stop), options.get(rival)));
  });
}
