/** Speaks the Responses API over an endpoint that has Chat Completions. */
import { CUT_OFF, inputItems, newId, responseOf, usageOf } from '../../contract/items.ts';
import { isObject } from '../../contract/json.ts';
import type {
  ChatChoice,
  ChatCompletion,
  ChatParams,
  Fields,
  ModelResponse,
  ResponseParams,
} from '../../contract/wire.ts';
import { type MessageStyle, refuse, toMessages, unfoldTurn } from './chat-messages.ts';
import { present } from './fields.ts';

const RESPONSES_ONLY = [
  'previous_response_id',
  'conversation',
  'prompt',
  'max_tool_calls',
  'background',
  'include',
  'context_management',
];

function responseFormat(format: object | undefined): object | undefined {
  const { type, ...schema } = (format ?? {}) as Fields;
  if (type === 'json_schema') return { type, json_schema: present(schema) };
  return type === 'json_object' ? { type } : undefined;
}

export function toChatParams(params: ResponseParams, style: MessageStyle): ChatParams {
  const {
    input,
    instructions,
    max_output_tokens,
    reasoning,
    text,
    tools,
    tool_choice,
    parallel_tool_calls,
    truncation,
    ...rest
  } = params;
  const chat = present(rest);
  for (const key of RESPONSES_ONLY) {
    const value = chat[key];
    if (Array.isArray(value) ? value.length > 0 : value) refuse(key);
    delete chat[key];
  }
  if (truncation === 'auto') refuse('truncation: auto');
  chat.messages = toMessages(inputItems(params), instructions, style);
  if (max_output_tokens) chat.max_tokens = max_output_tokens;
  if (reasoning?.effort) chat.reasoning_effort = reasoning.effort;
  if (text?.verbosity) chat.verbosity = text.verbosity;
  if (chat.top_logprobs) chat.logprobs = true;
  const format = responseFormat(text?.format);
  if (format) chat.response_format = format;
  if (tools?.length) {
    chat.tools = tools.map(({ type, name, description, parameters }) =>
      type === 'function' ? { type, function: present({ name, description, parameters }) } : refuse(`a ${type} tool`),
    );
    const named = isObject(tool_choice) && tool_choice.type === 'function';
    const choice = named ? { type: 'function', function: { name: tool_choice.name } } : tool_choice;
    Object.assign(chat, present({ tool_choice: choice, parallel_tool_calls }));
  }
  return chat as unknown as ChatParams;
}

/** What makes a Chat reply unusable, if anything. */
export function chatFlaw(body: Fields): string | undefined {
  const choice: unknown = Array.isArray(body.choices) ? body.choices[0] : undefined;
  if (!isObject(choice)) return 'no choices';
  if (choice.finish_reason === 'error' || choice.finish_reason === 'abort')
    return `finish_reason ${choice.finish_reason}`;
  return isObject(choice.message) ? undefined : 'a choice that has no message';
}

/** Fills in, in place, what lax endpoints leave out and strict clients require. */
export function completeChat(body: Record<string, unknown>, model: string): ChatCompletion {
  body.id ??= newId('chatcmpl');
  body.object = 'chat.completion';
  body.created ??= Math.floor(Date.now() / 1000);
  body.model ??= model;
  const [choice] = body.choices as [Record<string, unknown> & { message: Record<string, unknown> }];
  choice.index ??= 0;
  choice.finish_reason ??= (choice.message.tool_calls as unknown[] | undefined)?.length ? 'tool_calls' : 'stop';
  choice.message.role ??= 'assistant';
  return body as ChatCompletion;
}

const FILTERED = { status: 'incomplete', incomplete_details: { reason: 'content_filter' } } as const;

export function fromChatCompletion(
  completion: ChatCompletion,
  params: ResponseParams,
  parseTags: boolean,
): ModelResponse {
  const { message, finish_reason } = completion.choices[0] as ChatChoice;
  const { usage } = completion;
  return responseOf(completion.model, unfoldTurn(message, parseTags), {
    ...(finish_reason === 'length' ? CUT_OFF : finish_reason === 'content_filter' && FILTERED),
    ...present({
      tools: params.tools,
      tool_choice: params.tool_choice,
      parallel_tool_calls: params.parallel_tool_calls,
    }),
    usage: usage
      ? usageOf(
          usage.prompt_tokens ?? 0,
          usage.completion_tokens ?? 0,
          usage.prompt_tokens_details?.cached_tokens ?? 0,
          usage.completion_tokens_details?.reasoning_tokens ?? 0,
        )
      : null,
  });
}
