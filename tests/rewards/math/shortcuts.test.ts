import { expect, it } from 'vitest';
import { checkGold, extractAnswer, goldWarning, gradeMath, REPEATS_QUESTION } from '../../../src/rewards/math/index.ts';
import { grades, r } from './table.ts';

grades('arithmetic that a sentence only talks about', [
  [0, '15', '7 + 8 is a mixed number'],
  [0, '15', '7 + 8 is not 16.'],
  [0, '15', '**7 + 8** is 16.'],
  [0, '15', 'The sum of $7 + 8$ is'],
  [0, '15', 'We add 7 + 8.'],
  [0, '120', r`The value of $\binom{10}{3}$ can be found with a formula.`],
  [1, '15', '7 + 8 = 15'],
  [1, '15', '**7 + 8** is 15.'],
  [1, '15', 'It is 15. 7 + 8 is an easy sum.'],
  [1, '15', '15 is a whole number.'],
  [1, '1024', 'So $2^{10}$ is the number of subsets.'],
  [1, '1024', 'There are $2^{10}$ subsets.'],
  [1, '0.75', r`The result is $\frac{1}{2}+\frac{1}{4}$.`],
]);

grades(
  'a reply that was cut off',
  [
    [0, '15', 'First, 7 + 8 = 15, and then we'],
    [0, '15', 'The total is **15**. Next'],
    [1, '15', r`So \boxed{15}. To check this, we`],
    [1, '15', 'The answer is 15. To check this, take 3'],
    [1, '15', '<answer>15</answer> To check'],
  ],
  { cutOff: true },
);

it('extracts nothing unmarked from a reply that was cut off', () => {
  expect(extractAnswer('So far 15', { cutOff: true })).toBeNull();
});

it.each([
  ['What is 7 + 8?', '15', ['7+8', '8+7', '7+8+0', '7+7+1', r`x=(7+8)\text{ jars}`], ['15.0', '7+8=15', '15=7+8']],
  ['7 + 8 = ?', '15', ['7+8'], ['15']],
  ['What is 7 times 8?', '56', [r`7\cdot8`], ['56']],
  ['Add 1/2 + 1/4.', '0.75', [r`\frac12+\frac14`], [r`\frac34`, r`\frac68`]],
  ['Ann eats 1/2 of a pie and Bo 1/4. How much is gone?', '0.75', [], [r`\frac12+\frac14`]],
  [r`Simplify $\sqrt{50}$.`, r`5\sqrt2`, [r`\sqrt{50}`], [r`\sqrt2\cdot5`, '7.07107']],
  ['Factor $x^2-1$.', '(x-1)(x+1)', ['x^2-1', 'x^2-1+0'], ['(1+x)(x-1)']],
  ['Expand $f(x) = (x+1)^2$.', 'x^2+2x+1', ['(x+1)^2'], ['1+x^2+2x']],
  ['Solve 3x - 5 = 16.', 'x=7', ['3x-5=16', '3x=21'], ['7', '7=x']],
  ['Solve 2x - 3 = 3.', 'x=3', ['2x-3=3'], ['x=3']],
  ['Solve $2x < 4$.', 'x<2', ['2x<4', '2x-4<0'], ['2>x', r`(-\infty,2)`]],
  ['Write 3/4 as a decimal.', '0.75', [r`\frac34`], ['0.750']],
  ['Heads has a chance of 1/2. What is that of tails?', '0.5', [], [r`\frac12`]],
  ['Which is larger, $2^{10}$ or $10^3$?', '2^{10}', [], ['1024', '4^5']],
])('pays no repeat of %j', (question, gold, repeats, answers) => {
  const grade = (answer) => gradeMath(r`\boxed{${answer}}`, gold, { question });
  for (const each of repeats) expect(grade(each), each).toMatchObject({ reward: 0, reason: REPEATS_QUESTION });
  for (const each of answers) expect(grade(each).reward, each).toBe(1);
});

it('lets no rounding error grow until a value equals everything', () => {
  for (let depth = 1; depth <= 12; depth++) {
    const one = `${'('.repeat(depth)}\\pi/\\pi${')^{99}'.repeat(depth)}`;
    const paid = ['15', '0', '1.001', r`5\sqrt2`, '3x^2-4'].filter((gold) => gradeMath(r`\boxed{${one}}`, gold).reward);
    expect(paid, one).toEqual([]);
  }
});

grades('a letter inside a calculation is no unit', [
  [0, '40', r`\boxed{30 m + 10}`],
  [0, '2', r`\boxed{\sqrt{4 m}}`],
  [1, '12', r`\boxed{5 m + 7 m = 12 m}`],
  [1, '-1.5', r`\boxed{-\frac32 m}`],
]);

it.each(['2,5', '1.234,5', '-0,5', r`12,5\%`, r`x=2,5\text{ cm}^2`])('warns that the gold %j is a list', (gold) => {
  expect(checkGold(gold)).toBeUndefined();
  expect(goldWarning(gold)).toContain('write 2.5');
});

it.each(['2, 5', '2{,}5', '0,111', '1,234', '(2,5)', '1,2,3', '2.5'])('has no doubt of the gold %j', (gold) => {
  expect(goldWarning(gold)).toBeUndefined();
});
