import { distance } from 'fastest-levenshtein';

const fold = (name: string): string => name.toLowerCase().replaceAll('-', '_');
const letters = (name: string): string => [...name].sort().join('');

/**
 * The valid name that a misspelt one is close to, if any is.
 * @example nearest('num_repeets', ['num_repeats', 'limit']) // 'num_repeats'
 */
export function nearest(name: string, valid: Iterable<string>): string | undefined {
  const typed = fold(name);
  let best: string | undefined;
  let least = (typed.length < 6 ? 1 : 2) + 1;
  for (const candidate of valid) {
    const folded = fold(candidate);
    const edits = distance(typed, folded);
    // Two swapped letters are one typo, though two edits.
    const typos = edits === 2 && letters(typed) === letters(folded) ? 1 : edits;
    if (typos < least && typos < typed.length && candidate !== name) [best, least] = [candidate, typos];
  }
  return best;
}

/** The end of an error message: the nearest valid name, or else the list of them. */
export function suggest(name: string, valid: Iterable<string>): string {
  const names = [...valid];
  const close = nearest(name, names);
  if (close) return `did you mean "${close}"?`;
  return names.length > 0 ? `choose from ${names.join(', ')}` : 'there is none to choose from';
}
