import { fraction } from '../number/rational.ts';
import type { Cursor } from './cursor.ts';
import { readOperand, startsOperand } from './operand.ts';
import { quantity, readSuffix, startsUnit } from './suffix.ts';
import { FUNCTIONS, Malformed } from './tokenize.ts';
import { apply, argumentsOf, formOf, isWhole, type Node, type NumberNode, symbol } from './tree.ts';

const RELATIONS = new Set(
  String.raw`= < > <= >= \ne \approx \in \notin \sim \cong \subset \subseteq \parallel \perp \to \rightarrow \mapsto`.split(
    ' ',
  ),
);
const SEPARATORS = new Set([',', ';', '\\or', '\\and', '\\\\']);
const SET_OPERATORS = new Set(['\\cup', '\\cap', '\\setminus']);
const SIGNS = new Map(Object.entries({ '+': '', '-': 'neg', '\\pm': 'pm', '\\mp': 'mp' }));
const CURRENCIES = new Set(['euro', 'pound', 'yen', 'rupee']);
const POSTFIXES = new Set(['^', '!', '%', '°', '_', '\\$']);

/** Joins operands under a commutative operator, flattening nested uses of it. */
function joined(name: string, operands: Node[]): Node {
  if (operands.length === 1 && operands[0]) return operands[0];
  return { kind: 'apply', name, args: operands.flatMap((operand) => argumentsOf(operand, name) ?? [operand]) };
}

function signed(sign: string, node: Node): Node {
  const name = SIGNS.get(sign);
  if (!name) return node;
  return node.kind === 'quantity' ? quantity(apply(name, node.args[0]), node.name) : apply(name, node);
}

/** A power, or the column vector `(1,2,3)^T`. */
function raised(base: Node, exponent: Node): Node {
  const transposes = base.kind === 'tuple' && exponent.kind !== 'apply' && /^"?(?:T|top)"?$/.test(formOf(exponent));
  return transposes ? { kind: 'matrix', columns: 1, args: base.args } : apply('pow', base, exponent);
}

/** A recursive-descent parser, from lists down to powers. Operands are read in `operand.ts`. */
export class Parser {
  readonly cursor: Cursor;
  /** How many absolute-value bars are open, so that the next bar closes one. */
  bars = 0;

  constructor(cursor: Cursor) {
    this.cursor = cursor;
  }

  /** Items joined by commas, semicolons, "and" or "or"; a single item stands for itself. */
  list(): Node {
    const { cursor } = this;
    const args = [this.relation()];
    let name: 'or' | 'and' | ',' = ',';
    while (SEPARATORS.has(cursor.sign())) {
      for (; SEPARATORS.has(cursor.sign()); cursor.next()) {
        if (cursor.sign() === '\\or') name = 'or';
        else if (cursor.sign() === '\\and' && name === ',') name = 'and';
      }
      if (!cursor.sign().startsWith('\\end')) args.push(this.relation());
    }
    return args.length === 1 && args[0] ? args[0] : { kind: 'list', name, args };
  }

  /** A list inside brackets, where no absolute-value bar is open. */
  bracketedList(): Node {
    const { bars } = this;
    this.bars = 0;
    const node = this.list();
    this.bars = bars;
    return node;
  }

  relation(): Node {
    const { cursor } = this;
    if (cursor.sign() === '\\approx' || cursor.sign() === '=') cursor.next();
    const args = [this.ratio()];
    const ops: string[] = [];
    while (RELATIONS.has(cursor.sign())) {
      ops.push(cursor.next().text);
      args.push(this.ratio());
    }
    return ops.length === 0 && args[0] ? args[0] : { kind: 'relation', ops, args };
  }

  private ratio(): Node {
    const terms = [this.union()];
    while (this.cursor.take(':')) terms.push(this.union());
    return terms.length === 1 && terms[0] ? terms[0] : { kind: 'apply', name: 'ratio', args: terms };
  }

  union(): Node {
    const { cursor } = this;
    let node = this.sum();
    for (let count = 1; ; count++) {
      const letter = cursor.peek().text === 'U' && node.kind !== 'symbol' && /^[([]$/.test(cursor.sign(1));
      if (!letter && !SET_OPERATORS.has(cursor.sign())) return node;
      const name = cursor.next().text.slice(1) || 'cup';
      if (count > 1) cursor.chain();
      node = name === 'setminus' ? apply(name, node, this.sum()) : joined(name, [node, this.sum()]);
    }
  }

  sum(): Node {
    const { cursor } = this;
    const terms: Node[] = [];
    do {
      const sign = SIGNS.has(cursor.sign()) ? cursor.next().text : '+';
      terms.push(signed(sign, this.term()));
    } while (SIGNS.has(cursor.sign()));
    const node = joined('add', terms);
    if (!cursor.take('\\pmod')) return node;
    return quantity(node, `mod${formOf(this.script())}`);
  }

  term(): Node {
    const { cursor } = this;
    let factors = [this.factor()];
    for (let divisions = 0; ; ) {
      const sign = cursor.sign();
      if (startsUnit(cursor)) {
        const start = cursor.at;
        factors = [readSuffix(cursor, joined('mul', factors))];
        if (++divisions > 1) cursor.chain();
        if (cursor.at === start || startsOperand(this)) throw new Malformed('words stand between two values');
      } else if (cursor.take('*')) {
        factors.push(this.factor());
      } else if (sign === '/' || sign === '\\div' || sign === '\\mod') {
        cursor.next();
        if (++divisions > 1) cursor.chain();
        factors = [apply(sign === '\\mod' ? 'mod' : 'div', joined('mul', factors), this.factor())];
      } else if (this.continuesProduct()) {
        factors.push(this.power());
      } else {
        return joined('mul', factors);
      }
    }
  }

  /** Whether an operand follows with no operator before it. Two numbers side by side are not a product. */
  private continuesProduct(): boolean {
    const { cursor } = this;
    if (cursor.peek().text === 'U' && /^[)\]]$/.test(cursor.sign(-1)) && /^[([]$/.test(cursor.sign(1))) return false;
    const afterScript = cursor.sign(-2) === '^' || cursor.sign(-2) === '_';
    if (cursor.peek().kind === 'literal' && cursor.peek(-1).kind === 'literal' && !afterScript) return false;
    return startsOperand(this);
  }

  private factor(): Node {
    const { cursor } = this;
    if (SIGNS.has(cursor.sign()))
      return signed(
        cursor.next().text,
        cursor.nested(() => this.factor()),
      );
    const currency = cursor.peek().kind === 'word' && cursor.peek(1).kind === 'literal' ? cursor.peek().text : '';
    if (cursor.sign() !== '\\$' && !CURRENCIES.has(currency)) return this.mixedNumber() ?? this.power();
    cursor.next();
    const amount = cursor.nested(() => this.factor());
    return quantity(amount, currency === 'pound' ? 'lb' : currency || 'dollar');
  }

  /** `2\frac{1}{3}` or `2 1/3`: a whole number and then a proper fraction. */
  private mixedNumber(): Node | undefined {
    const { cursor } = this;
    const units = cursor.peek().node;
    if (!isWhole(units) || !(cursor.sign(1) === '\\frac' || cursor.sign(2) === '/')) return undefined;
    let written = '';
    for (let ahead = 1; ahead <= 7; ahead++) written += `${cursor.peek(ahead).text} `;
    const match = /^(?:(\d+) \/ (\d+)|\\frac (?:\{ (\d+) \}|(\d) ?) ?(?:\{ (\d+) \}|(\d))) (?!\^)/.exec(written);
    const [n, d] = match?.slice(1).filter(Boolean).map(BigInt) ?? [];
    if (!match || n === undefined || d === undefined || n >= d) return undefined;
    cursor.at += match[0].split(' ').length;
    const value = fraction(units.value.n * d + n, d);
    const node: NumberNode = { kind: 'number', value, text: `${units.text} ${n}/${d}` };
    return this.postfixes(node);
  }

  power(): Node {
    const { cursor } = this;
    // Most operands are bare numbers.
    const { node } = cursor.peek();
    if (node) cursor.at++;
    const base = node ?? cursor.nested(() => readOperand(this));
    return POSTFIXES.has(cursor.sign()) ? this.postfixes(base) : base;
  }

  private postfixes(base: Node): Node {
    const { cursor } = this;
    let node = base;
    for (let count = 1; POSTFIXES.has(cursor.sign()); count++) {
      if (count > 1) cursor.chain();
      const sign = cursor.next().text;
      if (sign === '^') node = raised(node, this.exponent());
      else if (sign === '_') node = apply('subscript', node, this.script());
      else if (sign === '!') node = apply(cursor.take('!') ? 'doubleFactorial' : 'factorial', node);
      else node = sign === '%' ? apply('percent', node) : quantity(node, sign === '°' ? 'deg' : 'dollar');
    }
    return node;
  }

  /** What follows `^`. A tower groups to the right. */
  exponent(): Node {
    const { cursor } = this;
    return cursor.nested(() => {
      if (SIGNS.has(cursor.sign())) return signed(cursor.next().text, this.exponent());
      const node = this.script();
      return cursor.take('^') ? apply('pow', node, this.exponent()) : node;
    });
  }

  /** One argument in TeX's sense: a group, a letter or a command. */
  script(): Node {
    const { cursor } = this;
    return cursor.peek().kind === 'letter' ? symbol(cursor.next().text) : cursor.nested(() => readOperand(this));
  }

  /** The argument of a function written without brackets: `\sin 2x \cos x` stops before the cosine. */
  bareArgument(): Node {
    const { cursor } = this;
    const factors = [this.factor()];
    while (this.continuesProduct() && !startsUnit(cursor)) {
      if (FUNCTIONS.has(cursor.sign().slice(1)) || cursor.sign() === '(') break;
      factors.push(this.power());
    }
    const overNumber = cursor.sign() === '/' && cursor.peek(-1).text === '\\pi' && cursor.peek(1).kind === 'literal';
    if (!overNumber) return joined('mul', factors);
    cursor.next();
    return apply('div', joined('mul', factors), this.power());
  }
}
