import fc from 'fast-check';
import { expect, test } from 'vitest';
import { agreementOf } from '../../src/rewards/metrics/agreement.ts';
import { ByTask } from '../../src/rewards/metrics/breakdown.ts';
import { majorityAtK } from '../../src/rewards/metrics/majority.ts';
import { correlation, estimate, groupBy, mean, passAtK, pValue } from '../../src/rewards/metrics/statistics.ts';
import { seededRandom } from '../../src/support/random.ts';

const TRIALS = 2000;
const covers = ({ ci95 }, truth) => Number(ci95[0] <= truth && truth <= ci95[1]);

test.each([
  [15, 8],
  [100, 4],
])('intervals over %i tasks of %i repeats cover the true mean about 95 times in 100', (tasks, repeats) => {
  const random = seededRandom(tasks);
  const [clustered, naive] = [[], []];
  for (let trial = 0; trial < TRIALS; trial++) {
    const rewards = new ByTask();
    for (let task = 0; task < tasks; task++) {
      const ease = random();
      for (let repeat = 0; repeat < repeats; repeat++) rewards.add(task, Number(random() < ease));
    }
    clustered.push(covers(rewards.estimate(), 0.5));
    naive.push(covers(estimate([...rewards.tasks.values()].flat()), 0.5));
  }
  expect(Math.abs(mean(clustered) - 0.95)).toBeLessThan(0.015);
  // The simulation can tell a wrong interval: one that takes repeats as independent falls far short.
  expect(mean(naive)).toBeLessThan(0.88);
});

test('a paired interval covers the true gap, and equal runs differ 5 times in 100', () => {
  const random = seededRandom(3);
  const sample = (chance) => mean(Array.from({ length: 4 }, () => Number(random() < chance)));
  const paired = (gap) =>
    estimate(Array.from({ length: 60 }, () => 0.8 * random()).map((ease) => sample(ease + gap) - sample(ease)));
  const trials = Array.from({ length: TRIALS });
  expect(Math.abs(mean(trials.map(() => covers(paired(0.1), 0.1))) - 0.95)).toBeLessThan(0.015);
  expect(Math.abs(mean(trials.map(() => Number(pValue(paired(0), 60) < 0.05))) - 0.05)).toBeLessThan(0.015);
});

test('pass@k, kappa and macro F1 give the textbook values', () => {
  expect(passAtK(10, 3, 2)).toBeCloseTo(8 / 15, 12);
  const figures = agreementOf({ yes_yes: 40, no_no: 45, yes_no: 10, no_yes: 5 });
  expect(figures.kappa).toBeCloseTo(0.7, 12);
  expect(figures.macro_f1).toBeCloseTo((80 / 95 + 90 / 105) / 2, 12);
  expect(agreementOf({ yes_yes: 9, no_no: 0, yes_no: 0, no_yes: 0 })).toMatchObject({ kappa: null, macro_f1: 1 });
  expect(correlation([1, 2, 3], [0.1, 0.1, 0.1])).toBeNull();
});

const subsets = (items, k) =>
  k === 0 ? [[]] : items.flatMap((item, at) => subsets(items.slice(at + 1), k - 1).map((rest) => [item, ...rest]));

test('majority@k equals the mean over every draw of k', () => {
  const answers = fc.array(fc.constantFrom('a', 'b', 'c', 'd', undefined), { minLength: 1, maxLength: 9 });
  fc.assert(
    fc.property(answers, fc.nat(), (drawn, pick) => {
      const k = 1 + (pick % drawn.length);
      const passes = (answer) => answer === 'a' || answer === 'c';
      const worth = (draw) => {
        const blocs = [...groupBy(draw.filter(Boolean), String).values()];
        const leaders = blocs.filter(({ length }) => blocs.every((other) => other.length <= length));
        return leaders.length > 0 ? mean(leaders.map(([answer]) => Number(passes(answer)))) : 0;
      };
      const ballots = drawn.map((answer) => ({ answer, passed: passes(answer) }));
      expect(majorityAtK(ballots, k)).toBeCloseTo(mean(subsets(drawn, k).map(worth)), 10);
    }),
    { numRuns: 400, seed: 1 },
  );
});
