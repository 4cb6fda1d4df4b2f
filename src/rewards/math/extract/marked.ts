import { withDigits } from '../read/number-words.ts';
import { TRANSLATED_MARKER } from './answer-words.ts';
import { hedgeAround } from './hedges.ts';
import { findMentions, type Mentions } from './mentions.ts';
import { type Chunk, type Sentence, splitSentences } from './sentences.ts';
import { lastStatement, type Statement, statementAt } from './statement.ts';

/** Words that announce an answer, by their offsets in a reply. */
export interface Marker {
  readonly start: number;
  readonly end: number;
}

const WINDOW = 3000;
const LOOK_BACK = 300;
/** A sentence of more words than this is not searched for a value, but taken whole. */
const MAX_CHUNKS = 400;
const SHORTEST_MARKER = 2;
const MAX_ITEMS = 12;
const MARKER = new RegExp(
  String.raw`\b(?:final_answer"? ?[:=]|final answers?\b(?:[* ]{1,5}(?:is|are)\b)?|answers?(?:(?: to (?:the|this|your) (?:question|problem))?(?:, (?:therefore|then|thus|however),)?[* ]{1,5}(?:is|are|equals|remains|stays|becomes|(?:should|would|must|will|has to) be)\b|\*{0,2} [-–—→]{1,2}>? |[*_" ]{0,6}[:：=]))|answer(?<=(?:^|\n)[#* ]{1,8}answer)(?=\**[ \t]{0,4}\n)|####|答案[是为]|${TRANSLATED_MARKER}`,
  'gi',
);
/** Words that may stand between a marker and the value that it points to. */
const LEADS_TO_VALUE =
  /^(?:(?:[:,=}(]|[-–—]|is|therefore|thus|then|hence|indeed|still|simply|just|clearly|exactly|approximately|approx\.?|about|roughly|around|equal|to|option|choice|letter|definitely|actually|probably|likely|also|either|maybe|perhaps|possibly|between|at|least|most|more|less|greater|than|[^\0-\u2e7f])(?: |$))*$/;
/** "The answer is correct" and the like talk about an answer without giving one. */
const COMMENTS =
  /^(?:(?:indeed|also|therefore|thus|now|already|definitely|clearly|likely|probably|not) )*(?:[a-z]{3,}(?<!hundr|undefin|unbound|undetermin)ed|found|correct|right|valid|consistent|reasonable|plausible|verified|confirmed|unique|boxed|shown|given|above|below|as|in|within|inside|expressed|written|rounded|required|expected|supposed|unchanged|the same|accurate|complete|final|independent|what|an? (?:integer|whole|positive|fraction|number|multiple)|positive|negative$|checks?|makes?|matches|satisfies|holds|works|should|must|needs?|has|seems|looks|stands|remains|using|by|with|into|for|we|i(?! (?:do|can|am not|give|have no))|let)\b/;
/** Words before a marker that make it a condition or a check. */
const SUPPOSES =
  /\b(?:if|whether|suppose|assume|assuming|(?:check|verify|confirm|ensure|sure|checking|verifying)(?: that)?|common (?:wrong|incorrect)|(?:one|you|some|many|students|people)(?: might| may| would| often)? (?:think|say|guess)(?: that)?)(?: (?:the|our|my|this|your))?(?: final)? $/i;

/** Words before a marker that deny what follows, and words that leave it open. */
const DISOWNS =
  /\b(?:(?:not|[a-z]+n['’]t) (?:think|believe|say|mean|true|the case)|(?:i|we) doubt|(?:false|wrong|incorrect|unlikely|impossible)(?: to say)? that)(?: that)? the(?: final)? $/i;
const WAVERS = /\b(?:maybe|perhaps|possibly|either|(?<=[\d$] ?,? )or),? the(?: final)? $/i;
/** How a sentence opens if it offers an alternative to the answer before it. */
const OFFERS_ANOTHER =
  /^(?:(?:or|alternatively)(?: ,)?(?: maybe| perhaps| possibly| it (?:could|might) be)?|(?:or |but )?it (?:could|might|may) also be)$/;
/** Words that make a bound on the answer a check of it. */
const CONFIRMS = /\b(?:as (?:expected|required|it should)|makes sense|consistent|reasonable|good|indeed)\b/;

/** Words that make "answer:" the end of a remark, as in "I am sure of this answer: it passes 3 checks". */
const ABOUT_ANSWER =
  /\b(?:in|of|with|about|behind|explain|explains|test|testing) (?:the|this|that|our|my)(?: final)? $/i;

/** Words before a marker that tie it to an earlier value: "5 is the final answer". */
const IS_PREDICATE = /\b(?:is|as) (?:the|my|our) $/;
/** Words that withdraw an earlier answer. */
const WITHDRAWS =
  /^(?:no|none|unknown|undefined|undetermined|unclear|impossible|wrong|incorrect|not (?:correct|right))\b/;

/** The last markers after `from`, at most `count`, latest first. */
export function lastMarkers(text: string, from: number, count: number): Marker[] {
  if (text.length - from < SHORTEST_MARKER) return [];
  const search = (start: number): Marker[] => {
    const markers: Marker[] = [];
    MARKER.lastIndex = start;
    for (let match = MARKER.exec(text); match; match = MARKER.exec(text)) {
      markers.push({ start: match.index, end: MARKER.lastIndex });
    }
    return markers;
  };
  // Looking back in growing steps spares the rest of a reply that is full of markers.
  for (let reach = 1 << 16; ; reach *= 8) {
    const start = Math.max(from, text.length - reach);
    const markers = search(start);
    if (markers.length >= count || start === from) return markers.slice(-count).reverse();
  }
}

const joinedText = (chunks: readonly Chunk[]): string =>
  chunks
    .map(({ text }) => text)
    .join(' ')
    .replace(/^(?:[:,}=] ?)+/, '');

/** The value or list right after a marker, else the last value of its sentence. */
function pointedTo(mentions: Mentions): Statement | undefined {
  const [first, second] = mentions.found;
  if (!first) return undefined;
  const after = second?.before ?? mentions.rest;
  const isSubject =
    second !== undefined &&
    (first.weak
      ? !/^(?:[,(:]|or\b|and\b|because|since|$)/.test(after)
      : /^(?:is|equals|gives|is equal to)$/.test(after));
  if (!LEADS_TO_VALUE.test(first.before) || isSubject) return lastStatement(mentions);
  const statement = statementAt(mentions, 0);
  const precedesValue = /^\(?[A-E]\)$/.test(first.text) && second && /^:?$/.test(after) && !second.weak;
  return precedesValue ? { text: `${first.text} ${statementAt(mentions, 1).text}` } : statement;
}

/** A list with an item on each line. */
function bulleted(sentences: readonly Sentence[]): Statement | undefined {
  const end = sentences.findIndex(({ bullet }) => !bullet);
  const items = sentences
    .slice(0, end < 0 ? undefined : end)
    .flatMap(({ chunks }) => lastStatement(findMentions(chunks)) ?? []);
  return items.length > 1
    ? { text: items.map(({ text }) => text).join(', '), hedge: items.find(({ hedge }) => hedge)?.hedge }
    : undefined;
}

/** `#### 18` commits to a value; `#### 2. Solve for x` is a heading. */
function afterHashes(rest: string): Statement | undefined {
  const line = rest.split('\n', 1)[0] ?? '';
  if (/^\s*\**\d+[.):]\**\s+\S/.test(line)) return undefined;
  const mentions = findMentions(splitSentences(line, 1, false)[0]?.chunks ?? []);
  const [first] = mentions.found;
  return first && !first.before && !first.weak && mentions.rest.split(' ').length <= 2
    ? statementAt(mentions, 0)
    : undefined;
}

/** An answer in words: "Evelyn", "no solution", "twenty-one". */
function wordedStatement(chunks: readonly Chunk[]): Statement | undefined {
  const words = joinedText(chunks);
  const spelled = withDigits(words);
  const counted = spelled !== words && pointedTo(findMentions(splitSentences(spelled, 1, false)[0]?.chunks ?? []));
  if (counted) return counted;
  const clause = words.split(/ [,;:] (?=\w+ \w+ \w|because|since)| (?:because|since|as) | \(/, 1)[0]?.trim() ?? '';
  const stressed = chunks.findIndex(({ bold }) => bold);
  const isStressed = chunks[stressed - 1]?.text === 'is' && chunks.slice(stressed).every(({ bold }) => bold);
  if (isStressed && !/\b(?:maybe|perhaps|or|not)\b/i.test(words)) return wordedStatement(chunks.slice(stressed));
  const verdict = /^(yes|no|true|false) , (?!.*\b(?:yes|no|true|false|or|maybe|wait)\b)/i.exec(words)?.[1];
  if (verdict) return { text: `\\text{${verdict}}` };
  if (!/\p{L}/u.test(clause)) return undefined;
  const text = `\\text{${clause.replace(/[{}]/g, '')}}`;
  const hedge = hedgeAround(clause.toLowerCase().split(' ', 1)[0] ?? '', '');
  return hedge === 'doubted' ? { text, hedge } : { text };
}

/** Whether a sentence goes on from "the answer is" to give a value, and does not merely mention numbers. */
function givesValue({ found }: Mentions, words: string): boolean {
  const [first] = found;
  if (!first || LEADS_TO_VALUE.test(first.before) || /^(?:that|the|not)\b/.test(words)) return true;
  return found.some(
    ({ before, bold }) => bold || /(?:\b(?:is|are|be|equals)|:)(?: approximately| about| exactly)?$/.test(before),
  );
}

/** What came before a marker: nothing, a commitment in an earlier sentence, or one in the same sentence. */
export type Precedent = 'none' | 'earlier' | 'same sentence';

/** What a marker commits to, if anything. */
export function markedStatement(text: string, { start, end }: Marker, precedent: Precedent): Statement | undefined {
  const rest = text.slice(end, end + WINDOW).replace(/^:?\\ /, (gap) => gap.replace('\\', ''));
  if (text.startsWith('####', start)) return afterHashes(rest);
  const lead = text.slice(Math.max(0, start - LOOK_BACK), start);
  // Most markers open a sentence, and need none of the patterns for the words before them.
  const hasLead = /[^\s.:*#] $/.test(lead.slice(-2)) && !lead.endsWith('The ');
  if (hasLead && SUPPOSES.test(lead.slice(-40))) return undefined;
  const isHypothetical = precedent !== 'none' || text.slice(start, end).endsWith('would be');
  if (isHypothetical && /\b(?:if|had|otherwise)\b[^.:\n]*$/i.test(lead.slice(-120))) return undefined;
  const endsSentence = /^[*_]{0,3}[.!?](?:\s|$)/.test(rest);
  const sentences = endsSentence
    ? []
    : splitSentences(rest, /^[^\n]{0,60}\n\s*[-*•\d]/.test(rest) ? MAX_ITEMS : 2, false).filter(({ chunks }) =>
        joinedText(chunks),
      );
  const [sentence, following] = sentences;
  const chunks = sentence?.chunks ?? [];
  const words = joinedText(chunks).toLowerCase();
  const announces = /[:：=]$|[-–—→>] $/.test(text.slice(start, end)) || /^[*_ ]{0,4}[:\n]/.test(rest);
  if (sentence?.question) return undefined;
  if (chunks.length > MAX_CHUNKS) return { text: joinedText(chunks) };
  if (
    COMMENTS.test(words) &&
    !(announces && /\d/.test(words)) &&
    !/^[^.]{0,80}\b(?:is|:) [^a-z]/.test(
      words.replace(/^(?:\w+ )?(?:correct|right|valid|consistent|verified|confirmed).*/, ''),
    )
  )
    return undefined;
  const mentions = findMentions(chunks);
  const isRemark = precedent !== 'none' && ABOUT_ANSWER.test(lead.slice(-40));
  if (isRemark && !LEADS_TO_VALUE.test(mentions.found[0]?.before ?? words)) return undefined;
  if (!announces && !givesValue(mentions, words) && !IS_PREDICATE.test(lead)) return undefined;
  const opening = words.slice(0, 40);
  const isSpelled = /^(?:[a-z]+ )?-?\d/.test(opening)
    ? / or [a-z]/.test(opening) && withDigits(opening) !== opening
    : /^[a-z]/.test(opening) && /^(?:[a-z]+ )?-?\d/.test(withDigits(opening));
  const statement = bulleted(sentences) ?? (isSpelled ? wordedStatement(chunks) : pointedTo(mentions));
  if (statement?.hedge === 'range' && CONFIRMS.test(words) && /answer|box/i.test(lead)) return undefined;
  if (statement) {
    if (hasLead && DISOWNS.test(lead.slice(-60)))
      return statement.hedge ? undefined : { ...statement, hedge: 'denied' };
    if (hasLead && WAVERS.test(lead.slice(-30))) return { hedge: 'doubted', ...statement };
    const other = following && findMentions(following.chunks).found[0];
    const wavers = other && !other.weak && OFFERS_ANOTHER.test(other.before);
    return wavers ? { ...statement, text: `${statement.text} \\text{ or } ${other.text}` } : statement;
  }
  if (IS_PREDICATE.test(lead)) {
    const before =
      precedent !== 'same sentence'
        ? splitSentences(lead.slice(lead.lastIndexOf('\n') + 1), Number.POSITIVE_INFINITY, true).at(-1)
        : undefined;
    return before && lastStatement(findMentions(before.chunks));
  }
  if (!announces && !/(?:is|are|be)$/i.test(text.slice(start, end))) return undefined;
  const worded = wordedStatement(chunks);
  if (
    !worded?.text.startsWith('\\text') ||
    announces ||
    WITHDRAWS.test(words) ||
    /^(?:[A-Z]|yes$)/.test(joinedText(chunks))
  )
    return worded;
  return precedent === 'none' ? { ...worded, mayBeRemark: true } : undefined;
}
