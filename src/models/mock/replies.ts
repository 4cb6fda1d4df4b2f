import { type Static, Type } from 'typebox';
import { assistantMessage, CUT_OFF, newId, reasoningItem, responseOf, usageOf } from '../../contract/items.ts';
import { AnyObject } from '../../contract/refs.ts';
import type { ChatCompletion, Fields, Item, ModelResponse } from '../../contract/wire.ts';
import { toChatCompletion } from '../dialects/chat/reply.ts';

/** Faults by name. Any HTTP status from 400 on is one too. */
export const FAULTS = [
  'reset',
  'hang',
  'cut',
  'garbage',
  'error_in_200',
  'no_output',
  'overflow',
  'quota',
  'unknown_model',
  'abort',
  'filter',
  'idle_cut',
  'stream_cut',
  'stream_unfinished',
  'stream_error',
  'stream_garbage',
  'stream_hang',
] as const;
export type FaultName = (typeof FAULTS)[number] | number;

/** What the mock does with one request. */
export const MockReply = Type.Partial(
  Type.Object({
    text: Type.String(),
    reasoning: Type.String(),
    tool_calls: Type.Array(Type.Object({ name: Type.String(), arguments: Type.Union([Type.String(), AnyObject()]) })),
    truncated: Type.Boolean(),
    fault: Type.Unsafe<FaultName>(Type.Union([Type.Enum(FAULTS), Type.Integer({ minimum: 400, maximum: 599 })])),
    /** A raw reply, instead of a generation. */
    body: Type.Unknown(),
    status: Type.Integer({ minimum: 200, maximum: 599 }),
    headers: Type.Record(Type.String(), Type.Union([Type.String(), Type.Number()])),
    delay_ms: Type.Number({ minimum: 0 }),
  }),
);
export type MockReply = Static<typeof MockReply>;

export interface MockRequest {
  readonly api: 'responses' | 'chat';
  readonly url: string;
  readonly headers: Fields;
  readonly body: Fields;
  /** The conversation, whichever API it came by. */
  readonly items: readonly Item[];
  /** The text of every item, a line each. */
  readonly text: string;
  /** 1 for a conversation with no assistant turn yet. */
  readonly turn: number;
  /** Aborts when the caller hangs up. */
  readonly signal: AbortSignal;
}

const error = (status: number, message: string, code?: string): MockReply => ({
  status,
  body: { error: { message, code } },
});

/** The status and body of a fault that is a whole HTTP reply. */
export function faultReply(fault: FaultName): MockReply {
  switch (fault) {
    case 'garbage':
      return { body: '<html>Bad gateway</html>' };
    case 'error_in_200':
      return { body: { error: { message: 'the provider failed', code: 502 } } };
    case 'no_output':
      return { body: { id: newId('resp'), choices: [] } };
    case 'overflow':
      return error(400, "This model's maximum context length is 8192 tokens", 'context_length_exceeded');
    case 'quota':
      return error(429, 'You exceeded your current quota', 'insufficient_quota');
    case 'unknown_model':
      return error(404, 'The model does not exist', 'model_not_found');
    default:
      return error(Number(fault), `a scripted ${fault}`);
  }
}

const roughTokens = (text: string): number => Math.ceil(text.length / 4);

function generation(
  request: MockRequest,
  { reasoning, tool_calls = [], truncated, fault, text = fault ? 'This is a scripted reply.' : undefined }: MockReply,
): ModelResponse {
  const calls = tool_calls.map(({ name, arguments: args }): Item => {
    const id = newId('call');
    return {
      type: 'function_call',
      id,
      call_id: id,
      name,
      arguments: typeof args === 'string' ? args : JSON.stringify(args),
    };
  });
  const output = [
    ...(reasoning ? [reasoningItem(reasoning)] : []),
    ...(text === undefined ? [] : [assistantMessage(text)]),
    ...calls,
  ];
  const usage = usageOf(roughTokens(request.text), roughTokens(`${reasoning ?? ''}${text ?? ''}`) + calls.length);
  return responseOf(String(request.body.model ?? 'mock'), output, { usage, ...(truncated && CUT_OFF) });
}

/** Each character is a token, so that a later turn's ids extend an earlier one's. */
const idsOf = (text: string): number[] => Array.from(text, (character) => character.codePointAt(0) as number);

const said = ({ content, tool_calls }: Fields): string =>
  `${content ?? ''}${((tool_calls ?? []) as Fields[]).map((call) => JSON.stringify(call.function)).join('')}\n`;

export function promptIds({ messages }: Fields): number[] {
  return idsOf(`${(messages as Fields[]).map((message) => `${message.role}:${said(message)}`).join('')}assistant:`);
}

/** As vLLM answers a request for token ids. */
function withTokenIds(completion: ChatCompletion, request: MockRequest): ChatCompletion {
  const choices = completion.choices.map((choice) => {
    const token_ids = idsOf(said(choice.message));
    const content = token_ids.map((id) => ({ token: `token_id:${id}`, logprob: -(id % 7) / 4 - 0.25 }));
    return { ...choice, token_ids, logprobs: { content } };
  });
  const prompt_token_ids = promptIds(request.body);
  const [prompt_tokens, completion_tokens] = [prompt_token_ids.length, choices[0]?.token_ids.length ?? 0];
  const usage = { prompt_tokens, completion_tokens, total_tokens: prompt_tokens + completion_tokens };
  return { ...completion, choices, prompt_token_ids, usage };
}

/** A generation in the API that it was asked on. The faults `abort` and `filter` are in how it ends. */
export function wholeReply(request: MockRequest, reply: MockReply): ModelResponse | ChatCompletion {
  const response = generation(request, reply);
  const reason = reply.fault === 'abort' ? 'abort' : reply.fault === 'filter' ? 'content_filter' : undefined;
  if (request.api === 'responses') {
    return reason ? { ...response, status: 'incomplete', incomplete_details: { reason } } : response;
  }
  const completion = toChatCompletion(response);
  if (reason) Object.assign(completion.choices[0] as object, { finish_reason: reason });
  return request.body.return_tokens_as_token_ids ? withTokenIds(completion, request) : completion;
}
