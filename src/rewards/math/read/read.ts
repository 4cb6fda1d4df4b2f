import { LIMITS, OverBudget } from '../budget.ts';
import { Cursor } from './cursor.ts';
import { Parser } from './expression.ts';
import { decimalNode } from './literals.ts';
import { normalize } from './normalize.ts';
import { withDigits } from './number-words.ts';
import { Malformed, type Token, tokenize } from './tokenize.ts';
import type { Node } from './tree.ts';

/** An answer's tree, or what is wrong with it. */
export type Reading = { readonly node: Node; readonly problem?: undefined } | { readonly problem: string };

const LEAD_IN = /^(?:approximately|approx|about|exactly|option|choice|letter|only|either)$/i;
const LINK = /^(?:is|are|equals)$/;
const DENIAL =
  /^(?:not|maybe|perhaps|possibly|probably|least|most|than|bound|root|half|twice|negative|minus|over|under|above|below|to|between)$/i;
const QUANTIFIER = /^(?:all|any|every|each|some|integers?|real)$/;
const OPENS_REMARK = new Set(['\\forall', 'for', 'where', '\\approx', 'approx', 'approximately', 'about']);
const MAX_REMARKS = 8;
const NUMBER_SET = /^\\mathbb[RZNQC]$/;

/** Where a remark starts: "for all x", "where C is a constant", `, k \in \mathbb{Z}`, `(\approx 0.5)`; else -1. */
function remarkStart(tokens: readonly Token[]): number {
  const text = (at: number): string => tokens[at]?.text ?? '';
  const lastEquals = tokens.findLastIndex((token) => token.text === '=');
  for (let at = 1; at < tokens.length; at++) {
    if (!OPENS_REMARK.has(text(at)) && text(at + 1) !== '\\in') continue;
    const opens = text(at - 1) === '(';
    const isLast = tokens.length - at <= (opens ? 4 : 3);
    if (isLast && text(at + 1) === '\\in' && NUMBER_SET.test(text(at + 2)) && /^(?:[,(]|for|with)$/.test(text(at - 1)))
      return at - 1;
    const quantifies = text(at) === '\\forall' || (text(at) === 'for' && QUANTIFIER.test(text(at + 1)));
    const restricts =
      text(at) === 'for' &&
      tokens.length - at === 4 &&
      /^>=?$/.test(text(at + 2)) &&
      tokens.findIndex((token) => token.text === 'for') === at;
    const rounds = opens && /^(?:\\approx|approx|approximately|about)$/.test(text(at));
    if (quantifies || restricts || rounds || (text(at) === 'where' && at > lastEquals)) return opens ? at - 1 : at;
  }
  return -1;
}

/** Drops remarks, but not an item after one: `f(x) = x for all x, or f(x) = 0` is still a list. */
function withoutRemarks(tokens: readonly Token[]): readonly Token[] {
  let kept = tokens;
  for (
    let round = 0, start = remarkStart(kept);
    start >= 0 && round < MAX_REMARKS;
    round++, start = remarkStart(kept)
  ) {
    const rest = kept.slice(start);
    const equals = rest.findIndex(({ text }) => text === '=');
    const next = rest.findLastIndex(({ text }, at) =>
      equals < 0 ? text === '\\or' : at < equals && /^(?:[,;]|\\or|\\and)$/.test(text),
    );
    kept = kept.toSpliced(start, next > 0 ? next : rest.length);
  }
  return kept;
}

/** Where the value starts, after words such as "approximately", "The area is" or "Area:". */
function valueStart(tokens: readonly Token[]): number {
  const words = tokens.findIndex((token) => token.kind !== 'word');
  const implied = tokens.findLastIndex((token) => token.text === '\\implies');
  if (implied >= 0) return implied + 1;
  const first = tokens[0]?.text ?? '';
  if (words <= 0)
    return words < 0 && tokens.length === 2 && (LEAD_IN.test(first) || /^(?:an?|the)$/.test(first)) ? 1 : 0;
  if (tokens.slice(0, words).some((token) => DENIAL.test(token.text))) return 0;
  const last = tokens[words - 1]?.text ?? '';
  if (tokens[words]?.text === ':' && (last.length > 3 || LINK.test(last)) && tokens[words + 2]?.text !== '=')
    return words + 1;
  const isSentence =
    words > 1 && tokens[words]?.kind === 'literal' && tokens.slice(words + 1).every(({ kind }) => kind === 'word');
  return LEAD_IN.test(last) ||
    LINK.test(last) ||
    (isSentence && /^(?:has|have|had|needs?|gets?|costs?|takes?|was|were|be)$/.test(last))
    ? words
    : 0;
}

/** Reads `0.5 (or 1/2)` as a list. */
function withoutAside(tokens: readonly Token[]): readonly Token[] {
  const open = tokens.findIndex(({ text }, at) => text === '(' && tokens[at + 1]?.text === '\\or');
  return open > 0 && tokens.at(-1)?.text === ')' ? tokens.slice(0, -1).toSpliced(open, 1) : tokens;
}

/** Drops the range of a sequence's index: `a_n = 2^n \quad (n \ge 1)`. */
function withoutIndexRange(tokens: readonly Token[]): readonly Token[] {
  const start = tokens.length - (tokens.at(-1)?.text === ')' ? 5 : 4);
  if (start < 1 || tokens[start + 2]?.text !== '>=' || tokens[start + 1]?.text !== 'n') return tokens;
  const kept = tokens.slice(0, start);
  const isRange = /^[(,]$/.test(tokens[start]?.text ?? '') && /^[01]$/.test(tokens[start + 3]?.text ?? '');
  const isFormula = kept.some(({ text }) => text === 'n') && !kept.some(({ text }) => /^[<>,]/.test(text));
  return isRange && isFormula ? kept : tokens;
}

function trimmed(all: readonly Token[]): readonly Token[] {
  const inRows = all.some((token) => token.text.startsWith('\\begin'));
  const tokens = withoutRemarks(all)
    .filter((token) => inRows || token.text !== '&')
    .filter((token, at, kept) => token.text !== '\\\\' || !/^(?:=|\\approx)$/.test(kept[at + 1]?.text ?? ''));
  while (/^(?:[.,;]|\\\\)$/.test(tokens.at(-1)?.text ?? '')) tokens.pop();
  return withoutAside(withoutIndexRange(tokens.slice(valueStart(tokens))));
}

function parseAll(cursor: Cursor): Node {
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

/** Whether a parse stopped at notation that it does not know, and not at a missing operand or bracket. */
function stoppedAtUnknown(tokens: readonly Token[], cursor: Cursor): boolean {
  const count = (pattern: RegExp): number => tokens.filter(({ text }) => pattern.test(text)).length;
  const isBalanced = count(/^(?:[([]|\\\{|\\begin.*)$/) === count(/^(?:[)\]]|\\\}|\\end.*)$/);
  const isKnown = (ahead: number): boolean => /^(?:[-+*/^=,(){}?]|\\frac|)$/.test(cursor.peek(ahead).text);
  const isUnknown = (ahead: number): boolean => cursor.sign(ahead) !== '' && !isKnown(ahead);
  const endsWell = /^(?:[)\]}|!]|\\[}a-z].*|%|°)$/.test(tokens.at(-1)?.text ?? '') || tokens.at(-1)?.kind !== 'sign';
  return (
    isBalanced && endsWell && cursor.at <= tokens.length && count(/^[\da-zA-Z]/) > 0 && (isUnknown(0) || isUnknown(-1))
  );
}

/** Parses tokens. Prose and unknown notation still read, as a form that only the same tokens match. */
function parseOrRaw(tokens: readonly Token[]): Node {
  const cursor = new Cursor(tokens);
  try {
    return parseAll(cursor);
  } catch (error) {
    const isProse = tokens.some(({ kind, text }) => kind === 'word' && text.length > 1);
    if (!(error instanceof Malformed && (isProse || stoppedAtUnknown(tokens, cursor)))) throw error;
    return {
      kind: 'raw',
      name: tokens.map(({ kind, text }) => (kind === 'word' ? text.toLowerCase() : text)).join(' '),
    };
  }
}

/** Reads one bare answer. With `looseUnits`, the letter in `5 m` is a unit and not a variable. */
export function read(source: string, looseUnits = false): Reading {
  const asWritten = (): Reading => ({ node: { kind: 'raw', name: source.replace(/\s/g, '') } });
  if (source.length > LIMITS.length) return asWritten();
  if (/^\d+$/.test(source)) return { node: decimalNode(source) };
  try {
    const text = normalize(source);
    if (text.length > LIMITS.length) return asWritten();
    const spelled = !/\d/.test(text) && /[a-z]{3}/i.test(text);
    const tokens = trimmed(tokenize(spelled ? withDigits(text) : text, looseUnits));
    if (tokens.length === 0) return { problem: 'it is empty' };
    return { node: parseOption(tokens) ?? parseOrRaw(tokens) };
  } catch (error) {
    if (error instanceof OverBudget) return asWritten();
    if (error instanceof Malformed) return { problem: error.message };
    throw error;
  }
}
