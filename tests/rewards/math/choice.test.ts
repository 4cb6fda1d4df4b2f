import { describe, expect, it } from 'vitest';
import { checkChoiceGold, gradeChoice, UnreadableGoldError } from '../../../src/rewards/math/index.ts';
import { r } from './table.ts';

type Case = readonly [response: string, letter: string | null];

const ENGLISH: Case[] = [
  ['Answer: B', 'B'],
  ['ANSWER : b', 'B'],
  ['**Answer:** (C)', 'C'],
  ['**Answer**: [J].', 'J'],
  ['Answer：Ｄ', 'D'],
  ['Answer:\n\nC', 'C'],
  ['Ans\u200bwer: \u200bC', 'C'],
  [r`Answer: $\text{B}$`, 'B'],
  [r`\textbf{Answer}: B`, 'B'],
  [r`\boxed{\text{(E)}}`, 'E'],
  [r`Answer: \boxed{B}`, 'B'],
  ['The correct answer is option D.', 'D'],
  ['The answer is: **A**', 'A'],
  ['The answer is A because it fits.', 'A'],
  ['Answer: A) A rise in prices', 'A'],
  ['Answer: B) x = 2', 'B'],
  ['Answer: B. I am sure.', 'B'],
  ['Answer: B, a mammal', 'B'],
  ['Answer: C Paris', 'C'],

  ['Answer: B\nA is wrong.', 'B'],
  ['Answer: B (not A)', 'B'],
  ['Answer: B, and C is wrong.', 'B'],
  ['Answer: I', 'I'],
  ['Answer: **A** Paris is the capital.', 'A'],
  [r`\boxed{A \cup B}`, null],
  [r`\boxed{(A)(B)}`, null],
  ['Answer: C) both (A) and (B)', 'C'],
  ['{"answer": "C"}', 'C'],
  ['Answer: A\nB\nC', null],
  ['Answer: A) 12, B) 15', null],
  ['Answer: A-D', null],
  ['The answer is clearly (B), as (A) and (C) fail.', 'B'],
  ['The answer is a 5-sided shape', null],
  ['Answer: A\nNo, wait. Answer: C', 'C'],
  ['Answer: C. This answer is based on the text.', 'C'],
  ['<think>Answer: A</think>Answer: B', 'B'],
  ['Answer: A</think>Not sure.', null],
  ['<think>Answer: A', null],
  ['Answer: Because of the heat', null],
  ['Answer: Délai', null],
  ['The answer is a prime number.', null],
  ['Answer: A good question.', null],
  ['Answer: I think so.', null],
  ["Answer: I'm not sure.", null],
  ['The answer is not B.', null],
  ['Answer: A, B', null],
  ['Answer: A or B', null],
  ['Answer: B or A depending on the reading', null],
  ['Answer: A and C are correct', null],
  ['Answer: (A) (B)', null],
  ['Answer: A B C D', null],
  ['Answer: A/B', null],
  ['Answer: AB', null],
  ['Answer: C\nAnswer: A, B', null],
  ['Answer: (A) red or (B) blue', null],
  [r`\boxed{A} or \boxed{B}`, null],
  [r`\boxed{A}, \boxed{B}`, null],
  ['B', null],
  ['Réponse : B', null],
];

const MULTILINGUAL: Case[] = [
  ['Réponse : b', 'B'],
  ['RÉPONSE : E', 'E'],
  ['Antwort: (C)', 'C'],
  ['Respuesta: A y B', null],
  ['答案：Ｂ', 'B'],
  ['答：C选项', 'C'],
  ['答案：A、B', null],
  ['答え：Aです', 'A'],
  ['정답: C입니다', 'C'],
  ['उत्तर: D', 'D'],
  ['الإجابة: ب', 'B'],
  ['الإجابة الصحيحة هي: (ج)', 'C'],
  ['الإجابة: ت', null],
  ['الجواب: بالتأكيد', null],
  ['উত্তরঃ ড', 'C'],
  ['উত্তর: অ', 'A'],
  ['Àmọ̀nà: D', 'D'],
  [`${'Ìdáhùn'.normalize('NFD')}： A`, 'A'],
  ['Answer: A\nJibu: B', 'B'],
  ['Jibu: B\nAnswer: A', 'A'],
];

describe.each([
  [false, ENGLISH],
  [true, MULTILINGUAL],
])('with multilingual %s', (multilingual, cases) => {
  it.each(cases)('%j chooses %s', (response, letter) => {
    expect(gradeChoice(response, letter ?? 'A', { multilingual })).toMatchObject({
      reward: letter ? 1 : 0,
      extracted_answer: letter,
    });
    expect(gradeChoice(response, 'Z', { multilingual }).reward).toBe(0);
  });
});

describe('the gold', () => {
  it.each(['b', '(B)', r`\text{B}`, r`$\boxed{B}$`, '**B**', 'Ｂ', 'ب'])('%j is the letter B', (gold) => {
    expect(checkChoiceGold(gold)).toBeUndefined();
    expect(gradeChoice('Answer: B', gold).reward).toBe(1);
  });

  it.each(['', 'AB', '3', 'A, B'])('%j is an error', (gold) => {
    expect(checkChoiceGold(gold)).toEqual(expect.any(String));
    expect(() => gradeChoice('Answer: A', gold)).toThrow(UnreadableGoldError);
  });
});
