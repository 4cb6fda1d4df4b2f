import { expect, it } from 'vitest';
import { serverOf } from './scorer.ts';

const row = {
  options: [{ A: 'red' }, { B: 'green' }, { C: '1' }, { D: 'both A and B' }, { E: null }],
  expected_answer: 'a',
};
const regex = { template_metadata: { output_regex: ['Pick (\\w+)', 'Answer:\\s*([A-Z])'] } };

it.each([
  [
    {},
    {
      '\\boxed{B} no, \\boxed{\\text{A}}': 'A',
      '\\boxed{(B)}': 'B',
      '\\boxed{A: red}': 'A',
      '\\boxed{D: A and B}': 'D',
      '\\boxed{A}. B is wrong': 'A',
      'Not B. \\boxed{A}': 'A',
    },
  ],
  [
    {},
    {
      '': null,
      A: null,
      '\\boxed{E}': null,
      '\\boxed{A': null,
      '<think>\\boxed{A}</think>': null,
      '<think>\\boxed{A}': null,
    },
  ],
  [
    {},
    {
      '\\boxed{A) B) C) D)}': null,
      '\\boxed{A: red, B: green, C: 1}': null,
      '\\boxed{B} or \\boxed{A}': null,
      '\\boxed{D}\\boxed{C}\\boxed{B}\\boxed{A}': null,
    },
  ],
  [{ grading_mode: 'lenient_boxed' }, { '\\boxed{it is Red}': 'A', '\\boxed{red green}': null, '\\boxed{12}': null }],
  [
    { grading_mode: 'lenient_answer_colon' },
    { 'answer: green': 'B', 'Answer: a\nAnswer: B': 'A', 'Answer: A\nB\nC\nD': null },
  ],
  [
    { grading_mode: 'lenient_answer_colon_md' },
    {
      'Answer: B\n**Answer:** A, as shown': 'A',
      'Answer: A/B': null,
      'Answer:\nA) red\nB) green': null,
      'Answer: ب': 'B',
    },
  ],
  [
    regex,
    {
      'pick green': 'B',
      'answer: a': 'A',
      '\\boxed{C}': 'C',
      'Answer: A, B, C, D': null,
      'Answer: a, b, c, d': null,
      'Answer: A or B, I guess': null,
      'Answer: Also unsure': null,
    },
  ],
])('reads the letter with %j', async (fields, cases) => {
  const { score } = await serverOf('mcqa');
  for (const [text, letter] of Object.entries(cases)) {
    expect(await score({ ...row, ...fields }, text), text).toEqual({
      reward: Number(letter === 'A'),
      expected_answer: 'A',
      extracted_answer: letter,
      ...(letter === null && { reason: expect.stringMatching(/^no answer: /) }),
    });
  }
});

const TEN = ['red', 'B cells', 'tin', 'its text', 'both (A) and (B)', 'oak', 'elm', 'ash', 'iron', 'zinc'];
const ten = { options: TEN.map((text, at) => ({ ['ABCDEFGHIJ'[at]]: text })), expected_answer: 'A' };
const [COLON, MD, IS] = ['colon', 'colon_md', 'is'].map((name) => ({ grading_mode: `lenient_answer_${name}` }));

it.each([
  [
    [COLON, MD, IS, { template_metadata: { output_regex: 'Answer: ([A-Z])' } }],
    {
      'Answer: I am not able to tell.': null,
      "Answer: I don't know": null,
      'Answer: A good question.': null,
      'Answer: N/A': null,
      'Answer: not C': null,
      'Answer: (A) red or (C) tin': null,
      'Answer: I': 'I',
      'Answer: I iron': 'I',
      'Answer: C. I am sure.': 'C',
      'Answer: E) both (A) and (B)': 'E',
    },
  ],
  [
    [COLON, MD, IS],
    { '***ANSWER***: ***C***': 'C', '\\textbf{Answer}: $\\text{(C)}$': 'C', 'Answer: **A** Red is warm.': 'A' },
  ],
  [
    [{}, { grading_mode: 'lenient_boxed' }, IS],
    {
      '\\boxed{\\textbf{(D)}}': 'D',
      '\\boxed{\\text{(D) its text}}': 'D',
      '\\boxed{\\mathbf{D}}': 'D',
      '\\boxed{\\textbf{(D)}\\ \\text{its text}}': 'D',
      '\\boxed{2A}': null,
      '\\boxed{A \\cup C}': null,
    },
  ],
  [
    [IS],
    {
      'The answer is (C).': 'C',
      'If the answer is (A), it is no metal. So the answer is **C**': 'C',
      'The answer is (I).': 'I',
      'The answer is B cells.': 'B',
      'The answer is (A) or (C).': null,
      'The answer is not (C).': null,
      'The answer is a mystery.': null,
    },
  ],
  [[MD], { 'Answer: I think it is C': 'C', 'Answer: it is not A but C': 'C', 'Answer: C\nAnswer: A, D': null }],
])('among ten options, %j read alike', async (modes, cases) => {
  const { score } = await serverOf('mcqa');
  for (const fields of modes) {
    for (const [text, letter] of Object.entries(cases)) {
      expect((await score({ ...ten, ...fields }, text)).extracted_answer, JSON.stringify([fields, text])).toBe(letter);
    }
  }
});

it('names a mode that would find the answer', async () => {
  const { score } = await serverOf('mcqa');
  expect((await score(ten, 'The answer is (C).')).reason).toContain('grading_mode: lenient_answer_is finds one');
});

it("lets the config's mode win", async () => {
  const { score } = await serverOf('mcqa', { grading_mode: 'lenient_answer_colon' });
  expect((await score({ ...row, grading_mode: 'lenient_boxed' }, 'Answer: A')).reward).toBe(1);
});

it('refuses rows that cannot be scored', async () => {
  const { prepare } = await serverOf('mcqa');
  expect(() => prepare({ ...row, expected_answer: 'E' })).toThrow(/not among the options; give A, B, C, D/);
  expect(() => prepare({ expected_answer: 'A' })).toThrow(/options is missing/);
  expect(() => prepare({ ...row, template_metadata: { output_regex: '(' } })).toThrow(/output_regex is not a valid/);
});
