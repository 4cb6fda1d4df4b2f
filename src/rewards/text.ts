/** Python's ways with text, for verifiers whose rule is written in them. */

// biome-ignore lint/suspicious/noControlCharactersInRegex: Python takes these separators for white space.
const SPACE = /[\t-\r\x1c-\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+/;

/** As `str.split()`. */
export const wordsOf = (text: string): string[] => text.split(SPACE).filter(Boolean);

/** As `len`, which counts code points. */
export const lengthOf = (text: string): number => [...text].length;

/** What the last `\boxed{…}` holds, as it was written. Undefined if there is none, or it never closes. */
export function lastBoxed(text: string): string | undefined {
  const at = text.lastIndexOf('\\boxed{');
  const start = at + '\\boxed{'.length;
  for (let end = start, depth = 1; at >= 0 && end < text.length; end++) {
    depth += Number(text[end] === '{') - Number(text[end] === '}');
    if (depth === 0) return text.slice(start, end);
  }
  return undefined;
}
