import { SCALES } from './units.ts';

const SMALL = new Map([
  ...'zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen'
    .split(' ')
    .map((word, value): [string, number] => [word, value]),
  ...'twenty thirty forty fifty sixty seventy eighty ninety'
    .split(' ')
    .map((word, index): [string, number] => [word, 20 + 10 * index]),
]);
const PARTS = new Map(
  Object.entries({
    half: 2,
    halve: 2,
    third: 3,
    quarter: 4,
    fourth: 4,
    fifth: 5,
    sixth: 6,
    seventh: 7,
    eighth: 8,
    ninth: 9,
    tenth: 10,
  }),
);

const DIGIT_WORD = `(?:${[...SMALL.keys()].join('|')})\\b`;
const SCALE_WORD = `(?:${[...SCALES.keys()].join('|')})\\b`;
const PART_WORD = `(?:${[...PARTS.keys()].join('|')})s?\\b`;
const SPELLED = new RegExp(
  `\\b(?!(?<=\\b(?:an?|the|this|that|no) (?:(?!is )[a-z]{1,12} )?)one(?![ -]\\w))(negative |minus )?(${DIGIT_WORD}(?:[ -]${DIGIT_WORD}| ${SCALE_WORD}(?: and(?= ${DIGIT_WORD}))?){0,16})(?:[ -](${PART_WORD})|( and a half))?`,
  'gi',
);

function totalOf(words: string): number | undefined {
  let [total, group, room] = [0, 0, 100];
  for (const word of words.toLowerCase().split(/[ -]/)) {
    const [small, zeros] = [SMALL.get(word), SCALES.get(word)];
    if (small !== undefined) {
      if (small >= room) return undefined;
      [group, room] = [group + small, small >= 20 ? 10 : 0];
    } else if (zeros === 2) [group, room] = [group * 100, 100];
    else if (zeros) [total, group, room] = [total + group * 10 ** zeros, 0, 100];
  }
  return total + group;
}

/** Writes English number words as digits: "negative twenty-one", "two thirds". The pronoun in "a common one" is left alone. */
export function withDigits(text: string): string {
  return text.replace(SPELLED, (found: string, minus = '', words: string, part = '', half = '') => {
    const total = totalOf(words);
    if (total === undefined) return found;
    const denominator = PARTS.get(part.toLowerCase().replace(/s$/, ''));
    return `${minus && '-'}${total}${denominator ? `/${denominator}` : ''}${half && '.5'}`;
  });
}
