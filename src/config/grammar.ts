import { LIMITS } from '../support/limits.ts';
import { wordScalar } from './scalars.ts';
import { leaf, mapOf, type Node, type Place } from './tree.ts';

/** Text that breaks the grammar of values or of interpolations. */
export class GrammarError extends Error {}

/** `${a.b}`, whose key may hold further interpolations, or `${name:arguments}`. */
export type Interpolation = { readonly key: string } | { readonly resolver: string; readonly args: readonly Node[] };

const RESOLVER = /\s*([A-Za-z_][\w.-]*)\s*:/y;
const ESCAPED = '\\()[]{}:=, \t';

/**
 * Reads the small language that Hydra's overrides and OmegaConf's resolvers share: words, quoted text, `[lists]` and
 * `{maps: too}`. An interpolation inside a value is kept as text, to be resolved when the value is needed.
 */
class Reader {
  at = 0;
  #depth = 0;
  readonly #text: string;
  readonly #place: Place;

  constructor(text: string, place: Place) {
    this.#text = text;
    this.#place = place;
  }

  /** The next character that is not white space; empty at the end. */
  peek(): string {
    while (/\s/.test(this.#text.charAt(this.at))) this.at++;
    return this.#text.charAt(this.at);
  }

  interpolation(): Interpolation {
    return this.#nested(() => {
      this.at += 2;
      RESOLVER.lastIndex = this.at;
      const resolver = RESOLVER.exec(this.#text)?.[1];
      if (resolver) {
        this.at = RESOLVER.lastIndex;
        return { resolver, args: this.#sequence('}', () => this.element(',}')) };
      }
      const key = this.word('}');
      if (this.#text[this.at++] !== '}') throw new GrammarError('a "${" is never closed');
      if (key === '') throw new GrammarError('"${}" names no key');
      return { key };
    });
  }

  element(stops: string): Node {
    const next = this.peek();
    const place = this.#place;
    if (next === '"' || next === "'") return { ...leaf(this.#quoted(next), place), quoted: true };
    if (next !== '[' && next !== '{') return wordScalar(this.word(stops), place);
    return this.#nested(() => {
      this.at++;
      if (next === '[') return { kind: 'list', items: this.#sequence(']', () => this.element(',]')), place };
      return mapOf(
        this.#sequence('}', () => this.#entry()),
        place,
      );
    });
  }

  word(stops: string): string {
    let word = '';
    let kept = 0;
    for (this.peek(); this.at < this.#text.length && !stops.includes(this.#text.charAt(this.at)); ) {
      const [char, after] = [this.#text.charAt(this.at), this.#text.charAt(this.at + 1)];
      if (char === '\\' && this.#text.startsWith('${', this.at + 1)) word += this.#take(3);
      else if (char === '\\' && after && ESCAPED.includes(after)) word += this.#take(2).slice(1);
      else word += this.#piece();
      if (!/\s/.test(char)) kept = word.length;
    }
    return word.slice(0, kept);
  }

  #take(length: number): string {
    this.at += length;
    return this.#text.slice(this.at - length, this.at);
  }

  /** One character, or one whole interpolation. */
  #piece(): string {
    const start = this.at;
    if (this.#text.startsWith('${', start) && this.#text[start - 1] !== '\\') this.interpolation();
    else this.at++;
    return this.#text.slice(start, this.at);
  }

  #quoted(quote: string): string {
    let text = '';
    for (this.at++; this.at < this.#text.length; ) {
      let slashes = 0;
      while (this.#text[this.at + slashes] === '\\') slashes++;
      if (this.#text[this.at + slashes] !== quote) {
        text += slashes > 0 ? this.#take(slashes) : this.#piece();
        continue;
      }
      this.at += slashes + 1;
      text += '\\'.repeat(slashes >> 1);
      if (slashes % 2 === 0) return text;
      text += quote;
    }
    throw new GrammarError(`a ${quote} is never closed`);
  }

  #entry(): [string, Node] {
    const next = this.peek();
    const key = next === '"' || next === "'" ? this.#quoted(next) : this.word(':,}');
    if (this.peek() !== ':') throw new GrammarError('a key in {…} has no colon after it');
    if (key === '__proto__') throw new GrammarError('__proto__ cannot be a key');
    this.at++;
    return [key, this.element(',}')];
  }

  #sequence<T>(close: string, item: () => T): T[] {
    const items: T[] = [];
    for (let more = this.peek() !== close; more; ) {
      items.push(item());
      more = this.peek() === ',';
      if (more) this.at++;
    }
    if (this.peek() !== close) throw new GrammarError(`a closing "${close}" is missing`);
    this.at++;
    return items;
  }

  #nested<T>(read: () => T): T {
    if (++this.#depth > LIMITS.depth) throw new GrammarError(`it nests more than ${LIMITS.depth} levels deep`);
    const result = read();
    this.#depth--;
    return result;
  }
}

/** Reads a whole text as one value. */
export function parseValue(text: string, place: Place): Node {
  const reader = new Reader(text, place);
  const value = reader.element('');
  if (reader.peek() !== '') throw new GrammarError('more text follows the closing bracket or quote');
  return value;
}

/** Splits a string into its text and its interpolations. `\${` is the text `${`. */
export function parseTemplate(text: string, place: Place): (string | Interpolation)[] {
  const parts: (string | Interpolation)[] = [];
  const reader = new Reader(text, place);
  for (let open = text.indexOf('${'); open >= 0; open = text.indexOf('${', reader.at)) {
    let start = open;
    while (start > reader.at && text[start - 1] === '\\') start--;
    const escaped = (open - start) % 2 === 1;
    parts.push(text.slice(reader.at, start) + '\\'.repeat((open - start) >> 1));
    reader.at = escaped ? open + 2 : open;
    parts.push(escaped ? '${' : reader.interpolation());
  }
  return [...parts, text.slice(reader.at)].filter((part) => part !== '');
}

/** The keys of `a.b[0].c`. */
export const splitKey = (key: string): string[] => key.replace(/\[([^\]]*)\]/g, '.$1').split('.');
