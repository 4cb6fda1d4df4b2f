import { describe, expect, it } from 'vitest';
import {
  bareGold,
  checkGold,
  equivalent,
  extractAnswer,
  gradeMath,
  UnreadableGoldError,
} from '../../../src/rewards/math/index.ts';
import { grades, r } from './table.ts';

describe('a verdict', () => {
  it('gives the answer and a reason', () => {
    expect(gradeMath(r`So $\boxed{0.5}$.`, r`\frac12`)).toEqual({
      reward: 1,
      extracted_answer: '0.5',
      reason: 'the answer equals the gold',
    });
    expect(gradeMath('<think>4', '4')).toEqual({
      reward: 0,
      extracted_answer: null,
      reason: 'no answer: the thinking is not closed',
    });
    expect(gradeMath('The answer is at least 4.', '4').reason).toMatch(/^hedged/);
  });
});

describe('an unreadable gold', () => {
  it.each([
    '',
    '  ',
    '$$',
    r`\frac{1}{`,
    r`\frac{1}`,
    r`\frac{}{}`,
    r`\sqrt`,
    '1}',
    '(1,2',
    '3 +',
    '2^',
    '???',
    '@#',
    r`\text{}`,
  ])('%j is an error, whatever the response', (gold) => {
    expect(checkGold(gold)).toEqual(expect.any(String));
    expect(() => gradeMath('', gold)).toThrow(UnreadableGoldError);
  });

  it.each([r`\bigcup_{k}(k, k+1)`, r`a \oplus b`, r`\triangle ABC \sim \triangle DEF`, r`\text{2 rows of 3 seats}`])(
    '%j is not one, and matches its own form',
    (gold) => {
      expect(checkGold(gold)).toBeUndefined();
      expect(gradeMath(r`\boxed{\displaystyle ${gold}}`, gold).reward).toBe(1);
      expect(gradeMath(r`\boxed{2}`, gold).reward).toBe(0);
    },
  );
});

describe('extractAnswer', () => {
  it('gives the committed answer, or null', () => {
    expect(extractAnswer('The total is **42**, from 6 rows.')).toBe('42');
    expect(extractAnswer('It could be 42.')).toBeNull();
    expect(extractAnswer('The answer is 42.', { requireBoxed: true })).toBeNull();
  });
});

describe('equivalent', () => {
  it.each([
    [true, r`x \ge 2`, r`[2, \infty)`],
    [true, '12 m', '12'],
    [true, r`50\%`, '1/2'],
    [false, '1, 2', '1'],
    [false, r`\frac{`, r`\frac{`],
  ])('is %s for %j and %j in both orders', (expected, a, b) => {
    expect([equivalent(a, b), equivalent(b, a)]).toEqual([expected, expected]);
  });
});

grades(
  'requireBoxed',
  [
    [1, '5', r`\boxed{5}. The answer is 6.`],
    [0, '5', 'The answer is 5.'],
  ],
  { requireBoxed: true },
);

grades(
  'requireEvaluated',
  [
    [0, '391', r`\boxed{17 \times 23}`],
    [0, '120', r`\boxed{\binom{10}{3}}`],
    [0, '1024', r`\boxed{2^{10}}`],
    [0, '3', r`\boxed{\frac{12}{4}}`],
    [0, '12', r`\boxed{\sqrt{144}}`],
    [0, '55', r`\boxed{\sum_{k=1}^{10} k}`],
    [0, r`\frac56`, r`\boxed{\frac12+\frac13}`],
    [0, r`\frac{\sqrt3}{2}`, r`\boxed{\cos 30^\circ}`],
    [0, '2i', r`\boxed{(1+i)^2}`],
    [0, '(3,4)', r`\boxed{(1+2,4)}`],
    [1, '391', r`\boxed{17 \times 23 = 391}`],
    [1, '0.5', r`\boxed{x = \frac12}`],
    [1, '-1500', r`\boxed{-1.5\times10^3 \text{ m}}`],
    [1, r`\frac{\sqrt2}{2}`, r`\boxed{\frac{1}{\sqrt2}}`],
    [1, '2^{100}-1', r`\boxed{-1+2^{100}}`],
    [1, r`\ln 2`, r`\boxed{\ln(2)}`],
  ],
  { requireEvaluated: true },
);

it.each(['12 (ft)', '12(cm)', '12 [m]', '12 (sq ft)', '12 (m/s^2)', '12 (°C)', '12 (%)'])(
  '%s is 12 with a unit',
  (text) => {
    expect([gradeMath(r`\boxed{12}`, text).reward, gradeMath(r`\boxed{${text}}`, '12').reward]).toEqual([1, 1]);
  },
);

it.each([
  ['12 (x)', '12x'],
  ['12(m)', '12m'],
  ['12 (m-1)', '12m-12'],
  [r`\log_2 (m)`, r`\log_2 m`],
  [r`\frac{1}{2} (mg)`, r`\frac{gm}{2}`],
])('%s has no unit, and is %s', (gold, answer) => expect(gradeMath(r`\boxed{${answer}}`, gold).reward).toBe(1));

it.each([
  ['-1.234,5', '-1234.5'],
  ['1 234,5 km', '1234.5 km'],
  ['(1,5; 2,5)', '(1.5; 2.5)'],
  ['(1,2)', '(1,2)'],
  ['1,2,3', '1,2,3'],
  ['0.125', '0.125'],
])('with a decimal comma, %s is %s', (gold, bare) => expect(bareGold(gold, { decimalMark: 'comma' })).toBe(bare));
