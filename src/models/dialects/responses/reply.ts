/** Replies from an endpoint that has the Responses API itself. */
import { CUT_OFF, newId } from '../../../contract/items.ts';
import { isObject } from '../../../contract/json.ts';
import type { Fields, ModelResponse, ResponseParams, Usage } from '../../../contract/wire.ts';
import { endingOf, type FinishReasons, incompleteReason, statusFault } from '../../endings.ts';
import { type Fault, malformed } from '../../faults.ts';
import { isContent, usageFrom } from '../fields.ts';

/** What makes an output item unreadable, if anything. */
function itemFlaw(item: unknown): string | undefined {
  if (!isObject(item)) return 'an output item that is no object';
  const { type, content, summary, name } = item;
  if (type === 'function_call') return typeof name === 'string' ? undefined : 'a function call that has no name';
  if (type === 'reasoning')
    return isContent(content) && isContent(summary) ? undefined : 'reasoning whose content is malformed';
  if (type && type !== 'message') return undefined;
  if (!type && content === undefined) return 'an output item that has neither a type nor content';
  return isContent(content) ? undefined : 'a message whose content is neither text nor a list of parts';
}

/** What keeps a Responses reply from being an answer, if anything. */
export function responsesFault(body: Fields, words?: FinishReasons | null): Fault | undefined {
  const { status, output } = body;
  const fault = statusFault(body, words);
  if (fault) return fault;
  if (!Array.isArray(output)) return malformed('no list of output items');
  if (output.length === 0 && !status) return malformed('neither output nor a status');
  for (const item of output) {
    const flaw = itemFlaw(item);
    if (flaw) return malformed(flaw);
  }
  return undefined;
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
      part.type ??= part.refusal ? 'refusal' : 'output_text';
      if (part.type !== 'output_text') continue;
      part.text ??= '';
      part.annotations ??= [];
    }
  }
}

/** Fills in, in place, what lax endpoints leave out and strict clients require. It is for a reply with no fault. */
export function completeResponse(
  body: Record<string, unknown>,
  params: ResponseParams,
  model: string,
  words?: FinishReasons | null,
): ModelResponse {
  body.id ??= newId('resp');
  body.object = 'response';
  body.created_at ??= Math.floor(Date.now() / 1000);
  body.model ??= model;
  body.parallel_tool_calls ??= params.parallel_tool_calls ?? true;
  body.tool_choice ??= params.tool_choice ?? 'auto';
  body.tools ??= params.tools ?? [];
  const output = body.output as Record<string, unknown>[];
  const said = [body.status, incompleteReason(body), output.at(-1)?.status];
  if (said.some((word) => word && endingOf(word, words) === 'truncated')) Object.assign(body, CUT_OFF);
  else Object.assign(body, { status: 'completed', incomplete_details: null });
  for (const item of output) completeItem(item);
  const usage = body.usage as Partial<Usage> | null | undefined;
  if (usage && !(usage.input_tokens_details && usage.output_tokens_details && usage.total_tokens)) {
    body.usage = usageFrom({
      input: usage.input_tokens,
      output: usage.output_tokens,
      total: usage.total_tokens,
      cached: usage.input_tokens_details?.cached_tokens,
      reasoning: usage.output_tokens_details?.reasoning_tokens,
    });
  }
  return body as ModelResponse;
}
