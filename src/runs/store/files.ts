import { lstatSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';

export type RunStatus = 'running' | 'complete' | 'interrupted' | 'stopped';
export type OutputMode = 'new' | 'resume' | 'overwrite';

/** The files of one run. */
export interface RunFiles {
  readonly rollouts: string;
  readonly failures: string;
  readonly metrics: string;
  readonly manifest: string;
  readonly lock: string;
}

export function runFiles(output: string): RunFiles {
  const rollouts = resolve(output);
  const stem = rollouts.replace(/\.(?:jsonl|ndjson|json)$/i, '');
  return {
    rollouts,
    failures: `${stem}_failures.jsonl`,
    metrics: `${stem}_aggregate_metrics.json`,
    manifest: `${stem}_manifest.json`,
    lock: `${stem}.lock`,
  };
}

export const hasContent = (path: string): boolean => Boolean(statSync(path, { throwIfNoEntry: false })?.size);
export const hasBegun = ({ rollouts, failures }: RunFiles): boolean => hasContent(rollouts) || hasContent(failures);

/** A new file name that sorts by time. */
export function timestampedOutput(folder: string, name: string): string {
  const stamp = new Date().toISOString().replace(/[-:]/g, '').replace('T', '-').replace('.', '-').slice(0, -1);
  return join(folder, `${basename(name).replace(/\.ya?ml$/, '')}_${stamp}.jsonl`);
}

/** The path with every link resolved, as far as it exists. */
export function realPath(path: string): string {
  try {
    return realpathSync(path);
  } catch (error) {
    const missing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    // A link may lead to a file that is yet to be made.
    if (missing && lstatSync(path, { throwIfNoEntry: false }))
      return realPath(resolve(dirname(path), readlinkSync(path)));
    return dirname(path) === path ? path : join(realPath(dirname(path)), basename(path));
  }
}
