import type { Box } from './boxes.ts';
import { hedgeAround, OFFERS_ALTERNATIVE } from './hedges.ts';
import { findMentions, unitLength } from './mentions.ts';
import { splitSentences } from './sentences.ts';
import type { Statement } from './statement.ts';

const CONTEXT = 120;
const MAX_JOINING_WORDS = 6;
const CORRECTS =
  /\b(?:wait|actually|but(?! also)|no|not|wrong|incorrect|mistake|correction|instead|rather|sorry|oops|so|thus|therefore|hence|then|gives?|giving|which|answer)\b/;

/** The words of LaTeX or markdown, in lower case with single spaces. */
const proseOf = (text: string): string =>
  text
    .replace(/\\(?:text[a-z]*|mathrm|mbox|q?quad|left|right|displaystyle|[()[\],;! \\])|[${}*&~]/g, ' ')
    .replace(/\s+/g, ' ')
    .trim()
    .toLowerCase();

/** Whether a box holds nothing but spacing and styling. */
const isBlank = (content: string): boolean =>
  content.length < CONTEXT && !/\d/.test(content) && proseOf(content) === '';

/** What joins two boxes into one list, or `undefined` if the second starts afresh. */
function joinerOf(gap: string): string | undefined {
  if (gap.length > CONTEXT) return undefined;
  const words = proseOf(gap)
    .replace(/\S+ ?=$/, '')
    .trim();
  if (/^[\s$,\\)]*\n ?(?:[-*]|\d\.) [\s$\\(]*(?:\w{1,3} ?= ?)?$/.test(gap)) return ',';
  if (words === '\\approx' || words === '≈') return '\\approx';
  if (OFFERS_ALTERNATIVE.test(words)) return '\\text{ or }';
  if (/[.!?](?: |$)|[。:]|\\(?:approx|[rR]ightarrow|implies)/.test(words) || CORRECTS.test(words)) return undefined;
  const isJoined = /^[,;]|\b(?:and|or)\b/.test(words);
  if (!isJoined && (gap.includes('\n') || gap.includes('='))) return undefined;
  return words.split(' ').filter((word) => /[a-z]{2}/.test(word)).length <= MAX_JOINING_WORDS ? ',' : undefined;
}

/** A percent sign or a known unit just after a box belongs to its value. */
function suffixOf(content: string, after: string): string {
  if (/^[\s$]*(?:\\[)\]])?(?:\.(?:\s|$)|$)/.test(after)) return '';
  if (/[%°a-zA-Z=]/.test(content.replace(/\\(?:[dt]?frac|sqrt|pi)/g, ''))) return '';
  const words = proseOf(after.split('\n', 1)[0] ?? '');
  if (/^(?:\\?%|percent|pct)/.test(words)) return '\\%';
  const chunks = words
    .split(/[.,;](?: |$)/, 1)
    .flatMap((clause) => clause.replace(/ ?\^ ?/g, '^').split(' '))
    .map((text) => ({ text, delimited: false, bold: false }));
  const unit = chunks
    .slice(0, unitLength(chunks, 0))
    .map(({ text }) => text)
    .join(' ');
  return unit && !/illion|thousand|hundred|factorial|^(?:squared|cubed)/.test(unit) ? `\\text{ ${unit}}` : '';
}

/** A value offered right after a box as an alternative to it, as in `\boxed{3} or 4`. */
function alternativeIn(after: string): string | undefined {
  if (!/\b(?:or|maybe|perhaps|possibly|could|might|may)\b/.test(after)) return undefined;
  const [sentence] = splitSentences(
    after.replace(/^\s?(?:\$\$?|\\[)\]])/, '').replace(/\\(?:text\{([^{}]*)\}|q?quad)/g, ' $1 '),
    1,
    false,
  );
  if (/^\s?(?:\$\$?|\\[)\]])?\s?[.\n]/.test(after)) return undefined;
  const [other] = findMentions(sentence?.chunks ?? []).found;
  return other && !other.weak && OFFERS_ALTERNATIVE.test(other.before) && !other.before.includes('equivalently')
    ? other.text.replace(/\\?\$$/, '')
    : undefined;
}

/** A value offered right before a box as an alternative to it, as in `3 or \boxed{4}`. */
function alternativeBefore(lead: string): string | undefined {
  return /(?:\b(?:answer is|answer:|either|could be|might be|maybe)) (-?[\d./]+),? or(?: maybe| perhaps| possibly)?$/.exec(
    lead,
  )?.[1];
}

/** The statement that the last of `boxes` makes, with the boxes that form a list with it. */
export function boxedStatement(text: string, boxes: readonly Box[]): Statement | undefined {
  const last = boxes.at(-1);
  if (!last?.content || isBlank(last.content)) return undefined;
  const members = [last];
  const joiners: string[] = [];
  for (let at = boxes.length - 2; at >= 0; at--) {
    const box = boxes[at];
    const next = members[0];
    const joiner = box?.content?.trim() && next && joinerOf(text.slice(box.end, next.start));
    if (!box || !joiner) break;
    members.unshift(box);
    joiners.unshift(joiner);
  }
  const leadOf = ({ start }: Box): string => text.slice(Math.max(0, start - CONTEXT), start);
  const lead = proseOf(leadOf(members[0] ?? last));
  const after = text.slice(last.end, last.end + CONTEXT);
  const contents = members.map((box) => box.content?.trim() ?? '');
  const labels = members.map(
    (box) => /(?:^|[\s$(,[])([a-zA-Z](?:_\{?\w\}?)?) ?= ?\$?$/.exec(leadOf(box).slice(-14))?.[1],
  );
  const isLabelled =
    labels.every(Boolean) && new Set(labels).size > 1 && !contents.some((content) => content.includes('='));
  const isRepeat = !isLabelled && new Set(contents).size === 1;
  const content = last.content.trim();
  let answer = isRepeat
    ? content + suffixOf(content, after)
    : contents
        .map((part, at) => `${joiners[at - 1] ?? ''} ${isLabelled ? `${labels[at]}=` : ''}${part}`)
        .join('')
        .trim();
  const other = alternativeIn(after) ?? alternativeBefore(lead);
  if (other) answer += `\\text{ or } ${other}`;
  const hedge = hedgeAround(lead, proseOf(after).split(/[.!?](?: |$)/, 1)[0] ?? '');
  // "It takes at least \boxed{5} moves" states a minimum; only "the answer is at least" leaves the answer open.
  const isMinimum = hedge === 'range' && !/\banswer\b[^.]{0,30}$/.test(lead);
  return hedge && !isMinimum ? { text: answer, hedge } : { text: answer };
}
