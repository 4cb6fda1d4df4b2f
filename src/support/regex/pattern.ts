import { Matcher } from './matcher.ts';
import { Parser } from './parse.ts';
import { Program } from './program.ts';
import { type Node, nodesIn, PatternError, widthOf } from './tree.ts';

export { PatternError };

export interface PatternMatch {
  readonly text: string;
  /** Offsets for `String.slice`. */
  readonly start: number;
  readonly end: number;
  /** As Python's `groups()`: group 1 comes first, and one that took no part is undefined. */
  readonly groups: readonly (string | undefined)[];
  readonly named: Readonly<Record<string, string | undefined>>;
}

/** A Python regex. A call that would take too many steps throws a `Failure`: it never answers "no match". */
export class Pattern {
  readonly groupCount: number;
  readonly #names: readonly (readonly [string, number])[];
  readonly #program: Program;
  readonly #tree: Node;

  constructor(
    readonly source: string,
    readonly flags: string,
  ) {
    const parser = new Parser(source, flags);
    const tree = parser.parse();
    this.#tree = tree;
    this.groupCount = parser.groupCount;
    this.#names = [...parser.names];
    this.#program = new Program(tree, parser.groupCount, parser.refersBack);
  }

  /** Whether it matches anywhere in the text. */
  test(text: string): boolean {
    return this.search(text) !== undefined;
  }

  /** The first match, as `re.search`. */
  search(text: string): PatternMatch | undefined {
    return this.#first(text, text.length, 0);
  }

  /** A match at the start, as `re.match`. */
  match(text: string): PatternMatch | undefined {
    return this.#first(text, 0, 0);
  }

  /** A match of the whole text, as `re.fullmatch`. */
  fullMatch(text: string): PatternMatch | undefined {
    return this.#first(text, 0, text.length);
  }

  /** Every match, as `re.finditer`. */
  findAll(text: string): PatternMatch[] {
    const matcher = new Matcher(this.#program, text, this.source);
    const matches: PatternMatch[] = [];
    for (let from = 0, least = 0; matcher.find(from, text.length, least); ) {
      const match = this.#read(matcher, text);
      matches.push(match);
      from = match.end;
      least = match.text === '' ? from + 1 : from;
    }
    return matches;
  }

  /** False if the text is too long for every group, or has a character that the group lacks. With no group, the match. */
  mayCapture(text: string): boolean {
    const tree = this.#tree;
    const isGroup = ({ kind }: Node): boolean => kind === 'group';
    const alwaysCaptures = (node: Node): boolean =>
      isGroup(node) || (node.kind === 'sequence' && node.parts.some(alwaysCaptures));
    const codes = Array.from(text, (character) => character.codePointAt(0) as number);
    return (alwaysCaptures(tree) ? nodesIn(tree).filter(isGroup) : nodesIn(tree)).some((part) => {
      const nodes = nodesIn(part);
      const has = (code: number): boolean =>
        nodes.some((node) => node.kind === 'reference' || (node.kind === 'char' && node.test(code)));
      return codes.length <= widthOf(part)[1] && codes.every(has);
    });
  }

  /** Ajv tells patterns apart by this. */
  toString(): string {
    return `/${this.source}/${this.flags}`;
  }

  #first(text: string, lastStart: number, leastEnd: number): PatternMatch | undefined {
    const matcher = new Matcher(this.#program, text, this.source);
    return matcher.find(0, lastStart, leastEnd) ? this.#read(matcher, text) : undefined;
  }

  #read({ registers }: Matcher, text: string): PatternMatch {
    const [start, end] = [registers[0] as number, registers[1] as number];
    const groups: (string | undefined)[] = [];
    for (let group = 1; group <= this.groupCount; group++) {
      const to = registers[2 * group + 1] as number;
      groups.push(to < 0 ? undefined : text.slice(registers[2 * group], to));
    }
    const named = Object.fromEntries(this.#names.map(([name, group]) => [name, groups[group - 1]]));
    return { text: text.slice(start, end), start, end, groups, named };
  }
}

const MAX_CACHED = 512;
const cache = new Map<string, Pattern>();

/**
 * Compiles a regex in Python's syntax, or throws `PatternError`. The flags are Python's letters: `i`, `m`, `s`, `x`
 * and `a`. Recent patterns are cached, so call it where the pattern is used.
 * @example compilePattern('answer: (?P<letter>[A-D])\\b', 'i').findAll(answer).at(-1)?.named.letter
 */
export function compilePattern(source: string, flags = ''): Pattern {
  const key = `${flags}/${source}`;
  let pattern = cache.get(key);
  if (!pattern) {
    if (!/^[aimsux]*$/.test(flags)) throw new PatternError(`the flags are a, i, m, s and x, not "${flags}"`);
    pattern = new Pattern(source, flags);
    if (cache.size >= MAX_CACHED) cache.delete(cache.keys().next().value as string);
    cache.set(key, pattern);
  }
  return pattern;
}

/**
 * What is wrong with a pattern, to follow its key in a `BadRow` or a config problem. Undefined if nothing is.
 * @example patternProblem('(a') // 'is not a valid Python regex: a ) is missing, at position 2'
 */
export function patternProblem(source: string, flags = ''): string | undefined {
  try {
    compilePattern(source, flags);
    return undefined;
  } catch (error) {
    if (error instanceof PatternError) return `is not a valid Python regex: ${error.message}`;
    throw error;
  }
}

/** Ajv's `code.regExp` option, so that a schema's `pattern` is Python's and cannot stall. */
export const schemaPatterns = Object.assign((source: string): Pattern => compilePattern(source), {
  code: 'compilePattern',
});
