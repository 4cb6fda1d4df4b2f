import type { Fields } from '../contract/wire.ts';
import { Breakdown, type RangedEstimate } from '../rewards/metrics/breakdown.ts';
import { chanceOfAll } from '../rewards/metrics/episodes.ts';
import { groupBy, mean } from '../rewards/metrics/statistics.ts';
import { fieldAt, seatOf, tracesIn } from './fields.ts';
import { overTasks } from './sampling.ts';

export interface SeatFigures extends RangedEstimate {
  /** The chance of a pass in k episodes, with one of the seat's traces drawn from each. */
  readonly pass_at_k: Readonly<Record<string, number>>;
}

/** Figures for each seat of multi-agent episodes. The traces of one episode are not independent, so it counts once. */
export class SeatTally {
  /** Tasks on which a trainable seat's rewards differ, so that they teach even if the episodes' own do not. */
  readonly varied = new Set<unknown>();
  readonly #misses = new Breakdown();
  readonly #first = new Map<string, number>();

  constructor(private readonly threshold: number) {}

  add(row: Fields, task: string): void {
    const scored = tracesIn(row).filter(({ reward }) => typeof reward === 'number');
    for (const [seat, traces] of groupBy(scored, seatOf)) {
      const rewards = traces.map(({ reward }) => reward as number);
      this.#misses.add(seat, task, mean(rewards.map((reward) => Number(reward < this.threshold))));
      if (fieldAt(traces[0] as Fields, 'agent.trainable') === false) continue;
      const first = this.#first.get(`${task}/${seat}`) ?? (rewards[0] as number);
      this.#first.set(`${task}/${seat}`, first);
      if (rewards.some((reward) => reward !== first)) this.varied.add(task);
    }
  }

  figures(means: Readonly<Record<string, RangedEstimate>>, ks: readonly number[]): Record<string, SeatFigures> {
    const seats = Object.entries(means).map(([seat, own]) => {
      const misses = [...(this.#misses.groups.get(seat)?.tasks.values() ?? [])];
      return [seat, { ...own, pass_at_k: overTasks(misses, ks, (shares, k) => 1 - chanceOfAll(shares, k)) }];
    });
    return Object.fromEntries(seats);
  }
}
