import { expect, it } from 'vitest';
import { compilePattern, passRateKeys, passRates, patternProblem } from '../../src/index.ts';
import { checkSchema } from '../../src/support/schema.ts';

it.each([
  ['(?i)(?P<w>\\w+) (?P=w)$', 'x Éa éa\n', ['Éa éa']],
  ['\\Aa|b\\Z', 'aab\n', ['a']],
  ['\\b\\d+\\b', 'é1 ٣٤', ['٣٤']],
  ['(?a)\\w+', 'café', ['caf']],
  ['(?x) a \\  b  # why\n [ ]', 'a b ', ['a b ']],
  ['(?<=😀).(?!x)', '😀ax😀b', ['b']],
  ['|a', 'aa', ['', 'a', '', 'a', '']],
  ['a{,2}{x}', 'aaa{x}', ['aa{x}']],
  ['(<)?a(?(1)>|!)', '<a> a!', ['<a>', 'a!']],
  ['a++a', 'aaa', []],
])('%s', (pattern, text, found) => {
  expect(
    compilePattern(pattern)
      .findAll(text)
      .map((match) => match.text),
  ).toEqual(found);
});

it.each(['(a', 'a)', '[a', '*', 'a**', '\\p{L}', '(?<n>a)', '(?<=a+)', '\\1', 'a(?i)', '[z-a]', '(a{999}){999}'])(
  'refuses %s',
  (pattern) => {
    expect(patternProblem(pattern)).toMatch(/not a valid Python regex/);
  },
);

it('answers patterns that stall a plain backtracker, in schemas too', () => {
  const text = `${'a'.repeat(100_000)}!`;
  for (const pattern of ['(a+)+$', '(a|aa)*b', '(a*)*b', '.*.*.*b', '(?=(a+)+b)'])
    expect(compilePattern(pattern).test(text)).toBe(false);
  expect(checkSchema({ type: 'string', pattern: '^(a+)+\\Z' }, text)).toHaveLength(1);
  expect(checkSchema({ type: 'string', pattern: '^(a+)+\\Z' }, 'aa')).toEqual([]);
});

it('fails past its budget, and does not answer "no match"', () => {
  expect(() => compilePattern('(a+)+\\1b').test('a'.repeat(60))).toThrow(
    expect.objectContaining({ kind: 'verifier_error' }),
  );
});

it('gives pass rates in percent', () => {
  const rollouts = [
    [0, 'B'],
    [1, 'A'],
    [0, null],
    [1, 'A'],
  ].map(([reward, answer]) => ({ reward, answer }));
  const metrics = passRates([rollouts], { answerKey: 'answer' });
  expect(metrics['pass@2/accuracy']).toBeCloseTo(500 / 6);
  expect(metrics).toMatchObject({
    'majority@2/accuracy': 50,
    'majority@4/accuracy': 100,
    'pass@1[avg-of-4]/no_answer': 25,
  });
  expect(passRateKeys(metrics)).toEqual([
    'pass@1[avg-of-4]/accuracy',
    'pass@1[avg-of-4]/no_answer',
    'pass@4/accuracy',
    'majority@4/accuracy',
  ]);
});
