import { FUNCTIONS } from '../read/tokenize.ts';
import { PERCENT_WORDS, POWER_AFTER, POWER_BEFORE, SCALES, unitNamed } from '../read/units.ts';
import { withOperators } from './operator-words.ts';
import type { Chunk } from './sentences.ts';

/** A whole expression in a sentence. */
export interface Mention {
  readonly text: string;
  /** The prose since the mention before, in lower case with single spaces. */
  readonly before: string;
  readonly bold: boolean;
  /** Whether it stands in a parenthetical remark. */
  readonly aside: boolean;
  /** Whether it is only a name, such as `x` or `f(x)`, and may be the subject and not the value. */
  readonly weak: boolean;
}

/** The mentions of a sentence, and the prose after the last. */
export interface Mentions {
  readonly found: readonly Mention[];
  readonly rest: string;
}

const OPERATOR = String.raw`[-+*/^=<>×÷·−±≤≥≠≈∪∈]|\\(?:times|cdot|div|pm|[lg]eq?|neq?|approx|cup|cap|in|lt|gt)`;
const ONLY_OPERATOR = new RegExp(`^(?:${OPERATOR}|!=|<=|>=|\\*\\*)$`);
const ENDS_OPEN = new RegExp(`(?:${OPERATOR}|[([√]|\\\\[a-z]+|\\$)$`);
const STARTS_OPEN = new RegExp(`^(?:(?![-−+±]\\S)(?:${OPERATOR}|!=)(?![a-z])|[%°)\\]]|\\\\)`);
const MATH_WORD = /^(?:sqrt|cbrt|pi|inf|infinity|mod|theta|alpha|beta)$/;
const CURRENCY = /^(-?)(?:US)?\\?\$|\\?\$$/;

const isMathWord = (word: string): boolean => FUNCTIONS.has(word) || MATH_WORD.test(word);

/** Whether a chunk outside math delimiters is math, and not a word or a code such as `AZ2A`. */
function isMath(text: string): boolean {
  if (/\\[a-zA-Z{,;! ]/.test(text)) return true;
  if (/^[a-zA-Z]{2,}$/.test(text)) return text === 'pi' || text === 'infinity';
  if (
    !/[\d+*/^=<>π∞√∅ℝ¼-¾⅐-⅞²³≤≥≠±×÷−%°∪∩∈≈-]|^\(?-?inf(?:inity)?[)\]]?$|^[([]?[a-zA-Z][)\]]?$|^[a-zA-Z]\([a-z]|^[()[\]]$/.test(
      text,
    )
  )
    return false;
  if (
    /[^\0-\u036f\u0370-\u03ff\u2000-\u2bff\uff10-\uff19]/.test(text) ||
    /^[A-Za-z]+\d+[A-Za-z]*$/.test(text) ||
    /[#@]|^-{2,}$|^={2,}$/.test(text)
  )
    return false;
  const hasDigit = /\d/.test(text);
  return (
    (text.match(/[a-zA-Z]{3,}/g) ?? []).every(
      (word) => isMathWord(word) || (hasDigit && (unitNamed(word) !== undefined || /^[a-dxyz]{3}$/.test(word))),
    ) &&
    (hasDigit || !/^[a-z]{2}[-/][a-z]{1,2}$/i.test(text) || text.startsWith('pi'))
  );
}

/** Math as it is written in prose, in the notation of the parser. */
function fromProse(text: string): string {
  return text
    .replace(CURRENCY, (found, minus = '') => (found === text && !minus ? '\\$' : `${minus}\\$`))
    .replace(/(?<!\\)\$/g, '\\$')
    .replace(/^([-−]?(?:\\\$)?\d+),(\d{1,2}|\d{4,})(?=[%€]?$)/, '$1{,}$2')
    .replace(/^([\d.,]+)((?:m|cm|km|mm)[²³]?|mg|ml|ft|in)$/, '$1\\text{ $2}')
    .replace(/^~/, '');
}

/** How many chunks from `start` are the unit, scale or percent word of the value before them. */
export function unitLength(chunks: readonly Chunk[], start: number): number {
  let length = 0;
  for (let at = start; at < start + 6; at++) {
    const chunk = chunks[at];
    if (!chunk || chunk.delimited) break;
    const word = chunk.text.replace(/(?:\^\d|[²³.)])+$/, '');
    const lower = word.toLowerCase();
    const isPreposition = lower === 'in' && chunks[at + 1] !== undefined && /^\w/.test(chunks[at + 1]?.text ?? '');
    const isVariable = /^[a-z]$/.test(word) && !/^[mgsh]$/.test(word);
    const follows =
      at === start ||
      length < at - start ||
      SCALES.has(chunks[at - 1]?.text ?? '') ||
      /^(?:celsius|fahrenheit)$/.test(lower);
    const isUnit = follows && !isPreposition && !isVariable && word.split('/').every(unitNamed);
    if (isUnit || SCALES.has(lower) || PERCENT_WORDS.has(lower) || POWER_AFTER.has(lower)) length = at - start + 1;
    else if (at === start && /^(?:[ap]\.?m|factorial)$/.test(lower)) return 1;
    else if (!POWER_BEFORE.has(lower) && lower !== 'per') break;
  }
  return length;
}

const count = (text: string, pattern: RegExp): number => text.match(pattern)?.length ?? 0;
const openBrackets = (text: string): number =>
  !/[()[\]{}]/.test(text) ? 0 : count(text, /[([]|\\\{/g) - count(text, /[)\]]|\\\}/g);

/** Whether the chunk at `at` goes on with the expression before it. */
function continues(chunks: readonly Chunk[], at: number): boolean {
  const before = chunks[at - 2];
  const last = chunks[at - 1];
  const next = chunks[at];
  const after = chunks[at + 1];
  if (!last || !next) return false;
  const left = last.text.slice(-20);
  const right = next.text;
  if ((!last.delimited || /=$/.test(left)) && ENDS_OPEN.test(left) && !/\d\$$/.test(left)) return true;
  if (next.delimited)
    return (
      ONLY_OPERATOR.test(right) ||
      /^(?:[=%^]|\\(?:%|text|mathrm|approx))/.test(right) ||
      ONLY_OPERATOR.test(left) ||
      (/\d$/.test(left) && /^\\(?:frac|pi|sqrt)/.test(right) && !last.delimited)
    );
  if (STARTS_OPEN.test(right) || /^[€£$π√]$|^pi$|^[√π¼-¾⅐-⅞]/.test(right))
    return !/^[-–—]$/.test(right) || (after !== undefined && (after.delimited || isMath(after.text)));
  if (last.delimited) return false;
  if (/(?:^|[^\d.,])\d{1,3}$/.test(left) && /^\d{3}(?:[.,]\d+)?$/.test(right)) return true;
  if (/^-?\$?\d+$/.test(left) && /^\d+\/\d+%?$/.test(right)) return true;
  if (/^[-−+±]\S|^[a-z][\^_+*/=-]/.test(right) || (left.endsWith(')') && right.startsWith('('))) return true;
  if (left.includes('\\') && /^[-\d{b-z]/.test(right)) return true;
  if (/^\d$/.test(left) && /^\d$/.test(right) && /frac$/.test(before?.text ?? '')) return true;
  if (/[\d)\]]$/.test(left) && /^(?:[xU]|sqrt.*)$/.test(right)) return true;
  return left === 'U' || isMathWord(left) || (left === 'x' && /^\$?\d/.test(right));
}

/** Joins the chunks of one expression, from `start`. */
function readRun(chunks: readonly Chunk[], start: number): { text: string; end: number } {
  let text = '';
  let open = 0;
  let at = start;
  for (let chunk = chunks[at]; chunk; chunk = chunks[at]) {
    const last = chunks[at - 1];
    const next = chunks[at + 1];
    const isComma = /^[,;]$/.test(chunk.text) && open > 0 && !!next && (next.delimited || isMath(next.text));
    const isTimes = chunk.text === 'x' && /[\d)%]$/.test(last?.text ?? '') && /^[$(]?\d/.test(next?.text ?? '');
    const isColon =
      chunk.text === ':' && at > start && /^\d+$/.test(last?.text ?? '') && /^\d+$/.test(next?.text ?? '');
    const isOperand =
      at > start &&
      ENDS_OPEN.test(last?.text.slice(-20) ?? '') &&
      /^(?:[()]*(?:[a-z]{1,2}|[A-Z]{1,4})(?![a-zA-Z]))+[()]*$/.test(chunk.text.slice(0, 40)) &&
      !/^(?:is|of|to|in|so|or|if|it|we|as|at|on|by)$/.test(chunk.text);
    const fits =
      chunk.delimited ||
      isOperand ||
      isMath(chunk.text) ||
      /^[€£$]$/.test(chunk.text) ||
      (isMathWord(chunk.text) && /^[\d(\\x]/.test(next?.text ?? ''));
    const joins = at === start || !last || open > 0 || last.text === ':' || continues(chunks, at);
    if (!isComma && !isColon && !(fits && joins)) break;
    text += ` ${isTimes ? '*' : chunk.delimited ? chunk.text : open > 0 && chunk.text.includes(',') ? chunk.text : fromProse(chunk.text)}`;
    if (!chunk.delimited) open += openBrackets(chunk.text);
    at++;
    const units = /[\d}π)½²]$|pi$/.test(chunk.text.slice(-2)) && open === 0 ? unitLength(chunks, at) : 0;
    if (units > 0)
      text += `\\text{ ${chunks
        .slice(at, at + units)
        .map((unit) => unit.text)
        .join(' ')
        .replace(/\)$/, '')}}`;
    at += units;
  }
  return { text: text.trim(), end: at };
}

/** A calculation that is broken up by words or units has one whole part: the result after its last "=". */
function wholePart(text: string, afterWord: boolean): string {
  const isCut =
    /^(?:[*/×÷=≈]|\\(?:times|cdot|approx))/.test(text) ||
    (afterWord && /^(?:[-+] |x [\d\\])/.test(text)) ||
    /^\\?\$?\d[^=]*(?:\\text\{|\/[a-z]{2})[^=]*=/.test(text.slice(0, 200));
  const equals = text.lastIndexOf('=');
  return isCut && equals >= 0 ? text.slice(equals + 1).trim() : text;
}

/** Finds the whole expressions among the chunks of a sentence. */
export function findMentions(sentence: readonly Chunk[]): Mentions {
  const chunks = withOperators(sentence);
  const found: Mention[] = [];
  let words: string[] = [];
  let asides = 0;
  for (let at = 0; at < chunks.length; ) {
    const first = chunks[at];
    if (!first) break;
    const isProse = !first.delimited && /^[a-zA-Z]{2,}$/.test(first.text) && !isMathWord(first.text);
    const run = isProse ? { text: '', end: at } : readRun(chunks, at);
    const alone = run.end === at + 1 && !first.delimited;
    const isWord =
      alone &&
      (/^[aAI]$/.test(run.text)
        ? /^[a-z\d]/.test(chunks[at + 1]?.text ?? '') &&
          !/^(?:is|or|and|because|since)$/.test(chunks[at + 1]?.text ?? '')
        : !/[\p{L}\p{N}∞∅]/u.test(run.text));
    if (run.end === at || isWord) {
      words.push(first.text.toLowerCase());
      if (!isProse) asides = Math.max(0, asides + openBrackets(first.text));
      at++;
      continue;
    }
    const parts = chunks.slice(at, run.end);
    const balance = parts.reduce((sum, part) => sum + (part.delimited ? 0 : openBrackets(part.text)), 0);
    const isRemark = found.length > 0 && words.length <= 1 && /^\([^,]*\)$/.test(run.text) && !first.delimited;
    let text = run.text;
    if (balance > 0 && text.startsWith('(')) [text, words] = [text.slice(1), [...words, '(']];
    if (balance < 0 && text.endsWith(')')) text = text.slice(0, -1);
    if (text.endsWith('}') && !text.includes('{')) text = text.slice(0, -1);
    text = wholePart(text.trim(), at > 0);
    const weak =
      !/[\d¼-¾⅐-⅞π∞∅=<>+\uff10-\uff19-]|\\(?:frac|pi|infty|emptyset|sqrt|text|mathbb)|^(?:pi|infinity)$/.test(
        text.replace(/_\{?\w+\}?/g, ''),
      );
    const bold = parts.some((part) => part.bold) || /^\\(?:mathbf|textbf|boldsymbol)/.test(text);
    found.push({ text, before: words.join(' '), bold, aside: asides > 0 || balance > 0 || isRemark, weak });
    asides = Math.max(0, asides + balance);
    words = [];
    at = run.end;
  }
  return { found, rest: words.join(' ') };
}
