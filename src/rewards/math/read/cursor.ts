import { LIMITS, OverBudget } from '../budget.ts';
import { decimalNode } from './literals.ts';
import { Malformed, type Token } from './tokenize.ts';

const END: Token = { kind: 'sign', text: '', spaced: false };

/** A position in a list of tokens, with a bound on nesting. */
export class Cursor {
  at = 0;
  private readonly tokens: Token[];
  private depth = 0;
  private chained = 0;

  constructor(tokens: readonly Token[]) {
    this.tokens = [...tokens];
  }

  get done(): boolean {
    return this.at >= this.tokens.length;
  }

  peek(ahead = 0): Token {
    return this.tokens[this.at + ahead] ?? END;
  }

  next(): Token {
    const token = this.peek();
    this.at++;
    return token;
  }

  /** The operator, bracket or command `ahead` tokens on, or an empty string. */
  sign(ahead = 0): string {
    const token = this.peek(ahead);
    return token.kind === 'sign' ? token.text : '';
  }

  take(sign: string): boolean {
    if (this.sign() !== sign) return false;
    this.at++;
    return true;
  }

  expect(sign: string): void {
    if (!this.take(sign)) throw new Malformed(`"${sign}" is missing`);
  }

  /** Takes the first digit of the next number if it has several, as TeX does in `\frac12`. */
  takeDigit(): string | undefined {
    const { kind, text } = this.peek();
    if (kind !== 'literal' || !/^\d\d+$/.test(text)) return undefined;
    this.tokens[this.at] = { kind, text: text.slice(1), spaced: false, node: decimalNode(text.slice(1)) };
    return text[0];
  }

  /** Counts an operator that wraps the result of another, as in `a/b/c`: it deepens the tree without nesting. */
  chain(): void {
    if (++this.chained > 2 * LIMITS.depth) throw new OverBudget('nested too deeply');
  }

  nested<T>(read: () => T): T {
    if (++this.depth > LIMITS.depth) throw new OverBudget('nested too deeply');
    const result = read();
    this.depth--;
    return result;
  }
}
