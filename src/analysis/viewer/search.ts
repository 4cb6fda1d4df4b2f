import { parseJson } from '../../contract/json.ts';
import { readBytes } from '../run.ts';
import type { Contents, Entry } from './contents.ts';

const SEARCHES_KEPT = 3;
/** These say the same in every row, so a word in them would match everything. */
const BOILERPLATE = new Set(['judge_prompt', 'type', 'role', 'object', 'status', 'tool_choice']);
/** Characters that no writer of JSON escapes. */
const UNESCAPED = /[\w ,.:;!?()[\]{}#$%*@^|~-]+/g;

function holds(value: unknown, text: string): boolean {
  const waiting = [value];
  while (waiting.length > 0) {
    const next = waiting.pop();
    if (typeof next === 'string' && next.toLowerCase().includes(text)) return true;
    if (typeof next !== 'object' || next === null) continue;
    for (const [key, inner] of Object.entries(next)) if (!BOILERPLATE.has(key)) waiting.push(inner);
  }
  return false;
}

/** Looks for a text in any string of a row, whatever its case. It reads the file, a slice of time at each call. */
export class Search {
  static readonly #kept = new WeakMap<Contents, Search[]>();
  readonly #found = new Map<Entry, boolean>();
  /** A part of the text that a matching row's raw bytes must hold, which spares parsing the others. */
  readonly #sieve: RegExp;

  private constructor(private readonly text: string) {
    const [longest = ''] = (text.match(UNESCAPED) ?? []).toSorted((a, b) => b.length - a.length);
    this.#sieve = new RegExp(longest.replace(/[^\w ]/g, '\\$&'), 'i');
  }

  /** The search that an earlier request began, or a new one. */
  static of(contents: Contents, given: string): Search {
    const text = given.toLowerCase();
    const kept = Search.#kept.get(contents) ?? [];
    const search = kept.find((each) => each.text === text) ?? new Search(text);
    Search.#kept.set(contents, [search, ...kept.filter((each) => each !== search)].slice(0, SEARCHES_KEPT));
    return search;
  }

  /** The entries that are known to match once the time is up, and whether all have been looked at. */
  among(entries: readonly Entry[], budgetMs: number): { readonly entries: Entry[]; readonly done: boolean } {
    const deadline = performance.now() + budgetMs;
    let done = true;
    const matching = entries.filter((entry) => {
      const known = this.#found.get(entry);
      if (known !== undefined) return known;
      done &&= performance.now() < deadline;
      if (!done) return false;
      const bytes = readBytes(entry.file, entry);
      const found = this.#sieve.test(bytes.toString('latin1')) && holds(parseJson(bytes.toString()), this.text);
      this.#found.set(entry, found);
      return found;
    });
    return { entries: matching, done };
  }
}
