import type { Chunk } from './sentences.ts';

/** Operators in words, which would otherwise leave a fragment such as the 40 of "40 plus 2". */
const WORDED = new Map(
  Object.entries({
    plus: '+',
    minus: '-',
    times: '*',
    over: '/',
    'divided by': '/',
    'multiplied by': '*',
    'out of': '/',
    'to the power of': '^',
    negative: '-',
    twice: '2*',
    'half of': '1/2*',
    'square root of': '\\sqrt',
    'cube root of': '\\sqrt[3]',
    '–': '-',
  }),
);
/** "Or" and "and" in the languages whose answer words are known. They count only between two numbers. */
const CONJUNCTIONS = new Map([
  ...'ou oder o oppure atau au tabi أو या বা または か 또는'.split(' ').map((word) => [word, 'or'] as const),
  ...'et und y e dan na ati و और এবং と 与'.split(' ').map((word) => [word, 'and'] as const),
]);
const OPENS_WORDED = new Set([...WORDED.keys()].map((words) => words.split(' ')[0]));

/** "3 and a half" as "3 1/2". */
function withHalves(chunks: readonly Chunk[]): readonly Chunk[] {
  const text = (at: number): string => chunks[at]?.text ?? '';
  const at = chunks.findIndex(
    (chunk, index) =>
      chunk.text === 'and' && text(index + 1) === 'a' && text(index + 2) === 'half' && /^\d+$/.test(text(index - 1)),
  );
  return at < 0 ? chunks : chunks.toSpliced(at, 3, { text: '1/2', delimited: false, bold: false });
}

/** "4210 in base 8" and "4210 (base 8)" as "4210_{8}". */
function withBase(chunks: readonly Chunk[]): readonly Chunk[] {
  const at = chunks.findLastIndex(({ text }) => text === 'base' || text === '(base');
  if (at < 1) return chunks;
  const start = at - (/^\(?in$/.test(chunks[at - 1]?.text ?? '') ? 2 : 1);
  const [numeral, base] = [chunks[start], /^(\d{1,2})\)?$/.exec(chunks[at + 1]?.text ?? '')?.[1]];
  // In "25 in base 2 is 11001" the first number is not written in that base.
  if (!numeral || !base || base === '10' || !/^\d+$/.test(numeral.text) || at + 2 < chunks.length) return chunks;
  return [...chunks.slice(0, start), { ...numeral, text: `${numeral.text}_{${base}}` }];
}

function withConjunctions(chunks: readonly Chunk[]): readonly Chunk[] {
  if (!chunks.some(({ text }) => CONJUNCTIONS.has(text))) return chunks;
  return chunks.map((chunk, at) => {
    const text = chunk.delimited ? undefined : CONJUNCTIONS.get(chunk.text);
    const [before = '', after = ''] = [chunks[at - 1]?.text, chunks[at + 1]?.text];
    return text && /\d\}?$/.test(before) && /^-?\d|^\\d?frac/.test(after) ? { ...chunk, text } : chunk;
  });
}

/** Replaces operators in words by their signs. */
export function withOperators(sentence: readonly Chunk[]): readonly Chunk[] {
  const chunks = withBase(withHalves(withConjunctions(sentence)));
  if (!chunks.some(({ text }) => OPENS_WORDED.has(text))) return chunks;
  const isNumber = (at: number): boolean => /^[-$\\]{0,3}\d|^\\(?:frac|sqrt|pi)/.test(chunks[at]?.text ?? '');
  const result: Chunk[] = [];
  for (let at = 0, chunk = chunks[0]; chunk; chunk = chunks[++at]) {
    const phrase = (length: number): string =>
      chunks
        .slice(at, at + length)
        .map(({ text }) => text)
        .join(' ');
    const length = OPENS_WORDED.has(chunk.text)
      ? [1, 2, 3, 4].find((size) => WORDED.has(phrase(size)) && isNumber(at + size))
      : undefined;
    const isPrefix = /^(?:minus|negative|square|cube|twice|half)$/.test(chunk.text);
    // A dash between two numbers is a range, unless a calculation goes on.
    const isRange = chunk.text === '–' && !/^[=+*–-]$/.test(chunks[at + 2]?.text ?? '');
    const operator = length && !isRange && (isPrefix || isNumber(at - 1)) ? WORDED.get(phrase(length)) : undefined;
    result.push(operator ? { ...chunk, text: operator } : chunk);
    if (operator && length) at += length - 1;
  }
  return result;
}
