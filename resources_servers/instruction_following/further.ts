import { compilePattern } from 'ng-gym/toolkit';
import { type Check, Count, check, Keyword, Place, Relation, Text, Word } from './check.ts';
import { keywordFrequency, letterFrequency } from './ifeval.ts';
import { chunks, count, parts, ruledSentences, same } from './text.ts';
import { tokens } from './treebank.ts';

const escaped = (text = ''): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
const startsWith = (text: string, word: string): boolean => same(chunks(text)[0], word);
const endsWith = (text: string, word: string): boolean =>
  same(
    chunks(text)
      .at(-1)
      ?.replace(/[^\p{L}\p{N}_]/gu, ''),
    word,
  );
const initial = (word = ''): number => word.toLowerCase().codePointAt(0) ?? Number.NaN;

/** Each repeat may differ from the phrase in one word, and the last must. */
function repeatsPhrase(text: string, phrase: string, times: number): boolean {
  const words = chunks(phrase);
  const changes = compilePattern(`${escaped(words[0])} .*? ${escaped(words.at(-1))}`)
    .findAll(text)
    .map((match) => chunks(match.text))
    .map((found) => (found.length === words.length ? found.filter((word, at) => word !== words[at]).length : Infinity));
  return changes.length === times && changes.every((each) => each <= 1) && changes.at(-1) === 1;
}

const copy = check({ prompt_to_repeat: Text }, (text, { prompt_to_repeat }) => same(text, prompt_to_repeat));

/** The 29 checks that `verifiable_instructions` adds to IFEval's. */
export const FURTHER: Readonly<Record<string, Check>> = {
  'copy:copy': copy,
  'copy:copying_simple': copy,
  'copy:copying_multiple': check({ prompt_to_repeat: Text, N: Place }, (text, { prompt_to_repeat, N }) => {
    const copies = text.split('******');
    return copies.length === N && copies.every((each) => same(each, prompt_to_repeat));
  }),
  'copy:repeat_phrase': check({ phrase: Word, small_n: Place }, (text, { phrase, small_n }) =>
    repeatsPhrase(text, phrase, small_n),
  ),
  'new:copy_span_idx': check(
    { prompt_to_repeat: Text, n_start: Count, n_end: Place },
    (text, { prompt_to_repeat, n_start, n_end }) => same(text, [...prompt_to_repeat].slice(n_start, n_end).join('')),
  ),
  'detectable_format:sentence_hyphens': check({}, (text) => {
    const pieces = text.split('-');
    return ruledSentences(pieces.join(' ')).every((sentence, at) => at >= pieces.length || pieces[at] === sentence);
  }),
  'detectable_format:square_brackets': check({}, (text) =>
    chunks(text).every((word) => word.startsWith('[') && word.endsWith(']')),
  ),
  'detectable_format:bigram_wrapping': check({}, (text) => {
    const words = chunks(text);
    return (
      words.length > 1 &&
      words.every((word, at) => at % 2 === 0 || (word.endsWith('>>') && words[at - 1]?.startsWith('<<')))
    );
  }),
  'keywords:no_adjacent_consecutive': check({}, (text) =>
    chunks(text).every((word, at, words) => initial(word) - initial(words[at - 1]) !== 1),
  ),
  'keywords:word_once': check({ keyword: Keyword }, (text, { keyword }) => count(text, keyword, 'i') === 1),
  'keywords:word_count_different_numbers': keywordFrequency,
  'keywords:exclude_word_harder': check({ keyword: Word }, (text, { keyword }) => !text.includes(` ${keyword} `)),
  'keywords:palindrome': check({}, (text) => chunks(text).some((word) => word === [...word].reverse().join(''))),
  'keywords:keyword_specific_position': check(
    { keyword: Word, n: Place, m: Place },
    (text, { keyword, n, m }) => tokens(ruledSentences(text)[n - 1] ?? '')[m - 1] === keyword,
  ),
  'keywords:start_end': check({}, (text) => {
    const [first = '', ...rest] = tokens(text);
    return same(rest.at(-1), first);
  }),
  'paragraphs:paragraphs': check({}, (text) => parts(text, '***')?.length === 2),
  'paragraphs:paragraphs2': check({}, (text) => parts(text, '\n\n')?.length === 2),
  'first_word:first_word_sent': check({ first_word: Word }, (text, { first_word }) =>
    ruledSentences(text).every((sentence) => startsWith(sentence, first_word)),
  ),
  'first_word:first_word_answer': check({ first_word: Word }, (text, { first_word }) => startsWith(text, first_word)),
  'last_word:last_word_sent': check({ last_word: Word }, (text, { last_word }) =>
    ruledSentences(text).every((sentence) => endsWith(sentence, last_word)),
  ),
  'last_word:last_word_answer': check({ last_word: Word }, (text, { last_word }) => endsWith(text, last_word)),
  'punctuation:punctuation_dot': check({}, (text) => !text.includes('.')),
  'punctuation:punctuation_exclamation': check({}, (text) => !text.includes('!')),
  'letters:letter_counting': check({ N: Count, relation: Relation }, (text, { N, relation }) =>
    relation(text.match(/[a-zA-Z]/g)?.length ?? 0, N),
  ),
  'letters:letter_counting2': letterFrequency,
  'count:lowercase_counting': check({ N: Count }, (text, { N }) => count(text, '\\b[a-z]+\\b') <= N),
  'count:counting_composition': check({ n_sent: Place, n_words: Place }, (text, { n_sent, n_words }) => {
    const paragraphs = text.split('***').map(ruledSentences);
    const fits = (own: readonly string[]): boolean =>
      own.length === n_sent && own.every((each) => tokens(each).length === n_words);
    return paragraphs.length === 3 && paragraphs.every(fits);
  }),
  'count:count_unique': check({}, (text) => {
    const all = tokens(text);
    return new Set(all).size === all.length;
  }),
  'count:count_increment_word': check(
    { keyword1: Keyword, keyword2: Keyword },
    (text, { keyword1, keyword2 }) => count(text, keyword1, 'i') === 1 && count(text, keyword2, 'i') === 2,
  ),
};
