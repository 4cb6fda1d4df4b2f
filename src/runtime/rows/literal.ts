import { exactInteger } from '../../contract/json.ts';
import { LIMITS } from '../../support/limits.ts';

const WORDS = new Map<string, unknown>([
  ['True', true],
  ['False', false],
  ['None', null],
  ['nan', null],
]);
const ESCAPES: Readonly<Record<string, string>> = { n: '\n', r: '\r', t: '\t', '\\': '\\', "'": "'", '"': '"' };
const ESCAPE = /\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|[\s\S])/g;
const SCALAR = /True|False|None|nan|-?(?:0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?/y;

function unescaped(_whole: string, code: string): string {
  const text = code.length > 1 ? String.fromCodePoint(Number.parseInt(code.slice(1), 16)) : ESCAPES[code];
  if (text === undefined) throw new SyntaxError('repr writes no such escape');
  return text;
}

class LiteralParser {
  private at = 0;

  constructor(
    private readonly text: string,
    /** NumPy writes a list with no commas. Most text that looks so is no list, so only dicts are usually let through. */
    private readonly commaless: RegExp,
  ) {}

  /** The next character that is not white space. */
  next(): string | undefined {
    while (/\s/.test(this.text[this.at] ?? '')) this.at++;
    return this.text[this.at];
  }

  private take(mark: string): boolean {
    const found = this.next() === mark;
    if (found) this.at++;
    return found;
  }

  private string(quote: string): string {
    const start = ++this.at;
    while (this.text[this.at] !== quote) {
      if (this.at >= this.text.length) throw new SyntaxError('a string does not end');
      this.at += this.text[this.at] === '\\' ? 2 : 1;
    }
    return this.text.slice(start, this.at++).replace(ESCAPE, unescaped);
  }

  private items<T>(close: string, item: () => T): T[] {
    const items: T[] = [];
    while (!this.take(close)) {
      items.push(item());
      const numpy = close === ']' && this.commaless.test(this.next() ?? '');
      if (!this.take(',') && this.next() !== close && !numpy) throw new SyntaxError('a comma is missing');
    }
    return items;
  }

  private pair(depth: number): [string, unknown] {
    const key = this.value(depth);
    if (typeof key !== 'string' || !this.take(':')) throw new SyntaxError('not a dict with text keys');
    return [key, this.value(depth)];
  }

  value(depth: number): unknown {
    if (depth > LIMITS.depth + 1) throw new RangeError('too deep');
    const first = this.next();
    if (first === '"' || first === "'") return this.string(first);
    if (this.take('[')) return this.items(']', () => this.value(depth + 1));
    if (this.take('{')) return Object.fromEntries(this.items('}', () => this.pair(depth + 1)));
    SCALAR.lastIndex = this.at;
    const match = SCALAR.exec(this.text);
    if (!match) throw new SyntaxError('not a literal');
    const [token, fraction, exponent] = match;
    this.at += token.length;
    if (WORDS.has(token)) return WORDS.get(token);
    return fraction || exponent ? Number(token) : exactInteger(BigInt(token));
  }
}

/** A list or dict as Python's `repr` writes it, which is how pandas saves one in a cell. Undefined for other text. */
export function parsePythonLiteral(text: string, surelyList = false): object | undefined {
  const parser = new LiteralParser(text, surelyList ? /[{'"\d-]/ : /\{/);
  try {
    const value = parser.value(0);
    return parser.next() === undefined && typeof value === 'object' ? (value ?? undefined) : undefined;
  } catch {
    return undefined;
  }
}
