/** Cases for the math suite: from a file, or generated. */
import { readFileSync } from 'node:fs';
import { seededRandom } from '../src/support/random.ts';

export interface MathCase {
  readonly ground_truth: string;
  readonly response: string;
  readonly expected: number;
}

const r = String.raw;

export function readCases(path: string): MathCase[] {
  const lines = readFileSync(path, 'utf8').split('\n');
  const cases = lines.flatMap((line, index): MathCase[] => {
    if (line.trim() === '') return [];
    const { ground_truth, response, expected } = JSON.parse(line);
    if (ground_truth === undefined || typeof response !== 'string' || ![0, 1].includes(Number(expected))) {
      throw new Error(`${path}:${index + 1} needs ground_truth, response and expected (1 or 0)`);
    }
    return [{ ground_truth: String(ground_truth), response, expected: Number(expected) }];
  });
  if (cases.length === 0) throw new Error(`${path} has no cases`);
  return cases;
}

/** A gold from `a`, and another form of it from `c`. They are equal when `c` is `a`. */
const FORMS: readonly ((a: number, b: number, c: number) => [gold: string, answer: string])[] = [
  (a, b, c) => [`${a * b}`, `${c * b}`],
  (a, b, c) => [r`\frac{${a}}{${b}}`, r`\dfrac{${2 * c}}{${2 * b}}`],
  (a, _b, c) => [r`\frac{${a}}{4}`, `${c / 4}`],
  (a, b, c) => [r`${a}\sqrt{${b}}`, r`\sqrt{${c * c * b}}`],
  (a, b, c) => [`x^2+${a + b}x+${a * b}`, `(x+${c})(x+${b})`],
  (a, b, c) => [r`\{${a}, -${b}\}`, `-${b}, ${c}`],
  (a, b, c) => [`[-${b}, ${a})`, r`-${b} \le x < ${c}`],
  (a, b, c) => [`(${a}, ${b})`, r`\left(${c}, ${b}\right)`],
  (a, b, c) => [r`\frac{${a}\pi}{${b}}`, r`\frac{${c}}{${b}}\pi`],
  (a, _b, c) => [`${a}`, r`${c}\text{ cm}`],
];

const ENDINGS: readonly ((answer: string) => string)[] = [
  (answer) => r`Therefore, the result is $\boxed{${answer}}$.`,
  (answer) => `**Final answer**\n\\[\n\\boxed{${answer}}\n\\]`,
  (answer) => `The final answer is $${answer}$.`,
];

/** Short worked solutions, a quarter of them wrong. Their labels follow from how they are made. */
export function generateCases(count: number): MathCase[] {
  const random = seededRandom(1);
  const number = (): number => 2 + Math.floor(random() * 97);
  return Array.from({ length: count }, (_, index) => {
    const [a, b, expected] = [number(), number(), Number(random() < 0.75)];
    const [ground_truth = '', answer = ''] = FORMS[index % FORMS.length]?.(a, b, expected ? a : a + 1) ?? [];
    const work = `Let $a = ${a}$ and $b = ${b}$. Then $a + b = ${a + b}$, which we substitute.\n\n`;
    return { ground_truth, response: work + ENDINGS[index % ENDINGS.length]?.(answer), expected };
  });
}

/** Answers that are made to be slow to grade. */
export const COSTLY_ANSWERS: Readonly<Record<string, string>> = {
  '(10^9)!': r`\boxed{(10^9)!}`,
  '30,000 nested fractions': r`\boxed{${r`\frac{1}{`.repeat(30_000)}2${'}'.repeat(30_000)}}`,
  '90 nested fractions': r`\boxed{${r`\frac{1}{1+`.repeat(90)}x${'}'.repeat(90)}}`,
  'a power tower': r`\boxed{5^{5^{5^{5^5}}}}`,
  '(x+y+z+1)^200': r`\boxed{(x+y+z+1)^{200}}`,
  '400 nested brackets': r`\boxed{${'('.repeat(400)}2${')'.repeat(400)}}`,
  'nested logarithms': r`\boxed{\log(\log(\log(10^{10^{10^{10}}})))}`,
  '10,000!': r`\boxed{10000!}`,
  '20,000 boxes': r`\boxed{1} `.repeat(20_000),
  '100 kB of prose': 'Then 3 of the 4 are left, so we try (a + 2) again. '.repeat(2000),
};
