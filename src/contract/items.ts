import { randomUUID } from 'node:crypto';
import { splitThinking } from './thinking.ts';
import type {
  ContentPart,
  FunctionCallItem,
  Item,
  MessageItem,
  ModelResponse,
  ReasoningItem,
  ResponseParams,
  Usage,
} from './wire.ts';

/** A fresh id in OpenAI's style, such as `msg_…`. */
export const newId = (prefix: string): string => `${prefix}_${randomUUID()}`;

export const isMessage = (item: Item): item is MessageItem => item.type === 'message' || item.type === undefined;

export const isFunctionCall = (item: Item): item is FunctionCallItem => item.type === 'function_call';

/** A request's input as items, when it was given as one string too. */
export function inputItems({ input }: ResponseParams): readonly Item[] {
  return typeof input === 'string' ? [{ role: 'user', content: input }] : input;
}

/** The text of a message's content, a refusal included. */
export function textOf(content: string | readonly ContentPart[] | null | undefined): string {
  if (typeof content === 'string') return content;
  if (!content) return '';
  if (content.length === 1) return content[0]?.text ?? content[0]?.refusal ?? '';
  return content.flatMap((part) => part.text ?? part.refusal ?? []).join('\n');
}

/** The text of a reasoning item: the whole of it where the endpoint gave that, else its summary. */
export const reasoningOf = (item: ReasoningItem): string => textOf(item.content?.length ? item.content : item.summary);

/** The last thing that the model said, as it said it. */
export function lastMessage(response: ModelResponse): MessageItem | undefined {
  return response.output.findLast((item): item is MessageItem => isMessage(item) && item.role === 'assistant');
}

/**
 * The text of the model's last message, without its thinking. Empty if it never got past thinking.
 * @example answerOf(responseOf('m', [assistantMessage('<think>6 × 7</think> 42')])) // '42'
 */
export function answerOf(response: ModelResponse): string {
  return splitThinking(textOf(lastMessage(response)?.content)).answer.trim();
}

/** The text of the last user message in a request. */
export function lastUserText(params: ResponseParams): string {
  const message = inputItems(params).findLast((item): item is MessageItem => isMessage(item) && item.role === 'user');
  return textOf(message?.content);
}

/** Whether the reply was cut off, by the token limit or by anything else. */
export const isTruncated = (response: ModelResponse): boolean => Boolean(response.incomplete_details);

export function assistantMessage(text: string): MessageItem {
  const content = [{ type: 'output_text', text, annotations: [] }];
  return { type: 'message', id: newId('msg'), role: 'assistant', status: 'completed', content };
}

export function reasoningItem(text: string): ReasoningItem {
  return { type: 'reasoning', id: newId('rs'), summary: [{ type: 'summary_text', text }] };
}

export function usageOf(input: number, output: number, cached = 0, reasoning = 0): Usage {
  return {
    input_tokens: input,
    output_tokens: output,
    total_tokens: input + output,
    input_tokens_details: { cached_tokens: cached },
    output_tokens_details: { reasoning_tokens: reasoning },
  };
}

export function addUsage(a: Usage | null | undefined, b: Usage | null | undefined): Usage | null {
  if (!a || !b) return a ?? b ?? null;
  const sum = usageOf(
    a.input_tokens + b.input_tokens,
    a.output_tokens + b.output_tokens,
    (a.input_tokens_details?.cached_tokens ?? 0) + (b.input_tokens_details?.cached_tokens ?? 0),
    (a.output_tokens_details?.reasoning_tokens ?? 0) + (b.output_tokens_details?.reasoning_tokens ?? 0),
  );
  const total = a.total_tokens + b.total_tokens;
  return total > sum.total_tokens ? { ...sum, total_tokens: total } : sum;
}

/** The fields of a reply that the token limit cut off. */
export const CUT_OFF = { status: 'incomplete', incomplete_details: { reason: 'max_output_tokens' } } as const;

/** A Response with every field that NeMo Gym and OpenAI's clients require. */
export function responseOf(model: string, output: readonly Item[], rest?: Partial<ModelResponse>): ModelResponse {
  return {
    id: newId('resp'),
    object: 'response',
    created_at: Math.floor(Date.now() / 1000),
    model,
    status: 'completed',
    incomplete_details: null,
    output,
    parallel_tool_calls: true,
    tool_choice: 'auto',
    tools: [],
    usage: null,
    ...rest,
  };
}

/** The model's turns among some items: each run of adjacent items of its own is one. */
export function countTurns(items: readonly Item[]): number {
  const sampled = items.map(
    (item) => item.type !== 'function_call_output' && (item.role ?? 'assistant') === 'assistant',
  );
  return sampled.filter((own, index) => own && !sampled[index - 1]).length;
}
