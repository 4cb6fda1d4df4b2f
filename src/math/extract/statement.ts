import { type Hedge, hedgeAround, OFFERS_ALTERNATIVE } from './hedges.ts';
import { mainValue } from './main-value.ts';
import type { Mention, Mentions } from './mentions.ts';

/** An answer as a reply states it. */
export interface Statement {
  readonly text: string;
  readonly hedge?: Hedge;
  /** Set for plain words after "the answer is", which may only describe an answer given earlier. */
  readonly mayBeRemark?: boolean;
}

const JOINS = /^(?:[,;]|(?:[,;] )?(?:and|&|和))$/;
const SPANS = /^(?:to|through|[-–—])$/;
const NUMBERS_A_PART = /\b(?:step|case|part|equation|figure|problem|question|method|example|section)$/;
const OPENS_CLAUSE = /\b(?:in|for|when|if|at|after|with|since|by|on|from|using|because|given|substituting)$/;
const ROUNDS = /^(?:\w+ )?(?:, )?(?:which is|or|that is|i\.e\.)(?: ,)? (?:approximately|approx\.?|about|roughly)$/;
const STATES = /(?:^|\b(?:is|are|be|equals?|was|get|option|choice)|:)$/;
const TRAILING_CLAUSE =
  /^(?:, )?(?:for (?:all|any|every|each|some)|where|when|since|because|(?:which is |and is )?(?:attained|achieved) (?:at|when)|which occurs (?:at|when)|rounded to|to the nearest)\b/;

const wordsAfter = ({ found, rest }: Mentions, at: number): string => found[at + 1]?.before ?? rest;

const opensClause = (before: string, after: string): boolean =>
  (before === ', and' && after !== '') || (/^[,;]$/.test(before) && /^(?:is|was|would|does|fails|gives)\b/.test(after));

/** How the mention at `at` is tied to the one before it, if they form a list. */
function joinerBefore({ found }: Mentions, at: number): string | undefined {
  const previous = found[at - 1];
  const mention = found[at];
  if (!previous || !mention) return undefined;
  if (OFFERS_ALTERNATIVE.test(mention.before)) return '\\text{ or }';
  if (SPANS.test(mention.before)) return '\\text{ to }';
  if (!JOINS.test(mention.before) || previous.weak !== mention.weak) return undefined;
  return mention.before.length > 1 ? '\\text{ and }' : ',';
}

/** The mention at `at`, with the list that it is part of and any hedge on it. */
export function statementAt(mentions: Mentions, at: number): Statement {
  const { found } = mentions;
  let first = at;
  let last = at;
  while (joinerBefore(mentions, first)) first--;
  while (joinerBefore(mentions, last + 1)) last++;
  // In "When x = 2, y = 5" the comma ends a clause.
  const endsClause =
    last === first + 1 && joinerBefore(mentions, last) === ',' && OPENS_CLAUSE.test(found[first]?.before ?? '');
  if (endsClause) [first, last] = [at, at];
  // In "5, and 5 + 2 = 7 confirms it" or "5, and 3 of them are red" a new clause starts after the value.
  else if (at === first && last === first + 1 && opensClause(found[last]?.before ?? '', wordsAfter(mentions, last)))
    last = first;
  const members = found.slice(first, last + 1);
  const text = members
    .map(({ text }, index) => (index ? `${joinerBefore(mentions, first + index)} ${text}` : text))
    .join(' ');
  const hedge = hedgeAround(members[0]?.before ?? '', wordsAfter(mentions, last));
  if (hedge) return { text, hedge };
  if (/^if\b/.test(wordsAfter(mentions, last)) && /\botherwise\b/.test(mentions.rest))
    return { text, hedge: 'doubted' };
  const [, low, high] = /^(\d{1,9})[-–](\d{1,9})(?![\d.])(?:\\text|$)/.exec(text) ?? [];
  return Number(low) < Number(high) ? { text, hedge: 'range' } : { text };
}

/** The statement that a sentence makes: its bold value, else its last, leaving out remarks and denied values. */
export function lastStatement(mentions: Mentions): Statement | undefined {
  const { found } = mentions;
  const isValue = (mention: Mention, at: number): boolean =>
    !NUMBERS_A_PART.test(mention.before) &&
    (!mention.weak || mention.bold || (STATES.test(mention.before) && at === found.length - 1 && !mentions.rest));
  let candidates = [...found.keys()].filter((at) => found[at] && isValue(found[at], at));
  const prefer = (test: (mention: Mention, at: number) => boolean): void => {
    if (candidates.length < 2) return;
    const kept = candidates.filter((at) => found[at] && test(found[at], at));
    if (kept.length > 0) candidates = kept;
  };
  prefer(({ before }, at) => hedgeAround(before, wordsAfter(mentions, at)) !== 'denied');
  prefer(({ bold, weak }) => bold && !weak);
  prefer(({ aside }) => !aside);
  prefer(({ before }, at) => at === 0 || !ROUNDS.test(before));
  const clause = found.findIndex(
    ({ before }, at) =>
      at > 0 &&
      TRAILING_CLAUSE.test(before) &&
      STATES.test(found[at - 1]?.before ?? '') &&
      found[at - 1]?.before !== '',
  );
  if (
    clause > 0 &&
    !/\b(?:so|thus|then|hence|therefore)\b/.test(
      found
        .slice(clause)
        .map(({ before }) => before)
        .join(' '),
    )
  ) {
    prefer((_, at) => at < clause);
  }
  const main = candidates.length > 1 ? mainValue(mentions) : undefined;
  const at = main !== undefined && candidates.includes(main) ? main : candidates.at(-1);
  if (at === undefined) return undefined;
  const isInRun =
    at > 0 &&
    found[at]?.before === '' &&
    /^-?[\d.]+$/.test(found[at]?.text ?? '') &&
    /^-?[\d. ]+$/.test(found[at - 1]?.text ?? '');
  return isInRun ? undefined : statementAt(mentions, at);
}
