/** Parts a stored rollout's task from its answer and its verdict. */
import { existsSync } from 'node:fs';
import { unmarked } from '../contract/rollout.ts';
import type { Fields } from '../contract/wire.ts';
import { isOutcome, isResult } from '../runs/datasets/results.ts';
import { readLines } from '../runs/store/journal.ts';
import type { Manifest } from '../runs/store/manifest.ts';
import { filesBeside } from './files.ts';
import { type Place, readRow } from './run.ts';

/** Makes the function that gives the task of one of a file's rollouts, with nothing left of how it was scored. */
export async function taskReader(path: string, manifest: Manifest | undefined): Promise<(row: Fields) => Fields> {
  // NeMo Gym's servers may drop a task's fields from their reply, and its collector keeps the tasks beside the run.
  const { inputs } = filesBeside(path);
  const places = new Map<unknown, Place>();
  for await (const { row, start, length, number } of !manifest && existsSync(inputs) ? readLines(inputs) : []) {
    if (row) places.set(row._ng_task_index, { file: inputs, start, length, line: number });
  }
  return (row) => {
    const place = row._ng_task_index === undefined ? undefined : places.get(row._ng_task_index);
    const fields = Object.entries(unmarked(place ? readRow(place) : row));
    return Object.fromEntries(
      fields.filter(([key]) => !(place ? isOutcome(key) : isResult(key, manifest?.input.fields))),
    );
  };
}
