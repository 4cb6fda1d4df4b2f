/** A rollout as NeMo Gym's routes and files carry it. */
import { type Episode, leadTrace, type Trace } from './episode.ts';
import { Failure } from './failure.ts';
import { responseOf } from './items.ts';
import { isObject } from './json.ts';
import type { Fields, ModelResponse, Row, Scored, Verdict } from './wire.ts';

const UNMASKED = { mask_sample: false, failure_kind: null, failure_reason: null };

/** The reply to `/verify`. */
export function scoredRow(row: Row, response: ModelResponse, verdict: Verdict): Scored {
  return { ...row, ...UNMASKED, ...verdict, response };
}

/** A named seat keeps its result, which the metrics of that seat are made from. */
const outline = ({ responses_create_params, response, result, ...rest }: Trace): Fields =>
  rest.agent.name === 'policy' ? rest : { ...rest, result };

/**
 * An ok episode as one rollout: the task, with its lead trace's answer and verdict. A lone trace is listed in
 * outline, since the row already holds its conversation.
 */
export function episodeRow(row: Row, episode: Episode): Scored {
  const { reward, response, result, responses_create_params, stop_condition } = leadTrace(episode) as Trace;
  return {
    ...row,
    ...UNMASKED,
    ...result,
    responses_create_params,
    response: response as ModelResponse,
    reward: reward as number,
    ...(stop_condition && { stop_condition }),
    traces: episode.traces.length === 1 ? episode.traces.map(outline) : episode.traces,
  };
}

/** A failure as it travels on NeMo Gym's routes. The zero only fills a required field: trainers mask the row. */
export function maskedRow(row: Fields, { kind, message, fatal, response }: Failure): Fields {
  return {
    ...row,
    response: response ?? responseOf('', [], { status: 'failed' }),
    reward: 0,
    mask_sample: true,
    instance_config: { ...(isObject(row.instance_config) && row.instance_config), mask_sample: true },
    failure_kind: kind,
    failure_reason: message,
    _ng_failure_class: kind,
    ...(kind === 'judge_failed' && { _ng_failure_judge_error: message }),
    ...(fatal && { _ng_failure_fatal: true }),
  };
}

/** Whether a rollout's reward is no measurement. */
export function isMasked(row: Fields): boolean {
  const nested = isObject(row.instance_config) && row.instance_config.mask_sample === true;
  return row.mask_sample === true || nested || Boolean(row._ng_failure_class);
}

/** A verifier's result as a verdict. Throws if it is masked, names a failure, or has no finite reward. */
export function checkVerdict(server: string, result: unknown): Verdict {
  const fields = isObject(result) ? result : {};
  if (isMasked(fields) || fields.failure_kind) {
    const kind = String(fields.failure_kind ?? fields._ng_failure_class ?? 'verifier_error');
    const reason = fields.failure_reason ?? fields._ng_failure_judge_error ?? `${server} masked this rollout`;
    throw new Failure(kind, String(reason), { fatal: fields._ng_failure_fatal === true });
  }
  // Its fields are laid into a row, where a `toJSON` would speak for the whole row, and a getter would be lost.
  const { toJSON, reward, ...others } = fields;
  if (typeof reward === 'number' && Number.isFinite(reward)) return { reward, ...others };
  throw new Failure(
    'verifier_error',
    `${server} must give {reward: a finite number}, and its reward is ${fields.reward}`,
  );
}

const ENDING_FIELD = /^(?:mask_sample|failure_kind|failure_reason|_ng_failure_.*|stop_condition)$/;

/** A row without the marks of how an earlier rollout ended, so that its row can be fed in again. */
export function unmarked(row: Fields): Fields {
  if (!('mask_sample' in row || 'failure_kind' in row || '_ng_failure_class' in row)) return row;
  const clean = Object.fromEntries(Object.entries(row).filter(([key]) => !ENDING_FIELD.test(key)));
  if (isObject(row.instance_config) && row.instance_config.mask_sample === true) {
    clean.instance_config = { ...row.instance_config, mask_sample: false };
  }
  return clean;
}
