import { type Hedge, hedgeAround, OFFERS_ALTERNATIVE } from './hedges.ts';
import type { Mention, Mentions } from './mentions.ts';
import { isWorking } from './working.ts';

/** An answer as a reply states it. */
export interface Statement {
  readonly text: string;
  readonly hedge?: Hedge;
  /** Set for plain words after "the answer is", which may only describe an answer given earlier. */
  readonly mayBeRemark?: boolean;
}

const JOINS = /^(?:[,;]|(?:[,;] )?(?:and|&|和))$/;
const SPANS = /^(?:to|through|[-–—])$/;
const BINDS = /^(?:remainder|(?:more|less|fewer) than)$/;
const LARGER_UNIT = /^\d+\\text\{ (?:year|week|day|h|hr|hour|min|minute|ft|feet|foot|lb|pound|dollar)s?\}$/;
const SMALLER_UNIT = /^\d+\\text\{ (?:month|day|hour|min|minute|s|sec|second|in|inch|inche|oz|ounce|cent)s?\}$/;
const CONCEDES = /^(?:[,;(] ?)?(?:but|though|although|however ,|and)$/;
const IS_POSSIBLE =
  /^(?:(?:is|seems) (?:also |equally )?(?:possible|plausible|a possibility)|(?:could|might|may) (?:also )?(?:work|be (?:right|correct|the answer|it))|also works|works too)/;
const NUMBERS_A_PART = /\b(?:step|case|part|equation|figure|problem|question|method|example|section)$/;
const OPENS_CLAUSE = /\b(?:in|for|when|if|at|after|with|since|by|on|from|using|because|given|substituting)$/;
const ROUNDS =
  /^(?:\w+ )?(?:(?:, )?(?:which is|or|that is|i\.e\.)(?: ,)?|,) (?:approximately|approx\.?|about|roughly)$/;
const STATES = /(?:^|\b(?:is|are|be|equals?|was|get|option|choice)|:)$/;
const TRAILING_CLAUSE =
  /^(?:, )?(?:for (?:all|any|every|each|some)|where|when|since|because|(?:which is |and is )?(?:attained|achieved) (?:at|when)|which occurs (?:at|when)|rounded to|to the nearest)\b/;

const wordsAfter = ({ found, rest }: Mentions, at: number): string => found[at + 1]?.before ?? rest;

const opensClause = (before: string, after: string): boolean =>
  (before === ', and' && after !== '') || (/^[,;]$/.test(before) && /^(?:is|was|would|does|fails|gives)\b/.test(after));

/** Whether a sentence gives a value for each of several cases: "15 if n is even, and 16 otherwise". */
const hasCases = (mentions: Mentions): boolean =>
  mentions.found.filter((_, at) => /^if\b|\b(?:otherwise|else)\b/.test(wordsAfter(mentions, at))).length > 1 ||
  /\botherwise\b/.test(mentions.rest);

/** How the mention at `at` is tied to the one before it, if they form a list. */
function joinerBefore(mentions: Mentions, at: number): string | undefined {
  const { found } = mentions;
  const previous = found[at - 1];
  const mention = found[at];
  if (!previous || !mention) return undefined;
  if (OFFERS_ALTERNATIVE.test(mention.before)) return '\\text{ or }';
  if (CONCEDES.test(mention.before) && IS_POSSIBLE.test(wordsAfter(mentions, at))) return '\\text{ or }';
  // "2 hours 30 minutes" and "15 remainder 2" are one value, of which either number is only a fragment.
  if (!mention.before && LARGER_UNIT.test(previous.text) && SMALLER_UNIT.test(mention.text)) return ' ';
  if (BINDS.test(mention.before) && !previous.weak && !/^[A-Z]|=/.test(mention.text))
    return `\\text{ ${mention.before} }`;
  if (mention.before === 'to' && /\bratio\b/.test(previous.before)) return ':';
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
  if (wordsAfter(mentions, last).startsWith('if') && hasCases(mentions)) return { text, hedge: 'doubted' };
  const [, low, high] = /^(\d{1,9})[-–](\d{1,9})(?![\d.])(?:\\text|$)/.exec(text) ?? [];
  return Number(low) < Number(high) ? { text, hedge: 'range' } : { text };
}

/** The statement that a sentence makes: its bold value, else its last, leaving out remarks and denied values. */
export function lastStatement(mentions: Mentions): Statement | undefined {
  const { found } = mentions;
  const isValue = (mention: Mention, at: number): boolean =>
    !NUMBERS_A_PART.test(mention.before) &&
    !isWorking(mention.text, mention.before, wordsAfter(mentions, at)) &&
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
  const at = candidates.at(-1);
  if (at === undefined) return undefined;
  const isInRun =
    at > 0 &&
    found[at]?.before === '' &&
    /^-?[\d.]+$/.test(found[at]?.text ?? '') &&
    /^-?[\d. ]+$/.test(found[at - 1]?.text ?? '');
  return isInRun ? undefined : statementAt(mentions, at);
}
