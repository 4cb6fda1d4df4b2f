import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { splitThinking } from '../../../src/contract/thinking.ts';
import { Labels } from '../../../src/rewards/judge/labels.ts';
import { readReplies } from './replies.ts';

const labels = new Labels(['[[YES]]', '[[NO]]']);
const verdict = (text, from = labels) => ['YES', 'NO'][from.read(text, true)];

describe('reading a verdict', () => {
  test.each([
    ['[[yes]]', 'YES'],
    ['[[Y\u200bES]]', 'YES'],
    ['[\u2060[N\u00adO]\ufeff]', 'NO'],
    ['［［ＹＥＳ］］', 'YES'],
    ['**[[ NO ]]**.', 'NO'],
    ['\\[\\[YES\\]\\]', 'YES'],
    ['[[[YES]]]', 'YES'],
    ['[[YES]], since [[1, 2], [3, 4]] is right', 'YES'],
    ['<think>[[YES]]</think>[[NO]]', 'NO'],
    ['[[NO]]<think>[[YES]]', 'NO'],
    ['[[YES]]\nNo', 'YES'],
    ['Reasons.\nyes', 'YES'],
    ['Reasons.\n**No.**\n\n', 'NO'],
    ['Verdict: YES', 'YES'],
    ['**Final answer:** `no`', 'NO'],
    ['The answer is yes.', 'YES'],
    ['<verdict>no</verdict>', 'NO'],
    ['### [YES]', 'YES'],
  ])('%j is %s', (text, expected) => expect(verdict(text)).toBe(expected));

  test.each([
    '',
    'The reply is rude, so I cannot give [[YES]].',
    '[[YES]] hardly fits a reply this rude.',
    'Not warranted: [[YES]]',
    '[[NO]] at first, but on reflection [[YES]]',
    '[[YES]] or rather [[MAYBE]]',
    '[[YES]] [[YES/NO]]',
    '[[YES]] or rather [[YES, IN PART]]',
    '[[NOT SURE]]\nyes',
    '<think>[[YES]]</think>',
    '[[YES]]</think>',
    'It has blue eyes',
    'I do not know',
    'yes and no',
    'Verdict: not yes',
    'Yes?',
    'Yes\nBut then again',
    'So far [[YES',
  ])('%j is no verdict', (text) => expect(verdict(text)).toBeUndefined());

  test.each([
    [['CORRECT', 'INCORRECT'], 'That is incorrect', 'NO'],
    [['MET', 'NOT MET'], 'Result: NOT MET', 'NO'],
    [['PASS', 'FAIL'], 'FAIL, though passable', 'NO'],
    [['<v>good</v>', '<v>bad</v>'], '<v>bad</v>\nLooking again, it holds.\n<v>GOOD</v>', 'YES'],
    [['<v>good</v>', '<v>bad</v>'], '<v>good</v> <v>unsure</v>', undefined],
    [['[[A=B]]', '[[A!=B]]'], '[[A=B]] [[A!=B]]', undefined],
    [['[[A=B]]', '[[A!=B]]'], '[[A=B]] [[C]]', undefined],
    [['Judgement: yes', 'Judgement: no'], '**Judgement:** yes\nConfidence: 90', 'YES'],
    [['Judgement: yes', 'Judgement: no'], 'Final Judgement: **No**', 'NO'],
    [['(+)', '(-)'], 'so (+)', 'YES'],
  ])('with the labels %j, %j is %s', (own, text, expected) => expect(verdict(text, new Labels(own))).toBe(expected));
});

// docs/judges.md gives these figures. Whoever changes the rule to suit a held-out reply moves it to tuning.txt.
test.each([
  ['tuning', 'given', { replies: 437, verdicts: 277, misread: 9, missed: 22 }],
  ['held-out', 'given', { replies: 308, verdicts: 193, misread: 2, missed: 13 }],
  ['held-out', 'last_label', { replies: 308, verdicts: 193, misread: 115, missed: 0 }],
])('the error rates on the %s replies, under %s', (name, rule, figures) => {
  const replies = readReplies(name, rule);
  const errors = replies.filter(({ read, expected }) => read !== expected);
  expect({
    replies: replies.length,
    verdicts: replies.filter(({ expected }) => expected !== '-').length,
    misread: errors.filter(({ read }) => read !== '-').length,
    missed: errors.filter(({ read }) => read === '-').length,
  }).toEqual(figures);
});

test('last_label takes a mention too', () => {
  expect(labels.read('The reply is rude, so I cannot give [[YES]].', true, 'last_label')).toBe(0);
  expect(labels.read('[[YES]] at first, but on reflection [[NO]]', true, 'last_label')).toBe(1);
});

test('a reply of nothing but labels is read in linear time', () => {
  const started = performance.now();
  expect(labels.read('not [[YES]] and never [[NO]] '.repeat(5000))).toBeUndefined();
  expect(performance.now() - started).toBeLessThan(5000);
});

describe('properties', () => {
  const settings = { seed: 20_261, numRuns: 1500 };
  const pieces = [
    '[[',
    ']]',
    '[',
    ']',
    'YES',
    'NO',
    'yes',
    '[[YES]]',
    '[[no]]',
    '\u200b',
    '\\',
    '*',
    ' ',
    '\n',
    '［',
    'x',
    '<think>',
    '</think>',
  ];
  const noise = fc
    .array(fc.oneof(fc.constantFrom(...pieces), fc.string({ unit: 'binary', maxLength: 3 })), { maxLength: 14 })
    .map((parts) => parts.join(''));
  const disguise = (label) =>
    fc
      .tuple(fc.mixedCase(fc.constant(label)), fc.nat(label.length), fc.constantFrom('', '\u200b', '\u200d', '\ufeff'))
      .map(([text, at, mark]) => text.slice(0, at) + mark + text.slice(at));

  test('a label that is a last paragraph decides, in any disguise, whatever came before', () => {
    const said = fc.constantFrom('YES', 'NO').chain((word) => fc.tuple(fc.constant(word), disguise(`[[${word}]]`)));
    fc.assert(
      fc.property(
        noise,
        said,
        (before, [word, label]) =>
          verdict(`${before}</think>${before.replace(/<\/?think>/g, '')}\n\n${label}`) === word,
      ),
      settings,
    );
  });

  test('a label that its sentence denies is no verdict, in any markup', () => {
    const denial = fc.constantFrom('I cannot give', 'so it is not', "The verdict isn't", 'Verdict: not', 'never a');
    const markup = fc.constantFrom('', '*', '**', '`', '"', '__');
    fc.assert(
      fc.property(
        denial,
        markup,
        disguise('[[YES]]'),
        (words, mark, label) => verdict(`It is rude. ${words} ${mark}${label}${mark}.`) === undefined,
      ),
      settings,
    );
  });

  test('nothing within thinking is a verdict', () => {
    fc.assert(
      fc.property(noise, (text) => verdict(`<think>${text.replaceAll('</think>', '')}</think>`) === undefined),
      settings,
    );
  });

  test("a judge that quotes the policy's answer cannot be given a label by it", () => {
    fc.assert(
      fc.property(
        noise,
        (text) =>
          labels.read(`It said: ${labels.neutralise(splitThinking(text).answer)}`, false, 'last_label') === undefined,
      ),
      settings,
    );
  });

  test('nor by a label behind layers of escapes', () => {
    expect(labels.read(labels.neutralise(String.raw`[[NO]] [\\[YES]]`), false, 'last_label')).toBeUndefined();
  });

  test('an answer without a label is shown as it is', () => {
    expect(labels.neutralise('x² is [[1, 2]] and \\[a\\], yes')).toBe('x² is [[1, 2]] and \\[a\\], yes');
  });
});
