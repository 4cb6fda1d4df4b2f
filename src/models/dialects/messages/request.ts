/** A request to Anthropic's Messages API, as a Responses request. */
import { reasoningItem, textOf } from '../../../contract/items.ts';
import { isObject, stringifyJson } from '../../../contract/json.ts';
import { Misshapen } from '../../../contract/misshapen.ts';
import type { ContentPart, Fields, Item, ResponseParams, Role } from '../../../contract/wire.ts';
import { demand } from '../../../support/schema.ts';
import { isSet, present, type Warn, warnOfOthers } from '../fields.ts';

type Content = string | readonly ContentPart[];
type Place = readonly (string | number)[];

interface MessagesRequest extends Fields {
  readonly messages: readonly { readonly role: Role; readonly content: Content }[];
  readonly system?: Content | null;
  readonly tools?: readonly Fields[] | null;
  readonly tool_choice?: Fields | null;
  readonly thinking?: Fields | null;
  readonly output_config?: Fields | null;
}

const object = (required: readonly string[], properties: Fields = {}): Fields => ({
  type: 'object',
  required,
  properties,
});
const CONTENT = { type: ['string', 'array'], items: object(['type'], { text: { type: ['string', 'null'] } }) };
const MESSAGE = object(['role', 'content'], { role: { enum: ['user', 'assistant', 'system'] }, content: CONTENT });
const REQUEST_SCHEMA = object(['messages'], {
  messages: { type: 'array', items: MESSAGE },
  system: { ...CONTENT, type: ['string', 'array', 'null'] },
  max_tokens: { type: ['integer', 'null'], minimum: 1 },
  stop_sequences: { type: ['array', 'null'], items: { type: 'string' } },
  thinking: { ...object(['type']), type: ['object', 'null'] },
  output_config: { type: ['object', 'null'] },
  tools: { type: ['array', 'null'], items: object(['name']) },
  tool_choice: { ...object(['type'], { type: { enum: ['auto', 'any', 'tool', 'none'] } }), type: ['object', 'null'] },
});

const TARGET = "the model's API";
/** What is carried over, at each level of a request. */
const REQUEST_KEYS = new Set([
  ...['model', 'stream', 'messages', 'system', 'max_tokens', 'temperature', 'top_p', 'top_k', 'stop_sequences'],
  ...['tools', 'tool_choice', 'thinking', 'output_config'],
]);
const BLOCK_KEYS = new Set(['type', 'text', 'source', 'thinking', 'id', 'name', 'input', 'tool_use_id', 'content']);
const MESSAGE_KEYS = new Set(['role', 'content']);
const TOOL_KEYS = new Set(['type', 'name', 'description', 'input_schema', 'strict']);
const THINKING_KEYS = new Set(['type', 'budget_tokens']);
const OUTPUT_KEYS = new Set(['effort', 'format']);

/** About what an image costs on Anthropic's models, once it is scaled down. */
const IMAGE_TOKENS = 1600;
const BYTES_PER_TOKEN = 4;

function refuse(loc: Place, what: string): never {
  throw new Misshapen([
    { type: 'unsupported', loc: [...loc], msg: `is ${what}, which has no form in the Responses API` },
  ]);
}

function partOf(block: ContentPart, loc: Place, warn: Warn | undefined): ContentPart {
  warnOfOthers(block, BLOCK_KEYS, "a block's ", TARGET, warn);
  if (block?.type === 'text') return { type: 'input_text', text: block.text ?? '' };
  if (block?.type !== 'image' || !isObject(block.source)) refuse(loc, `a block of type "${block?.type}"`);
  const { type, url, media_type, data } = block.source;
  if (!url && !data) refuse(loc, `an image from a source of type "${type}"`);
  return { type: 'input_image', image_url: url ?? `data:${media_type};base64,${data}`, detail: 'auto' };
}

/** Plain text where that is all there is. */
const simplest = (parts: readonly ContentPart[]): Content =>
  parts.every(({ type }) => type === 'input_text') ? textOf(parts) : parts;

function contentOf(content: unknown, loc: Place, warn: Warn | undefined): Content {
  if (Array.isArray(content)) return simplest(content.map((block) => partOf(block, loc, warn)));
  return isObject(content) ? refuse(loc, 'content that is neither text nor a list') : String(content ?? '');
}

/** The item for a block that is not part of a message's own content. */
function itemOf(block: ContentPart, loc: Place, warn: Warn | undefined): Item | undefined {
  if (block.type === 'thinking') return reasoningItem(String(block.thinking ?? ''));
  if (block.type === 'tool_use') {
    const args = stringifyJson(block.input ?? {});
    return { type: 'function_call', call_id: String(block.id), name: String(block.name), arguments: args };
  }
  if (block.type !== 'tool_result') return undefined;
  return {
    type: 'function_call_output',
    call_id: String(block.tool_use_id),
    output: contentOf(block.content, loc, warn),
  };
}

function itemsOf(
  { role, content }: MessagesRequest['messages'][number],
  index: number,
  warn: Warn | undefined,
): Item[] {
  if (typeof content === 'string') return [{ role, content }];
  const items: Item[] = [];
  const parts: ContentPart[] = [];
  const flush = (): void => {
    if (parts.length > 0) items.push({ role, content: simplest(parts.splice(0)) });
  };
  for (const [place, block] of content.entries()) {
    if (block.type === 'redacted_thinking') {
      warn?.(`a redacted_thinking block has no form in ${TARGET}, and is left out`);
      continue;
    }
    const loc = ['messages', index, 'content', place];
    const item = itemOf(block, loc, warn);
    if (item) {
      warnOfOthers(block, BLOCK_KEYS, "a block's ", TARGET, warn);
      flush();
      items.push(item);
    } else parts.push(partOf(block, loc, warn));
  }
  flush();
  return items;
}

function toolOf(tool: Fields, index: number, warn: Warn | undefined): Fields {
  const { type, name, description, input_schema, strict } = tool;
  if (type && type !== 'custom') refuse(['tools', index], `Anthropic's own tool "${type}"`);
  warnOfOthers(tool, TOOL_KEYS, "a tool's ", TARGET, warn);
  const parameters = input_schema ?? { type: 'object' };
  return present({ type: 'function', name, description, parameters, strict: strict ?? false });
}

/** OpenAI's APIs have levels of effort, and no budget of tokens. */
function effortOf({ thinking, output_config }: MessagesRequest, warn: Warn | undefined): unknown {
  warnOfOthers(thinking, THINKING_KEYS, 'thinking.', TARGET, warn);
  if (thinking?.type === 'disabled') return 'none';
  if (thinking?.type === 'enabled') {
    warn?.('thinking.budget_tokens is sent as a level of effort, and is no limit');
    const budget = Number(thinking.budget_tokens);
    return output_config?.effort ?? (budget < 4096 ? 'low' : budget >= 16_384 ? 'high' : 'medium');
  }
  if (thinking && !output_config?.effort)
    warn?.(`under thinking.type ${thinking.type}, the model thinks as it does by default`);
  return output_config?.effort;
}

/** Throws `Misshapen`. What only Chat Completions has a field for goes as the extra body. */
export function fromMessagesRequest(body: Fields, warn?: Warn): ResponseParams {
  demand(REQUEST_SCHEMA, body);
  const request = body as MessagesRequest;
  const { messages, system, tools, tool_choice: choice, output_config, stop_sequences, top_k } = request;
  warnOfOthers(request, REQUEST_KEYS, '', TARGET, warn);
  for (const message of messages) warnOfOthers(message, MESSAGE_KEYS, "a message's ", TARGET, warn);
  warnOfOthers(output_config, OUTPUT_KEYS, 'output_config.', TARGET, warn);
  const instructions = contentOf(system, ['system'], warn);
  if (typeof instructions !== 'string') refuse(['system'], 'more than text');
  const named = choice?.type === 'tool' ? { type: 'function', name: choice.name } : undefined;
  const effort = effortOf(request, warn);
  const extra = present({ stop: isSet(stop_sequences) ? stop_sequences : undefined, top_k });
  return present({
    input: messages.flatMap((message, index) => itemsOf(message, index, warn)),
    instructions: instructions || undefined,
    max_output_tokens: request.max_tokens,
    temperature: request.temperature,
    top_p: request.top_p,
    tools: tools?.map((tool, index) => toolOf(tool, index, warn)),
    tool_choice: named ?? (choice?.type === 'any' ? 'required' : choice?.type),
    parallel_tool_calls: choice?.disable_parallel_tool_use ? false : undefined,
    reasoning: effort ? { effort } : undefined,
    text: isObject(output_config?.format) ? { format: { name: 'output', ...output_config.format } } : undefined,
    metadata: Object.keys(extra).length > 0 ? { extra_body: stringifyJson(extra) } : undefined,
  }) as unknown as ResponseParams;
}

/** An estimate of a request's input tokens, for `count_tokens`. No model is asked. Throws `Misshapen`. */
export function estimateTokens(body: Fields): number {
  const { input, instructions, tools } = fromMessagesRequest(body);
  const sizeOf = (value: unknown): number => {
    if (typeof value === 'string') return Buffer.byteLength(value) / BYTES_PER_TOKEN;
    if (typeof value !== 'object' || value === null) return 0;
    if ((value as Fields).type === 'input_image') return IMAGE_TOKENS;
    return Object.values(value).reduce<number>((sum, child) => sum + sizeOf(child), 0);
  };
  return Math.max(1, Math.ceil(sizeOf([input, instructions, tools && stringifyJson(tools)])));
}
