import { type Episode, failureOf } from '../contract/episode.ts';
import { BadRow, Failure } from '../contract/failure.ts';
import type { Call, UsageByModel } from '../contract/links.ts';
import { episodeRow } from '../contract/rollout.ts';
import type { Fields, ModelResponse, Row } from '../contract/wire.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { fleetingJsonBytes, jsonBytes } from '../support/json-bytes.ts';
import { redact } from '../support/secrets.ts';
import { compacted } from './store/compact.ts';
import { digestOf } from './store/digest.ts';
import type { Task } from './tasks.ts';

/** One rollout to make. Plain data, so that it can go to another process. */
export interface Job {
  readonly task: Task;
  readonly rolloutIndex: number;
  /** An answer from an earlier attempt whose scoring failed, and the model calls that it took. */
  readonly stored?: { readonly response: ModelResponse; readonly usage?: UsageByModel };
}

/** What came of a job. Plain data too. */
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

/** A rollout that this process scored. It is encoded only when it is handed on, which spares it memory of its own. */
interface Unencoded {
  readonly row: Fields;
  readonly digest: Fields;
}

/** Why the rollouts in flight end when their run does. */
export const STOPPED: Failure = new Failure('cancelled', 'the run was stopped before this rollout was scored');

/** Whatever turns jobs into outcomes. */
export interface Runner {
  /** Never rejects for a rollout's own failure. When the signal aborts, it settles soon. */
  run(job: Job, signal: AbortSignal): Promise<Outcome | Unencoded>;
}

/** Runs a job, and hands on its outcome, whatever goes wrong. The outcome's line lasts only until `take` returns. */
export async function attempt<T>(
  runner: Runner,
  job: Job,
  signal: AbortSignal,
  take: (outcome: Outcome) => T,
): Promise<T> {
  let outcome: Outcome;
  try {
    const made = await runner.run(job, signal);
    outcome = 'line' in made ? made : { line: fleetingJsonBytes(made.row, '\n'), digest: made.digest };
  } catch (error) {
    outcome = failedOutcome(job, Failure.from(error, 'agent_run_error'));
  }
  return take(outcome);
}

function bookkeeping({ task, rolloutIndex }: Job, usage: UsageByModel): Fields {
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
export function failedOutcome(job: Job, failure: Failure, usage: UsageByModel = {}, episode?: Episode): Outcome {
  const { reward, response, traces, ...fields } = job.task.row;
  const { kind, fatal } = failure;
  const reason = redact(failure.message);
  const answer = failure.response ?? (episode ? undefined : job.stored?.response);
  const row = {
    ...fields,
    ...bookkeeping(job, usage),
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

/** The answer in a failure's row, if only its scoring failed. */
export function storedIn(row: Fields): Job['stored'] {
  if (!row._ng_failure_answer_complete) return undefined;
  return { response: row.response as ModelResponse, usage: row._ng_usage as UsageByModel };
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

/** The seed travels as in NeMo Gym: within the JSON of `metadata.extra_body`. */
function withSeed(row: Row, seed: number): Row {
  const params = row.responses_create_params;
  const extra_body = JSON.stringify({ ...JSON.parse(params.metadata?.extra_body ?? '{}'), seed });
  return { ...row, responses_create_params: { ...params, metadata: { ...params.metadata, extra_body } } };
}

/** Runs jobs on the servers of this process. */
export function localRunner(runtime: Runtime): Runner {
  return {
    async run(job, signal) {
      const { task, rolloutIndex, stored } = job;
      if (task.problem !== undefined) return failedOutcome(job, new BadRow(`${task.place}: ${task.problem}`));
      const usage = stored?.usage ?? {};
      const call: Call = { id: `${task.index}:${rolloutIndex}`, signal, usage, taskIndex: task.index, rolloutIndex };
      const agent = runtime.agent(task.agent);
      const sent = runtime.settings.num_repeats_add_seed ? withSeed(task.row, rolloutIndex) : task.row;
      const episode =
        (stored && (await agent.rescore(sent, stored.response, call))) ?? (await agent.episode(sent, call));
      if (!episode.ok) return failedOutcome(job, failureOf(episode), usage, episode);
      const row = Object.assign(episodeRow(task.row, episode), bookkeeping(job, usage));
      return { row: runtime.settings.compact_output ? compacted(row) : row, digest: digestOf(row) };
    },
  };
}
