import type { Fields } from '../../contract/wire.ts';
import { deviation, groupBy, listAt, mean, passAtK } from './statistics.ts';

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

class Mean {
  sum = 0;
  count = 0;

  add(value: number | undefined): void {
    if (value === undefined || Number.isNaN(value)) return;
    this.sum += value;
    this.count++;
  }
}

/** One score's means over tasks at one k. */
type Means = Readonly<Record<'best' | 'average' | 'vote' | 'run', Mean>>;
const newMeans = (): Means => ({ best: new Mean(), average: new Mean(), vote: new Mean(), run: new Mean() });

/** Takes one task at a time, and keeps only sums. */
class PassRates {
  /** By score, and then by k less one. */
  readonly #means = new Map<string, Means[]>();
  #most = 0;
  #tasks = 0;

  constructor(private readonly options: PassRateOptions) {}

  add(rollouts: readonly Fields[]): void {
    const { scores = ({ reward }) => ({ accuracy: Number(reward) }), answerKey } = this.options;
    const samples = rollouts.map((rollout): Sample => {
      const answer = answerKey ? (rollout[answerKey] ?? null) : null;
      return { answer, scores: { ...scores(rollout), ...(answerKey && { no_answer: answer === null }) } };
    });
    this.#tasks++;
    this.#most = Math.max(this.#most, samples.length);
    for (const name of new Set(samples.flatMap((sample) => Object.keys(sample.scores)))) listAt(this.#means, name);
    for (const [name, byK] of this.#means) {
      // An earlier task has no more than its own samples to give at a higher k.
      while (byK.length < this.#most) {
        const { average, vote } = byK.at(-1) ?? newMeans();
        byK.push({ ...newMeans(), average: Object.assign(new Mean(), average), vote: Object.assign(new Mean(), vote) });
      }
      const column = valuesOf(samples, name);
      for (const [at, { best, average, vote, run }] of byK.entries()) {
        const firsts = samples.slice(0, at + 1);
        if (column.length > at) best.add(bestOf(column, at + 1));
        average.add(mean(valuesOf(firsts, name)));
        if (answerKey) vote.add(majorityOf(firsts, name));
        run.add(valuesOf(firsts.slice(at), name)[0]);
      }
    }
  }

  metrics(): Record<string, number> {
    const metrics: Record<string, number> = {};
    const put = (key: string, { sum, count }: Pick<Mean, 'sum' | 'count'>): void => {
      if (count > 0) metrics[key] = 100 * (sum / count);
    };
    for (const [name, byK] of [...this.#means].sort(([a], [b]) => (a < b ? -1 : 1))) {
      const runs = byK.flatMap(({ run }) => (run.count > 0 ? 100 * (run.sum / run.count) : []));
      for (const [at, { best, average, vote }] of runs.length > 0 ? byK.entries() : []) {
        const key = `pass@1[avg-of-${at + 1}]/${name}`;
        put(`pass@${at + 1}/${name}`, best);
        put(key, average);
        // A task without the score loses its vote.
        if (this.options.answerKey) put(`majority@${at + 1}/${name}`, { sum: vote.sum, count: this.#tasks });
        const counted = runs.slice(0, at + 1);
        if (counted.length < 2) continue;
        metrics[`${key}/std_dev_across_runs`] = deviation(counted);
        metrics[`${key}/std_err_across_runs`] = deviation(counted) / Math.sqrt(counted.length);
      }
    }
    return metrics;
  }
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
  options: PassRateOptions = {},
): Record<string, number> {
  const rates = new PassRates(options);
  for (const rollouts of tasks) rates.add(rollouts);
  return rates.metrics();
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
  options: PassRateOptions = {},
): Record<string, number> {
  const [all, subsets] = [new PassRates(options), new Map<string, PassRates>()];
  for (const rollouts of tasks) {
    const name = String(rollouts[0]?.[field] || '');
    all.add(rollouts);
    if (name) (subsets.get(name) ?? subsets.set(name, new PassRates(options)).get(name))?.add(rollouts);
  }
  const within = [...subsets].flatMap(([name, own]) =>
    Object.entries(own.metrics()).map(([key, value]) => [`${name}/${key}`, value]),
  );
  return { ...all.metrics(), ...Object.fromEntries(within) };
}
