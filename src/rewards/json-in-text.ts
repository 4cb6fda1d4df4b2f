/** JSON within a model's prose. */
import { isObject, parseOr } from '../contract/json.ts';
import type { Fields } from '../contract/wire.ts';

/** Each bracket that never closes costs a pass over the rest of the text, so only so many are passed over. */
const MOST_UNCLOSED = 64;

function endOf(text: string, start: number): number | undefined {
  let [depth, quoted] = [0, false];
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    if (quoted && character === '\\') at++;
    else if (character === '"') quoted = !quoted;
    else if (quoted) continue;
    else if (character === '{' || character === '[') depth++;
    else if ((character === '}' || character === ']') && --depth === 0) return at + 1;
  }
  return undefined;
}

/** Each stretch from a match of `opening`, which begins with a bracket, to where that closes. None lies in another. */
export function* bracketed(text: string, opening: RegExp): Generator<string> {
  const finder = new RegExp(opening, 'g');
  for (let unclosed = 0, match = finder.exec(text); match && unclosed < MOST_UNCLOSED; match = finder.exec(text)) {
    const end = endOf(text, match.index);
    finder.lastIndex = end ?? match.index + 1;
    if (end === undefined) unclosed++;
    else yield text.slice(match.index, end);
  }
}

/**
 * The last JSON object that mentions one of these keys. Null if that is not valid JSON, so that an earlier draft does
 * not take its place.
 */
export function lastObjectWith(text: string, keys: readonly string[]): Fields | null | undefined {
  const mentions = (stretch: string): boolean => keys.some((key) => stretch.includes(`"${key}"`));
  const last = [...bracketed(text, /\{\s*"/)].findLast(mentions);
  if (last === undefined) return undefined;
  const value = parseOr(last);
  return isObject(value) && !mentions(text.slice(text.lastIndexOf(last) + last.length).replace(/"\w+"(?!\s*:)/g, ''))
    ? value
    : null;
}
