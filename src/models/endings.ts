/** The words in which endpoints say why a reply ended. Only those known to mean an end or a cut are scored. */
import { Failure } from '../contract/failure.ts';
import { isObject } from '../contract/json.ts';
import type { Fault } from './faults.ts';

export const ENDINGS = ['complete', 'truncated', 'outage', 'filtered'] as const;
export type Ending = (typeof ENDINGS)[number];
/** A user's own words, from the key `finish_reasons`. They stand over ours. */
export type FinishReasons = Readonly<Record<string, Ending>>;

const WORDS: Readonly<Record<Ending, readonly string[]>> = {
  complete: [
    ...['stop', 'completed', 'complete', 'end_turn', 'stop_sequence', 'eos', 'eos_token'],
    ...['tool_calls', 'tool_call', 'tool_use', 'function_call'],
  ],
  truncated: [
    ...['length', 'incomplete', 'max_tokens', 'max_output_tokens', 'max_completion_tokens', 'model_length'],
    ...['model_context_window_exceeded', 'context_length_exceeded', 'repetition'],
  ],
  outage: [
    ...['error', 'failed', 'abort', 'aborted', 'cancelled', 'canceled', 'timeout', 'queued', 'in_progress'],
    ...['server_error', 'network_error', 'server_interrupted', 'insufficient_system_resource'],
  ],
  filtered: [
    ...['content_filter', 'content_filtered', 'refusal', 'safety', 'recitation', 'blocklist', 'prohibited_content'],
    ...['spii', 'image_safety', 'sensitive', 'guardrail_intervened', 'error_toxic'],
  ],
};
const KNOWN = new Map(ENDINGS.flatMap((ending) => WORDS[ending].map((word) => [word, ending] as const)));

/** SGLang may give an object with a `type` in the word's place. */
function wordOf(said: unknown): string {
  const word = isObject(said) ? (said.type ?? said) : said;
  return typeof word === 'string' ? word : JSON.stringify(word);
}

/** What a finish reason or a status means, in any letter case. Undefined if that is not known. */
export function endingOf(said: unknown, own?: FinishReasons | null): Ending | undefined {
  if (!own && KNOWN.has(said as string)) return KNOWN.get(said as string);
  if (!said) return undefined;
  const word = wordOf(said).trim().toLowerCase();
  const users = Object.entries(own ?? {}).find(([key]) => key.toLowerCase() === word)?.[1];
  // Gemini names the filter too, as in "content_filter: RECITATION".
  return users ?? KNOWN.get(word) ?? (word.startsWith('content_filter') ? 'filtered' : undefined);
}

/** Why a reply that ended so is no answer. Undefined if it is one, whole or cut off. */
export function endingFault(what: string, said: unknown, own?: FinishReasons | null): Fault | undefined {
  const ending = endingOf(said, own);
  if (ending === 'complete' || ending === 'truncated') return undefined;
  const message = `ended its reply with ${what} "${wordOf(said)}"`;
  if (ending === 'outage') return { kind: 'provider_unavailable', status: 502, retry: true, message };
  if (ending === 'filtered') return { kind: 'content_filter', status: 400, message: `${message}, which is a filter's` };
  const fix = `If it is one, add the word under the model server's finish_reasons, as complete or truncated`;
  return {
    kind: 'provider_unavailable',
    status: 502,
    message: `${message}, which is not known to be an answer. ${fix}`,
  };
}

interface Ended {
  readonly status?: unknown;
  readonly incomplete_details?: unknown;
  readonly metadata?: unknown;
}

/**
 * The reply under `sequential_reasoning_allowed: false` to a turn of only thinking. NeMo Gym marks it as filtered, but
 * the fault is the policy's, so it is scored.
 */
export const NOTHING_TO_CONTINUE = {
  status: 'incomplete',
  incomplete_details: { reason: 'content_filter' },
  metadata: { ng_termination_reason: 'empty_assistant' },
} as const;

/** Some endpoints send the details of a whole Response too, with no reason in them. */
export const incompleteReason = ({ incomplete_details: details }: Ended): unknown =>
  (isObject(details) ? details.reason : details) || undefined;

/** Why a Response is no answer, by its status and its reason for being incomplete. */
export function statusFault(response: Ended, own?: FinishReasons | null): Fault | undefined {
  const { metadata } = response;
  if (isObject(metadata) && metadata.ng_termination_reason === NOTHING_TO_CONTINUE.metadata.ng_termination_reason)
    return undefined;
  const reason = incompleteReason(response);
  const fault = reason ? endingFault('the reason', reason, own) : undefined;
  return fault ?? (response.status ? endingFault('the status', response.status, own) : undefined);
}

/** Throws for a Response that did not come through the endpoint client, if its own fields say that it is no answer. */
export function demandAnswer(source: string, response: Ended): void {
  const fault = statusFault(response);
  if (fault) throw new Failure(fault.kind, `${source} ${fault.message}`);
}
