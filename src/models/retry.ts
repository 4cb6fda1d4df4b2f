/** What the endpoint client does after a failed attempt. It is pure: the client gathers the facts, and acts. */
import { backoffMs } from '../support/http/retry-after.ts';
import type { Fault } from './faults.ts';

/** What limits a wait. */
export interface Patience {
  readonly timeoutS: number;
  /** Until the rollout's deadline, if it has one. */
  readonly msLeft?: number;
}

export interface Situation extends Patience {
  readonly fault: Fault;
  readonly maxRetries: number;
  /** This call's attempts, the one that has just failed included. */
  readonly attempts: number;
  /** Those of its retries that count against `maxRetries`. */
  readonly retries: number;
  readonly hasUntriedReplica: boolean;
  /** Whether the endpoint has given any call a reply, of any status. */
  readonly hasReplied: 'never' | 'before this call' | 'during this call';
}

export type Step =
  /** Try another base URL at once. It costs no retry. */
  | { readonly action: 'move' }
  | { readonly action: 'wait'; readonly ms: number }
  /** `why` goes after the fault's own message. */
  | { readonly action: 'fail'; readonly why: string }
  /** The endpoint is gone, so no other rollout can succeed either. */
  | { readonly action: 'stop' }
  /** Ask the endpoint for any reply at all. If none comes, stop. */
  | { readonly action: 'probe'; readonly ifItAnswers: Step };

/** A wait that an endpoint asks for may be as long as `timeout_s`, or as this. */
const BEARABLE_WAIT_S = 60;
/** An endpoint that has never replied is probed after so many retries, however many more are allowed. */
const RETRIES_BEFORE_PROBE = 2;
const MOST_FREE_RETRIES = 100;

/** The limit that a wait would pass, if any. */
export function limitPassed(waitMs: number, { timeoutS, msLeft }: Patience): string | undefined {
  if (msLeft !== undefined && waitMs > msLeft) return "the rollout's deadline";
  return waitMs > Math.max(timeoutS, BEARABLE_WAIT_S) * 1000 ? 'timeout_s' : undefined;
}

function waitOrFail(situation: Situation, isSpent: boolean, jitter: number): Step {
  const { fault, attempts, retries } = situation;
  if (isSpent) return { action: 'fail', why: attempts > 1 ? `, after ${attempts} attempts` : '' };
  const ms = fault.waitMs === undefined ? backoffMs(retries, jitter) : fault.waitMs + jitter * 100;
  const limit = limitPassed(ms, situation);
  if (limit) return { action: 'fail', why: `; a wait of ${(ms / 1000).toFixed(1)} s would pass ${limit}` };
  return { action: 'wait', ms };
}

/** `jitter` is a random number from 0 to 1. */
export function nextStep(situation: Situation, jitter: number): Step {
  const { fault, retries, hasReplied } = situation;
  if (fault.kind === 'transport_unreachable' && fault.retry && situation.hasUntriedReplica) return { action: 'move' };
  const isSpent = !fault.retry || retries >= situation.maxRetries;
  const step = waitOrFail(situation, isSpent, jitter);
  const isSilent = fault.status === undefined && hasReplied !== 'during this call';
  const isOverdue = isSpent || (hasReplied === 'never' && retries >= RETRIES_BEFORE_PROBE);
  if (!isSilent || !isOverdue) return step;
  return fault.fatal ? { action: 'stop' } : { action: 'probe', ifItAnswers: step };
}

/**
 * Whether a retry is not counted. When some calls are throttled while others are served, that is the limiter's
 * business, and no sign that this call is doomed. A call that alone is throttled has a fault of its own.
 */
export function isFreeRetry(fault: Fault, attempts: number, others: { served: number; throttled: number }): boolean {
  return Boolean(fault.throttled) && others.served > 0 && others.throttled > 0 && attempts < MOST_FREE_RETRIES;
}
