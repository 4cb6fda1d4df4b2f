/** Requests to, and replies from, an endpoint that has the Responses API itself. */
import { newId, usageOf } from '../../contract/items.ts';
import { isObject } from '../../contract/json.ts';
import type { Fields, Item, ModelResponse, ResponseParams, Usage } from '../../contract/wire.ts';
import { present } from './fields.ts';

export interface InputStyle {
  readonly dropReasoning?: boolean;
  readonly tokenIds?: boolean;
  readonly developerAsSystem?: boolean;
}

function itemToSend(item: Item, style: InputStyle): Item {
  const renamed = style.developerAsSystem && item.role === 'developer';
  if (item.type === undefined && item.role !== 'assistant' && !renamed) return item;
  const { chat_call_fields, chat_message_fields, ...sent } = present(item);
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
    request.input = items.map((item) => itemToSend(item, style));
  }
  return request;
}

const UNFINISHED = new Set<unknown>(['failed', 'cancelled', 'queued', 'in_progress']);

/** What makes a Responses reply unusable, if anything. */
export function responsesFlaw({ status, output }: Fields): string | undefined {
  if (UNFINISHED.has(status)) return `status ${status}`;
  return Array.isArray(output) && output.every(isObject) ? undefined : 'no list of output items';
}

function completeItem(item: Record<string, unknown>): void {
  item.type ??= 'message';
  if (item.type === 'function_call') {
    item.call_id ??= item.id ?? newId('call');
    if (typeof item.arguments !== 'string') item.arguments = JSON.stringify(item.arguments ?? {});
  } else if (item.type === 'reasoning') {
    item.id ??= newId('rs');
    item.summary ??= [];
  } else if (item.type === 'message') {
    item.id ??= newId('msg');
    item.role ??= 'assistant';
    item.status ??= 'completed';
    if (!Array.isArray(item.content)) item.content = [{ type: 'output_text', text: item.content ?? '' }];
    for (const part of item.content as Record<string, unknown>[]) {
      if (part?.type !== 'output_text') continue;
      part.text ??= '';
      part.annotations ??= [];
    }
  }
}

/** Fills in, in place, what lax endpoints leave out and strict clients require. */
export function completeResponse(body: Record<string, unknown>, params: ResponseParams, model: string): ModelResponse {
  body.id ??= newId('resp');
  body.object = 'response';
  body.created_at ??= Math.floor(Date.now() / 1000);
  body.model ??= model;
  body.parallel_tool_calls ??= params.parallel_tool_calls ?? true;
  body.tool_choice ??= params.tool_choice ?? 'auto';
  body.tools ??= params.tools ?? [];
  // Some endpoints send the details of a whole reply too, with no reason in them.
  if (body.incomplete_details && !(body.incomplete_details as Fields).reason) body.incomplete_details = null;
  if (body.status === 'incomplete') body.incomplete_details ??= { reason: 'max_output_tokens' };
  for (const item of body.output as Record<string, unknown>[]) completeItem(item);
  const usage = body.usage as Partial<Usage> | null | undefined;
  if (usage && !(usage.input_tokens_details && usage.output_tokens_details && usage.total_tokens)) {
    const [cached, reasoning] = [
      usage.input_tokens_details?.cached_tokens,
      usage.output_tokens_details?.reasoning_tokens,
    ];
    body.usage = usageOf(usage.input_tokens ?? 0, usage.output_tokens ?? 0, cached ?? 0, reasoning ?? 0);
  }
  return body as ModelResponse;
}
