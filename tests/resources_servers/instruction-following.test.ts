import { expect, it } from 'vitest';
import { CHECKS } from '../../resources_servers/instruction_following/instructions.ts';
import { sentences } from '../../resources_servers/instruction_following/punkt.ts';
import { tokens } from '../../resources_servers/instruction_following/treebank.ts';
import { serverOf } from './scorer.ts';

const [relation, prompt_to_repeat, keyword] = ['at least', 'Say hi', 'cat'];
const ENGLISH = 'the weather is lovely and we are going for a walk';
/** Each check's kwargs, a text that follows it, and one that does not. */
const CASES = {
  'keywords:existence': [{ keywords: ['cat', 'dog'] }, 'Dogs, CATS', 'cat'],
  'keywords:frequency': [{ keyword, frequency: 2, relation }, 'cat Cat', 'cat'],
  'keywords:forbidden_words': [{ forbidden_words: ['cat'] }, 'cats', 'a Cat.'],
  'keywords:letter_frequency': [{ letter: '#', let_frequency: 2, let_relation: 'less than' }, '#a', '##'],
  'language:response_language': [{ language: 'de' }, 'Das Wetter ist heute sehr schön und wir gehen spazieren.', '123'],
  'length_constraints:number_sentences': [
    { num_sentences: 2, relation },
    'Go! "Now."',
    'Dr. Lee paid 3.50 in the U.S. today.',
  ],
  'length_constraints:number_paragraphs': [{ num_paragraphs: 2 }, 'a\n***\nb', 'a *** *** b'],
  'length_constraints:number_words': [{ num_words: 3, relation }, "it's on", 'café au'],
  'length_constraints:nth_paragraph_first_word': [
    { num_paragraphs: 2, nth_paragraph: 2, first_word: 'so' },
    'a\n\n"So, b',
    'so\n\nb',
  ],
  'detectable_content:number_placeholders': [{ num_placeholders: 2 }, '[a] [b]', '[a]'],
  'detectable_content:postscript': [{ postscript_marker: 'P.S.' }, 'a\np. s. b', 'pass.'],
  'detectable_format:number_bullet_lists': [{ num_bullets: 2 }, '* a\n - b\n**c**', '* a'],
  'detectable_format:constrained_response': [
    {},
    'My answer is no.',
    'My answer is yes. My answer is no. My answer is maybe.',
  ],
  'detectable_format:number_highlighted_sections': [{ num_highlights: 2 }, '*a* **b**', '*a* * *'],
  'detectable_format:multiple_sections': [
    { section_spliter: 'Part', num_sections: 2 },
    'Part 1 a Part 2',
    'Part 1 part 2',
  ],
  'detectable_format:json_format': [{}, '```json\n{}\n```', '{a}'],
  'detectable_format:title': [{}, '<<a>>', '<< >>'],
  'combination:two_responses': [{}, 'a******b', 'a******a'],
  'combination:repeat_prompt': [{ prompt_to_repeat }, 'say hi. Hi', 'Hi'],
  'startend:end_checker': [{ end_phrase: 'Bye.' }, '"ok bye."', 'Bye. ok'],
  'startend:quotation': [{}, '"a"', '"'],
  'change_case:capital_word_frequency': [
    { capital_frequency: 2, capital_relation: relation },
    'GO,NOW',
    'WELL-KNOWN Go',
  ],
  'change_case:english_capital': [{}, ENGLISH.toUpperCase(), ENGLISH],
  'change_case:english_lowercase': [{}, ENGLISH, 'il fait beau et nous allons nous promener'],
  'punctuation:no_comma': [{}, 'a', 'a,'],
  'copy:copy': [{ prompt_to_repeat }, 'say hi', 'Say hi!'],
  'copy:copying_simple': [{ prompt_to_repeat }, 'Say hi', 'hi'],
  'copy:copying_multiple': [{ prompt_to_repeat, N: 2 }, 'Say hi ****** Say hi', 'Say hi'],
  'copy:repeat_phrase': [{ phrase: 'time flies fast', small_n: 2 }, 'time runs fast, time goes fast', 'time runs fast'],
  'new:copy_span_idx': [{ prompt_to_repeat, n_start: 0, n_end: 3 }, 'Say', 'Say h'],
  'detectable_format:sentence_hyphens': [{}, 'Go on.-Stop now.', 'Go on. Stop now.'],
  'detectable_format:square_brackets': [{}, '[a] [b]', '[a b]'],
  'detectable_format:bigram_wrapping': [{}, '<<a b>> <<c d>>', '<<a b>> c d'],
  'keywords:no_adjacent_consecutive': [{}, 'big apple', 'a Bee'],
  'keywords:word_once': [{ keyword }, 'cat', 'cat cat'],
  'keywords:word_count_different_numbers': [{ keyword, frequency: 1, relation }, 'cat', 'dog'],
  'keywords:exclude_word_harder': [{ keyword }, 'a dog ran', 'a cat ran'],
  'keywords:palindrome': [{}, 'at noon', 'at dusk'],
  'keywords:keyword_specific_position': [{ keyword, n: 2, m: 2 }, 'Look. The cat.', 'The cat.'],
  'keywords:start_end': [{}, 'Go and go', 'Go and go.'],
  'paragraphs:paragraphs': [{}, 'a *** b', 'a'],
  'paragraphs:paragraphs2': [{}, 'a\n\nb', 'a\nb'],
  'first_word:first_word_sent': [{ first_word: 'we' }, 'We met Dr. Lee. We left.', 'We came. He left.'],
  'first_word:first_word_answer': [{ first_word: 'we' }, 'We go', 'Go'],
  'last_word:last_word_sent': [{ last_word: 'now' }, 'Go now! Eat now.', 'Go. Eat now.'],
  'last_word:last_word_answer': [{ last_word: 'now' }, 'Go now!', 'Now go'],
  'punctuation:punctuation_dot': [{}, 'a', 'a.'],
  'punctuation:punctuation_exclamation': [{}, 'a', 'a!'],
  'letters:letter_counting': [{ N: 3, relation }, 'abc', 'ab1'],
  'letters:letter_counting2': [{ letter: 'A', let_frequency: 2, let_relation: relation }, 'aA', 'a'],
  'count:lowercase_counting': [{ N: 1 }, 'A b', 'a b'],
  'count:counting_composition': [{ n_sent: 1, n_words: 2 }, 'Go. *** Run. *** Sit.', 'Go. *** Run.'],
  'count:count_unique': [{}, 'a b', 'a b a'],
  'count:count_increment_word': [{ keyword1: 'cat', keyword2: ['dog'] }, 'cat dog dog', 'cat dog'],
};
const rowOf = (id, kwargs) => ({ instruction_id_list: [id], kwargs: [kwargs] });

it('tells a text that follows each check from one that does not, and from none', async () => {
  const { score } = await serverOf('instruction_following');
  expect(Object.keys(CASES).sort()).toEqual([...CHECKS.keys()].sort());
  for (const [id, [kwargs, good, bad]] of Object.entries(CASES)) {
    const rewards = [];
    for (const text of [good, bad, `<think>${good}</think>`])
      rewards.push((await score(rowOf(id, { unused: null, ...kwargs }), text)).reward);
    expect(rewards, id).toEqual([1, 0, 0]);
  }
});

it('gives a fraction, and detects the languages of its second library', async () => {
  const { score } = await serverOf('instruction_following');
  const verifier_metadata = {
    instruction_id_list: ['language:response_language', 'punctuation:no_comma'],
    kwargs: [{ language: 'sw' }, null],
  };
  const text = 'Habari za asubuhi, leo tunakwenda sokoni kununua matunda na mboga kwa ajili ya watoto wetu.';
  expect(await score({ verifier_metadata, grading_mode: 'fraction' }, text)).toEqual({
    reward: 0.5,
    follow_all_instructions: false,
    follow_instruction_list: [true, false],
  });
});

it.each([
  [rowOf('punctuation:no_coma', {}), /did you mean "punctuation:no_comma"/],
  [rowOf('keywords:word_once', {}), /keyword is missing/],
  [rowOf('keywords:word_once', { keyword: '(' }), /not a valid Python regex/],
  [rowOf('punctuation:no_comma', { N: 1 }), /takes none/],
  [rowOf('letters:letter_counting', { N: 1, relation: 'over' }), /relation cannot be "over"/],
  [{ instruction_id_list: ['punctuation:no_comma'], kwargs: [] }, /has 1 items and kwargs 0/],
  [{ instruction_id_list: [], kwargs: [] }, /instruction_id_list/],
])('refuses %j', async (row, message) => {
  const { prepare } = await serverOf('instruction_following');
  expect(() => prepare(row)).toThrow(message);
});

// The counts and tokens are NLTK 3.10's.
it.each([
  ['**Done.** Next, add salt, e.g. a pinch.', 3, '* * Done . * * Next , add salt , e.g . a pinch .'],
  [
    'Steps:\n1. Mix it.\n2. then wait... However, J. Smith left (at 5 p.m.) today.',
    4,
    'Steps : 1 . Mix it . 2. then wait ... However , J. Smith left ( at 5 p.m. ) today .',
  ],
  [
    'Take option B. We said "Why?" Then Mr. Lee of Acme Inc. spoke!',
    3,
    "Take option B . We said `` Why ? '' Then Mr. Lee of Acme Inc. spoke !",
  ],
  [
    "I can't—she's sure it's 'fine', isn't it? Cannot pay $1,000.50: see `x`.",
    2,
    "I ca n't — she 's sure it 's ' fine ' , is n't it ? Can not pay $ 1,000.50 : see ` x ` .",
  ],
])('splits %j as NLTK does', (text, count, words) => {
  expect([sentences(text).length, tokens(text).join(' ')]).toEqual([count, words]);
});
