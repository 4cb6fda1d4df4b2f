import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { Budget, LIMITS } from '../../../src/rewards/math/budget.ts';
import { gradeWithin } from '../../../src/rewards/math/grade.ts';
import { checkGold, gradeChoice, gradeMath } from '../../../src/rewards/math/index.ts';
import { r } from './table.ts';

const SEEDED = { seed: 20_240_229, numRuns: 200 };
const small = fc.integer({ min: 2, max: 30 });
const reward = (answer: string, gold: string): number => gradeMath(r`So we get $\boxed{${answer}}$.`, gold).reward;

/** Two ways to write one value. */
type Pair = readonly [string, string];

const leaf: fc.Arbitrary<Pair> = fc.oneof(
  fc.tuple(small, small, small).map(([n, d, k]): Pair => [r`\frac{${n}}{${d}}`, `${n * k}/${d * k}`]),
  fc.tuple(small, small).map(([a, b]): Pair => [r`${a}\sqrt{${b}}`, `sqrt(${a * a * b})`]),
  fc.tuple(small, small).map(([a, b]): Pair => [r`\ln ${a * b}`, r`\ln(${a}) + \ln(${b})`]),
  small.map((a): Pair => [`(x+${a})^2`, `x^2 + ${2 * a}x + ${a * a}`]),
  small.map((a): Pair => [`(${a}+i)(${a}-i)`, `${a * a + 1}`]),
  fc.constant<Pair>([r`\sin 2y`, r`2\sin y\cos y`]),
);
const pair: fc.Arbitrary<Pair> = fc.oneof(
  leaf,
  fc.tuple(leaf, leaf).map(([a, b]): Pair => [`${a[0]} + ${b[0]}`, `(${b[1]}) + (${a[1]})`]),
  fc.tuple(leaf, leaf).map(([a, b]): Pair => [r`\left(${a[0]}\right)(${b[0]})`, r`(${b[1]}) \cdot (${a[1]})`]),
  fc.tuple(leaf, leaf).map(([a, b]): Pair => [r`\frac{${a[0]}}{${b[0]}}`, `(${a[1]})(${b[1]})^{-1}`]),
);

describe('values', () => {
  it('pass when rewritten', () => {
    fc.assert(
      fc.property(pair, ([gold, answer]) => reward(answer, gold) === 1),
      SEEDED,
    );
  });

  it('fail when perturbed, however slightly', () => {
    const check = ([gold, answer]: Pair, places: number): boolean => reward(`${answer} + 10^{-${places}}`, gold) === 0;
    fc.assert(fc.property(pair, fc.integer({ min: 0, max: 120 }), check), SEEDED);
  });

  it('compare exactly as integers of any size, grouped or not', () => {
    const check = (n: bigint): void => {
      expect(gradeMath(`The answer is ${n.toLocaleString('en-US')}.`, `${n}`).reward).toBe(1);
      expect(reward(`${n + 1n}`, `${n}`)).toBe(0);
    };
    fc.assert(fc.property(fc.bigInt(-(10n ** 60n), 10n ** 60n), check), SEEDED);
  });

  it.each([
    [r`\sqrt{#}`, Math.sqrt],
    [r`\sqrt[3]{#}`, Math.cbrt],
    [r`\ln(#)`, Math.log],
    ['e^{#}', Math.exp],
    [r`\sin(#)`, Math.sin],
    [r`\tan(#)`, Math.tan],
    [r`\arctan(#)`, Math.atan],
    [r`\arccos(\frac{#}{40})`, (x: number) => Math.acos(x / 40)],
  ])('agree with floating point for %s', (template, compute) => {
    const check = (n: number): void => {
      const gold = template.replace('#', `${n}+1/7`);
      expect(reward(compute(n + 1 / 7).toExponential(8), gold)).toBe(1);
      expect(reward((compute(n + 1 / 7) * (1 + 1e-7)).toExponential(8), gold)).toBe(0);
    };
    fc.assert(fc.property(small, check), { ...SEEDED, numRuns: 20 });
  });

  it('match as a set in any order, but not with one missing', () => {
    const check = (items: number[]): void => {
      expect(reward(items.toReversed().join(', '), r`\{${items.join(', ')}\}`)).toBe(1);
      expect(reward(items.slice(1).join(', '), items.join(', '))).toBe(0);
    };
    fc.assert(fc.property(fc.uniqueArray(fc.integer({ min: -999, max: 999 }), { minLength: 2 }), check), SEEDED);
  });
});

const PIECES =
  r`\boxed{ \frac \sqrt \text{ \sum_{k=1}^ \begin{pmatrix} \end{pmatrix} \\ & { } ( ) [ ] \{ \} | ^ _ ! + - * / = < , . : $ %
\pm \cup \in \infty \log \sin \binom \dot \overline 0 1 9 2.5 1e9 999999999 x y e i A or and cm million answer: ** ² √ ½`.split(
    /\s/,
  );
const soup = fc.array(fc.constantFrom(' ', ...PIECES), { maxLength: 14 }).map((pieces) => pieces.join(''));

describe('the budget', () => {
  it('holds for any text', () => {
    const check = (text: string, gold: string): void => {
      for (const response of [text, r`\boxed{${text}}`, `The answer is ${text}`]) {
        const budget = new Budget();
        const verdict = gradeWithin(response, checkGold(gold) ? 'x' : gold, { requireEvaluated: true }, budget);
        expect(verdict.reason).not.toBe('');
        expect(budget.spent).toBeLessThanOrEqual(LIMITS.steps);
        expect(gradeChoice(response, 'A', { multilingual: true }).reason).not.toBe('');
      }
    };
    fc.assert(fc.property(fc.oneof(soup, fc.string({ unit: 'binary' })), soup, check), { ...SEEDED, numRuns: 1000 });
  });

  it.each([
    ['a huge factorial', '(10^9)!'],
    ['a tower', '5^{5^{5^{5^5}}}'],
    ['nested fractions', `${r`\frac{1}{`.repeat(30_000)}2${'}'.repeat(30_000)}`],
    ['nested brackets', `${'('.repeat(400)}2${')'.repeat(400)}`],
    ['nested divisions', `${'('.repeat(45)}2${`${'/2'.repeat(50)})`.repeat(45)}`],
    ['nested logarithms', `${r`\log(`.repeat(30)}10^{1000}${')'.repeat(30)}`],
    ['an endless sum', r`\sum_{k=1}^{10^9} k`],
    ['a high power', '(x+y+z+1)^{200}'],
  ])('bounds %s, which still matches its own form', (_, answer) => {
    const budget = new Budget();
    expect(gradeWithin(r`\boxed{${answer}}`, '7', {}, budget).reward).toBe(0);
    expect(budget.spent).toBeLessThanOrEqual(LIMITS.steps);
    expect(reward(answer.replace(/[({]/, '$& '), answer)).toBe(1);
  });

  it('is spent alike on every run', () => {
    const spent = (): number => {
      const budget = new Budget();
      gradeWithin(r`\boxed{\pi + 10^{-99}}`, r`\pi`, {}, budget);
      return budget.spent;
    };
    const first = spent();
    expect(first).toBeGreaterThan(0);
    expect(spent()).toBe(first);
  });
});
