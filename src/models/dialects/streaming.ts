/** Replays a finished reply as server-sent events. It is whole first, so a retry or a failure never tears a stream. */
import type { ServerResponse } from 'node:http';
import { isMessage } from '../../contract/items.ts';
import type { ChatCompletion, ContentPart, Fields, Item, ModelResponse } from '../../contract/wire.ts';

export function sendEvents(response: ServerResponse, events: readonly string[]): void {
  response.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-cache' });
  response.end(`${events.join('\n\n')}\n\n`);
}

function partEvents(part: ContentPart, at: Fields): Fields[] {
  const [key, kind] = part.type === 'refusal' ? ['refusal', 'refusal'] : ['text', 'output_text'];
  return [
    { type: 'response.content_part.added', ...at, part: { ...part, [key]: '' } },
    { type: `response.${kind}.delta`, ...at, delta: part[key], logprobs: [] },
    { type: `response.${kind}.done`, ...at, [key]: part[key], logprobs: [] },
    { type: 'response.content_part.done', ...at, part },
  ];
}

function itemEvents(item: Item, output_index: number): Fields[] {
  const at = { item_id: item.id, output_index };
  let opening: Fields = item;
  let middle: Fields[] = [];
  if (item.type === 'function_call') {
    opening = { ...item, arguments: '' };
    middle = [
      { type: 'response.function_call_arguments.delta', ...at, delta: item.arguments },
      { type: 'response.function_call_arguments.done', ...at, name: item.name, arguments: item.arguments },
    ];
  } else if (isMessage(item) && typeof item.content !== 'string') {
    opening = { ...item, content: [] };
    middle = item.content.flatMap((part, content_index) => partEvents(part, { ...at, content_index }));
  }
  return [
    { type: 'response.output_item.added', output_index, item: opening },
    ...middle,
    { type: 'response.output_item.done', output_index, item },
  ];
}

export function streamResponse(response: ServerResponse, whole: ModelResponse): void {
  const begun = { ...whole, status: 'in_progress', output: [], usage: null, incomplete_details: null };
  const events: Fields[] = [
    { type: 'response.created', response: begun },
    { type: 'response.in_progress', response: begun },
    ...whole.output.flatMap(itemEvents),
    { type: whole.status === 'incomplete' ? 'response.incomplete' : 'response.completed', response: whole },
  ];
  const frame = (event: Fields, sequence_number: number): string =>
    `event: ${event.type}\ndata: ${JSON.stringify({ ...event, sequence_number })}`;
  sendEvents(response, events.map(frame));
}

export function streamChat(response: ServerResponse, whole: ChatCompletion, withUsage: boolean): void {
  const { id, created, model, usage } = whole;
  const frame = (choices: readonly Fields[], rest?: Fields): string =>
    `data: ${JSON.stringify({ id, object: 'chat.completion.chunk', created, model, choices, ...rest })}`;
  const frames = whole.choices.flatMap(({ index = 0, message, finish_reason, logprobs }) => {
    const tool_calls = message.tool_calls?.map((call, place) => ({ index: place, ...call }));
    return [
      frame([{ index, delta: { ...message, role: 'assistant', tool_calls }, logprobs, finish_reason: null }]),
      frame([{ index, delta: {}, finish_reason: finish_reason ?? 'stop' }]),
    ];
  });
  sendEvents(response, [...frames, ...(withUsage ? [frame([], { usage })] : []), 'data: [DONE]']);
}
