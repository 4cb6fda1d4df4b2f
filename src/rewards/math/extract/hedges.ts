/** Why a stated value is not a commitment to it. A `range` can still be right if the gold is one too. */
export type Hedge = 'denied' | 'doubted' | 'range';

const FILLER =
  '(?: (?:be|equal|equals|to|just|exactly|simply|actually|really|about|around|the|answer|is|it|it.s|that|:))*';
const DENIED_BEFORE = new RegExp(
  `(?:\\bnot|n['’]t|\\bcannot|\\bnever|\\bneither|\\bnor|\\brather than|\\binstead of|\\b(?:anything|everything|any \\w+) (?:but|except)|\\bother than|\\bdifferent from|\\bunlikely to|\\brules? out|\\b(?:we|must) (?:reject|discard)|\\b(?:nicht|pas|no es|non è|não é|bukan)|不是)${FILLER}$`,
);
const DENIED_AFTER =
  /^(?:, which |, but (?:that|this|it) )?(?:(?:is|was|would be) (?:wrong|incorrect|false|impossible|invalid|extraneous|rejected|a mistake)|(?:is not|isn['’]t|cannot be|can['’]t be) (?:(?:the|a|an|our|my) (?:\w+ )?(?:answer|solution|result|value)|correct|right|valid|possible|it)\b|(?:does not|doesn['’]t|did not|didn['’]t) work)|^(?:, )?(?:and |but )?(?:it|that|this|which|the equation) (?:fail(?:s|ed)|(?:does|did)(?: not|n['’]t) work)$/;
const DOUBTED_BEFORE = new RegExp(
  `\\b(?:maybe|perhaps|possibly|(?:could|might|may)(?: also| well)? be|either)${FILLER}$`,
);
const DOUBTED_AFTER =
  /^(?:[,(] ?)?(?:maybe|perhaps|possibly)\)?$|^(?:could|might|may) be the answer|^(?:, )?(?:or (?:(?:maybe|perhaps|possibly) )?(?:not|something else)|but (?:maybe|perhaps) not)$/;
const BOUND_BEFORE = new RegExp(
  `(?:\\bat (?:least|most)|\\b(?:more|less|fewer|greater|larger|smaller|bigger|higher|lower) than(?: or equal to)?|\\bbetween|\\b(?:is|be) (?:over|under|above|below|up to))${FILLER}$`,
);
/** Words that describe an answer by another number. */
const RELATES =
  /(?:^|\banswer is )(?:(?:an?|the|some) (?:multiple|factor|divisor|power|square|cube|reciprocal|inverse|negative|opposite|double) of|(?:close|near|next) to|near|nearly|almost|divisible by|up to|over|under|above|below|bounded(?: above| below)? by)$|\banswer exceeds$/;
const BOUND_AFTER =
  /^(?:\w+ )?(?:or (?:more|less|fewer|higher|lower|greater|above|below|so)\b|at (?:least|most)$|and (?:up|above|over|below|under)$)/;

/** The hedge that the words around a value put on it. Both texts are in lower case with single spaces. */
export function hedgeAround(before: string, after: string): Hedge | undefined {
  // In "the largest that n could be is 15" the modal belongs to the subject.
  const lead = before.endsWith(' be is') ? '' : before.slice(-80);
  // A pattern is compiled when it first runs, which costs more than the rest of a verdict.
  const leads = (pattern: RegExp): boolean => lead !== '' && pattern.test(lead);
  const follows = (pattern: RegExp): boolean => after.includes(' ') && pattern.test(after);
  if (leads(DENIED_BEFORE) || follows(DENIED_AFTER)) return 'denied';
  if (leads(DOUBTED_BEFORE) || (after !== '' && DOUBTED_AFTER.test(after))) return 'doubted';
  return leads(BOUND_BEFORE) || leads(RELATES) || follows(BOUND_AFTER) ? 'range' : undefined;
}

/** Words between two values that offer the second as an alternative to the first. */
export const OFFERS_ALTERNATIVE =
  /^(?:\w+ )?(?:[,;(] ?)?(?:(?:but |though |although )?(?:or |and )?(?:it |the answer )?(?:maybe|perhaps|possibly|alternatively|(?:could|might|may)(?: also)? be)(?: it['’]s| it is| ,)?|or(?: else| rather| even| equivalently| just)?(?: ,)?|或者?)$/;
