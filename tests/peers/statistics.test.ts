import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { compareRuns } from '../../src/analysis/compare.ts';
import { reportOn } from '../../src/analysis/report.ts';
import { Run } from '../../src/analysis/run.ts';
import { agreementOf, countPair, emptyConfusion } from '../../src/rewards/metrics/agreement.ts';
import { t95, twoSidedP } from '../../src/rewards/metrics/student-t.ts';
import { gymEnvironment } from '../../src/support/python-environment.ts';
import { seededRandom } from '../../src/support/random.ts';
import { rowsOf } from '../analysis/support.ts';
import { folder } from '../helpers/harness.ts';

/** Evaluates a Python expression over `x`, with SciPy. */
async function scipy(expression, x) {
  const script = `import json, sys, numpy as np; from scipy import stats; x = json.load(sys.stdin); print(json.dumps(${expression}))`;
  return JSON.parse(
    execFileSync(await gymEnvironment(), ['-c', script], { input: JSON.stringify(x), encoding: 'utf8' }),
  );
}

/** Equal to six digits, however small. */
function expectClose(ours, theirs) {
  const [left, right] = [ours.flat(3), theirs.flat(3)];
  expect(left).toHaveLength(right.length);
  for (const [at, value] of right.entries())
    expect(Math.abs(left[at] - value), `value ${at}`).toBeLessThanOrEqual(1e-6 * Math.abs(value) + 1e-300);
}

test("Student's t matches, from one degree of freedom to a million", async () => {
  const x = { dfs: [1, 2, 3, 5, 9, 29, 272, 9999, 1e6], ts: [0.01, 0.5, 1.96, 4, 12, 30] };
  const theirs = await scipy('[[stats.t.ppf(0.975, d), [2 * stats.t.sf(t, d) for t in x["ts"]]] for d in x["dfs"]]', x);
  expectClose(
    x.dfs.map((df) => [t95(df), x.ts.map((t) => twoSidedP(t, df))]),
    theirs,
  );
});

test.each([3, 17, 400])('the report and the comparison of %i tasks match', async (tasks) => {
  const random = seededRandom(tasks);
  const draw = () =>
    Array.from({ length: tasks }, () =>
      Array.from({ length: 3 + Math.floor(5 * random()) }, () => Math.round(3 * random()) / 3),
    );
  const [a, b] = [draw(), draw()];
  const lengths = a.map((rewards) => rewards.map((reward) => 1 + Math.floor(40 * random() + 20 * reward)));
  const dir = folder({
    a: rowsOf(a, (task, repeat) => ({ response: 'x'.repeat(lengths[task][repeat]) })),
    b: rowsOf(b),
  });
  const report = await reportOn(await Run.open(dir.path('a')));
  const paired = await compareRuns(await Run.open(dir.path('a')), await Run.open(dir.path('b')));
  const theirs = await scipy(
    `(lambda a, b: [np.mean(a), stats.sem(a), stats.ttest_1samp(a, 0).confidence_interval(),
      [np.mean([stats.hypergeom.sf(0, len(t), t.count(1), k) for t in x["a"]]) for k in (1, 2, 3)],
      stats.pearsonr(sum(x["lengths"], []), sum(x["a"], [])).statistic,
      stats.sem(np.subtract(b, a)), stats.ttest_rel(b, a).confidence_interval(), stats.ttest_rel(b, a).pvalue,
    ])(*([np.mean(t) for t in x[run]] for run in "ab"))`,
    { a, b, lengths },
  );
  const { mean_reward, stderr, ci95, pass_at_k, length } = report;
  const passes = [1, 2, 3].map((k) => pass_at_k[k]);
  expectClose(
    [mean_reward, stderr, ci95, passes, length.correlation, paired.stderr, paired.ci95, paired.p_value],
    theirs,
  );
});

test("kappa matches the one from SciPy's expected frequencies", async () => {
  const [random, confusion] = [seededRandom(5), emptyConfusion()];
  for (let item = 0; item < 300; item++) {
    const truth = random() < 0.7;
    countPair(confusion, random() < 0.85 ? truth : !truth, truth);
  }
  const { yes_yes, yes_no, no_yes, no_no } = confusion;
  const kappa = '(lambda e: [(np.trace(x) - e) / (np.sum(x) - e)])(np.trace(stats.contingency.expected_freq(x)))';
  expectClose(
    [agreementOf(confusion).kappa],
    await scipy(kappa, [
      [yes_yes, yes_no],
      [no_yes, no_no],
    ]),
  );
});
