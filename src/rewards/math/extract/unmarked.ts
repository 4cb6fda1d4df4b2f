import { withDigits } from '../read/number-words.ts';
import { findMentions } from './mentions.ts';
import { type Sentence, splitSentences } from './sentences.ts';
import { lastStatement, type Statement } from './statement.ts';

/** How much of the end of a reply is searched when it makes no commitment. */
const TAIL = 6000;
const MAX_PHRASE_WORDS = 8;

const SETS_TASK =
  /^(?:(?:problem|question|task|q) : |(?:first|now|next|so) (?:, )?)?(?:find|compute|calculate|determine|evaluate|solve|simplify|prove|how (?:many|much|long|far|old)|what (?:is|are|was)|(?:we|i) (?:need|want|have|are asked|am asked|are going) to|you (?:want|asked|are asking) me to|given .{1,200} , (?:find|compute|calculate|determine)|we must find|the (?:problem|question|task) (?:asks|says|states|is)|let(?:['’]s| us| me))\b/;
const GIVES_RESULT = /(?:=|\b(?:to get|to find that|which is|gives|we get))(?! ?\?)/;
const REFUSES =
  /\bi(?: am|['’]m)? (?:really |just )?(?:cannot|can not|can['’]t|couldn['’]t|could not|unable|not able|not sure|don['’]t know|do not know|won['’]t|have no idea|give up|refuse)|\b(?:cannot|can['’]t) be (?:determined|solved|answered)|\bnot enough information|\bimpossible to (?:say|tell|determine)/;
const GIVES_UP = /\b(?:solve|solved|answer|answered|determined?|know|idea|give up|information)\b/;

const SUPPOSES = /^(?:suppose|assume)\b(?!.*\b(?:then|so|gives|get)\b)/;

const wordsOf = ({ chunks }: Sentence): string => chunks.map(({ text }) => text.toLowerCase()).join(' ');
const isBareNumber = (sentence: Sentence | undefined): boolean =>
  sentence?.chunks.every(({ text, delimited }) => !delimited && /^-?[\d.,]+$/.test(text)) ?? false;

/** Whether a sentence is the end of a question's options, on one line or on several. */
const listsOptions = (words: string, previous: Sentence | undefined): boolean =>
  words.includes(')') &&
  (/(?:^| )\(?a\) .* \(?b\) .* \(?c\) /.test(words.slice(0, 400)) ||
    (/^\(?[de]\) \S+$/.test(words) && previous !== undefined && /^\(?[cd]\) \S+$/.test(wordsOf(previous))));

function tailOf(text: string): string {
  if (text.length <= TAIL) return text;
  const tail = text.slice(-TAIL);
  // Starting in mid-word or mid-line would turn part of an expression into a value.
  const paragraph = tail.indexOf('\n\n');
  const start = paragraph >= 0 && paragraph < TAIL / 2 ? paragraph : tail.search(/\n|\. /);
  return start < 0 ? '' : tail.slice(start + 1);
}

/** The value of the last sentence that holds one, for a reply that commits to nothing. */
export function unmarkedStatement(text: string): Statement | undefined {
  const sentences = splitSentences(tailOf(text), Number.POSITIVE_INFINITY, text.includes('\n') || !/^\s*- /.test(text));
  for (let at = sentences.length - 1; at >= 0; at--) {
    const sentence = sentences[at];
    if (!sentence) continue;
    const words = wordsOf(sentence);
    const isTask = SETS_TASK.test(words);
    // What stands before a task is its givens, and what stands before giving up is withdrawn.
    if (
      isTask &&
      !words.includes('let') &&
      (sentence.question || /^(?:find|compute|calculate|determine|evaluate)\b[^=]*$/.test(words))
    )
      return undefined;
    if (REFUSES.test(words)) {
      if (GIVES_UP.test(words)) return undefined;
      continue;
    }
    if (sentence.question || (isTask && !(GIVES_RESULT.test(words) && /:|to get|gives|we get/.test(words)))) continue;
    if (SUPPOSES.test(words)) continue;
    if (listsOptions(words, sentences[at - 1])) return undefined;
    if (isBareNumber(sentence) && isBareNumber(sentences[at - 1])) return undefined;
    const statement = lastStatement(findMentions(sentence.chunks));
    if (statement) return statement;
  }
  const closing = sentences.at(-1);
  const stressed = closing?.chunks.filter(({ bold }) => bold) ?? [];
  const lead = closing?.chunks[closing.chunks.findIndex(({ bold }) => bold) - 1];
  if (/^(?:is|are|was|be)$/.test(lead?.text ?? '') && !closing?.question)
    return { text: `\\text{${stressed.map((chunk) => chunk.text).join(' ')}}` };
  const [only, second] = sentences;
  if (!only || second || only.question || only.chunks.length > MAX_PHRASE_WORDS) return undefined;
  const isPhrase = /^[\p{L} ,'-]+$/u.test(wordsOf(only)) && !REFUSES.test(wordsOf(only));
  const phrase = only.chunks.map((chunk) => chunk.text).join(' ');
  return isPhrase && withDigits(phrase) === phrase ? { text: phrase } : undefined;
}
