/** Rewrites the many ways to typeset one thing into one way, ahead of the tokenizer. */
import { isPlainUnit, POWER_BEFORE, unitNamed } from './units.ts';

const SYMBOLS = new Map(
  Object.entries({
    '−': '-',
    '–': '-',
    '—': '-',
    '‐': '-',
    '‑': '-',
    '×': '*',
    '·': '*',
    '⋅': '*',
    '∙': '*',
    '∗': '*',
    '÷': '\\div ',
    '⁄': '/',
    '∕': '/',
    '±': '\\pm ',
    '∓': '\\mp ',
    '≤': '<=',
    '≥': '>=',
    '⩽': '<=',
    '⩾': '>=',
    '≠': '\\ne ',
    '≈': '\\approx ',
    '≡': '\\equiv ',
    '∞': '\\infty ',
    '√': '\\sqrt ',
    '∛': '\\sqrt[3]',
    '∜': '\\sqrt[4]',
    '∈': '\\in ',
    '∉': '\\notin ',
    '∪': '\\cup ',
    '∩': '\\cap ',
    '∖': '\\setminus ',
    '∅': '\\emptyset ',
    '∀': '\\forall ',
    '∠': '\\angle ',
    '△': '\\triangle ',
    '∑': '\\sum ',
    '∏': '\\prod ',
    '∫': '\\int ',
    '⌊': '\\lfloor ',
    '⌋': '\\rfloor ',
    '⌈': '\\lceil ',
    '⌉': '\\rceil ',
    '⟨': '\\langle ',
    '⟩': '\\rangle ',
    '…': '...',
    '∣': '|',
    '∶': ':',
    '、': ',',
    '。': '.',
    '′': "'",
    '’': "'",
    '“': '',
    '”': '',
    º: '°',
    '˚': '°',
    '℃': '°\\text{C}',
    '℉': '°\\text{F}',
    ℝ: '\\mathbb{R}',
    ℤ: '\\mathbb{Z}',
    ℕ: '\\mathbb{N}',
    ℚ: '\\mathbb{Q}',
    ℂ: '\\mathbb{C}',
    '€': '\\text{ euro }',
    '£': '\\text{ pound }',
    '¥': '\\text{ yen }',
    '₹': '\\text{ rupee }',
    '¢': '\\text{ cent }',
    或: ' or ',
    和: ' and ',
    Δ: '\\Delta ',
    Ω: '\\Omega ',
    µ: '\\mu ',
  }),
);

/** Lower-case Greek letters in Unicode order, from U+03B1. */
const GREEK =
  'alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma sigma tau upsilon phi chi psi omega'.split(
    ' ',
  );

function fromUnicode(text: string): string {
  return text
    .replace(/[\u200b-\u200f\u2060-\u2064\ufeff]/g, '')
    .replace(/(?:\d[\u0304\u0305]){1,60}/g, (run) => `\\overline{${run.replace(/\D/g, '')}}`)
    .replace(/(\d)\u0307/g, '\\dot{$1}')
    .replace(/[⁰¹²³⁴-⁹]{1,9}⁄[₀-₉]{1,9}|[¼-¾⅐-⅞]/g, (part) => `\\frac{${part.normalize('NFKC').replace('⁄', '}{')}}`)
    .replace(/[⁰¹²³⁴-⁻ⁿⁱˣ]+/g, (run) => `^{${run.normalize('NFKC')}}`)
    .replace(/[₀-₋ₙₖ]+/g, (run) => `_{${run.normalize('NFKC')}}`)
    .replace(/[^\0-\x7f]/gu, (char) => {
      const plain = SYMBOLS.get(char) ?? char.normalize('NFKC');
      const greek = GREEK[plain.charCodeAt(0) - 0x3b1];
      return greek ? `\\${greek} ` : plain;
    });
}

/** A backslash that was doubled on its way through JSON. */
const ESCAPED_TWICE = /(?<!\\)\\\\(?=(?:[dt]?frac|sqrt|text|left|right|cdot|times|circ|infty)(?![a-z]))/g;
const SIZES = /\\(?:left|right)\s?\.|\\(?:left|right|middle|[bB]igg?[lrm]?)(?![a-zA-Z])/g;
const INVISIBLE = /\\(?:[hv]?phantom|[hv]space\*?|color|textcolor|label|tag)\s?\{(?:[^{}]|\{[^{}]{0,200}\}){0,200}\}/g;
const STYLES =
  /\\(?:(?:display|text|script)style|(?:no)?limits|[lL]arge|LARGE|[hH]uge|small|bf|it|rm|boldmath|hline|nonumber)(?![a-zA-Z])/g;
const LAYOUTS = /\\(?:begin|end)\{(?:align(?:ed)?|equation|gather(?:ed)?|split|displaymath|math)\*?\}/g;

const SCRIPT = String.raw`(\{\d{1,6}\}|\d)`;
const COMBINATIONS = new RegExp(
  String.raw`(?<![\w)}])(?:C_(?=\{\d\d|\{?[3-9])${SCRIPT}\^${SCRIPT}|(?:\{\})?[_^]${SCRIPT}C_${SCRIPT})`,
  'g',
);
const OUTWARD = /(?<=(?:^|\\cup|\\in|=) {0,2})([[\]])([^[\],;]{1,60}[,;][^[\],;]{1,60})([[\]])(?= {0,2}(?:$|\\cup))/g;
/** Text that none of the last rewrites would change. */
const PLAIN = /^[^\s$~*.a-z]*$/;

/** Brackets that end a value, with the number or brace before them and what they hold. */
const LAST_BRACKETS = /((?<![\^_\d])\d+|10\^\d+|\})( ?)[([]([a-zA-Z%°$][a-zA-Z\d ./^{}-]{0,30})[)\]](?=\.? ?$| ?[,;])/g;

/** Makes text of a unit in brackets, as in `12 (ft)`. `2(m)`, `\frac12 (mg)` and `3 (n)` stay products. */
function withBracketedUnit(found: string, before: string, space: string, inside: string): string {
  if (/^(?:[%$]|°[CF]?)$/.test(inside)) return inside === '$' ? before : before + inside;
  const words = inside.match(/[a-zA-Z]+/g) ?? [];
  const isUnit = (word: string): boolean => word === 'per' || POWER_BEFORE.has(word) || unitNamed(word) !== undefined;
  if (!words.every(isUnit) || /(?<![\^{-])[\d-]|^[nklwvj]$/.test(inside)) return found;
  const isSetApart = space !== '' && before !== '}';
  return isSetApart || words.some(isPlainUnit) ? `${before}\\text{ ${inside}}` : found;
}

/** Plain LaTeX for `source`, without sizing, colour, math delimiters or a final stop. */
export function normalize(source: string): string {
  let text = /[^\0-\x7f]/.test(source) ? fromUnicode(source) : source;
  if (text.includes('C')) {
    // The number of combinations, in the notations of several countries. The larger number is the size of the set.
    text = text.replace(COMBINATIONS, (_found, ...groups: (string | undefined)[]) => {
      const [k, n] = groups
        .slice(0, 4)
        .flatMap((group) => (group ? Number(group.replace(/\D/g, '')) : []))
        .sort((a, b) => a - b);
      return `\\binom{${n}}{${k}}`;
    });
  }
  if (text.includes('\\')) {
    text = text
      .replace(ESCAPED_TWICE, '\\')
      .replace(SIZES, '')
      .replace(INVISIBLE, '')
      .replace(STYLES, ' ')
      .replace(LAYOUTS, ' ')
      .replace(/\\(?:text|mathrm)\{([\dA-F]{2,60})\}(?=_)/g, '$1')
      .replace(
        /\\\\(?:\[\d{1,2}(?:\.\d)?(?:pt|ex|em|mm)\])?|\\[()[\]]|\\[ ;:>]|\\q?quad|\\(?:en|thin)space/g,
        (found) => (found.startsWith('\\\\') ? '\\\\ ' : ' '),
      )
      .replace(/\^\s?(?:\{\s{0,3}\\circ\s{0,3}\}|\\circ)|\\(?:text)?degree(?![a-z])/g, '°')
      .replace(/\^\{?\\(?:text|mathrm)\{ ?(?:st|nd|rd|th)\}\}|\^\\text\{(?:st|nd|rd|th)\}/g, '')
      .replace(/\\(?:l|c)?dots[bcm]?/g, '...');
  }
  if ((text.includes(']') && text.includes('[', 1)) || text.startsWith(']')) {
    // French intervals turn the bracket of an open end outwards.
    text = text.replace(OUTWARD, (found, open: string, ends: string, close: string) =>
      open === '[' && close === ']' ? found : `${open === ']' ? '(' : open}${ends}${close === '[' ? ')' : close}`,
    );
  }
  if (/[)\]]/.test(text)) text = text.replace(LAST_BRACKETS, withBracketedUnit);
  if (PLAIN.test(text)) return text;
  return text
    .replace(/\s+/g, ' ')
    .replace(/\\?\$/g, (dollar) => (dollar === '$' ? '' : '\\$'))
    .replace(/~|^ ?\*\*|\*\*\.? ?$/g, ' ')
    .replace(/(?<=\d)(?:\^\{(?:st|nd|rd|th)\}|(?:st|nd|rd|th)\b)(?= ?$| [a-z])|\b(?:np|math)\.(?=[a-z]{2})/g, '')
    .replace(/ {2,}/g, ' ')
    .trim();
}
