import { type RunFiles, runFiles } from '../runs/store/files.ts';

export interface FilesBeside extends RunFiles {
  /** What the viewer appends to, and `ng calibrate` reads. */
  readonly labels: string;
  /** The tasks, as NeMo Gym's collector keeps them. */
  readonly inputs: string;
}

/** The files that belong to a run's rollouts, also after those were gzipped. */
export function filesBeside(rollouts: string): FilesBeside {
  const files = runFiles(rollouts.replace(/\.gz$/i, ''));
  const named = (name: string): string => files.failures.replace(/failures\.jsonl$/, `${name}.jsonl`);
  return { ...files, labels: named('labels'), inputs: named('materialized_inputs') };
}
