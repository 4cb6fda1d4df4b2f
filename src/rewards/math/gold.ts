/** From a gold as a data set writes it, to the bare answer that replies are compared with. */
import { isSheetError } from '../../support/sheet.ts';
import { extract } from './extract/extract.ts';
import { read } from './read/read.ts';
import { type Node, some } from './read/tree.ts';

export interface GoldOptions {
  /** How the gold writes numbers. With `comma`, `2,5` is 2.5 and `1.200` is 1200. The default is `point`. */
  readonly decimalMark?: 'point' | 'comma';
}

/** A gold's answer, as `written` and as bare LaTeX with a decimal point. */
export interface Gold {
  readonly written: string;
  readonly text: string;
  readonly node: Node;
  readonly problem?: undefined;
}

/** What programs and data sets write for no value. `None` is Python's; in lower case it is more likely an answer. */
const NO_VALUE = /^(?:[Nn]\/[Aa]|NA|[Nn]\.[Aa]\.?|NAN|None|null|NULL|TBD|tbd|TODO|proof|notfound|\[object Object\])$/;
/** What a spreadsheet makes of a fraction such as 1/2. */
const DATE = /^\d\d?-(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)$/;
const BOX = /\\(?:boxed|fbox|framebox)(?![a-zA-Z])/;
/** GSM8K's last line. */
const HASHES = /####([^#\n]*)$/;
/** A whole number of the comma's convention, unless it is in a chain such as `1,2,3` or is the pair `(1,2)`. */
const COMMA_NUMBER =
  /(?<![\d.,])(?!(?<=[([]-?|\\\{-?)\d+,\d+(?:[)\]]|\\\}))(?:[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?|[1-9]\d{0,2}(?:[ \u00a0\u202f]\d{3})+,\d+|\d+,\d+)(?![.,]?\d)/g;

const withDecimalPoints = (text: string): string =>
  text.replace(COMMA_NUMBER, (number) => number.replace(/[.\s]/g, '').replace(',', '.'));

/** The answer that a worked solution marks, which is empty if its mark is. A box counts whatever words are around it. */
function markedAnswer(gold: string): string | undefined {
  const lastLine = HASHES.exec(gold.trimEnd())?.[1];
  if (lastLine !== undefined && !BOX.test(lastLine)) return lastLine;
  const requireBoxed = BOX.test(gold);
  if (!requireBoxed && !/####|answer/i.test(gold)) return undefined;
  const found = extract(gold, { requireBoxed, cutOff: true });
  if (requireBoxed) return 'text' in found ? found.text : '';
  // "The answer is left to the reader" marks none.
  return 'text' in found && !found.hedge && !/^\\text\{(?:\S+ ){3}/.test(found.text) ? found.text : undefined;
}

/** Whether a gold is sentences, as opposed to a value or a phrase such as "no real solutions". */
function isProse(gold: string, node: Node | undefined): boolean {
  const bare = gold.replace(/\\(?:text[a-z]*|mbox) ?\{[^{}]*\}|\\[a-zA-Z]+/g, ' ').trim();
  const words = bare.match(/\p{sc=Han}{2}|(?<![^\s(])\p{L}{2,}(?![^\s,.:;!?)])/gu)?.length ?? 0;
  if (words < 4) return false;
  if (/[.!?]\s+\p{Lu}\p{Ll}*\s/u.test(bare)) return true;
  const hasUnreadWords = !node || some(node, ({ kind }) => kind === 'raw' || kind === 'text');
  return words < 6 ? hasUnreadWords && /[.!?。]$/.test(bare) : hasUnreadWords || node.kind === 'list';
}

/**
 * Why a gold stands for a missing value, as `n/a` and `#DIV/0!` do; else `undefined`. No judge can use it either.
 *
 * @example
 * checkPlaceholder('NaN'); // 'it stands for a missing value'
 */
export function checkPlaceholder(gold: string): string | undefined {
  if (isSheetError(gold) || NO_VALUE.test(gold.trim())) return 'it stands for a missing value';
  return DATE.test(gold.trim()) ? 'it is a date, which a spreadsheet may have made of a fraction' : undefined;
}

export function readGold(gold: string, { decimalMark }: GoldOptions = {}): Gold | { readonly problem: string } {
  const marked = isSheetError(gold) ? undefined : markedAnswer(gold);
  if (marked?.trim() === '') return { problem: 'the answer that it marks is empty, or is not closed' };
  const written = (marked ?? gold).trim();
  const placeholder = checkPlaceholder(written);
  if (placeholder) return { problem: placeholder };
  const text = decimalMark === 'comma' ? withDecimalPoints(written) : written;
  const reading = read(text);
  if (marked === undefined && isProse(text, 'node' in reading ? reading.node : undefined)) {
    return { problem: 'it is prose that marks no answer with \\boxed{…} or ####' };
  }
  return 'node' in reading ? { written, text, node: reading.node } : reading;
}

/**
 * The answer in a gold, as bare LaTeX. A gold that cannot be read is given as it is.
 *
 * @example
 * bareGold('Half of 48 is 24.\n#### 24'); // '24'
 */
export function bareGold(gold: string, options: GoldOptions = {}): string {
  const reading = readGold(gold, options);
  return reading.problem === undefined ? reading.text : gold;
}
