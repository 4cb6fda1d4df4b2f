import type { Fields } from '../../contract/wire.ts';
import { deviation, groupBy, mean, passAtK } from './statistics.ts';

export interface PassRateOptions {
  /** A rollout's scores by name; one that is undefined does not count. The default is `{ accuracy: reward }`. */
  readonly scores?: (rollout: Fields) => Readonly<Record<string, number | boolean | undefined>>;
  /** The field with the extracted answer. It adds `majority@k` and the score `no_answer`. */
  readonly answerKey?: string;
}

interface Sample {
  readonly scores: Readonly<Record<string, number | boolean | undefined>>;
  readonly answer: unknown;
}

const valuesOf = (samples: readonly Sample[], name: string): number[] =>
  samples.flatMap(({ scores }) => (scores[name] === undefined ? [] : Number(scores[name])));

/** The unbiased estimate for scores of 0 and 1, else the best of the first k. */
function bestOf(values: readonly number[], k: number): number {
  if (values.some((value) => value !== 0 && value !== 1)) return Math.max(...values.slice(0, k));
  return passAtK(values.length, values.filter(Boolean).length, k);
}

/** The score of the commonest answer. Answers that tie share the vote. */
function majorityOf(samples: readonly Sample[], name: string): number {
  const votes = samples.filter(({ answer, scores }) => answer !== null && scores[name] !== undefined);
  const camps = [...groupBy(votes, ({ answer, scores }) => `${Number(scores[name])} ${answer}`).values()];
  const most = Math.max(...camps.map(({ length }) => length));
  const winners = camps.filter(({ length }) => length === most).map(([first]) => Number(first?.scores[name]));
  return winners.length > 0 ? mean(winners) : 0;
}

/**
 * NeMo Gym's `pass@k/S`, `pass@1[avg-of-k]/S` and `majority@k/S`, in percent, for every k and every score S.
 * @example
 * metrics(tasks) {
 *   const metrics = passRates(tasks, { answerKey: 'extracted_answer' });
 *   return { metrics, key: passRateKeys(metrics) };
 * }
 */
export function passRates(
  tasks: readonly (readonly Fields[])[],
  { scores = ({ reward }) => ({ accuracy: Number(reward) }), answerKey }: PassRateOptions = {},
): Record<string, number> {
  const groups = tasks.map((rollouts) =>
    rollouts.map((rollout): Sample => {
      const answer = answerKey ? (rollout[answerKey] ?? null) : null;
      return { answer, scores: { ...scores(rollout), ...(answerKey && { no_answer: answer === null }) } };
    }),
  );
  const samples = groups.flat();
  const most = groups.reduce((longest, { length }) => Math.max(longest, length), 0);
  const metrics: Record<string, number> = {};
  const put = (key: string, values: readonly number[]): void => {
    if (values.length > 0) metrics[key] = 100 * mean(values);
  };
  for (const name of [...new Set(samples.flatMap((sample) => Object.keys(sample.scores)))].sort()) {
    if (samples.every((sample) => sample.scores[name] === undefined)) continue;
    const columns = groups.map((group) => valuesOf(group, name));
    const runs = Array.from({ length: most }, (_, run) => groups.flatMap((g) => valuesOf(g.slice(run, run + 1), name)))
      .filter(({ length }) => length > 0)
      .map((values) => 100 * mean(values));
    for (let k = 1; k <= most; k++) {
      const firsts = groups.map((group) => group.slice(0, k));
      const best = columns.filter(({ length }) => length >= k).map((values) => bestOf(values, k));
      const averages = firsts.map((group) => mean(valuesOf(group, name))).filter((value) => !Number.isNaN(value));
      const votes = answerKey ? firsts.map((group) => majorityOf(group, name)) : [];
      const average = `pass@1[avg-of-${k}]/${name}`;
      put(`pass@${k}/${name}`, best);
      put(average, averages);
      put(`majority@${k}/${name}`, votes);
      const counted = runs.slice(0, k);
      if (counted.length < 2) continue;
      metrics[`${average}/std_dev_across_runs`] = deviation(counted);
      metrics[`${average}/std_err_across_runs`] = deviation(counted) / Math.sqrt(counted.length);
    }
  }
  return metrics;
}

/**
 * The names of one family's metrics at its highest k, for the scores that `wanted` accepts.
 * @example highestK(metrics, 'majority@{k}', (score) => score === 'accuracy') // ['majority@8/accuracy']
 */
export function highestK(
  metrics: Readonly<Record<string, number>>,
  family: 'pass@{k}' | 'pass@1[avg-of-{k}]' | 'majority@{k}',
  wanted: (score: string) => boolean = () => true,
): string[] {
  const members = Object.keys(metrics).flatMap((key) => {
    const [head = '', score = '', statistic] = key.split('/');
    const k = /(\d+)\]?$/.exec(head)?.[1] ?? '';
    return !statistic && head === family.replace('{k}', k) && wanted(score) ? { key, k: Number(k) } : [];
  });
  const highest = Math.max(...members.map(({ k }) => k));
  return members.filter(({ k }) => k === highest).map(({ key }) => key);
}

/** The usual headline: each family at its highest k, with `no_answer` only as an average. */
export function passRateKeys(metrics: Readonly<Record<string, number>>): string[] {
  const isScore = (score: string): boolean => score !== 'no_answer';
  return [
    ...highestK(metrics, 'pass@1[avg-of-{k}]'),
    ...highestK(metrics, 'pass@{k}', isScore),
    ...highestK(metrics, 'majority@{k}', isScore),
  ];
}

/** The pass rates of all tasks, and those of each value of a field, under `VALUE/`. */
export function passRatesBy(
  tasks: readonly (readonly Fields[])[],
  field: string,
  options?: PassRateOptions,
): Record<string, number> {
  const subsets = groupBy(
    tasks.filter(([first]) => first?.[field]),
    ([first]) => String(first?.[field]),
  );
  const within = [...subsets].flatMap(([name, own]) =>
    Object.entries(passRates(own, options)).map(([key, value]) => [`${name}/${key}`, value]),
  );
  return { ...passRates(tasks, options), ...Object.fromEntries(within) };
}
