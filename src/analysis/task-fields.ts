/** Parts a stored rollout's task from its answer and its verdict. */
import { existsSync } from 'node:fs';
import { unmarked } from '../contract/rollout.ts';
import type { Fields } from '../contract/wire.ts';
import { readLines } from '../runs/store/journal.ts';
import type { Manifest } from '../runs/store/manifest.ts';
import { filesBeside } from './files.ts';
import { type Place, readRow } from './run.ts';

const OUTCOME = /^(?:_ng_.*|reward|response|traces|stop_condition)$/;

/** What our verifiers and NeMo Gym's add to a row, for runs that do not record which fields were the task's. */
const VERDICT = new RegExp(
  `^(?:${[
    'rubric_evaluations|generated_response|aggregation_mode|num_passed|num_total|reason|verdict|accuracy|is_correct|component_results',
    'extracted_.*|.*_reward|reward_.*|judge_(?:evaluations?|disagreement|response|verdict|score|output|reasoning)',
    'follow_all_instructions|follow_instruction_list|error_type|error_message|set_overlap|parse_error',
    'is_solved|num_steps|verification_skipped|token_prefix_broken',
  ].join('|')})$`,
);

/** Makes the function that gives the task of one of a file's rollouts, with nothing left of how it was scored. */
export async function taskReader(path: string, manifest: Manifest | undefined): Promise<(row: Fields) => Fields> {
  // NeMo Gym's servers may drop a task's fields from their reply, and its collector keeps the tasks beside the run.
  const { inputs } = filesBeside(path);
  const places = new Map<unknown, Place>();
  for await (const { row, start, length, number } of !manifest && existsSync(inputs) ? readLines(inputs) : []) {
    if (row) places.set(row._ng_task_index, { file: inputs, start, length, line: number });
  }
  const recorded = manifest?.input.fields;
  const own = recorded && !recorded.includes('reward') ? new Set([...recorded, 'agent_ref']) : undefined;
  return (row) => {
    const place = row._ng_task_index === undefined ? undefined : places.get(row._ng_task_index);
    const isTasks = (key: string): boolean => place !== undefined || (own ? own.has(key) : !VERDICT.test(key));
    const fields = Object.entries(unmarked(place ? readRow(place) : row));
    return Object.fromEntries(fields.filter(([key]) => !OUTCOME.test(key) && isTasks(key)));
  };
}
