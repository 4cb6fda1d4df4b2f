import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { messageOf } from '../../contract/failure.ts';
import { asName, hashOf } from '../fields.ts';
import { filesBeside } from '../files.ts';
import { Run } from '../run.ts';
import type { RunCard, RunView } from './api.ts';
import { Contents } from './contents.ts';
import { keyMetricsReader } from './key-metrics.ts';

/** While a run is first read, figures may take up one part in this many of the time. */
const MEASURE_SHARE = 10;

/** A run that is kept up to date with its files. It looks at them only when asked to. */
export class FollowedRun {
  /** Stands for the path in links, and is the same each time that the viewer starts. */
  readonly id: string;
  contents: Contents | undefined;
  readonly #keyMetrics: ReturnType<typeof keyMetricsReader>;
  #run: Run | undefined;
  #stamp = '';
  #written = 0;
  #size: number | undefined;
  #problem: string | undefined;
  #reading: Promise<void> | undefined;
  #readOnce = false;
  #measured: (ReturnType<Contents['measure']> & { of: Contents; version: number; keepUntil: number }) | undefined;

  constructor(
    readonly path: string,
    readonly name: string,
  ) {
    this.id = hashOf(resolve(path)).slice(0, 10);
    this.#keyMetrics = keyMetricsReader(filesBeside(path).metrics);
  }

  /** Whether rows that were there when reading began have yet to be read. */
  get partial(): boolean {
    return !this.#readOnce && this.#problem === undefined;
  }

  /** Reads what is new. It never rejects: a problem becomes a notice. */
  refresh(): Promise<void> {
    this.#reading ??= this.#read()
      .catch((error) => {
        this.#problem = messageOf(error);
        this.contents = undefined;
      })
      .finally(() => {
        this.#reading = undefined;
      });
    return this.#reading;
  }

  /** Undefined until the run has been opened, or if it cannot be. */
  view(): RunView | undefined {
    const view = this.#measure();
    return view && { ...view, key_metrics: this.#run?.live ? [] : this.#keyMetrics() };
  }

  card(): RunCard {
    return this.#measure()?.run ?? this.#blank();
  }

  #measure(): Omit<RunView, 'key_metrics'> | undefined {
    const [run, contents] = [this.#run, this.contents];
    if (!run || !contents) return undefined;
    let measured = this.#measured;
    const due = !this.partial || performance.now() > (measured?.keepUntil ?? 0);
    if (measured?.of !== contents || (measured.version !== contents.version && due)) {
      const began = performance.now();
      const fresh = contents.measure(run);
      const keepUntil = began + (performance.now() - began) * MEASURE_SHARE;
      measured = { ...fresh, of: contents, version: contents.version, keepUntil };
      this.#measured = measured;
    }
    const { figures, histogram, environments, retried } = measured;
    const { rollouts, tasks, failures, mean_reward, ci95 } = figures;
    const done = rollouts + (run.live && run.manifest?.resumed_at?.length ? retried : failures);
    return {
      figures,
      environments,
      run: { ...this.#blank(), rollouts, tasks, failures, done, mean_reward, ci95, histogram },
    };
  }

  #blank(): RunCard {
    const { manifest, live, notices = [] } = this.#run ?? {};
    const policy = manifest?.models?.policy_model ?? Object.values(manifest?.models ?? {})[0];
    const [tail] = this.contents?.tails ?? [];
    const finished = manifest?.status === 'complete' ? 'complete' : 'unfinished';
    return {
      id: this.id,
      name: this.name,
      status: live ? 'running' : manifest ? finished : 'unknown',
      model: asName(policy?.model) ?? null,
      agent: Array.isArray(manifest?.agents) ? manifest.agents.join(', ') : null,
      date: Date.parse(manifest?.started_at ?? '') || this.#written,
      planned: Number(manifest?.counts?.planned) || null,
      read: this.partial ? Math.min(0.99, tail ? tail.position / (tail.size || 1) : 0) : 1,
      notices: this.#problem ? [this.#problem] : [...notices, ...(this.contents?.notices ?? [])],
      ...{ rollouts: 0, tasks: 0, failures: 0, done: 0, mean_reward: null, ci95: null, histogram: [] },
    };
  }

  async #read(): Promise<void> {
    const stats = statSync(this.path, { throwIfNoEntry: false });
    const stamp = `${stats?.ino} ${stats?.size} ${stats?.mtimeMs}`;
    this.#written = stats?.mtimeMs ?? 0;
    // Opening reads the manifest and the lock again, but a gzipped run would be unpacked again too.
    const unpacked = this.#run && this.#run.source !== this.path;
    const run = this.#run && unpacked && stamp === this.#stamp ? this.#run : await Run.open(this.path);
    // Written to, yet no longer than before: something has changed within it.
    const edited = !run.live && stamp !== this.#stamp && stats?.size === this.#size;
    this.#size = stats?.size;
    [this.#run, this.#stamp, this.#problem] = [run, stamp, undefined];
    if (edited || this.contents?.tails[0].file !== run.source || this.contents.tails.some((tail) => tail.replaced)) {
      this.contents = new Contents(run);
      this.#readOnce = false;
    }
    await this.contents.readOn();
    this.#readOnce = true;
  }
}
