import { LIMITS, OverBudget } from '../budget.ts';
import { Cursor } from './cursor.ts';
import { Parser } from './expression.ts';
import { normalize } from './normalize.ts';
import { withDigits } from './number-words.ts';
import { Malformed, type Token, tokenize } from './tokenize.ts';
import type { Node } from './tree.ts';

/** An answer's tree, or what is wrong with it. */
export type Reading = { readonly node: Node; readonly problem?: undefined } | { readonly problem: string };

const LEAD_IN = /^(?:approximately|approx|about|exactly|option|choice|letter|only|either)$/i;
const LINK = /^(?:is|are|equals)$/;
const DENIAL = /^(?:not|maybe|perhaps|possibly|probably|least|most|than|bound)$/i;
const NUMBER_SET = /^\\mathbb[RZNQC]$/;

/** Where a closing remark starts: "for all x", "where C is a constant", `, k \in \mathbb{Z}`, `(\approx 0.5)`. */
function remarkStart(tokens: readonly Token[]): number {
  const text = (at: number): string => tokens[at]?.text ?? '';
  for (let at = 1; at < tokens.length; at++) {
    const quantifies = text(at) === 'for' && /^(?:all|any|every|each|some|integers?|real)$/.test(text(at + 1));
    const ranges =
      text(at + 1) === '\\in' &&
      NUMBER_SET.test(text(at + 2)) &&
      tokens.length - at <= (text(at - 1) === '(' ? 4 : 3) &&
      /^(?:[,(]|for|with)$/.test(text(at - 1));
    const rounds = text(at - 1) === '(' && /^(?:\\approx|approx|approximately|about)$/.test(text(at));
    if (ranges) return at - 1;
    if (quantifies || rounds || text(at) === '\\forall' || text(at) === 'where')
      return text(at - 1) === '(' ? at - 1 : at;
  }
  return tokens.length;
}

/** Where the value starts, after words such as "approximately", "The area is" or "Area:". */
function valueStart(tokens: readonly Token[]): number {
  const words = tokens.findIndex((token) => token.kind !== 'word');
  const implied = tokens.findLastIndex((token) => token.text === '\\implies');
  if (implied >= 0) return implied + 1;
  const first = tokens[0]?.text ?? '';
  if (words <= 0) return words < 0 && tokens.length === 2 && LEAD_IN.test(first) ? 1 : 0;
  if (tokens.slice(0, words).some((token) => DENIAL.test(token.text))) return 0;
  const last = tokens[words - 1]?.text ?? '';
  if (tokens[words]?.text === ':' && last.length > 3 && tokens[words + 2]?.text !== '=') return words + 1;
  return LEAD_IN.test(last) || LINK.test(last) ? words : 0;
}

function trimmed(all: readonly Token[]): Token[] {
  const inRows = all.some((token) => token.text.startsWith('\\begin'));
  const tokens = all.slice(0, remarkStart(all)).filter((token) => inRows || token.text !== '&');
  while (/^(?:[.,;]|\\\\)$/.test(tokens.at(-1)?.text ?? '')) tokens.pop();
  return tokens.slice(valueStart(tokens));
}

function parseAll(tokens: readonly Token[]): Node {
  const cursor = new Cursor(tokens);
  const parser = new Parser(cursor);
  let node = parser.list();
  if (cursor.take('\\over')) node = { kind: 'apply', name: 'div', args: [node, parser.list()] };
  else if (cursor.take('\\choose')) node = { kind: 'apply', name: 'binom', args: [node, parser.list()] };
  if (!cursor.done) throw new Malformed(`"${cursor.peek().text}" is out of place`);
  return node;
}

/** `(C) 12`, `C) 12` or `C. 12`: an option letter and its value. */
function parseOption(tokens: readonly Token[]): Node | undefined {
  const bracketed = tokens[0]?.text === '(' ? 1 : 0;
  const [letter, mark, first] = tokens.slice(bracketed, bracketed + 3);
  if (!letter || !mark || !(letter.kind === 'word' ? /^[A-Za-e]$/ : /^[A-J]$/).test(letter.text)) return undefined;
  const isMarked = bracketed
    ? mark.text === ')'
    : /^[).]$/.test(mark.text) || (mark.text === ':' && first?.kind !== 'letter');
  if (!isMarked) return undefined;
  if (!first) return { kind: 'text', name: letter.text };
  const rest = tokens.slice(bracketed + 2);
  const isLetter = (token: Token, at: number): boolean =>
    /^[A-E]$/.test(token.text) && /^(?:[(,/]|\\or|\\and|)$/.test(rest[at - 1]?.text ?? '');
  const continues = first.kind === 'sign' && !/^[-([\\]/.test(first.text);
  if (continues || /^\\(?:or|and)$/.test(first.text) || rest.some(isLetter)) return undefined;
  return { kind: 'option', name: letter.text, args: [parseOrRaw(rest)] };
}

/** Parses tokens. Prose that is no math still reads, as a form that only the same words match. */
function parseOrRaw(tokens: readonly Token[]): Node {
  try {
    return parseAll(tokens);
  } catch (error) {
    const isProse = tokens.some(({ kind, text }) => kind === 'word' && text.length > 1);
    if (!(error instanceof Malformed && isProse)) throw error;
    return { kind: 'raw', name: tokens.map(({ text }) => text.toLowerCase()).join(' ') };
  }
}

/** Reads one bare answer. With `looseUnits`, the letter in `5 m` is a unit and not a variable. */
export function read(source: string, looseUnits = false): Reading {
  const asWritten = (): Reading => ({ node: { kind: 'raw', name: source.replace(/\s/g, '') } });
  if (source.length > LIMITS.length) return asWritten();
  try {
    const text = normalize(source);
    if (text.length > LIMITS.length) return asWritten();
    const spelled = /[a-z]{3}/i.test(text) && !/\d/.test(text);
    const tokens = trimmed(tokenize(spelled ? withDigits(text) : text, looseUnits));
    if (tokens.length === 0) return { problem: 'it is empty' };
    return { node: parseOption(tokens) ?? parseOrRaw(tokens) };
  } catch (error) {
    if (error instanceof OverBudget) return asWritten();
    if (error instanceof Malformed) return { problem: error.message };
    throw error;
  }
}
