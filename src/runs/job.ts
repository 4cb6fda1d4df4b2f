import type { Episode } from '../contract/episode.ts';
import { Failure } from '../contract/failure.ts';
import type { UsageByModel } from '../contract/links.ts';
import type { Fields, ModelResponse } from '../contract/wire.ts';
import { jsonBytes } from '../support/json-bytes.ts';
import { redact } from '../support/secrets.ts';
import { expanded } from './store/compact.ts';
import type { InputTask } from './tasks.ts';

/** One rollout to make. Plain data, so that it can go to another process. */
export interface Rollout {
  readonly task: InputTask;
  readonly rolloutIndex: number;
  /** An answer from an earlier attempt whose scoring failed, and the model calls that it took. */
  readonly stored?: { readonly response: ModelResponse; readonly usage?: UsageByModel };
}

/** Rollouts that are admitted, scored and written together: a group, or else one alone. */
export type Job = readonly Rollout[];

/** What came of a rollout. Plain data too. */
export interface Outcome {
  /** Ready for the rollouts file, or for the failures file. */
  readonly line: Buffer;
  readonly digest: Fields;
  readonly failure?: {
    readonly kind: string;
    readonly reason: string;
    readonly fatal: boolean;
    readonly hasAnswer: boolean;
  };
}

/** Why the rollouts in flight end when their run does. */
export const STOPPED: Failure = new Failure('cancelled', 'the run was stopped before this rollout was scored');

/** Whatever turns jobs into outcomes, one a rollout. */
export interface Executor {
  /** When the signal aborts, it settles soon. */
  run(job: Job, signal: AbortSignal): Promise<Outcome[]>;
  /** What each rollout in flight has used so far, by its id, where that can be known. */
  usage?(): Promise<(readonly [string, UsageByModel])[]>;
}

export const failedJob = (job: Job, failure: Failure): Outcome[] =>
  job.map((rollout) => failedOutcome(rollout, failure, rollout.stored?.usage));

/** Runs a job, and gives its outcomes whatever goes wrong. */
export const attempt = (executor: Executor, job: Job, signal: AbortSignal): Promise<Outcome[]> =>
  executor.run(job, signal).catch((error) => failedJob(job, Failure.from(error, 'agent_run_error')));

export const callIdOf = ({ task, rolloutIndex }: Rollout): string => `${task.index}:${rolloutIndex}`;
/** The same for a rollout's line. */
export const pairOf = (row: Fields): string => `${row._ng_task_index}:${row._ng_rollout_index}`;

export function bookkeeping({ task, rolloutIndex }: Rollout, usage: UsageByModel = {}): Fields {
  const agent_ref = task.agent && { type: 'responses_api_agents', name: task.agent };
  return {
    _ng_task_index: task.index,
    _ng_rollout_index: rolloutIndex,
    _ng_task_hash: task.hash,
    _ng_usage: usage,
    agent_ref,
  };
}

/** A failure's row has no `reward`, so that nothing can take it for a score. */
export function failedOutcome(
  rollout: Rollout,
  failure: Failure,
  usage: UsageByModel = {},
  episode?: Episode,
): Outcome {
  const { reward, response, traces, ...fields } = rollout.task.row;
  const { kind, fatal } = failure;
  const reason = redact(failure.message);
  const answer = failure.response ?? (episode ? undefined : rollout.stored?.response);
  const row = {
    ...fields,
    ...bookkeeping(rollout, usage),
    failure_kind: kind,
    failure_reason: reason,
    _ng_failure_class: kind,
    response: answer ?? episode?.traces[0]?.response ?? undefined,
    _ng_failure_answer_complete: answer !== undefined,
    ...(episode && episode.traces.length > 1 && { traces: episode.traces }),
  };
  const line = jsonBytes(row, '\n');
  return { line, digest: failureDigest(row), failure: { kind, reason, fatal, hasAnswer: answer !== undefined } };
}

/** A scored rollout as a failure that keeps its answer, for a group that has to be scored again. */
export function unscored({ reward, traces, ...scored }: Fields): Outcome {
  const [failure_kind, failure_reason] = ['cancelled', 'the rest of its group is missing'];
  const row = {
    ...scored,
    failure_kind,
    failure_reason,
    _ng_failure_class: failure_kind,
    _ng_failure_answer_complete: true,
  };
  return { line: jsonBytes(row, '\n'), digest: failureDigest(row) };
}

/** The answer in a failure's row, if only its scoring failed. */
export function storedIn(row: Fields): Rollout['stored'] {
  if (!row._ng_failure_answer_complete) return undefined;
  return { response: expanded(row.response as ModelResponse), usage: row._ng_usage as UsageByModel };
}

/** All that is kept in memory of a failure. */
export function failureDigest({
  _ng_task_index,
  _ng_rollout_index,
  _ng_usage,
  agent_ref,
  failure_kind,
  failure_reason,
}: Fields): Fields {
  return { _ng_task_index, _ng_rollout_index, _ng_usage, agent_ref, failure_kind, failure_reason, mask_sample: true };
}
