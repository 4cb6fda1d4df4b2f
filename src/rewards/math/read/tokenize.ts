import { LIMITS, OverBudget } from '../budget.ts';
import { readBased, readLiteral, type Setting } from './literals.ts';
import type { Node } from './tree.ts';
import { isPlainUnit, PERCENT_WORDS, POWER_BEFORE, unitNamed } from './units.ts';

/** A `sign` is an operator, a bracket or a command; a `letter` is a variable; a `word` is text. */
export interface Token {
  readonly kind: 'literal' | 'letter' | 'word' | 'sign';
  readonly text: string;
  /** Whether space comes before it. */
  readonly spaced: boolean;
  readonly node?: Node;
}

/** Thrown for text that is not well-formed math. */
export class Malformed extends Error {}

const TRIGONOMETRIC = 'sin cos tan cot sec csc'.split(' ');
export const FUNCTIONS: ReadonlySet<string> = new Set([
  ...TRIGONOMETRIC.flatMap((name) => [name, `arc${name}`, `${name}h`]),
  ...'ln log lg exp abs floor ceil max min gcd lcm det'.split(' '),
]);

const ALIASES = new Map(
  String.raw`* \times \cdot \ast|<= \le \leq \leqslant \leqq|>= \ge \geq \geqslant \geqq|< \lt|> \gt|\ne \neq <>
|= == := \equiv|\frac \dfrac \tfrac \cfrac \nicefrac \sfrac|\binom \dbinom \tbinom|% \%|^ **|: \colon|\{ \lbrace|\} \rbrace
|[ \lbrack|] \rbrack|\emptyset \varnothing \empty|\setminus \backslash|\approx \simeq \approxeq|\cup \bigcup|\mod \bmod
|\epsilon \varepsilon|\phi \varphi|\theta \vartheta|\overline \bar|\vec \overrightarrow|\infty \inf \infinity \oo
|\implies \Rightarrow \Longrightarrow|\arcsin \asin|\arccos \acos|\arctan \atan|\$ \textdollar \dollar|\or \lor \vee|\and \land \wedge`
    .split('|')
    .flatMap((entry) => {
      const names = entry.trim().split(' ');
      return names.map((name): [string, string] => [name, names[0] ?? name]);
    }),
);
for (const bar of ['\\vert', '\\lvert', '\\rvert', '\\|']) ALIASES.set(bar, '|');

/** Words that stand for a command when written without a backslash. */
const SPELLED = new Set([
  ...FUNCTIONS,
  ...'sqrt cbrt pi inf infty infinity oo asin acos atan mod or and alpha beta gamma theta lambda omega'.split(' '),
]);
/** Characters that begin no longer token and have no alias. Most of an answer is these and digits. */
const LONE_SIGNS = new Set(' {}+-/^_,&|;');
const GLUED = /^(?:sqrt|sin|cos|tan|log|ln|pi)(?=[a-z]$)/;
const TEXT_COMMAND = /^\\(?:text(?:bf|it|rm|sf|tt|sc|normal|up)?|mbox|hbox|mathrm|operatorname|emph)$/;
const STYLE_COMMAND = /^\\(?:math(?:bf|it|sf|tt|cal|scr|normal)|boldsymbol|bm|pmb|underline|boxed|fbox|ensuremath)$/;
const PIECE =
  /\\(?:begin|end|mathbb) ?\{ ?[a-zA-Z]+\*? ?\}|\\mathbb [A-Z]|\\[a-zA-Z]+|\\.|\p{L}[\p{L}\p{M}]*|<=|>=|<>|==|:=|\*\*|\.\.\.|./suy;

/** Whether a run of letters reads as a word, and not as a product such as `xy`, `abc` or `nRT`. */
function looksLikeWord(run: string): boolean {
  if (/[^a-zA-Z]/.test(run) || /^(?:no|is|of|to|if|by|on|No|NO)$/.test(run) || /^[A-Z]{3,}$/.test(run)) return true;
  if (run.length < 3 || !/^[A-Za-z][a-z]+$/.test(run)) return false;
  return /[aeiou]|^[^x]{2,}y$/i.test(run) && !/^(?:[a-dxyz]{3}|[a-e]{4,5}|[uvw]{3})$|^[a-d][hkmnpqr][xyz]$/.test(run);
}

class Tokenizer {
  private readonly tokens: Token[] = [];
  private readonly source: string;
  private readonly looseUnits: boolean;
  /** For each open brace: whether it belongs to a wrapper that leaves no token, and whether text is inside. */
  private readonly braces: { silent: boolean; text: boolean }[] = [];
  private brackets = 0;
  private spaced = false;
  private at = 0;

  constructor(source: string, looseUnits: boolean) {
    this.source = source;
    this.looseUnits = looseUnits;
  }

  run(): Token[] {
    const { source } = this;
    while (this.at < source.length) {
      const char = source[this.at] as string;
      if (LONE_SIGNS.has(char)) this.lone(char);
      else this.piece(char);
    }
    if (this.braces.length > 0) throw new Malformed('a brace is not closed');
    return this.tokens;
  }

  private lone(char: string): void {
    this.at++;
    if (char === ' ') this.spaced = true;
    else if (char === '{' || char === '}') this.brace(char);
    else this.push('sign', char);
  }

  private piece(char: string): void {
    if (char !== '\\' && this.literal()) return;
    PIECE.lastIndex = this.at;
    const piece = PIECE.exec(this.source)?.[0] ?? '\\';
    this.at += piece.length;
    if (char !== '\\' && /^\p{L}/u.test(piece)) this.letters(piece);
    else this.sign(piece);
  }

  private get inText(): boolean {
    return this.braces.at(-1)?.text ?? false;
  }

  private push(kind: Token['kind'], text: string, node?: Node): void {
    if (this.tokens.length >= LIMITS.tokens) throw new OverBudget('too long');
    this.tokens.push({ kind, text, spaced: this.spaced, node });
    this.spaced = false;
  }

  private literal(): boolean {
    const { source, at } = this;
    const previous = this.tokens.at(-1)?.text;
    const setting: Setting = previous === '^' || previous === '_' ? 'script' : this.brackets ? 'bracketed' : 'free';
    const head = source.slice(at, at + 2);
    const numeric = /^\.?\d/.test(head);
    if (!numeric && !/^[A-F(][\dA-F]/.test(head)) return false;
    const literal = numeric ? readLiteral(source, at, setting) : readBased(source, at);
    if (!literal) return false;
    this.push(
      'literal',
      literal.node.kind === 'number' ? literal.node.text : source.slice(at, literal.end),
      literal.node,
    );
    this.at = literal.end;
    return true;
  }

  private brace(char: '{' | '}'): void {
    if (char === '{') this.braces.push({ silent: false, text: this.inText });
    const brace = char === '{' ? undefined : this.braces.pop();
    if (char === '}' && !brace) throw new Malformed('a brace is not opened');
    if (!brace?.silent) this.push('sign', char);
  }

  private sign(piece: string): void {
    const isText = TEXT_COMMAND.test(piece);
    if (isText || STYLE_COMMAND.test(piece)) {
      if (this.source[this.at] === ' ') this.at++;
      if (this.source[this.at] !== '{') return;
      this.at++;
      this.braces.push({ silent: true, text: isText });
    } else if (piece === '\\Omega' && this.looseUnits) {
      this.push('word', 'ohm');
    } else if (piece === '\\,' || piece === '\\!' || piece === '"') {
      this.spaced ||= piece === '\\,';
    } else if (
      piece === '!' &&
      this.source[this.at] === '=' &&
      (this.spaced || this.tokens.at(-1)?.kind === 'letter')
    ) {
      this.at++;
      this.push('sign', '\\ne');
    } else {
      const name = piece.startsWith('\\mathbb') ? `\\mathbb${piece.replace(/^\\mathbb|\W/g, '')}` : piece;
      const text = ALIASES.get(name) ?? name.replaceAll(' ', '');
      if (/^(?:[([]|\\\{|\\langle)$/.test(text)) this.brackets++;
      else if (/^(?:[)\]]|\\\}|\\rangle)$/.test(text)) this.brackets = Math.max(0, this.brackets - 1);
      this.push('sign', text);
    }
  }

  private letters(run: string): void {
    const lower = run.toLowerCase();
    const previous = this.tokens.at(-1);
    const after = this.source.slice(this.at, this.at + 3);
    const afterValue =
      previous !== undefined && (previous.kind === 'literal' || /^(?:[})°]|\\pi)$/.test(previous.text));
    const inUnit = previous?.kind === 'word' || (previous?.text === '/' && this.tokens.at(-2)?.kind === 'word');
    const hasOperand = /^\}? ?[\w(\\{^|]/.test(after);
    if (SPELLED.has(run) && (hasOperand || !FUNCTIONS.has(run))) this.sign(`\\${run}`);
    else if (/^(?:or|and|infinity)$/.test(lower)) this.sign(`\\${lower}`);
    else if (this.inText && !(/^[eid]$/.test(run) && previous && previous.kind !== 'word')) this.push('word', run);
    else if ((afterValue || inUnit) && this.isUnit(run, inUnit)) this.push('word', run);
    else if (looksLikeWord(run) && this.standsAlone(run, after, afterValue)) this.push('word', run);
    else if (previous?.kind === 'word' && this.spaced && run.length > 1 && /^(?: |$)/.test(after))
      this.push('word', run);
    else {
      const glued = GLUED.exec(run)?.[0] ?? '';
      if (glued) this.sign(`\\${glued}`);
      for (const letter of run.slice(glued.length)) this.push('letter', letter);
    }
  }

  private isUnit(run: string, inUnit: boolean): boolean {
    if (isPlainUnit(run) || PERCENT_WORDS.has(run) || POWER_BEFORE.has(run)) return true;
    if (this.tokens.at(-1)?.text === '°') return /^[CF]$/.test(run);
    const loose = inUnit || (this.looseUnits && (this.spaced || run.length > 1));
    return loose && unitNamed(run) !== undefined && !/^[nklwvj]$/.test(run);
  }

  /** Whether a run is set apart as words are, and not joined to an operator as a product would be. */
  private standsAlone(run: string, after: string, afterValue: boolean): boolean {
    const previous = this.tokens.at(-1);
    if (afterValue)
      return this.spaced && !/^ ?[-+*^_]/.test(after) && /^(?:.{4,}|men|per|the|is|to|of|if|for|not)$/.test(run);
    if (previous?.text === '-') return this.tokens.at(-2)?.kind === 'word';
    const joined = previous?.kind === 'sign' && /^(?:[+*/^_]|\\(?!or$|and$)[a-z]+)$/.test(previous.text);
    return !joined && !/^ ?[+*/^_]|^ ?-[ \d]/.test(after) && (previous?.text !== '{' || run.length > 3);
  }
}

/**
 * Splits normalized LaTeX or plain math into tokens.
 * With `looseUnits`, letters that could be a unit or a variable, as in `5 m`, are taken for the unit.
 */
export function tokenize(source: string, looseUnits: boolean): Token[] {
  return new Tokenizer(source, looseUnits).run();
}
