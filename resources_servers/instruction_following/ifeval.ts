import { compilePattern } from 'ng-gym/toolkit';
import { type Check, Count, check, Keyword, Keywords, Letter, oneOf, Place, Relation, Text, Word } from './check.ts';
import { isIn, LANGUAGES } from './language.ts';
import { sentences } from './punkt.ts';
import { chunks, count, isLower, isUpper, parts } from './text.ts';
import { tokens } from './treebank.ts';

const POSTSCRIPTS: Readonly<Record<string, string>> = { 'P.S.': 'p\\.\\s?s\\.', 'P.P.S': 'p\\.\\s?p\\.\\s?s' };

function isJson(text: string): boolean {
  try {
    JSON.parse(text.replace(/^```(?:json|Json|JSON)?|```$/g, '').trim());
    return true;
  } catch {
    return false;
  }
}

function highlights(text: string): number {
  const spans = ['\\*([^\\n*]*)\\*', '\\*\\*([^\\n*]*)\\*\\*'].flatMap((pattern) =>
    compilePattern(pattern).findAll(text),
  );
  return spans.filter(({ groups }) => groups[0]?.trim()).length;
}

export const keywordFrequency = check(
  { keyword: Keyword, frequency: Count, relation: Relation },
  (text, { keyword, frequency, relation }) => relation(count(text, keyword, 'i'), frequency),
);

export const letterFrequency = check(
  { letter: Letter, let_frequency: Count, let_relation: Relation },
  (text, { letter, let_frequency, let_relation }) =>
    let_relation(text.toLowerCase().split(letter).length - 1, let_frequency),
);

/** The 25 checks of IFEval. */
export const IFEVAL: Readonly<Record<string, Check>> = {
  'keywords:existence': check({ keywords: Keywords }, (text, { keywords }) =>
    keywords.every((keyword) => compilePattern(keyword, 'i').test(text)),
  ),
  'keywords:frequency': keywordFrequency,
  'keywords:forbidden_words': check({ forbidden_words: Keywords }, (text, { forbidden_words }) =>
    forbidden_words.every((word) => !compilePattern(`\\b${word}\\b`, 'i').test(text)),
  ),
  'keywords:letter_frequency': letterFrequency,
  'language:response_language': check({ language: oneOf(LANGUAGES) }, (text, { language }) => isIn(language, text)),
  'length_constraints:number_sentences': check(
    { num_sentences: Count, relation: Relation },
    (text, { num_sentences, relation }) => relation(sentences(text).length, num_sentences),
  ),
  'length_constraints:number_paragraphs': check(
    { num_paragraphs: Count },
    (text, { num_paragraphs }) => parts(text, '***')?.length === num_paragraphs,
  ),
  'length_constraints:number_words': check({ num_words: Count, relation: Relation }, (text, { num_words, relation }) =>
    relation(text.match(/[\p{Alphabetic}\p{M}\p{Nd}\p{Pc}]+/gu)?.length ?? 0, num_words),
  ),
  'length_constraints:nth_paragraph_first_word': check(
    { num_paragraphs: Place, nth_paragraph: Place, first_word: Word },
    (text, { num_paragraphs, nth_paragraph, first_word }) => {
      const paragraphs = text.split('\n\n');
      const word = /^'*"*([^.,?!'"]*)/.exec(chunks(paragraphs[nth_paragraph - 1] ?? '')[0] ?? '')?.[1];
      const total = paragraphs.filter((paragraph) => paragraph.trim()).length;
      return total === num_paragraphs && word?.toLowerCase() === first_word.toLowerCase();
    },
    ({ num_paragraphs, nth_paragraph }) =>
      nth_paragraph > num_paragraphs && 'nth_paragraph must not be above num_paragraphs',
  ),
  'detectable_content:number_placeholders': check(
    { num_placeholders: Count },
    (text, { num_placeholders }) => count(text, '\\[.*?\\]') >= num_placeholders,
  ),
  'detectable_content:postscript': check({ postscript_marker: Keyword }, (text, { postscript_marker: marker }) =>
    compilePattern(POSTSCRIPTS[marker] ?? marker, 'i').test(text),
  ),
  'detectable_format:number_bullet_lists': check(
    { num_bullets: Count },
    (text, { num_bullets }) => count(text, '^\\s*\\*[^*].*', 'm') + count(text, '^\\s*-.*', 'm') === num_bullets,
  ),
  'detectable_format:constrained_response': check(
    {},
    (text) => new Set(text.match(/My answer is (?:yes|no|maybe)\./g)).size === 1,
  ),
  'detectable_format:number_highlighted_sections': check(
    { num_highlights: Count },
    (text, { num_highlights }) => highlights(text) >= num_highlights,
  ),
  'detectable_format:multiple_sections': check(
    { section_spliter: Keyword, num_sections: Count },
    (text, { section_spliter, num_sections }) => count(text, `${section_spliter}\\s?\\d+`) >= num_sections,
  ),
  'detectable_format:json_format': check({}, isJson),
  'detectable_format:title': check({}, (text) =>
    compilePattern('<<.+>>')
      .findAll(text)
      .some((title) => /[^<>\s]/.test(title.text)),
  ),
  'combination:two_responses': check({}, (text) => {
    const responses = parts(text, '******');
    return responses?.length === 2 && responses[0] !== responses[1];
  }),
  'combination:repeat_prompt': check({ prompt_to_repeat: Text }, (text, { prompt_to_repeat }) =>
    text.toLowerCase().startsWith(prompt_to_repeat.trim().toLowerCase()),
  ),
  'startend:end_checker': check({ end_phrase: Word }, (text, { end_phrase }) =>
    text
      .replace(/(?<!")"+$/, '')
      .toLowerCase()
      .endsWith(end_phrase.toLowerCase()),
  ),
  'startend:quotation': check({}, (text) => text.length > 1 && text.startsWith('"') && text.endsWith('"')),
  'change_case:capital_word_frequency': check(
    { capital_frequency: Count, capital_relation: Relation },
    (text, { capital_frequency, capital_relation }) =>
      capital_relation(tokens(text).filter(isUpper).length, capital_frequency),
  ),
  'change_case:english_capital': check({}, (text) => isUpper(text) && isIn('en', text)),
  'change_case:english_lowercase': check({}, (text) => isLower(text) && isIn('en', text)),
  'punctuation:no_comma': check({}, (text) => !text.includes(',')),
};
