import type { Cursor } from './cursor.ts';
import type { Parser } from './expression.ts';
import { Malformed } from './tokenize.ts';
import { membersOf, type Node, symbol } from './tree.ts';

/** The text of a subscript, which becomes part of a name. */
function readSubscript(cursor: Cursor): string {
  if (!cursor.take('{')) {
    if (cursor.done) throw new Malformed('a subscript is missing');
    return cursor.next().text;
  }
  let text = '';
  for (let open = 1; !cursor.done; ) {
    const piece = cursor.next().text;
    open += piece === '{' ? 1 : piece === '}' ? -1 : 0;
    if (open === 0) break;
    text += piece;
  }
  return text;
}

/** Whether brackets after a name hold a function's arguments, as in `P(A)` or `g(x, y)`, and not a factor. */
function isCall(cursor: Cursor, name: string): boolean {
  if (cursor.sign() !== '(' || name === 'pi') return false;
  if (
    /^f\b|'$|\^-1$/.test(name) ||
    cursor.sign(2) === ',' ||
    (name === 'P' && /^(?:\\(?:mid|cap|cup)|\|)$/.test(cursor.sign(2))) ||
    /^[=<>]/.test(cursor.sign(2))
  )
    return true;
  return cursor.sign(2) === ')' || (cursor.sign(1) === '-' && cursor.sign(3) === ')' && /^[ghFGP]/.test(name));
}

/** A variable with its subscript and primes, or a call of an unknown function. */
export function readName(parser: Parser, letter: string): Node {
  const { cursor } = parser;
  let name = letter;
  if (cursor.take('_')) name += `_${readSubscript(cursor)}`;
  while (cursor.take("'")) name += "'";
  if (cursor.sign() === '^' && cursor.sign(1) === '{') {
    const script = [2, 3, 4, 5].map((ahead) => cursor.peek(ahead).text).join('');
    const primes = /^(?:\\prime)+(?=\})/.exec(script)?.[0].replaceAll('\\prime', "'") ?? '';
    if (primes) [name, cursor.at] = [name + primes, cursor.at + 3 + primes.length];
    else if (script === '-1}(' && /^[fgh]$/.test(name)) [name, cursor.at] = [`${name}^-1`, cursor.at + 5];
  }
  if (!isCall(cursor, name)) return symbol(name);
  cursor.next();
  const isConditional = name === 'P' && /^(?:\\mid|\|)$/.test(cursor.sign(1));
  const event = isConditional ? [symbol(cursor.next().text), symbol(cursor.next().text.replace('\\mid', '|'))] : [];
  const args = [...event, ...membersOf(parser.bracketedList())];
  cursor.expect(')');
  const counts = name === 'C' && args.length === 2 && args.every((arg) => arg.kind === 'number');
  return { kind: 'apply', name: counts ? 'binom' : `call ${name}`, args };
}

/** A name made of the letters after a mark, such as `\angle ABC`. */
export function readMarkedName(parser: Parser, mark: string): Node {
  const { cursor } = parser;
  let name = mark;
  while (cursor.peek().kind === 'letter' || (cursor.peek().kind === 'word' && name === mark)) {
    name += cursor.next().text;
    if (cursor.take('_')) name += `_${readSubscript(cursor)}`;
    if (mark === 'Delta') break;
  }
  if (name === 'angle' && cursor.peek().kind === 'literal') name += cursor.next().text;
  return symbol(name);
}

/** A run of words, as one text. */
export function readWords(parser: Parser, first: string): Node {
  const { cursor } = parser;
  let name = first;
  for (;;) {
    if (/^[-'.]$/.test(cursor.sign()) && cursor.peek(1).kind === 'word') cursor.next();
    else if (cursor.peek().kind === 'word') name += cursor.next().text;
    else break;
  }
  if (cursor.sign() === '_' || (cursor.sign() === '(' && !cursor.peek().spaced)) return readName(parser, name);
  return { kind: 'text', name };
}
