/** Tells the fields that a run added to a row from those of its task. */
import { readFileSync } from 'node:fs';
import { isObject, parseOr } from '../../contract/json.ts';
import type { Fields } from '../../contract/wire.ts';
import { isFile } from '../../support/paths.ts';
import { runFiles } from '../store/files.ts';

const OUTCOME = /^(?:_ng_.*|reward|response|traces|stop_condition)$/;

/** What our verifiers and NeMo Gym's add to a row, for runs that do not record which fields were the task's. */
const VERDICT = new RegExp(
  `^(?:${[
    'rubric_evaluations|generated_response|aggregation_mode|num_passed|num_total|reason|verdict|accuracy|is_correct|component_results',
    'extracted_.*|.*_reward|reward_(?!model$).*|judge_(?:evaluations?|disagreement|response|verdict|score|output|reasoning)',
    'follow_all_instructions|follow_instruction_list|error_type|error_message|set_overlap|parse_error',
    'is_solved|num_steps|verification_skipped|token_prefix_broken',
  ].join('|')})$`,
);

/** Whether a field is one that every run adds, whatever its verifier. */
export const isOutcome = (key: string): boolean => OUTCOME.test(key);

/** Whether a field of a scored rollout is a result. `taskFields` are those that its run's manifest lists. */
export function isResult(key: string, taskFields: readonly string[] | undefined): boolean {
  const known = taskFields && !taskFields.includes('reward');
  return isOutcome(key) || (known ? key !== 'agent_ref' && !taskFields.includes(key) : VERDICT.test(key));
}

/** The fields of the tasks that a run was made from, if its manifest lies beside it. */
function taskFieldsOf(path: string): readonly string[] | undefined {
  const { manifest } = runFiles(path.replace(/\.gz$/i, ''));
  const found = isFile(manifest) ? parseOr(readFileSync(manifest, 'utf8')) : undefined;
  return (found as { input?: { fields?: string[] } } | undefined)?.input?.fields;
}

/** Makes the function that names what an earlier run left in a row of this file. A row that is no rollout has nothing. */
export function resultsReader(path: string): (row: Fields) => string[] {
  const taskFields = taskFieldsOf(path);
  return (row) => {
    if (row._ng_failure_class) return Object.keys(row).filter(isOutcome);
    const scored = isObject(row.response) && 'reward' in row;
    return scored ? Object.keys(row).filter((key) => isResult(key, taskFields)) : [];
  };
}
