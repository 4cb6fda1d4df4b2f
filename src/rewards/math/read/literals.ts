import { fraction } from '../number/rational.ts';
import { apply, type Node, type NumberNode } from './tree.ts';

/** A literal and the offset just past it. */
export interface Literal {
  readonly node: Node;
  readonly end: number;
}

/** Where a literal stands, which decides what a comma or a space in it means. */
export type Setting = 'free' | 'bracketed' | 'script';

const MAX_EXPONENT = 100;
const GROUPED = /[1-9]\d{0,2}(?:(?: ?\{, ?\} ?|, ?\\! ?| ?\\, ?|,| )\d{3}(?!\d))+/y;
const DECIMAL_COMMA = /(?:0,(?=\d{3}(?![\d,]))|\d+\{,\})\d+/y;
/** Digits that nothing after them can extend: by far the commonest literal. */
const SIMPLE = /\d+(?= ?(?:[-+*/^=)\]}&<>]|$)|, \D|,-)/y;
const PLAIN = /\d*/y;
const FRACTION = /\.(\d*)(?:(?<=\.\d{3})(?:(?:\\,| )\d{3}(?!\d))+)?/y;
const REPEAT =
  / ?\\(?:overline|bar) ?(?:\{ ?(\d+) ?\}|(\d))|\\dot ?\{?(\d)\}?(?:(\d*)\\dot ?\{?(\d)\}?)?|(?<=\.)\((\d+)\)/y;
const EXPONENT = /[eE]([+-]?\d+)(?![\d.]*[a-zA-Z^])/y;
const BASED =
  /(?:(\d[\dA-Z]{0,199}(?:\.\d{1,60})?|[A-F][\dA-F]{1,60}(?=_\{?1[1-6]))|\((\d[\dA-F]{0,199})\))(?: ?_ ?(?:\{ ?\(?(\d{1,2})\)? ?\}|(\d{1,2})|\{?(?:\\text|\\mathrm)\{ ?([a-z]+|\d{1,2}) ?\}\}?)| ?(?:\\text\{)? ?\(?(?:in )?base[ -]?\}? ?(\d{1,2})\)?(?:\}(?=$))?)/y;
const BASE_WORDS = 'zero one two three four five six seven eight nine ten eleven twelve'.split(' ');
const CLOCK =
  /([01]?\d|2[0-4])(?:(?:\\!|\{)?:(?:\\!|\})?([0-5]\d(?::[0-5]\d)?)(?![\d:]|\.\d))?(?:(?: |\\,){0,3}(\\(?:text|mathrm|mbox) ?\{ {0,2})?([aApP])(\.? ?)[mM](?![a-zA-Z])\.?)?/y;

/** The match of a sticky pattern at an offset. */
export function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** The number `whole.digits × 10^exponent`. */
export function decimalNode(whole: string, digits = '', exponent = 0): NumberNode {
  const places = digits.length - exponent;
  const n = BigInt(whole + digits);
  if (!digits && !exponent) return { kind: 'number', value: { n, d: 1n }, text: whole };
  const scale = 10n ** BigInt(Math.abs(places));
  const value = places > 0 ? fraction(n, scale) : { n: n * scale, d: 1n };
  const text = whole + (digits && `.${digits}`) + (exponent ? `e${exponent}` : '');
  if (!digits) return { kind: 'number', value, text };
  return { kind: 'number', value, text, decimal: { places, significant: (whole + digits).replace(/^0+/, '').length } };
}

/** A number in e-notation. A large power of ten is left for the evaluator, which pays for it. */
function scientificNode(whole: string, digits: string, exponent: string): Node {
  if (Math.abs(Number(exponent)) <= MAX_EXPONENT) return decimalNode(whole, digits, Number(exponent));
  const size = decimalNode(exponent.replace(/\D/, ''));
  return apply(
    'mul',
    decimalNode(whole, digits),
    apply('pow', decimalNode('10'), exponent[0] === '-' ? apply('neg', size) : size),
  );
}

function repeatingNode(whole: string, digits: string, period: string): NumberNode {
  const n = BigInt(whole + digits + period) - BigInt(`0${whole}${digits}`);
  const d = BigInt('9'.repeat(period.length) + '0'.repeat(digits.length));
  return { kind: 'number', value: fraction(n, d), text: `${whole}.${digits}(${period})` };
}

function readClock(text: string, at: number): Literal | undefined {
  const [found, hour, minutes, wrapper, half, gap] = matchAt(CLOCK, text, at) ?? [];
  if (!found || !(minutes || half)) return undefined;
  // Without minutes, `2am` and `2 a m` may be products.
  if (!minutes && !wrapper && (gap === ' ' || !/[ .]/.test(found))) return undefined;
  const end = at + found.length;
  const meridiem = half ? `${half.toLowerCase()}m` : '';
  const node: Node = { kind: 'clock', time: `${Number(hour)}:${minutes ?? '00'}`, meridiem };
  return { node, end: wrapper && text[end] === '}' ? end + 1 : end };
}

/** A numeral with its base: `204_5`, `(1A)_{16}`, `101 \text{ base } 2`. */
export function readBased(text: string, at: number): Literal | undefined {
  const [found, bare, bracketed, ...bases] = matchAt(BASED, text, at) ?? [];
  const written = bases.find(Boolean);
  if (!found || !written) return undefined;
  const base = /\d/.test(written) ? Number(written) : BASE_WORDS.indexOf(written);
  const digits = (bare ?? bracketed ?? '').replace(/^0+(?=[^.])/, '');
  const fits = !/[A-Z]/.test(digits) || [...digits].every((digit) => Number.parseInt(digit, 36) < base);
  return base < 2 || !fits ? undefined : { node: { kind: 'based', digits, base: `${base}` }, end: at + found.length };
}

function readWholePart(text: string, at: number, setting: Setting): string {
  const plain = matchAt(PLAIN, text, at)?.[0] ?? '';
  const grouped = setting === 'script' ? undefined : matchAt(GROUPED, text, at)?.[0];
  if (!grouped) return plain;
  if (!/\d,\d/.test(grouped)) return grouped;
  // Plain commas separate the items of a tuple, or of a longer run such as `27,54,108`. No item starts with 0.
  const inRun = /\d,$/.test(text.slice(Math.max(0, at - 2), at)) || /^,\d/.test(text.substr(at + grouped.length, 2));
  return inRun || (setting === 'bracketed' && !grouped.includes(',0')) ? plain : grouped;
}

/** Reads the number, numeral or clock time that starts at `at`, where there is a digit or a point and a digit. */
export function readLiteral(text: string, at: number, setting: Setting): Literal {
  const simple = matchAt(SIMPLE, text, at)?.[0];
  if (simple) return { node: decimalNode(simple), end: at + simple.length };
  const special = setting === 'script' ? undefined : (readClock(text, at) ?? readBased(text, at));
  if (special) return special;
  const withComma = matchAt(DECIMAL_COMMA, text, at)?.[0];
  if (withComma && (withComma.includes('{') ? !/^[1-9].*\}\d{3}$/.test(withComma) : setting === 'free')) {
    const [whole = '', digits] = withComma.split(/\D+/);
    return { node: decimalNode(whole, digits), end: at + withComma.length };
  }
  const written = readWholePart(text, at, setting);
  const whole = written.replace(/\D/g, '');
  let end = at + written.length;
  let digits = '';
  const point = text.startsWith('..', end) ? undefined : matchAt(FRACTION, text, end)?.[0];
  if (point) {
    digits = point.replace(/\D/g, '');
    const repeat = matchAt(REPEAT, text, end + point.length);
    if (repeat) {
      return { node: repeatingNode(whole, digits, repeat.slice(1).join('')), end: repeat.index + repeat[0].length };
    }
    if (digits || text[end + 1] === '/') end += point.length;
    if (digits && text.startsWith('...', end)) {
      const [, once, longer] = /(\d)\1\1$|(\d{2,6})\2$/.exec(digits.slice(-12)) ?? [];
      const period = once ?? longer;
      return { node: period ? repeatingNode(whole, digits, period) : decimalNode(whole, digits), end: end + 3 };
    }
  }
  const [notation = '', exponent = '0'] = (setting !== 'script' && matchAt(EXPONENT, text, end)) || [];
  return { node: scientificNode(whole, digits, exponent), end: end + notation.length };
}
