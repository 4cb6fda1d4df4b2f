import { type Estimate, estimate, mean } from './statistics.ts';

export interface TaskEstimate extends Estimate {
  readonly tasks: number;
  readonly rollouts: number;
}

/** Values gathered by task. Repeats of a task are not independent, so each task counts once, by its mean. */
export class ByTask {
  readonly tasks = new Map<unknown, number[]>();
  count = 0;

  add(task: unknown, value: number): void {
    // A first push would make room for seventeen.
    if (!this.tasks.get(task)?.push(value)) this.tasks.set(task, [value]);
    this.count++;
  }

  estimate(): TaskEstimate {
    const means = Array.from(this.tasks.values(), (values) => mean(values));
    return { ...estimate(means), tasks: this.tasks.size, rollouts: this.count };
  }
}

/** A record of figures, sorted by name. */
export function tabulate<T, F>(groups: ReadonlyMap<string, T>, figure: (group: T) => F): Record<string, F> {
  const sorted = [...groups].sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(sorted.map(([name, group]) => [name, figure(group)]));
}

/** One `ByTask` for each value of a field. */
export class Breakdown {
  readonly groups = new Map<string, ByTask>();

  add(name: string, task: unknown, value: number): void {
    const group = this.groups.get(name) ?? new ByTask();
    this.groups.set(name, group);
    group.add(task, value);
  }

  estimates(): Record<string, TaskEstimate> {
    return tabulate(this.groups, (group) => group.estimate());
  }
}

/** The lowest and the highest of some rewards. Null if there are none. */
export type RewardRange = readonly [number, number] | null;

/** Of values with a scale of their own: a seat's rewards, or one part of a reward. */
export interface RangedEstimate extends TaskEstimate {
  readonly reward_range: RewardRange;
}

export function rangedEstimates({ groups }: Breakdown): Record<string, RangedEstimate> {
  return tabulate(groups, (group) => {
    const values = [...group.tasks.values()].flat();
    const [low, high] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
    return { ...group.estimate(), reward_range: [low, high] };
  });
}
