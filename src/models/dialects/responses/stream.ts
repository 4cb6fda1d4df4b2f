/** The Responses API as a stream, written and read. */
import { isMessage } from '../../../contract/items.ts';
import { isObject } from '../../../contract/json.ts';
import type { ContentPart, Fields, Item, ModelResponse } from '../../../contract/wire.ts';
import { type Assembler, KEEP_ALIVE_COMMENT, namedFrame, type StreamFormat, streamError } from '../events.ts';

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

function eventsOf(whole: ModelResponse): Fields[] {
  const begun = { ...whole, status: 'in_progress', output: [], usage: null, incomplete_details: null };
  return [
    { type: 'response.created', response: begun },
    { type: 'response.in_progress', response: begun },
    ...whole.output.flatMap(itemEvents),
    { type: whole.status === 'incomplete' ? 'response.incomplete' : 'response.completed', response: whole },
  ];
}

export const RESPONSES_STREAM: StreamFormat<ModelResponse> = {
  keepAlive: KEEP_ALIVE_COMMENT,
  frames: (whole) => eventsOf(whole).map((event, sequence_number) => namedFrame({ ...event, sequence_number })),
  failure(failure) {
    const error = streamError(failure);
    // The API puts the fields on the event itself, whereas OpenAI's clients raise only for an `error` within it.
    return namedFrame({ ...error, type: 'error', param: null, sequence_number: 0, error });
  },
};

const LAST_EVENT = /^response\.(completed|incomplete|failed|cancelled)$/;

/** The last event holds the whole Response, so the deltas before it are only counted. */
export class ResponseAssembler implements Assembler {
  readonly #items: unknown[] = [];
  #response: Fields | undefined;

  add({ type, item, delta, response }: Fields, size: number): number {
    if (type === 'response.output_item.done') {
      this.#items.push(item);
      return size;
    }
    const status = LAST_EVENT.exec(String(type))?.[1];
    if (!status || !isObject(response)) return typeof delta === 'string' ? delta.length : 0;
    // Some endpoints do not repeat the items.
    const output = Array.isArray(response.output) && response.output.length > 0 ? response.output : this.#items;
    this.#response = { ...response, output, status: status === 'completed' ? (response.status ?? status) : status };
    return size;
  }

  whole(): Fields | undefined {
    return this.#response;
  }
}
