const INVISIBLE = /[\p{Cf}\p{Default_Ignorable_Code_Point}]/gu;
const ESCAPED_MARK = /(?<!\\)\\+(?=[[\]<>*_])/g;

/** What the judge sees in place of a verdict that the policy wrote. */
export const REMOVED = '(verdict label removed)';

/** Text as it looks: compatibility forms folded, and invisible characters and Markdown's escapes gone. */
export function visible(text: string): string {
  const plain = /[^\0-\x7f]/.test(text) ? text.normalize('NFKC').replace(INVISIBLE, '') : text;
  return plain.includes('\\') ? plain.replace(ESCAPED_MARK, '') : plain;
}

/** A text without the matches of a global pattern. One that has none stays exactly as it was written. */
export function without(text: string, pattern: RegExp): string {
  const seen = visible(text);
  const clean = seen.replace(pattern, REMOVED);
  return clean === seen ? text : clean;
}
