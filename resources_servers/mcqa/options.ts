import { withoutMarkup } from 'ng-gym/math';

/** A question's options: each capital letter with its text, folded. */
export type Options = ReadonlyMap<string, string>;

/** Text without differences of case, spacing or markup. */
export const fold = (text: string): string =>
  (withoutMarkup(text) || text).replace(/[{}]/g, ' ').toLowerCase().split(/\s+/).join(' ').trim();

export const isLetter = (text: string): boolean => /^\p{L}$/u.test(text);

/** A null text is no option: a table of mixed questions pads the short ones so. */
export function optionsOf(entries: readonly Readonly<Record<string, string | null>>[] | null | undefined): Options {
  const pairs = (entries ?? []).flatMap((entry) => Object.entries(entry));
  return new Map(
    pairs.flatMap(([key, text]) => (isLetter(key) && text !== null ? [[key.toUpperCase(), fold(text)]] : [])),
  );
}

/** The option with just this text, and perhaps a full stop. */
export function letterOfText(text: string, options: Options): string | undefined {
  const folded = fold(text);
  return [...options].find(([, own]) => own !== '' && (own === folded || `${own}.` === folded))?.[0];
}
