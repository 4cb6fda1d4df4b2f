import type { Mentions } from './mentions.ts';

const ROUGHLY = '(?: (?:only|exactly|about|approximately|still|a total of))*$';
const EXISTS = new RegExp(`\\bthere (?:are|is|were|(?:will|would) be|exists?)${ROUGHLY}`);
const IS = new RegExp(`\\b(?:is|are|be|equals)${ROUGHLY}`);
const AMOUNTS_TO = new RegExp(
  `\\b(?:takes?|took|needs?|pays?|paid|costs?|makes?|earns?|spends?|spent|saves?|runs?|has|have|gets?)(?: (?:him|her|them))?${ROUGHLY}`,
);
/** Words that say what an amount is for: "45 minutes to fill 3 tanks", "$64 for the 16 glasses". */
const PURPOSE =
  /^(?:[a-z]+ ){0,2}(?:to (?!get|give|make|reach|obtain|yield|have)[a-z]+|(?:for|on|from) (?:the|all|these|those|his|her|their)|left after|after|every|per)\b/;
const CIRCUMSTANCE = /^(?:[a-z]+ ){0,2}(?:for|with|at|after|over|under|during)\b/;
/** Words after which a sentence may go on to another result. */
const MOVES_ON =
  /[,;:]|\b(?:so|thus|then|hence|therefore|but|or|and|is|equals|total\w*|altogether|in all|giv\w+|making|leaving|yield\w*|result\w*|worth|sum|each)\b/;

/**
 * The place of a value that the rest of its sentence only describes, as in "There are 56 ways to choose 3 from 8".
 * Where a sentence could be read either way there is none, and its last value counts.
 */
export function mainValue({ found, rest }: Mentions): number | undefined {
  const at = found.findLastIndex(
    ({ before, weak }, index) =>
      !weak && index < found.length - 1 && (IS.test(before) || EXISTS.test(before) || AMOUNTS_TO.test(before)),
  );
  const [main, next] = [found[at], found[at + 1]];
  if (!main || !next?.before) return undefined;
  const later = found.slice(at + 1);
  const links = later.map(({ before }, index) => (index > 0 && /^(?:,|and)$/.test(before) ? '' : before));
  if (MOVES_ON.test(`${links.join(' ')} ${rest}`) || later.some(({ text }) => /[+*\\].*=/.test(text.slice(0, 200))))
    return undefined;
  const isRate = /\bin$/.test(next.before) && /^1(?![\d.,/])/.test(next.text);
  const describes =
    EXISTS.test(main.before) ||
    isRate ||
    PURPOSE.test(next.before) ||
    (IS.test(main.before) && CIRCUMSTANCE.test(next.before));
  return describes ? at : undefined;
}
