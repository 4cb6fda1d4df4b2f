import type { Cursor } from './cursor.ts';
import type { Parser } from './expression.ts';
import { decimalNode } from './literals.ts';
import { readMarkedName, readName, readWords } from './names.ts';
import { FUNCTIONS, Malformed } from './tokenize.ts';
import { apply, argumentsOf, formOf, isSymbol, membersOf, type Node, some, symbol, whole } from './tree.ts';

/** Commands that stand between operands or close a group. Any other unknown command is read as a symbol. */
const NOT_OPERANDS = new Set(
  String.raw`\ne \approx \in \notin \sim \cong \subset \subseteq \parallel \perp \to \rightarrow \mapsto \or \and \\ \cup
\cap \setminus \pm \mp \div \mod \pmod \} \rangle \rfloor \rceil \mid \over \choose \implies \iff \forall \$ \ \not \circ
\oplus \otimes \propto \Leftrightarrow`.split(/\s/),
);
const ACCENTS = new Set(String.raw`\overline \hat \widehat \tilde \dot \ddot`.split(' '));
const FENCES = new Map(Object.entries({ '\\lfloor': 'floor', '\\lceil': 'ceil' }));
const BIG_OPERATORS = new Set(String.raw`\sum \prod \int \lim \oint \iint`.split(' '));

export function startsOperand({ cursor, bars }: Parser): boolean {
  const { kind, text } = cursor.peek();
  if (kind !== 'sign') return true;
  if (text === '|') return bars === 0;
  if (text.startsWith('\\')) return !NOT_OPERANDS.has(text) && !text.startsWith('\\end');
  return text === '(' || text === '[' || text === '{' || text === '...';
}

function readGroup(parser: Parser): Node {
  const { cursor } = parser;
  let node = parser.bracketedList();
  if (cursor.take('\\over')) node = apply('div', node, parser.bracketedList());
  else if (cursor.take('\\choose')) node = apply('binom', node, parser.bracketedList());
  cursor.expect('}');
  return node;
}

function readBracketed(parser: Parser, open: string): Node {
  const content = parser.bracketedList();
  const close = parser.cursor.next().text;
  const args = membersOf(content);
  if (open === '\\langle' && close === '\\rangle') return { kind: 'tuple', name: '<>', args };
  const name = open + close;
  const paired = name === '()' || name === '[]';
  if (paired && args.length === 1) return content;
  if (paired || ((name === '(]' || name === '[)') && args.length === 2)) {
    const rows =
      name === '[]' && args.length > 1
        ? args.map((row) => (row.kind === 'tuple' && row.name === '[]' ? row.args : []))
        : [];
    const columns = rows[0]?.length ?? 0;
    if (columns > 0 && rows.every((row) => row.length === columns))
      return { kind: 'matrix', columns, args: rows.flat() };
    return { kind: 'tuple', name, args };
  }
  throw new Malformed(`"${open}" is not closed`);
}

/** Whether the set just opened has the form `\{x | ...\}` or `\{x \in S : ...\}`; if so, how far off the divider is. */
function builderDivider(cursor: Cursor): number | undefined {
  if (cursor.sign() === '|') return undefined;
  for (let ahead = 1, open = cursor.sign() === '(' ? 1 : 0; ahead < 12; ahead++) {
    const sign = cursor.sign(ahead);
    if (sign === '\\mid' || ((sign === '|' || sign === ':') && /^(?:[a-zA-Z(]|\\theta)$/.test(cursor.peek().text)))
      return ahead;
    if (sign === ')') open--;
    if (sign === '\\}' || (sign === ',' && open === 0)) return undefined;
  }
  return undefined;
}

function readSet(parser: Parser): Node {
  const { cursor, bars } = parser;
  if (cursor.take('\\}')) return { kind: 'list', name: 'set', args: [] };
  let node: Node;
  if (builderDivider(cursor) === undefined) {
    node = { kind: 'list', name: 'set', args: membersOf(parser.bracketedList()) };
  } else {
    parser.bars = 1;
    const member = parser.union();
    const domain = cursor.take('\\in') ? parser.union() : symbol('mathbbR');
    parser.bars = bars;
    if (!/^(?:\\mid|[|:])$/.test(cursor.next().text)) throw new Malformed('a set has no condition');
    node = apply('builder', member, domain, parser.bracketedList());
  }
  cursor.expect('\\}');
  return node;
}

function readEnvironment(parser: Parser, begin: string): Node {
  const { cursor } = parser;
  const end = begin.replace('begin', 'end');
  if (begin.includes('array') && cursor.take('{')) while (!cursor.done && !cursor.take('}')) cursor.next();
  const rows: Node[][] = [];
  while (!cursor.take(end)) {
    const row: Node[] = [];
    do {
      row.push(parser.relation());
      cursor.take(',');
    } while (cursor.take('&'));
    rows.push(row);
    if (cursor.sign() !== end) cursor.expect('\\\\');
  }
  const columns = rows[0]?.length ?? 0;
  if (columns === 0 || rows.some((row) => row.length !== columns)) throw new Malformed('rows differ in length');
  const args = rows.flat();
  if (columns === 1 && args.every((row) => row.kind === 'relation')) return { kind: 'list', name: 'and', args };
  const matrix: Node = { kind: 'matrix', columns, args };
  if (begin.includes('cases')) return apply('cases', matrix);
  return begin.includes('vmatrix') ? apply('det', matrix) : matrix;
}

function readFunction(parser: Parser, written: string): Node {
  const { cursor } = parser;
  let exponent = cursor.take('^') ? parser.exponent() : undefined;
  const base = cursor.take('_') ? parser.script() : written === 'lg' ? whole(10) : undefined;
  if (!exponent && cursor.take('^')) exponent = parser.script();
  let name = written;
  if (exponent && formOf(exponent) === formOf(apply('neg', whole(1))) && FUNCTIONS.has(`arc${name}`)) {
    [name, exponent] = [`arc${name}`, undefined];
  }
  const argument = /^(?:[([{]|\\\{)$/.test(cursor.sign()) ? parser.script() : parser.bareArgument();
  const args = argument.kind === 'tuple' || argument.kind === 'list' ? argument.args : [argument];
  const isLog = base && /^l(?:o)?g$/.test(name);
  const node: Node = isLog
    ? apply('logBase', argument, base)
    : { kind: 'apply', name, args: base ? [...args, base] : args };
  return exponent ? apply('pow', node, exponent) : node;
}

/** Terms up to the one that holds the differential. */
function readIntegrand(parser: Parser): Node {
  const { cursor } = parser;
  const terms: Node[] = [];
  for (
    let last: Node | undefined;
    !last || (/^[-+]$/.test(cursor.sign()) && !some(last, (part) => isSymbol(part, 'd')));
  ) {
    last = parser.term();
    terms.push(last);
  }
  return { kind: 'apply', name: 'add', args: terms };
}

/** A sum, product, integral or limit, as its lower script, upper script and body. */
function readBigOperator(parser: Parser, name: string): Node {
  const { cursor } = parser;
  let lower = cursor.take('_') ? parser.script() : undefined;
  const upper = cursor.take('^') ? parser.script() : symbol('none');
  lower ??= cursor.take('_') ? parser.script() : symbol('none');
  return apply(name, lower, upper, name.endsWith('int') ? readIntegrand(parser) : parser.term());
}

function readCommand(parser: Parser, command: string): Node {
  const { cursor } = parser;
  const name = command.slice(1);
  const argument = (): Node => {
    const digit = cursor.takeDigit();
    return digit ? decimalNode(digit) : parser.script();
  };
  if (name === 'frac' || name === 'binom') return apply(name === 'frac' ? 'div' : name, argument(), argument());
  if (name === 'sqrt' || name === 'cbrt') {
    let degree: Node = whole(name === 'sqrt' ? 2 : 3);
    if (cursor.take('[')) {
      degree = parser.sum();
      cursor.expect(']');
    }
    return apply('root', parser.script(), degree);
  }
  if (FUNCTIONS.has(name)) return readFunction(parser, name);
  if (BIG_OPERATORS.has(command)) return readBigOperator(parser, name);
  if (name.startsWith('begin')) return readEnvironment(parser, command);
  if (name === 'emptyset') return { kind: 'list', name: 'set', args: [] };
  if (name === 'angle' || name === 'triangle' || name === 'Delta') return readMarkedName(parser, name);
  if (name === 'vec') return parser.script();
  if (ACCENTS.has(command)) {
    const marked = parser.script();
    return readName(parser, `${name}(${(argumentsOf(marked, 'mul') ?? [marked]).map(formOf).join('')})`);
  }
  const fence = FENCES.get(command);
  if (!fence) return readName(parser, name);
  const node = apply(fence, parser.bracketedList());
  cursor.expect(`\\r${fence}`);
  return node;
}

/** Reads one operand: a literal, a name, a bracketed group or a command with its arguments. */
export function readOperand(parser: Parser): Node {
  const { cursor } = parser;
  const { kind, text, node } = cursor.next();
  if (node) return node;
  if (kind === 'letter') return text === 'm' && cursor.sign() === '\\angle' ? parser.script() : readName(parser, text);
  if (kind === 'word') return readWords(parser, text);
  if (text === '{') return readGroup(parser);
  if (text === '\\{') return readSet(parser);
  if (text === '(' || text === '[' || text === '\\langle') return readBracketed(parser, text);
  if (text === '...') return symbol(text);
  if (text === '|') {
    parser.bars++;
    const content = parser.sum();
    parser.bars--;
    cursor.expect('|');
    return apply('abs', content);
  }
  if (text.startsWith('\\') && !NOT_OPERANDS.has(text) && !text.startsWith('\\end')) return readCommand(parser, text);
  throw new Malformed(text ? `"${text}" stands where a value should` : 'it ends where a value should follow');
}
