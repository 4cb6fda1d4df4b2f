import { spellingOf } from '../support/spelling.ts';

/** Takes values that differ only in letter case or spacing for one. */
export class Spellings {
  readonly #seen = new Map<string, Set<string>>();

  /** The same for every spelling of a value. */
  keyOf(value: string): string {
    const key = spellingOf(value);
    this.#seen.set(key, (this.#seen.get(key) ?? new Set()).add(value));
    return key;
  }

  /** Figures by key as figures by one spelling of each, whatever the order of the rows. */
  named<T>(figures: Readonly<Record<string, T>>): Record<string, T> {
    const nameOf = (key: string): string =>
      [...(this.#seen.get(key) ?? [])]
        .map((each) => each.trim())
        .sort()
        .at(-1) ?? key;
    const named = Object.entries(figures).map(([key, own]) => [nameOf(key), own] as const);
    return Object.fromEntries(named.sort(([a], [b]) => (a < b ? -1 : 1)));
  }

  /** Says so, if any value was spelt in several ways. */
  notices(field: string): string[] {
    const [first, ...others] = [...this.#seen.values()].filter(({ size }) => size > 1);
    if (!first) return [];
    const more = others.length > 0 ? `, as do the spellings of ${others.length} more` : '';
    return [`in ${field}, ${[...first].map((each) => JSON.stringify(each)).join(' and ')} count as one value${more}`];
  }
}
