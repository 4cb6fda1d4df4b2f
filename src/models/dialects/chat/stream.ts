/** Chat Completions as a stream, written and read. */
import { textOf } from '../../../contract/items.ts';
import { isObject } from '../../../contract/json.ts';
import type { ChatCompletion, ContentPart, Fields } from '../../../contract/wire.ts';
import {
  type Assembler,
  brokenStream,
  dataFrame,
  KEEP_ALIVE_COMMENT,
  type StreamFormat,
  streamError,
} from '../events.ts';
import { isContent, isText } from '../fields.ts';

function framesOf({ choices, usage, ...rest }: ChatCompletion, withUsage: boolean): string[] {
  const { id, created, model } = rest;
  const frame = (fields: Fields): string =>
    dataFrame({ id, created, model, ...fields, object: 'chat.completion.chunk' });
  const frames = choices.flatMap(({ index = 0, message, finish_reason, ...others }) => {
    const tool_calls = message.tool_calls?.map((call, place) => ({ index: place, ...call }));
    const delta = { ...message, role: 'assistant', tool_calls };
    return [
      frame({ ...rest, choices: [{ ...others, index, delta, finish_reason: null }] }),
      frame({ choices: [{ index, delta: {}, finish_reason: finish_reason ?? 'stop' }] }),
    ];
  });
  return [...frames, ...(withUsage ? [frame({ choices: [], usage })] : []), 'data: [DONE]'];
}

/** The format for a request with these `stream_options`. */
export const chatStream = (options: unknown): StreamFormat<ChatCompletion> => ({
  keepAlive: KEEP_ALIVE_COMMENT,
  frames: (whole) => framesOf(whole, isObject(options) && Boolean(options.include_usage)),
  failure: (failure) => dataFrame({ error: streamError(failure) }),
});

type Draft = Record<string, unknown>;

/** Text that comes a piece at a time. Of any other text, such as a name, the last word stands. */
const IN_PIECES = new Set([
  'content',
  'refusal',
  'reasoning_content',
  'reasoning',
  'thinking',
  'text',
  'summary',
  'arguments',
]);
/** Lists whose entries come a piece at a time too. */
const THINKING_LISTS = new Set(['reasoning_details', 'thinking_blocks']);
/** What V8 takes to join one more piece to a string. */
const PIECE_BYTES = 32;

/** The earlier entry that one in a list goes on with, if any. */
function continued(key: string, list: readonly Draft[], entry: Fields): Draft | undefined {
  const last = list.at(-1);
  if (THINKING_LISTS.has(key)) {
    const isOpen = last && last.type === entry.type && last.index === entry.index && !last.signature && !last.data;
    return isOpen ? last : undefined;
  }
  if (key !== 'tool_calls') return undefined;
  const call = entry.index === undefined ? last : list.findLast(({ index }) => index === entry.index);
  // Gemini gives every call the same index, or none, so a new id with a name starts a call.
  const isNew =
    (entry.function as Fields | undefined)?.name && (entry.id ? entry.id !== call?.id : entry.index === undefined);
  return isNew ? undefined : call;
}

/** Adds a delta to a draft, and gives about how many bytes the draft grew by. */
function merge(draft: Draft, delta: Fields): number {
  let grown = 0;
  for (const key in delta) {
    const [value, known] = [delta[key], draft[key]];
    if (value === null || key === '__proto__') continue;
    if (typeof value === 'string' && IN_PIECES.has(key)) {
      draft[key] = `${known ?? ''}${value}`;
      grown += value.length + PIECE_BYTES;
    } else if (Array.isArray(value)) {
      const list = Array.isArray(known) ? known : [];
      draft[key] = list;
      for (const entry of value) {
        const earlier = isObject(entry) ? continued(key, list, entry) : undefined;
        if (!earlier) list.push(entry);
        grown += earlier ? merge(earlier, entry) : JSON.stringify(entry).length;
      }
    } else if (isObject(value) && isObject(known)) grown += merge(known, value);
    else if (value !== '' || known === undefined) {
      draft[key] = value;
      if (known === undefined) grown += key.length + JSON.stringify(value).length;
    }
  }
  return grown;
}

/** Mistral streams its thinking as parts of the content, and then its answer as plain text. */
function withPlainContent(delta: Fields): Fields {
  if (!Array.isArray(delta.content)) return delta;
  const parts = delta.content as ContentPart[];
  const thinking = parts.map((part) => textOf(part.thinking as string | undefined)).join('');
  return { ...delta, content: textOf(parts.filter(isText)), ...(thinking && { thinking }) };
}

/** Puts a completion with one choice together from its chunks. */
export class ChatAssembler implements Assembler {
  readonly #completion: Draft = {};
  readonly #choice: Draft = {};
  readonly #message: Draft = { role: 'assistant' };

  add({ choices, prompt_token_ids, ...rest }: Fields): number {
    // The prompt's ids are whole wherever they come, and some servers repeat them.
    if (prompt_token_ids) this.#completion.prompt_token_ids = prompt_token_ids;
    const grown = merge(this.#completion, rest);
    const choice: unknown = Array.isArray(choices) ? choices[0] : undefined;
    if (!isObject(choice)) return grown;
    const { delta, finish_reason, ...others } = choice;
    if (isObject(delta) && !isContent(delta.content))
      throw brokenStream('a chunk whose content is neither text nor a list of parts');
    // A gateway may close with `stop` after the provider's own last word.
    if (finish_reason && (finish_reason !== 'stop' || !this.#choice.finish_reason))
      this.#choice.finish_reason = finish_reason;
    return grown + merge(this.#choice, others) + (isObject(delta) ? merge(this.#message, withPlainContent(delta)) : 0);
  }

  whole(): Fields | undefined {
    if (!this.#choice.finish_reason && !this.#choice.error) return undefined;
    const calls = this.#message.tool_calls;
    const tool_calls = Array.isArray(calls) ? calls.map((call) => ({ ...call, index: undefined })) : calls;
    return { ...this.#completion, choices: [{ ...this.#choice, message: { ...this.#message, tool_calls } }] };
  }
}
