/** Turns the Chat requests of a loop that runs elsewhere into the turns of a seat's conversations. */

import { isDeepStrictEqual } from 'node:util';
import { Failure } from '../contract/failure.ts';
import { reasoningOf, textOf } from '../contract/items.ts';
import { parseOr } from '../contract/json.ts';
import type { Conversation, SeatHandle } from '../contract/seats.ts';
import type {
  ChatChoice,
  ChatCompletion,
  ChatMessage,
  ChatParams,
  ModelResponse,
  ResponseParams,
} from '../contract/wire.ts';
import { foldTurn, toItems } from '../models/dialects/chat/messages.ts';
import { toChatCompletion } from '../models/dialects/chat/reply.ts';
import { toResponseParams } from '../models/dialects/chat/request.ts';
import { present } from '../models/dialects/fields.ts';

/** The Chat fields that `toResponseParams` carries over. */
const CONVERTED = new Set([
  ...['messages', 'tools', 'tool_choice', 'parallel_tool_calls', 'response_format', 'reasoning_effort', 'metadata'],
  ...['temperature', 'top_p', 'max_tokens', 'max_completion_tokens', 'service_tier', 'store', 'user'],
]);

/** A Chat request for a model link. Fields that the Responses API lacks, such as `stop`, go as its extra body. */
export function paramsOf({ model, n, ...chat }: ChatParams): ResponseParams {
  if (n && n > 1) throw new Failure('provider_refused', 'n must be 1: a trace takes one reply a turn', { status: 400 });
  const entries = Object.entries(present(chat));
  const params = toResponseParams(Object.fromEntries(entries.filter(([key]) => CONVERTED.has(key))) as never);
  const extra = entries.filter(([key]) => !CONVERTED.has(key));
  const body = extra.length > 0 && { extra_body: JSON.stringify(Object.fromEntries(extra)) };
  return { ...params, metadata: { ...params.metadata, ...body, keep_think_tags: 'true' } };
}

/** A reply with its text as the model wrote it: think tags stay in place, since a rubric may look for them. */
export function completionOf(reply: ModelResponse): ChatCompletion {
  const completion = toChatCompletion(reply);
  const thought = reply.output.map((item) => (item.type === 'reasoning' ? reasoningOf(item) : '')).join('');
  const message = { ...foldTurn(reply.output, { thinking: [] }), ...(thought && { reasoning_content: thought }) };
  return { ...completion, choices: [{ ...(completion.choices[0] as ChatChoice), message }] };
}

/** What of a message must be the same for it to be the same turn. Clients respell replies as they send them back. */
function gist({ role, content, tool_calls, tool_call_id }: ChatMessage): unknown {
  if (role !== 'assistant') return [role, content, tool_call_id];
  const calls = (tool_calls ?? []).map(({ id, function: called }) => [
    id,
    called?.name,
    parseOr(called?.arguments, called?.arguments),
  ]);
  return [role, textOf(content).trim(), calls];
}

/** One conversation of the outside loop. */
export interface Thread {
  readonly conversation: Conversation;
  readonly session: string | undefined;
  /** The ids of the completions that it was given. */
  readonly replies: string[];
}

interface OpenThread extends Thread {
  readonly settings: object;
  /** The messages so far. Undefined while a reply is awaited. */
  history?: readonly unknown[];
}

/**
 * A request that continues an earlier one is the next turn of that trace, and the model is sent the trace's own items,
 * token ids included. Any other request, such as one whose history was rewritten, starts a new trace.
 */
export class OutsideLoop {
  readonly #threads: OpenThread[] = [];

  /** `overlay` is laid over each request. */
  constructor(
    private readonly seat: SeatHandle,
    private readonly overlay: Partial<ResponseParams> = {},
  ) {}

  get threads(): readonly Thread[] {
    return this.#threads;
  }

  async answer(chat: ChatParams, session?: string): Promise<ChatCompletion> {
    const history = chat.messages.map(gist);
    const thread = this.#threadFor(chat, history, session);
    thread.history = undefined;
    const reply = await thread.conversation.reply();
    // The words by which OpenAI's clients know an overflow.
    if (!reply)
      throw new Failure('context_overflow', "this model's maximum context length is exceeded", { status: 400 });
    const completion = completionOf(reply);
    thread.history = [...history, gist((completion.choices[0] as ChatChoice).message)];
    thread.replies.push(completion.id);
    return completion;
  }

  #threadFor(chat: ChatParams, history: readonly unknown[], session: string | undefined): OpenThread {
    const { input, ...settings } = paramsOf({ ...chat, messages: [] });
    const continued = this.#threads.findLast(
      (thread) =>
        thread.session === session &&
        thread.history?.every((message, index) => isDeepStrictEqual(message, history[index])) &&
        isDeepStrictEqual(thread.settings, settings),
    );
    if (continued) {
      continued.conversation.add(...toItems(chat.messages.slice(continued.history?.length)));
      return continued;
    }
    const metadata = { ...settings.metadata, ...this.overlay.metadata };
    const params = { ...settings, ...present(this.overlay), metadata };
    const conversation = this.seat.start({ ...params, input: toItems(chat.messages) });
    const thread = { conversation, session, settings, replies: [] };
    this.#threads.push(thread);
    return thread;
  }
}
