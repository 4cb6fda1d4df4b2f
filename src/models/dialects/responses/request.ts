/** Requests to an endpoint that has the Responses API itself. */
import type { Fields, Item, ResponseParams } from '../../../contract/wire.ts';
import { present, type Warn, withLatestTokenIds } from '../fields.ts';

export interface InputStyle {
  readonly dropReasoning?: boolean;
  readonly tokenIds?: boolean;
  readonly developerAsSystem?: boolean;
  /** The endpoint looks no item up by its id, and may demand one on each, as vLLM does. */
  readonly keepIds?: boolean;
  readonly warn?: Warn;
}

/** As `newId` writes them. */
const OUR_ID = /^[a-z]+_[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/;

/** OpenAI checks the form of an item's id and looks it up, so it refuses any that it did not give. */
const isMadeUp = ({ id, call_id }: Item): boolean => typeof id === 'string' && (id === call_id || OUR_ID.test(id));

function itemToSend(item: Item, style: InputStyle): Item {
  const renamed = style.developerAsSystem && item.role === 'developer';
  if (item.type === undefined && item.role !== 'assistant' && !renamed) return item;
  const { chat_call_fields, chat_message_fields, id, ...sent } = present(item);
  for (const key of Object.keys({ ...(chat_call_fields as object), ...(chat_message_fields as object) })) {
    style.warn?.(`a Chat message's ${key} has no form in the Responses API, and is left out`);
  }
  if (id && (style.keepIds || !isMadeUp(item))) sent.id = id;
  // llama.cpp refuses an assistant message that has no type.
  sent.type ??= 'message';
  if (renamed) sent.role = 'system';
  if (style.tokenIds) return sent as Item;
  const { prompt_token_ids, generation_token_ids, generation_log_probs, routed_experts, ...plain } = sent;
  return plain as Item;
}

export function toResponsesRequest(params: ResponseParams, style: InputStyle): Record<string, unknown> {
  const request = present(params);
  if (typeof params.input !== 'string') {
    const items = style.dropReasoning ? params.input.filter(({ type }) => type !== 'reasoning') : params.input;
    request.input = withLatestTokenIds(items).map((item) => itemToSend(item, style));
  }
  return request;
}

/**
 * For an endpoint that refuses ids which it did not give: the request without any, or the request itself if there is
 * nothing to take out. Reasoning goes too, unless it is encrypted, since the endpoint would look it up by its id.
 */
export function withoutItemIds(body: Record<string, unknown>): Record<string, unknown> {
  const items: Fields[] = Array.isArray(body.input) ? body.input : [];
  const kept = items.filter((item) => item.type !== 'reasoning' || item.encrypted_content);
  const hasId = ({ id, type }: Fields): boolean => id !== undefined && (type === 'message' || type === 'function_call');
  if (kept.length === items.length && !kept.some(hasId)) return body;
  return { ...body, input: kept.map((item) => (hasId(item) ? { ...item, id: undefined } : item)) };
}
