import { anchor, type CharTest, category, characterSet, type Range } from './characters.ts';
import { type Node, PatternError, type Width, widthOf } from './tree.ts';

const CONTROLS: Readonly<Record<string, number>> = { a: 7, b: 8, t: 9, n: 10, v: 11, f: 12, r: 13 };
const SIGNS: Readonly<Record<string, Width>> = { '*': [0, Infinity], '+': [1, Infinity], '?': [0, 1] };
const NOTHING: Node = { kind: 'sequence', parts: [] };
const MAX_DEPTH = 200;

/** Reads a pattern in the syntax of Python's `re`. */
export class Parser {
  groupCount = 0;
  readonly names = new Map<string, number>();
  /** Whether what matches depends on what a group has captured. */
  refersBack = false;
  readonly #closed = new Map<number, Width>();
  #highestCondition = 0;
  #flags: Set<string>;
  #at = 0;
  #depth = 0;

  constructor(
    private readonly source: string,
    flags: string,
  ) {
    this.#flags = new Set(flags);
  }

  parse(): Node {
    for (this.#skip(); ; this.#skip()) {
      const flags = this.#take(/\(\?([aimsux]+)\)/y)?.[1];
      if (!flags) break;
      for (const flag of flags) this.#flags.add(flag);
    }
    const tree = this.#either();
    if (this.#at < this.source.length) this.#fail('this ) closes nothing');
    if (this.#highestCondition > this.groupCount) this.#fail(`there is no group ${this.#highestCondition}`);
    return tree;
  }

  #fail(problem: string): never {
    throw new PatternError(`${problem}, at position ${this.#at}`);
  }

  #take(token: RegExp): RegExpExecArray | null {
    token.lastIndex = this.#at;
    const match = token.exec(this.source);
    if (match) this.#at = token.lastIndex;
    return match;
  }

  #skip(): void {
    while (this.#take(/\(\?#(?:\\.|[^)\\])*\)/sy) || (this.#flags.has('x') && this.#take(/[ \t-\r]+|#[^\n]*/y)));
  }

  #either(): Node {
    const parts = [this.#sequence()];
    while (this.#take(/\|/y)) parts.push(this.#sequence());
    return parts.length > 1 ? { kind: 'either', parts } : { kind: 'sequence', parts };
  }

  #sequence(): Node {
    const parts: Node[] = [];
    let repeatable = false;
    for (this.#skip(); !'|)'.includes(this.source[this.#at] ?? ')'); this.#skip()) {
      const bounds = this.#bounds();
      if (!bounds) {
        parts.push(this.#atom());
        repeatable = parts.at(-1)?.kind !== 'anchor';
        continue;
      }
      if (!repeatable) this.#fail('there is nothing to repeat');
      const manner = this.#take(/[?+]/y)?.[0];
      const [min, max] = bounds;
      const repeat: Node = { kind: 'repeat', body: parts.pop() as Node, min, max, lazy: manner === '?' };
      parts.push(manner === '+' ? { kind: 'atomic', body: repeat } : repeat);
      repeatable = false;
    }
    return { kind: 'sequence', parts };
  }

  #bounds(): Width | undefined {
    const match = this.#take(/[*+?]|\{(?!\})(\d*)(?:,(\d*))?\}/y);
    if (!match) return undefined;
    const [sign, min, max = min] = match;
    const bounds = SIGNS[sign] ?? [Number(min), max ? Number(max) : Infinity];
    return bounds[0] <= bounds[1] ? bounds : this.#fail('the least count is above the most');
  }

  #atom(): Node {
    if (this.#take(/\(/y)) return this.#group();
    if (this.#take(/\[/y)) return this.#set();
    const all = this.#flags.has('s');
    if (this.#take(/\./y)) return { kind: 'char', test: (code) => all || code !== 10 };
    const mark = this.#take(/[$^]|\\[AZzbB]/y)?.[0].at(-1);
    if (mark) return { kind: 'anchor', test: anchor(mark, this.#flags) };
    const number = this.#take(/\\(?![0-7]{3})([1-9]\d?)/y)?.[1];
    if (number) return this.#reference(Number(number));
    const member = this.#member();
    return {
      kind: 'char',
      test: characterSet([typeof member === 'number' ? [member, member] : member], false, this.#flags),
    };
  }

  /** One character, written out or escaped, or a category such as `\d`. */
  #member(): number | CharTest {
    const escaped = this.#take(/\\/y);
    const numeric = escaped && this.#take(/([0-7]{1,3})|x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}/y);
    if (numeric) {
      const [digits, octal] = numeric;
      const code = octal ? Number.parseInt(octal, 8) : Number.parseInt(digits.slice(1), 16);
      return code <= (octal ? 0xff : 0x10ffff) ? code : this.#fail(`\\${digits} is out of range`);
    }
    const character = this.#take(/./suy)?.[0] ?? this.#fail(escaped ? 'a \\ ends the pattern' : 'a [ is never closed');
    if (!escaped || !/[a-zA-Z\d]/.test(character)) return character.codePointAt(0) as number;
    if ('dDwWsS'.includes(character)) return category(character, this.#flags.has('a'));
    if (character === 'N') this.#fail('\\N{name} is not supported; write the character itself');
    return CONTROLS[character] ?? this.#fail(`\\${character} is no escape in Python's syntax`);
  }

  #set(): Node {
    const negated = this.#take(/\^/y) !== null;
    const members: (Range | CharTest)[] = [];
    do {
      const first = this.#member();
      const last = this.#take(/-(?!\])/y) ? this.#member() : undefined;
      if (last === undefined) members.push(typeof first === 'number' ? [first, first] : first);
      else if (typeof first === 'number' && typeof last === 'number' && first <= last) members.push([first, last]);
      else this.#fail('this is no range of characters');
    } while (!this.#take(/\]/y));
    return { kind: 'char', test: characterSet(members, negated, this.#flags) };
  }

  #reference(index: number): Node {
    const width = this.#closed.get(index) ?? this.#fail(`group ${index} is not complete here`);
    this.refersBack = true;
    return { kind: 'reference', index, anyCase: this.#flags.has('i'), width };
  }

  #named(name: string): number {
    return this.names.get(name) ?? this.#fail(`no group is named "${name}"`);
  }

  /** Reads what a group holds, and its closing bracket. */
  #inside<T>(read: () => T): T {
    if (++this.#depth > MAX_DEPTH) this.#fail('the groups are nested too deeply');
    const body = read();
    this.#depth--;
    return this.#take(/\)/y) ? body : this.#fail('a ) is missing');
  }

  #body(): Node {
    return this.#inside(() => this.#either());
  }

  #group(): Node {
    if (!this.#take(/\?/y)) return this.#capture();
    const name = this.#take(/P<([\p{ID_Start}_]\p{ID_Continue}*)>/uy)?.[1];
    if (name) return this.#capture(name);
    const referred = this.#take(/P=([^)]+)\)/y)?.[1];
    if (referred) return this.#reference(this.#named(referred));
    if (this.#take(/>/y)) return { kind: 'atomic', body: this.#body() };
    const look = this.#take(/(<?)([=!])/y);
    if (look) {
      const body = this.#body();
      const [back, most] = look[1] ? widthOf(body) : [0, 0];
      if (back !== most) this.#fail('a look-behind must have a fixed width');
      return { kind: 'look', body, negated: look[2] === '!', back };
    }
    const condition = this.#take(/\(([^)]+)\)/y)?.[1];
    return condition ? this.#conditional(condition) : this.#scoped();
  }

  #capture(name?: string): Node {
    const index = ++this.groupCount;
    if (name && this.names.has(name)) this.#fail(`two groups are named "${name}"`);
    if (name) this.names.set(name, index);
    const body = this.#body();
    this.#closed.set(index, widthOf(body));
    return { kind: 'group', index, body };
  }

  #conditional(condition: string): Node {
    const index = /^0*[1-9]\d*$/.test(condition) ? Number(condition) : this.#named(condition);
    this.#highestCondition = Math.max(this.#highestCondition, index);
    this.refersBack = true;
    const parts = this.#inside((): [Node, Node] => [this.#sequence(), this.#take(/\|/y) ? this.#sequence() : NOTHING]);
    return { kind: 'conditional', index, parts };
  }

  #scoped(): Node {
    if (this.#take(/[aimsux]+\)/y)) this.#fail('flags for the whole pattern must be at its start');
    const [, on = '', off = ''] =
      this.#take(/([aimsux]*)(?:-([imsx]+))?:/y) ?? this.#fail('this is no kind of group; a named one is (?P<name>…)');
    const outer = this.#flags;
    const dropped = on.includes('u') ? `${off}a` : off;
    this.#flags = new Set([...outer, ...on].filter((flag) => !dropped.includes(flag)));
    const body = this.#body();
    this.#flags = outer;
    return body;
  }
}
