import { ByTask } from '../rewards/metrics/breakdown.ts';
import { correlation, groupBy, mean, quantile } from '../rewards/metrics/statistics.ts';

export interface LengthFigures {
  /** Characters of the answer without its thinking, or output tokens where rows hold no answer. */
  readonly unit: 'characters' | 'tokens';
  readonly mean: number;
  /** Pearson's, of reward and length over all rollouts. */
  readonly correlation: number | null;
  /** The same among the rollouts of each task, which is the pull that training feels. */
  readonly within_task_correlation: number | null;
  readonly quartiles: readonly { readonly up_to: number; readonly rollouts: number; readonly mean_reward: number }[];
}

const centred = ({ tasks }: ByTask): number[] =>
  [...tasks.values()].flatMap((values) => {
    const centre = mean(values);
    return values.map((value) => value - centre);
  });

/** How reward tracks length. */
export class LengthTally {
  readonly #lengths = new ByTask();
  readonly #rewards = new ByTask();

  constructor(private readonly unit: LengthFigures['unit']) {}

  add(task: string, length: number | undefined, reward: number): void {
    if (length === undefined) return;
    this.#lengths.add(task, length);
    this.#rewards.add(task, reward);
  }

  figures(): LengthFigures | null {
    if (this.#lengths.count === 0) return null;
    const [lengths, rewards] = [[...this.#lengths.tasks.values()].flat(), [...this.#rewards.tasks.values()].flat()];
    const sorted = Float64Array.from(lengths).sort();
    const edges = [0.25, 0.5, 0.75, 1].map((share) => Math.floor(quantile(sorted, share)));
    const bins = groupBy(lengths.keys(), (at) => edges.find((edge) => (lengths[at] as number) <= edge) as number);
    const quartiles = [...bins].map(([up_to, members]) => ({
      up_to,
      rollouts: members.length,
      mean_reward: mean(members.map((at) => rewards[at] as number)),
    }));
    return {
      unit: this.unit,
      mean: mean(lengths),
      correlation: correlation(lengths, rewards),
      within_task_correlation: correlation(centred(this.#lengths), centred(this.#rewards)),
      quartiles: quartiles.sort((a, b) => a.up_to - b.up_to),
    };
  }
}
