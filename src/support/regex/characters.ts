/** Tests of one code point, with the meanings that Python's `re` gives them. */
export type CharTest = (code: number) => boolean;
export type Range = readonly [first: number, last: number];

/** Remembers the answers for ASCII, which most text is. */
function cached(test: CharTest): CharTest {
  const known = new Int8Array(128);
  return (code) => {
    if (code >= 128) return test(code);
    known[code] ||= test(code) ? 1 : -1;
    return known[code] === 1;
  };
}

const CATEGORIES: Readonly<Record<string, readonly [unicode: string, ascii: string]>> = {
  d: ['\\p{Nd}', '0-9'],
  w: ['\\p{L}\\p{N}_', '\\w'],
  s: ['\\p{White_Space}\\x1c-\\x1f', ' \\t-\\r'],
};

/** The test for `\d`, `\w`, `\s` or their capitals, by its letter. */
export function category(letter: string, ascii: boolean): CharTest {
  const lower = letter.toLowerCase();
  const regex = new RegExp(`[${letter === lower ? '' : '^'}${CATEGORIES[lower]?.[Number(ascii)]}]`, 'u');
  return cached((code) => regex.test(String.fromCodePoint(code)));
}

/** Python takes these for one letter when case is ignored: I, i, and Turkish İ and ı. */
const LETTER_I = [0x49, 0x69, 0x130, 0x131];

function caseless(ranges: readonly Range[], within: CharTest, ascii: boolean): CharTest {
  if (ascii) return (code) => within(code) || ((code | 32) >= 97 && (code | 32) <= 122 && within(code ^ 32));
  const members = ranges.map((range) => range.map((code) => `\\u{${code.toString(16)}}`).join('-'));
  const regex = new RegExp(`[${members.join('')}]`, 'iu');
  return (code) => (LETTER_I.includes(code) ? LETTER_I.some(within) : regex.test(String.fromCodePoint(code)));
}

/** The test for a set in brackets, or for one literal character. */
export function characterSet(
  members: readonly (Range | CharTest)[],
  negated: boolean,
  flags: ReadonlySet<string>,
): CharTest {
  const ranges = members.filter((member) => typeof member !== 'function');
  const categories = members.filter((member) => typeof member === 'function');
  const within: CharTest = (code) => ranges.some(([first, last]) => code >= first && code <= last);
  const listed = flags.has('i') ? caseless(ranges, within, flags.has('a')) : within;
  return cached((code) => negated !== (listed(code) || categories.some((test) => test(code))));
}

/** The code point that ends just before a place in a text. */
export function codeBefore(text: string, at: number): number {
  const pair = text.codePointAt(at - 2) ?? 0;
  return pair > 0xffff ? pair : text.charCodeAt(at - 1);
}

export type PlaceTest = (text: string, at: number) => boolean;

/** The test for `^`, `$`, `\A`, `\Z`, `\b` or `\B`, by its last character. */
export function anchor(mark: string, flags: ReadonlySet<string>): PlaceTest {
  if (mark === 'b' || mark === 'B') {
    const isWord = category('w', flags.has('a'));
    return (text, at) => {
      const before = at > 0 && isWord(codeBefore(text, at));
      const after = at < text.length && isWord(text.codePointAt(at) as number);
      return text !== '' && (before !== after) === (mark === 'b');
    };
  }
  const lines = flags.has('m');
  if (mark === '^' && lines) return (text, at) => at === 0 || text[at - 1] === '\n';
  if (mark === '^' || mark === 'A') return (_text, at) => at === 0;
  if (mark === '$') return (text, at) => at === text.length || (text[at] === '\n' && (lines || at === text.length - 1));
  return (text, at) => at === text.length;
}
