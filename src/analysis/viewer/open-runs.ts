/** The runs that the viewer was given. Nothing else can be reached through it. */
import { existsSync, statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { UsageError } from '../../contract/failure.ts';
import { readRecords } from '../../runs/datasets/read.ts';
import { filesBeside } from '../files.ts';
import { isRollout, Run } from '../run.ts';
import { FollowedRun } from './followed.ts';

const ROLLOUTS = /\.(?:jsonl|ndjson)(?:\.gz)?$/i;
const COMPANION = /(?:_(?:failures|labels|materialized_inputs)\.jsonl|_(?:manifest|aggregate_metrics)\.json|\.lock)$/;
const TRAINER_METRICS = /-\d{8}T\d{6}-\d+_metrics\.jsonl$/;
const DEPTH = 4;
const ROWS_SAMPLED = 20;

/** The rollouts that a file such as `X_failures.jsonl` belongs to, or else the file itself. */
function ownerOf(path: string): string {
  if (!COMPANION.test(path)) return path;
  return ['.jsonl', '.jsonl.gz', '.ndjson'].map((ending) => path.replace(COMPANION, ending)).find(existsSync) ?? path;
}

async function holdsRollouts(path: string): Promise<boolean> {
  const { manifest, failures } = filesBeside(path);
  if (existsSync(manifest) || existsSync(failures)) return true;
  if (statSync(path).size === 0) return false;
  let sampled = 0;
  for await (const entry of readRecords(path)) {
    if ('record' in entry && isRollout(entry.record)) return true;
    if (++sampled === ROWS_SAMPLED) break;
  }
  return false;
}

/** Links are not followed, since they could lead out of the folder. */
async function* filesUnder(folder: string, depth: number): AsyncIterable<string> {
  for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
    if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
    const path = join(folder, entry.name);
    if (entry.isDirectory() && depth > 1) yield* filesUnder(path, depth - 1);
    else if (entry.isFile() && ROLLOUTS.test(path) && ownerOf(path) === path) yield path;
  }
}

export class OpenRuns {
  readonly #folders: string[] = [];
  readonly #runs = new Map<string, FollowedRun>();
  readonly #named = new Set<string>();
  /** The size of each file when it was found to be no run. */
  readonly #passedOver = new Map<string, number | undefined>();
  #sweeping: Promise<void> | undefined;

  /** Throws `UsageError` for a path that is neither a run nor a folder. */
  static async open(paths: readonly string[]): Promise<OpenRuns> {
    const open = new OpenRuns();
    for (const given of paths) {
      if (statSync(given, { throwIfNoEntry: false })?.isDirectory()) {
        open.#folders.push(given);
        continue;
      }
      // The trainer commands write these among the runs, where `results/*` takes them in.
      if (paths.length > 1 && TRAINER_METRICS.test(given)) continue;
      const path = existsSync(given) ? ownerOf(given) : given;
      await Run.open(path);
      // An empty file may be a run that has only just begun.
      if (statSync(path).size > 0 && !(await holdsRollouts(path))) {
        throw new UsageError(`${path} has no row with a "reward"; name a file of rollouts, as \`ng run\` writes`);
      }
      const twin = paths.some((other) => other !== given && basename(other) === basename(given));
      open.#add(path, twin ? join(basename(dirname(resolve(path))), basename(path)) : basename(path));
      open.#named.add(resolve(path));
    }
    await open.discover();
    return open;
  }

  get runs(): FollowedRun[] {
    return [...this.#runs.values()];
  }

  /** Finds the runs that have appeared in the folders, and forgets those that have gone. */
  async discover(): Promise<void> {
    for (const path of this.#runs.keys()) if (!this.#named.has(path) && !existsSync(path)) this.#runs.delete(path);
    for (const folder of this.#folders) {
      for await (const path of filesUnder(folder, DEPTH)) {
        const size = statSync(path, { throwIfNoEntry: false })?.size;
        if (this.#runs.has(resolve(path)) || (size && this.#passedOver.get(path) === size)) continue;
        const name = relative(this.#folders.length > 1 ? dirname(resolve(folder)) : folder, path);
        if (await holdsRollouts(path).catch(() => false)) this.#add(path, name);
        else this.#passedOver.set(path, size);
      }
    }
  }

  /** Brings every run up to date, one at a time and the smallest first, so that one large run holds up no other. */
  sweep(): Promise<void> {
    const sizeOf = ({ path }: FollowedRun): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;
    this.#sweeping ??= (async () => {
      const sized = this.runs.map((run) => ({ run, size: sizeOf(run) }));
      for (const { run } of sized.sort((a, b) => a.size - b.size)) await run.refresh();
    })().finally(() => {
      this.#sweeping = undefined;
    });
    // A live run keeps moving while a large one is read.
    for (const run of this.runs) if (!run.partial) void run.refresh();
    return this.#sweeping;
  }

  #add(path: string, name: string): void {
    if (!this.#runs.has(resolve(path)))
      this.#runs.set(resolve(path), new FollowedRun(path, name.replace(ROLLOUTS, '')));
  }
}
