import { statSync } from 'node:fs';
import { messageOf } from '../../contract/failure.ts';
import { filesBeside } from '../files.ts';
import type { FollowedRun } from './followed.ts';
import { Refusal } from './refusal.ts';

export interface Job<T> {
  readonly stamp: string;
  readonly finished: Promise<void>;
  running: boolean;
  /** An earlier job's stands until this one has its own. */
  outcome?: T | Refusal;
}

function stampOf({ path }: FollowedRun): string[] {
  const { failures, manifest } = filesBeside(path);
  return [path, failures, manifest].map((file) => {
    const stats = statSync(file, { throwIfNoEntry: false });
    return `${stats?.size} ${stats?.mtimeMs}`;
  });
}

/** Work that reads several runs whole. It goes on between requests, and is done again only when a file changes. */
export class Jobs<Runs extends readonly FollowedRun[], T> {
  readonly #jobs = new Map<string, Job<T>>();

  constructor(private readonly work: (runs: Runs) => Promise<T>) {}

  of(runs: Runs): Readonly<Job<T>> {
    const [key, stamp] = [runs.map(({ id }) => id).join(), runs.flatMap(stampOf).join()];
    const earlier = this.#jobs.get(key);
    if (earlier && (earlier.running || earlier.stamp === stamp)) return earlier;
    const finished = this.work(runs)
      .catch((error) => new Refusal(422, messageOf(error)))
      .then((outcome) => void Object.assign(job, { outcome, running: false }));
    const job: Job<T> = { stamp, finished, running: true, outcome: earlier?.outcome };
    this.#jobs.set(key, job);
    return job;
  }
}
