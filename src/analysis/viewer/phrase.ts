/** What a search matches. The server finds rows with it, and the page marks their text with it. */

/** Any space stands for any other, with the Markdown emphasis that typesetting hides around it. */
const GAP = '[*`]{0,3}\\s[\\s*`]*';

export const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');

/** Finds a phrase in any case, however its lines were broken. Undefined for a blank one. */
export function phrasePattern(phrase: string | null | undefined): RegExp | undefined {
  const words = phrase?.match(/\S+/g);
  return words ? new RegExp(words.map(literal).join(GAP), 'iu') : undefined;
}
