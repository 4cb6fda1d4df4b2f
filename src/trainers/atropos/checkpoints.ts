/** The environment's place in its tasks, saved beside the trainer's checkpoints. */

import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { messageOf } from '../../contract/failure.ts';
import { log } from '../../support/log.ts';
import { replaceFile } from '../../support/whole-file.ts';
import type { Registration } from './api.ts';

const folderOf = ({ checkpoint_dir, wandb_name }: Registration): string =>
  join(checkpoint_dir, 'env_checkpoints', basename(wandb_name));

/** A checkpoint that cannot be written is no reason to starve the trainer. */
export function saveCheckpoint(registration: Registration, step: number, tasks_taken: number): void {
  const file = join(folderOf(registration), `step-${step}.json`);
  try {
    mkdirSync(folderOf(registration), { recursive: true });
    replaceFile(file, [JSON.stringify({ step, tasks_taken })]);
  } catch (error) {
    log.warn(`the checkpoint ${file} cannot be written: ${messageOf(error)}`);
  }
}

/** The tasks taken at the last checkpoint that is not past the trainer's step, if there is one. */
export function loadCheckpoint(registration: Registration): number | undefined {
  const folder = folderOf(registration);
  if (!registration.checkpoint_dir || !existsSync(folder)) return undefined;
  try {
    const steps = readdirSync(folder).map((name) => Number(/^step-(\d+)\.json$/.exec(name)?.[1]));
    const step = Math.max(...steps.filter((each) => each <= registration.starting_step));
    if (step < 0) return undefined;
    const { tasks_taken } = JSON.parse(readFileSync(join(folder, `step-${step}.json`), 'utf8'));
    if (!Number.isSafeInteger(tasks_taken) || tasks_taken < 0) throw new Error(`step-${step}.json has no tasks_taken`);
    log.info(`Going on from the checkpoint of step ${step}.`);
    return tasks_taken;
  } catch (error) {
    log.warn(`the checkpoint in ${folder} cannot be used, so the tasks are not rewound: ${messageOf(error)}`);
    return undefined;
  }
}
