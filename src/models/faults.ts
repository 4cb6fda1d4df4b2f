import type { FailureKind } from '../contract/failure.ts';
import { isObject } from '../contract/json.ts';
import type { HttpReply } from '../support/http/http.ts';
import { retryAfterMs } from '../support/http/retry-after.ts';
import { isTooDeep, LIMITS } from '../support/limits.ts';

/** What went wrong in one attempt, and what to do about it. */
export interface Fault {
  readonly kind: FailureKind;
  /** Follows the server's name and URL in a message. */
  readonly message: string;
  readonly status?: number;
  readonly retry?: boolean;
  readonly fatal?: boolean;
  /** The endpoint wants less traffic. */
  readonly throttled?: boolean;
  readonly waitMs?: number;
  /** The connection broke, or a gateway gave up waiting. */
  readonly cut?: boolean;
}

/** The endpoint lacks this route, and may have the other API's. */
export const NO_ROUTE = 'provider_no_route';

const OVERFLOW =
  /context_length_exceeded|exceed_context_size|exceeds the (?:available )?context (?:window|size)|maximum context length|longer than the (?:model's context length|maximum model length)|prompt is too long|input token count.{0,40}exceeds the maximum|model's context length is only|exceeds the max_model_len|input length.{0,30}exceeds the (?:maximum allowed|context) length|exceed context limit|`inputs` tokens \+ `max_new_tokens`|input tokens exceed the configured limit|ContextWindowExceeded/i;
const QUOTA =
  /insufficient_quota|billing_hard_limit|credit balance is too low|budget_exceeded|budget has been exceeded|insufficient (?:credits|balance)|quota.{0,300}per[ _-]?day|\blimit: 0\b(?!\.\d)/is;
/** A 400 may quote the prompt, so there only a provider's own phrase counts. */
const QUOTA_IN_400 =
  /insufficient_quota|billing_hard_limit|credit balance is too low|budget_exceeded|budget has been exceeded!|reached your specified (?:workspace )?API usage limits/i;
/** llama.cpp answers 500 to the arguments of an earlier call that are no JSON, however often it is asked. */
const BAD_ARGUMENTS = /parse tool.call arguments/i;
const GATEWAY_GAVE_UP = new Set([408, 502, 504, 524]);
const UNKNOWN_MODEL =
  /model_not_found|DeploymentNotFound|(?:unknown|invalid|no such) model\b(?! (?:output|input|response|reply|param))|not a valid model|\bmodels?[ :/]+(?:(?:name|id|named) )?(?:\S+ )?(?:is |was )?(?:does not exist|not found)/i;
/** Any other 403 may concern one request alone, as when a firewall dislikes its text. */
const NO_ACCESS = /\bkey\b|api_?key|\btoken\b|authenticat|authoriz|credential|permission|access to/i;
const BAD_KEY = /invalid[_ ]api[_ ]key|api key not valid|incorrect api key|API_KEY_INVALID|authentication_error/i;
const FILTERED = /content_filter|content[ _]policy|content management policy|moderation|flagged/i;
const OTHER_API =
  /not a chat model|only supported in v1\/|(?:not|un)[ _]?support.{0,60}(?:responses|chat[/ ]completions)|(?:responses|chat[/ ]completions).{0,60}(?:not (?:supported|enabled|implemented)|unsupported|enabled only)|(?:unknown|invalid|unrecognized) (?:request )?(?:url|route|endpoint|path)/i;
const STATUS_BY_CODE: readonly (readonly [RegExp, number])[] = [
  [BAD_KEY, 401],
  [/rate[ _]limit|RESOURCE_EXHAUSTED/i, 429],
  [/overloaded/i, 503],
  [/invalid_request|invalid_prompt|BadRequest/i, 400],
];

/** Some endpoints send an empty `error` with every reply. */
export const isError = (error: unknown): boolean =>
  Boolean(error) && (!isObject(error) || Object.keys(error).length > 0);

/** The error within a body, wherever this provider puts it. */
function errorIn(body: unknown): unknown {
  const top = Array.isArray(body) ? body[0] : body;
  if (!isObject(top)) return undefined;
  if (isError(top.error)) return top.error;
  if (top.object === 'error') return top;
  const choice = Array.isArray(top.choices) ? top.choices[0] : undefined;
  return (isObject(choice) && choice.error) || undefined;
}

function wordsOf(error: unknown, body: unknown, text: string): string {
  const source = error ?? body;
  const said = isObject(source) ? (source.message ?? source.detail) : source;
  const words = (typeof said === 'string' ? said : text).replace(/\s+/g, ' ').trim();
  return words.replace(/\.$/, '') || 'an empty body';
}

/** The status that an error inside a 200 stands for. */
function innerStatus(error: unknown, text: string): number {
  const code = isObject(error) ? Number(error.code ?? error.status) : Number.NaN;
  if (code >= 400 && code < 600) return code;
  return STATUS_BY_CODE.find(([pattern]) => pattern.test(text))?.[1] ?? 502;
}

function judge(status: number, text: string, message: string): Fault {
  const stop = (kind: FailureKind, fix: string): Fault => ({
    kind,
    status,
    fatal: true,
    message: `${message}. ${fix}`,
  });
  if (status === 402 || (status < 500 && (status === 400 || status === 422 ? QUOTA_IN_400 : QUOTA).test(text))) {
    return stop('provider_quota_exhausted', 'The quota is spent: add credit or wait, then resume');
  }
  if (status !== 429 && OVERFLOW.test(text)) return { kind: 'context_overflow', status: 400, message };
  if ((status === 400 || status === 403) && FILTERED.test(text)) return { kind: 'content_filter', status, message };
  if (status === 401 || (status === 403 && NO_ACCESS.test(text)) || (status === 400 && BAD_KEY.test(text))) {
    return stop('provider_refused', 'The key was refused: check the API key and its access to this model');
  }
  // "Not supported with streaming on /v1/chat/completions" is about the stream, and not the route.
  const wantsOtherApi = OTHER_API.test(text) && !/\bstream/i.test(text);
  if ((status === 400 || status === 404) && wantsOtherApi) return { kind: NO_ROUTE, status, message };
  if ((status === 400 || status === 404) && UNKNOWN_MODEL.test(text)) {
    return stop('provider_refused', 'The model is unknown: check its name');
  }
  if (status === 404 || status === 405 || status === 501) return { kind: NO_ROUTE, status, message };
  if (status < 400) return stop('provider_refused', 'Redirects are not followed: give the final URL');
  if (status === 500 && BAD_ARGUMENTS.test(text)) return { kind: 'provider_refused', status, message };
  if (status === 408 || status === 409 || status === 429 || status >= 500) {
    return { kind: 'provider_unavailable', status, message, retry: true, throttled: status === 429 || status === 503 };
  }
  return { kind: 'provider_refused', status, message };
}

/** Such a reply would overflow the stack of whatever wrote it out. */
export function depthFault(body: unknown): Fault | undefined {
  if (!isTooDeep(body)) return undefined;
  const message = `answered with JSON that nests more than ${LIMITS.depth} levels deep`;
  return { kind: 'reply_too_large', status: 502, message };
}

/**
 * The fault in a reply, whatever its status says; undefined if there is none.
 * `body` is the parsed text, or undefined if that is not JSON.
 */
export function faultIn(reply: HttpReply, body: unknown): Fault | undefined {
  const tooDeep = depthFault(body);
  if (tooDeep) return tooDeep;
  const error = errorIn(body);
  const accepted = reply.status >= 200 && reply.status < 300;
  if (accepted && error === undefined) {
    return isObject(body) ? undefined : malformed('a body that is no JSON object', reply);
  }
  // Only the error is matched against the patterns: the rest of a 200 may hold the model's own words.
  const text = (error === undefined ? reply.text : JSON.stringify(error)).slice(0, 4000);
  const status = accepted ? innerStatus(error, text) : reply.status;
  const shown = accepted ? `${reply.status} with the error ${status}` : status;
  const fault = judge(status, text, `answered ${shown}: ${wordsOf(error, body, reply.text)}`);
  const advice = reply.headers['x-should-retry'];
  const retry = advice === undefined || fault.fatal ? fault.retry : advice === 'true';
  const cut = GATEWAY_GAVE_UP.has(reply.status);
  return retry ? { ...fault, retry, cut, waitMs: retryAfterMs(reply.headers, text) } : { ...fault, retry };
}

/** A 200 that holds no usable generation. */
export function malformed(what: string, reply?: HttpReply): Fault {
  const start = reply ? `: ${reply.text.replace(/\s+/g, ' ').trim() || 'it is empty'}` : '';
  return { kind: 'provider_unavailable', status: 502, retry: true, message: `answered with ${what}${start}` };
}
