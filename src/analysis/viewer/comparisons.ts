import { statSync } from 'node:fs';
import { messageOf } from '../../contract/failure.ts';
import { compareRuns } from '../compare.ts';
import { filesBeside } from '../files.ts';
import { Run } from '../run.ts';
import type { Compared } from './api.ts';
import { Refusal } from './refusal.ts';

const FLIPS_SENT = 500;

interface Job {
  readonly stamp: string;
  readonly finished: Promise<void>;
  running: boolean;
  /** An earlier job's stands until this one has its own. */
  outcome?: Compared | Refusal;
}

async function compare(a: string, b: string): Promise<Compared> {
  const result = await compareRuns(await Run.open(a), await Run.open(b));
  const { improved, regressed } = result.flipped;
  const flipped = { improved: improved.slice(0, FLIPS_SENT), regressed: regressed.slice(0, FLIPS_SENT) };
  return { ...result, flipped, improved: improved.length, regressed: regressed.length };
}

function stampOf(path: string): string[] {
  const { failures, manifest } = filesBeside(path);
  return [path, failures, manifest].map((file) => {
    const stats = statSync(file, { throwIfNoEntry: false });
    return `${stats?.size} ${stats?.mtimeMs}`;
  });
}

/** Comparing reads both runs whole, so it goes on between requests, and is done again only when a file changes. */
export class Comparisons {
  readonly #jobs = new Map<string, Job>();

  of(a: string, b: string): Readonly<Job> {
    const [key, stamp] = [JSON.stringify([a, b]), [a, b].flatMap(stampOf).join()];
    const earlier = this.#jobs.get(key);
    if (earlier && (earlier.running || earlier.stamp === stamp)) return earlier;
    const finished = compare(a, b)
      .catch((error) => new Refusal(422, messageOf(error)))
      .then((outcome) => void Object.assign(job, { outcome, running: false }));
    const job: Job = { stamp, finished, running: true, outcome: earlier?.outcome };
    this.#jobs.set(key, job);
    return job;
  }
}
