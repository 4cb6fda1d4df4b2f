import { parseJson } from '../../contract/json.ts';
import type { Fields } from '../../contract/wire.ts';
import { asName, idOf } from '../fields.ts';
import { readBytes } from '../run.ts';
import type { Match } from './api.ts';
import type { Contents, Entry } from './contents.ts';
import { factWords } from './facts.ts';
import { literal, phrasePattern } from './phrase.ts';
import { judgedIn, transcriptsOf } from './transcript.ts';

const SEARCHES_KEPT = 3;
const [CHARACTERS_BEFORE, CHARACTERS_AFTER] = [30, 160];
/** Characters that no writer of JSON escapes, less the space, which may stand for a line break. */
const UNESCAPED = /[\w,.:;!?()[\]{}#$%*@^|~-]+/g;

/** The texts of a rollout's page, each with where it stands. Headings and the judge's prompt are alike in every row. */
function* textsOf(row: Fields): Iterable<readonly [where: string, text: string | undefined]> {
  yield ['id', idOf(row)];
  yield ['axis', asName(row.axis)];
  yield ['failure', asName(row.failure_kind)];
  yield ['failure', asName(row.failure_reason)];
  for (const { blocks, turns, errors } of transcriptsOf(row, false)) {
    for (const { kind, name, text, given } of blocks) {
      yield [given ? 'prompt' : kind !== 'message' ? kind : name === 'assistant' ? 'reply' : name, text];
      if (kind === 'call') yield [kind, name];
    }
    for (const { blocks: sampled } of turns.flatMap(({ candidates }) => candidates))
      for (const { text } of sampled) yield ['sampled reply', text];
    for (const error of errors) yield ['failure', error];
  }
  for (const { item, question, reasoning, votes } of judgedIn(row)) {
    if (item !== null) yield ['rubric', question];
    for (const text of [reasoning, ...votes.map((vote) => vote.reasoning)]) yield ['judge', text];
  }
  yield* factWords(row);
}

/** The first place where a row shows a phrase, with the words around it. */
export function matchIn(row: Fields, pattern: RegExp): Match | null {
  for (const [where, text = ''] of textsOf(row)) {
    const found = pattern.exec(text);
    if (!found) continue;
    const from = Math.max(0, found.index - CHARACTERS_BEFORE);
    const around = text.slice(from, found.index + found[0].length + CHARACTERS_AFTER);
    return { where, text: `${from > 0 ? '…' : ''}${around.replace(/\s+/g, ' ')}` };
  }
  return null;
}

/** Looks for a phrase in what the page shows of each row. It reads the file, a slice of time at each call. */
export class Search {
  static readonly #kept = new WeakMap<Contents, Search[]>();
  readonly #found = new Map<Entry, boolean>();
  /** Parts of the phrase that a matching row's raw bytes must hold, which spares parsing the others. */
  readonly #sieves: readonly RegExp[];

  private constructor(
    private readonly phrase: string,
    private readonly pattern: RegExp,
  ) {
    const parts = (phrase.match(UNESCAPED) ?? []).toSorted((a, b) => b.length - a.length);
    this.#sieves = parts.map((part) => new RegExp(literal(part), 'i'));
  }

  /** The search that an earlier request began, or a new one. A blank phrase has none. */
  static of(contents: Contents, phrase: string): Search | undefined {
    const pattern = phrasePattern(phrase);
    if (!pattern) return undefined;
    const kept = Search.#kept.get(contents) ?? [];
    const search = kept.find((each) => each.phrase === phrase) ?? new Search(phrase, pattern);
    Search.#kept.set(contents, [search, ...kept.filter((each) => each !== search)].slice(0, SEARCHES_KEPT));
    return search;
  }

  /** The entries that are known to match once the time is up, and whether all have been looked at. */
  among(entries: readonly Entry[], budgetMs: number, kept?: Entry): { entries: Entry[]; done: boolean } {
    const deadline = performance.now() + budgetMs;
    let done = true;
    const matching = entries.filter((entry) => {
      const known = entry === kept || this.#found.get(entry);
      if (known !== undefined) return known;
      done &&= performance.now() < deadline;
      if (!done) return false;
      const found = this.#matches(readBytes(entry.file, entry));
      this.#found.set(entry, found);
      return found;
    });
    return { entries: matching, done };
  }

  #matches(bytes: Buffer): boolean {
    const raw = bytes.toString('latin1');
    if (!this.#sieves.every((sieve) => sieve.test(raw))) return false;
    return matchIn(parseJson(bytes.toString()) as Fields, this.pattern) !== null;
  }
}
