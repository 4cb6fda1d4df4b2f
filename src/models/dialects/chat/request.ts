/** A Responses request as a Chat request, and back. */
import { Failure } from '../../../contract/failure.ts';
import { inputItems } from '../../../contract/items.ts';
import { isObject } from '../../../contract/json.ts';
import type { ChatParams, Fields, ResponseParams, ToolSpec } from '../../../contract/wire.ts';
import { isSet, present, type Warn, warnOfOthers } from '../fields.ts';
import { CHAT, type MessageStyle, RESPONSES, refuse, toItems, toMessages } from './messages.ts';

const RESPONSES_ONLY = [
  'previous_response_id',
  'conversation',
  'prompt',
  'max_tool_calls',
  'background',
  'include',
  'context_management',
] as const;
const CHAT_ITEMS = new Set([undefined, 'message', 'reasoning', 'function_call', 'function_call_output']);
const REASONING_KEYS = new Set(['effort']);
const TOOL_KEYS = new Set(['type', 'function']);
const TEXT_KEYS = new Set(['format', 'verbosity']);

/** The first thing in a request that Chat Completions has no form for, if any. */
export function beyondChat(params: ResponseParams): string | undefined {
  const key = RESPONSES_ONLY.find((each) => isSet(params[each as keyof ResponseParams]));
  if (key) return key;
  if (params.truncation === 'auto') return 'truncation: auto';
  const tool = params.tools?.find(({ type }) => type !== 'function');
  if (tool) return `a ${tool.type} tool`;
  const item = inputItems(params).find(({ type }) => !CHAT_ITEMS.has(type));
  return item && `an input item of type ${item.type}`;
}

function responseFormat(format: object | undefined): object | undefined {
  const { type = 'text', ...schema } = (format ?? {}) as Fields;
  if (type === 'json_schema') return { type, json_schema: present(schema) };
  return type === 'text' ? undefined : format;
}

/** On Chat a tool is not strict unless it says so. */
const toolForChat = ({ type, strict, ...rest }: ToolSpec): Fields => ({
  type,
  function: present({ ...rest, strict: strict || undefined }),
});

export function toChatParams(params: ResponseParams, style: MessageStyle): ChatParams {
  // A Chat endpoint has no encrypted reasoning to include, so nothing is lost.
  const asksForNothing = params.include?.every((what) => what === 'reasoning.encrypted_content');
  const beyond = beyondChat(asksForNothing ? { ...params, include: null } : params);
  if (beyond) refuse(beyond);
  const { input, instructions, max_output_tokens, reasoning, text, truncation, ...withTools } = params;
  const { tools, tool_choice, parallel_tool_calls, ...rest } = withTools;
  const chat = present(rest);
  for (const key of RESPONSES_ONLY) if (key in chat) delete chat[key];
  warnOfOthers(reasoning, REASONING_KEYS, 'reasoning.', CHAT, style.warn);
  warnOfOthers(text, TEXT_KEYS, 'text.', CHAT, style.warn);
  chat.messages = toMessages(inputItems(params), instructions, style);
  if (max_output_tokens) chat.max_tokens = max_output_tokens;
  if (reasoning?.effort) chat.reasoning_effort = reasoning.effort;
  if (text?.verbosity) chat.verbosity = text.verbosity;
  if (chat.top_logprobs) chat.logprobs = true;
  const format = responseFormat(text?.format);
  if (format) chat.response_format = format;
  if (tools?.length) {
    chat.tools = tools.map(toolForChat);
    const named = isObject(tool_choice) && tool_choice.type === 'function';
    const choice = named ? { type: 'function', function: { name: tool_choice.name } } : tool_choice;
    Object.assign(chat, present({ tool_choice: choice, parallel_tool_calls }));
  } else if (tool_choice && tool_choice !== 'auto' && tool_choice !== 'none') {
    style.warn?.('tool_choice is left out, since there are no tools');
  }
  return chat as unknown as ChatParams;
}

const SHARED = [
  ...['temperature', 'top_p', 'top_logprobs', 'metadata', 'parallel_tool_calls', 'service_tier', 'store', 'user'],
  ...['prompt_cache_key', 'prompt_cache_retention', 'safety_identifier'],
];
/** These change what is sampled, so they are refused rather than dropped. */
const CHAT_ONLY = ['stop', 'logit_bias', 'frequency_penalty', 'presence_penalty', 'audio', 'functions'] as const;
const CARRIED = new Set([
  ...['model', 'messages', 'max_tokens', 'max_completion_tokens', 'reasoning_effort', 'response_format', 'verbosity'],
  ...['tools', 'tool_choice', ...SHARED, ...CHAT_ONLY],
]);

export function toResponseParams(chat: ChatParams, warn?: Warn): ResponseParams {
  const lacking = CHAT_ONLY.find((key) => isSet(chat[key]) && chat[key] !== 0);
  if (lacking) {
    const message = `${lacking} has no counterpart in the Responses API, which this model speaks; remove it`;
    throw new Failure('provider_refused', message, { status: 400 });
  }
  warnOfOthers(chat, CARRIED, '', RESPONSES, warn);
  for (const tool of chat.tools ?? []) {
    if (tool.type === 'function') warnOfOthers(tool, TOOL_KEYS, "a tool's ", RESPONSES, warn);
  }
  const { tool_choice: choice, response_format: given, verbosity } = chat;
  const format = given?.type === 'json_schema' ? { type: given.type, ...given.json_schema } : given;
  return present({
    ...Object.fromEntries(SHARED.map((key) => [key, chat[key as keyof ChatParams]])),
    input: toItems(chat.messages, warn),
    max_output_tokens: chat.max_completion_tokens ?? chat.max_tokens,
    reasoning: chat.reasoning_effort && { effort: chat.reasoning_effort },
    text: (format ?? verbosity) && present({ format, verbosity }),
    tools: chat.tools?.map((tool) =>
      tool.type === 'function' ? { type: 'function', strict: false, parameters: {}, ...tool.function } : tool,
    ),
    tool_choice:
      typeof choice === 'object' && choice?.type === 'function' ? { type: 'function', ...choice.function } : choice,
  }) as unknown as ResponseParams;
}
