/** Anthropic's Messages API, over the Responses API. */
import type { ServerResponse } from 'node:http';
import { isMessage, newId, reasoningItem, reasoningOf, textOf } from '../../contract/items.ts';
import { isObject, parseOr } from '../../contract/json.ts';
import { Misshapen } from '../../contract/misshapen.ts';
import type { ContentPart, Fields, Item, ModelResponse, ResponseParams, Role } from '../../contract/wire.ts';
import { demand } from '../../support/schema.ts';
import { present } from './fields.ts';
import { sendEvents } from './streaming.ts';

type Content = string | readonly ContentPart[];
type Place = readonly (string | number)[];

interface MessagesRequest extends Fields {
  readonly messages: readonly { readonly role: Role; readonly content: Content }[];
  readonly system?: Content | null;
  readonly tools?: readonly Fields[] | null;
  readonly tool_choice?: Fields | null;
}

export interface AnthropicMessage extends Fields {
  readonly content: readonly ContentPart[];
  readonly usage: Fields;
}

const object = (required: readonly string[], properties: Fields = {}): Fields => ({
  type: 'object',
  required,
  properties,
});
const CONTENT = { type: ['string', 'array'], items: object(['type']) };
const MESSAGE = object(['role', 'content'], { role: { enum: ['user', 'assistant', 'system'] }, content: CONTENT });
const REQUEST_SCHEMA = object(['messages'], {
  messages: { type: 'array', items: MESSAGE },
  system: { ...CONTENT, type: ['string', 'array', 'null'] },
  max_tokens: { type: ['integer', 'null'], minimum: 1 },
  tools: { type: ['array', 'null'], items: object(['name']) },
  tool_choice: { ...object(['type'], { type: { enum: ['auto', 'any', 'tool', 'none'] } }), type: ['object', 'null'] },
});

function partOf(block: ContentPart, loc: Place): ContentPart {
  if (block?.type === 'text') return { type: 'input_text', text: block.text ?? '' };
  if (block?.type !== 'image' || !isObject(block.source)) {
    throw new Misshapen([
      {
        type: 'unsupported',
        loc: [...loc],
        msg: `is a block of type "${block?.type}", which has no form in the Responses API`,
      },
    ]);
  }
  const { url, media_type, data } = block.source;
  return { type: 'input_image', image_url: url ?? `data:${media_type};base64,${data}`, detail: 'auto' };
}

const simplest = (parts: readonly ContentPart[]): Content =>
  parts.every(({ type }) => type === 'input_text') ? textOf(parts) : parts;

/** The item for a block that is not part of a message's own content. */
function itemOf(block: ContentPart, loc: Place): Item | undefined {
  if (block.type === 'thinking') return reasoningItem(String(block.thinking ?? ''));
  if (block.type === 'tool_use') {
    const args = JSON.stringify(block.input ?? {});
    return { type: 'function_call', call_id: String(block.id), name: String(block.name), arguments: args };
  }
  if (block.type !== 'tool_result') return undefined;
  const { content } = block;
  const output = Array.isArray(content) ? simplest(content.map((each) => partOf(each, loc))) : String(content ?? '');
  return { type: 'function_call_output', call_id: String(block.tool_use_id), output };
}

function itemsOf({ role, content }: MessagesRequest['messages'][number], index: number): Item[] {
  if (typeof content === 'string') return [{ role, content }];
  const items: Item[] = [];
  const parts: ContentPart[] = [];
  const flush = (): void => {
    if (parts.length > 0) items.push({ role, content: simplest(parts.splice(0)) });
  };
  for (const [place, block] of content.entries()) {
    if (block.type === 'redacted_thinking') continue;
    const loc = ['messages', index, 'content', place];
    const item = itemOf(block, loc);
    if (item) {
      flush();
      items.push(item);
    } else parts.push(partOf(block, loc));
  }
  flush();
  return items;
}

/** A Messages request as a Responses request. Throws `Misshapen`. */
export function fromMessagesRequest(body: Fields): ResponseParams {
  demand(REQUEST_SCHEMA, body);
  const { messages, system, tools, tool_choice: choice, max_tokens, temperature, top_p } = body as MessagesRequest;
  const named = choice?.type === 'tool' ? { type: 'function', name: choice.name } : undefined;
  return present({
    input: messages.flatMap(itemsOf),
    instructions: textOf(system) || undefined,
    max_output_tokens: max_tokens,
    temperature,
    top_p,
    tools: tools?.map(({ name, description, input_schema }) =>
      present({ type: 'function', name, description, parameters: input_schema ?? { type: 'object' }, strict: false }),
    ),
    tool_choice: named ?? (choice?.type === 'any' ? 'required' : choice?.type),
    parallel_tool_calls: choice?.disable_parallel_tool_use ? false : undefined,
  }) as unknown as ResponseParams;
}

/** Anthropic's input must be an object. Broken arguments are kept as text, so that the tool refuses them. */
function inputOf(args: string): Fields {
  const value = parseOr(args || '{}');
  return isObject(value) ? value : { _raw_arguments: args };
}

function blocksOf(item: Item): ContentPart[] {
  if (item.type === 'reasoning') return [{ type: 'thinking', thinking: reasoningOf(item), signature: '' }];
  if (item.type === 'function_call') {
    return [{ type: 'tool_use', id: item.call_id, name: item.name, input: inputOf(item.arguments) }];
  }
  const text = isMessage(item) ? textOf(item.content) : '';
  return text ? [{ type: 'text', text }] : [];
}

export function toAnthropicMessage(response: ModelResponse, model: unknown): AnthropicMessage {
  const content = response.output.flatMap(blocksOf);
  const cut = response.incomplete_details?.reason;
  const finished = content.some(({ type }) => type === 'tool_use') ? 'tool_use' : 'end_turn';
  const { input_tokens = 0, output_tokens = 0, input_tokens_details } = response.usage ?? {};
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
    usage: { input_tokens: input_tokens - cached, output_tokens, cache_read_input_tokens: cached },
  };
}

/** A block as it opens, and the delta that completes it. */
function halvesOf(block: ContentPart): [Fields, Fields] {
  if (block.type === 'tool_use') {
    return [
      { ...block, input: {} },
      { type: 'input_json_delta', partial_json: JSON.stringify(block.input) },
    ];
  }
  return [
    { ...block, [block.type]: '' },
    { type: `${block.type}_delta`, [block.type]: block[block.type] },
  ];
}

/** Replays a finished message as server-sent events. */
export function streamMessage(response: ServerResponse, whole: AnthropicMessage): void {
  const { content, stop_reason, usage } = whole;
  const begun = { ...whole, content: [], stop_reason: null, usage: { ...usage, output_tokens: 0 } };
  const events: Fields[] = [
    { type: 'message_start', message: begun },
    ...content.map(halvesOf).flatMap(([content_block, delta], index) => [
      { type: 'content_block_start', index, content_block },
      { type: 'content_block_delta', index, delta },
      { type: 'content_block_stop', index },
    ]),
    { type: 'message_delta', delta: { stop_reason, stop_sequence: null }, usage },
    { type: 'message_stop' },
  ];
  sendEvents(
    response,
    events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}`),
  );
}
