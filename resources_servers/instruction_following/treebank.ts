/** Words and punctuation in the Penn Treebank's manner, as NLTK's `word_tokenize` gives them. */
import { sentences } from './punkt.ts';
import { chunks } from './text.ts';

const LETTER = String.raw`[\p{L}\p{N}_]`;
const CLOSERS = `])}>"'»”’ `;
const FUSED = '(can)(not)|(gon|wan)(na)|(got)(ta)|(gim|lem)(me)';

/** Each puts spaces around some tokens. Their order matters: whether a quote opens depends on what is before it. */
const SPACINGS: readonly (readonly [RegExp, string])[] = [
  [/[«“‘„]|``?/g, ' $& '],
  [/^"|(?<=[ ([{<])(?:"|'')/g, ' `` '],
  [new RegExp(`(?<!${LETTER})'(?!(?:re|ve|ll|[mtsdn])(?!${LETTER}))(?=${LETTER})`, 'giu'), "' "],
  [/([:,])(\P{Nd}|$)/gu, ' $1 $2'],
  [/\.{2,}|[;@#$%&?!\u2012-\u2015]/g, ' $& '],
  [/(?<=[^'])' /g, " ' "],
  [/--|[*()[\]{}<>»”’]/g, ' $& '],
  [/''|"/g, " '' "],
  [/(?<=[^'\s])'[smd]?(?=\s|$)/gi, ' $&'],
  [/(?<=[^'\s])(?:'(?:ll|re|ve|LL|RE|VE)|n't|N'T)(?=\s|$)/g, ' $&'],
  [new RegExp(`(?<!${LETTER})(?:${FUSED})(?!${LETTER})`, 'giu'), ' $1$3$5$7 $2$4$6$8 '],
];

/** Only a sentence's last dot is a token, and only if nothing but closing marks comes after it. */
function withStopApart(sentence: string): string {
  let at = sentence.length - 1;
  while (at > 0 && CLOSERS.includes(sentence[at] as string)) at--;
  const isStop = at > 0 && sentence[at] === '.' && sentence[at - 1] !== '.';
  return isStop ? `${sentence.slice(0, at)} .\t${sentence.slice(at + 1)}` : sentence;
}

export function tokens(text: string): string[] {
  return sentences(text).flatMap((sentence) =>
    chunks(SPACINGS.reduce((spaced, [pattern, by]) => spaced.replace(pattern, by), withStopApart(sentence))),
  );
}
