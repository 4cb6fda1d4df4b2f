/** A harness's request in any of three dialects as one kind of question, and the answer in that dialect. */
import type { Failure } from '../../contract/failure.ts';
import { inputItems } from '../../contract/items.ts';
import { stringifyJson } from '../../contract/json.ts';
import { Misshapen } from '../../contract/misshapen.ts';
import { CHAT_PARAMS_SCHEMA, OPEN_PARAMS_SCHEMA } from '../../contract/schemas.ts';
import type { ChatParams, Fields, Item, ModelResponse, ResponseParams } from '../../contract/wire.ts';
import { toChatCompletion } from '../../models/dialects/chat/reply.ts';
import { toResponseParams } from '../../models/dialects/chat/request.ts';
import { chatStream } from '../../models/dialects/chat/stream.ts';
import { type StreamFormat, streamError } from '../../models/dialects/events.ts';
import { isSet, present } from '../../models/dialects/fields.ts';
import { toAnthropicError, toAnthropicMessage } from '../../models/dialects/messages/reply.ts';
import { fromMessagesRequest } from '../../models/dialects/messages/request.ts';
import { MESSAGES_STREAM } from '../../models/dialects/messages/stream.ts';
import { asFunctions } from '../../models/dialects/responses/functions.ts';
import { RESPONSES_STREAM } from '../../models/dialects/responses/stream.ts';
import type { DoorReply } from '../../sandbox/workspace/door.ts';
import { demand } from '../../support/schema.ts';

export type Answer = Omit<DoorReply, 'id'>;

/** What a harness decides about a call. The model and its sampling are the seat's. */
export interface Asked
  extends Pick<ResponseParams, 'instructions' | 'tools' | 'tool_choice' | 'parallel_tool_calls' | 'text' | 'metadata'> {
  readonly input: readonly Item[];
}

export interface Question {
  readonly asked: Asked;
  answer(reply: ModelResponse): Answer;
}

export const jsonAnswer = (body: unknown, status = 200): Answer => ({
  status,
  type: 'application/json',
  body: stringifyJson(body),
});

/** In a shape that the clients of all three dialects read. */
export function errorAnswer(failure: Failure, path: string): Answer {
  const status = failure.status ?? 400;
  return jsonAnswer(
    path.endsWith('/messages') ? toAnthropicError(failure, status) : { error: streamError(failure) },
    status,
  );
}

function answerIn<T>(format: StreamFormat<T>, whole: T, { stream }: Fields): Answer {
  return stream
    ? { status: 200, type: 'text/event-stream', body: `${format.frames(whole).join('\n\n')}\n\n` }
    : jsonAnswer(whole);
}

/** A tool that the provider would run, such as a web search, is left out: there is no network. */
function askedIn(params: ResponseParams, stop?: unknown): Asked {
  const { instructions, tool_choice, parallel_tool_calls, text } = params;
  const tools = params.tools?.filter(({ type }) => type === 'function').map(({ defer_loading, ...tool }) => tool);
  return present({
    input: inputItems(params),
    instructions,
    ...(tools?.length && { tools, tool_choice, parallel_tool_calls }),
    text: text?.format && { format: text.format },
    metadata: isSet(stop) ? { extra_body: stringifyJson({ stop }) } : undefined,
  }) as unknown as Asked;
}

function chat(body: Fields): Question {
  demand(CHAT_PARAMS_SCHEMA, body);
  if (Number(body.n) > 1)
    throw new Misshapen([{ type: 'maximum', loc: ['n'], msg: 'must be 1: a trace takes one reply a turn' }]);
  const { stop, logit_bias, frequency_penalty, presence_penalty, ...rest } = body as unknown as ChatParams;
  return {
    asked: askedIn(toResponseParams(rest), stop),
    answer: (reply) => answerIn(chatStream(body.stream_options), toChatCompletion(reply), body),
  };
}

function responses(body: Fields): Question {
  demand(OPEN_PARAMS_SCHEMA, body);
  const stored = ['previous_response_id', 'conversation'].find((key) => isSet(body[key]));
  if (stored)
    throw new Misshapen([{ type: 'unsupported', loc: [stored], msg: 'is not kept; send the whole conversation' }]);
  const { params, restore } = asFunctions(body as unknown as ResponseParams);
  return { asked: askedIn(params), answer: (reply) => answerIn(RESPONSES_STREAM, restore(reply), body) };
}

function messages(body: Fields): Question {
  return {
    asked: askedIn(fromMessagesRequest(body), body.stop_sequences),
    answer: (reply) => answerIn(MESSAGES_STREAM, toAnthropicMessage(reply, body.model), body),
  };
}

/** By route. Each throws `Misshapen`. */
export const DIALECTS: ReadonlyMap<string, (body: Fields) => Question> = new Map([
  ['/v1/chat/completions', chat],
  ['/v1/responses', responses],
  ['/v1/messages', messages],
]);
