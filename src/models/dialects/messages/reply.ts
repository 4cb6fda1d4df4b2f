/** A Response, or a failure, in the shape of Anthropic's Messages API. */
import type { Failure } from '../../../contract/failure.ts';
import { isMessage, newId, reasoningOf, textOf } from '../../../contract/items.ts';
import type { ContentPart, Fields, Item, ModelResponse } from '../../../contract/wire.ts';
import { redact } from '../../../support/secrets.ts';
import { argumentsObject } from '../../tool-arguments.ts';
import { isText, type Warn, warnOfOthers, warnOfParts } from '../fields.ts';

export interface AnthropicMessage extends Fields {
  readonly content: readonly ContentPart[];
  readonly usage: Fields;
}

const TARGET = 'the Messages API';
const ITEM_KEYS = new Set(['type', 'id', 'status', 'role', 'content', 'summary', 'call_id', 'name', 'arguments']);

function blocksOf(item: Item, warn: Warn | undefined): ContentPart[] {
  const { chat_call_fields, chat_message_fields, ...own } = item;
  const fields = { ...own, ...(chat_call_fields as Fields), ...(chat_message_fields as Fields) };
  warnOfOthers(fields, ITEM_KEYS, "a reply's ", TARGET, warn);
  warnOfParts(item, TARGET, warn);
  if (item.type === 'reasoning') return [{ type: 'thinking', thinking: reasoningOf(item), signature: '' }];
  if (item.type === 'function_call') {
    return [{ type: 'tool_use', id: item.call_id, name: item.name, input: argumentsObject(item.arguments) }];
  }
  const parts = isMessage(item) ? item.content : [item];
  for (const part of typeof parts === 'string' ? [] : parts) {
    if (!isText(part)) warn?.(`a reply's ${part.type} has no form in ${TARGET}, and is left out`);
  }
  const text = isMessage(item) ? textOf(item.content) : '';
  return text ? [{ type: 'text', text }] : [];
}

export function toAnthropicMessage(response: ModelResponse, model: unknown, warn?: Warn): AnthropicMessage {
  const content = response.output.flatMap((item) => blocksOf(item, warn));
  const cut = response.incomplete_details?.reason;
  const finished = content.some(({ type }) => type === 'tool_use') ? 'tool_use' : 'end_turn';
  const { input_tokens = 0, output_tokens = 0, total_tokens = 0, input_tokens_details } = response.usage ?? {};
  // Anthropic counts cached tokens apart, where OpenAI counts them within the input.
  const cached = input_tokens_details?.cached_tokens ?? 0;
  return {
    id: newId('msg'),
    type: 'message',
    role: 'assistant',
    model: model ?? response.model,
    content,
    stop_reason: cut ? (cut === 'content_filter' ? 'refusal' : 'max_tokens') : finished,
    stop_sequence: null,
    usage: {
      input_tokens: input_tokens - cached,
      output_tokens: Math.max(output_tokens, total_tokens - input_tokens),
      cache_read_input_tokens: cached,
    },
  };
}

const ERROR_TYPES: Readonly<Record<number, string>> = {
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  503: 'overloaded_error',
  504: 'timeout_error',
  529: 'overloaded_error',
};

/** Anthropic's clients know an overflow by the words that its message begins with. */
export function toAnthropicError({ kind, message }: Failure, status: number): Fields {
  const type = ERROR_TYPES[status] ?? (status < 500 ? 'invalid_request_error' : 'api_error');
  const words = redact(kind === 'context_overflow' ? `prompt is too long: ${message}` : message);
  return { type: 'error', error: { type, message: words } };
}
