/** What one endpoint needs done differently: known from its provider, or learnt from its replies and refusals. */
import type { Failure } from '../contract/failure.ts';
import { inputItems, isFunctionCall } from '../contract/items.ts';
import type { ChatMessage, Fields, ResponseParams } from '../contract/wire.ts';
import type { Headers } from '../support/http/http.ts';
import { roomLeft } from './context-room.ts';
import type { MessageStyle, ThinkingStyle } from './dialects/chat/messages.ts';
import type { Warn } from './dialects/fields.ts';
import { withoutItemIds } from './dialects/responses/request.ts';
import { PROVIDERS, type Provider, type ProviderName, providerOf } from './providers.ts';
import { withObjectArguments } from './tool-arguments.ts';

type Body = Record<string, unknown>;
/** A change to one call's request. */
export type Edit = (body: Body) => Body;

/** The remedy has been learnt, so the request only has to be made anew. */
const LEARNT: Edit = (body) => body;
const CHAT_LIMITS = ['max_tokens', 'max_completion_tokens'] as const;
const SAMPLING = ['temperature', 'top_p', 'top_k'];
const THINKING_FIELDS = ['reasoning_content', 'reasoning'];

const UNSUPPORTED =
  /unsupported|not support|unrecognized|unknown (?:field|param|name)|deprecated|not (?:allowed|permitted)|only .{0,30}(?:allowed|supported)|only be set/i;
const NOT_BOTH = /cannot both be|not both/i;
const FOREIGN_ID = /item with id|input\[\d+\]\.id|ID that begins with|\breasoning\b.{0,200}\bid\b/i;
const DEMANDS_THINKING =
  /(?:missing|required).{0,20}reasoning_content|reasoning_content.{0,60}(?:missing|must be|required)/i;

const names = (complaint: string, key: string): boolean => new RegExp(`\\b${key}\\b`).test(complaint);
/** The endpoint's own words, without our name for it and its URL. */
const complaintOf = ({ message }: Failure): string => message.slice(message.indexOf(') answered '));
const isRefusal = ({ kind, fatal }: Failure): boolean => kind === 'provider_refused' && !fatal;

export class Quirks {
  #provider: ProviderName | undefined;
  #limitField: string | undefined;
  readonly #dropped = new Set<string>();
  #takesOneSampler = false;
  /** The field in which it gave thinking beside a tool call. */
  #thinkingField: string | undefined;
  #thinkingBack: 'demanded' | 'refused' | undefined;

  /** With `exactSampling`, as for a trainer, a sampling field is never dropped. */
  constructor(
    provider: ProviderName | undefined,
    private readonly exactSampling: boolean,
    private readonly warn: Warn,
  ) {
    this.#provider = provider;
  }

  get provider(): Provider | undefined {
    return this.#provider && PROVIDERS[this.#provider];
  }

  get limitField(): string {
    return this.#limitField ?? this.provider?.limitField ?? 'max_tokens';
  }

  recognise(reply: Fields, headers: Headers): void {
    this.#provider ??= providerOf(reply, headers);
  }

  /** Takes out of a request, in place, what the endpoint has refused before. */
  trim(body: Body): Body {
    for (const key of this.#dropped) delete body[key];
    if (this.#takesOneSampler && 'temperature' in body) delete body.top_p;
    return body;
  }

  /** A change after which a refused request may be taken, if there is any. */
  remedy(body: Body, failure: Failure): Edit | undefined {
    if (failure.fatal || !failure.status) return undefined;
    const complaint = complaintOf(failure);
    if (failure.kind === 'context_overflow') return this.#lowerLimit(body, complaint, true);
    // A chat template that cannot read a call's arguments may crash, and an unknown id is a 404.
    if (!isRefusal(failure) && failure.status !== 500 && failure.status !== 404) return undefined;
    const lowered = this.#lowerLimit(body, complaint, false);
    if (lowered) return lowered;
    if (this.#learn(body, complaint)) return LEARNT;
    if (FOREIGN_ID.test(complaint) && withoutItemIds(body) !== body) {
      this.warn("it refuses items' ids, so they and earlier thinking are left out");
      return withoutItemIds;
    }
    if (failure.status === 404 || withObjectArguments(body) === body) return undefined;
    this.warn('it refuses tool arguments that are no JSON object, so it is shown them wrapped in one');
    return withObjectArguments;
  }

  /** How earlier thinking goes back on Chat. Unless it is configured, it does where it may be needed: beside calls. */
  thinkingStyle(
    configured: ThinkingStyle | undefined,
    params: ResponseParams,
  ): Pick<MessageStyle, 'thinking' | 'evenIfEmpty'> {
    if (this.#thinkingBack === 'demanded') return { thinking: ['reasoning_content'], evenIfEmpty: true };
    if (configured || this.#thinkingBack === 'refused') return { thinking: configured ?? [] };
    const field = this.#thinkingField;
    return { thinking: this.provider?.thinking ?? (field && inputItems(params).some(isFunctionCall) ? [field] : []) };
  }

  noteThinking(reply: ChatMessage): void {
    if (reply.tool_calls?.length) this.#thinkingField ??= THINKING_FIELDS.find((field) => reply[field]);
  }

  /** Learns from a refusal whether the endpoint demands its thinking back, or will not have it. */
  noteThinkingRefusal(failure: Failure): void {
    if (!isRefusal(failure) || this.#thinkingBack === 'demanded') return;
    const complaint = complaintOf(failure);
    if (DEMANDS_THINKING.test(complaint)) this.#thinkingBack = 'demanded';
    else if (THINKING_FIELDS.some((field) => names(complaint, field))) this.#thinkingBack = 'refused';
  }

  #lowerLimit(body: Body, complaint: string, isOverflow: boolean): Edit | undefined {
    const key = [...CHAT_LIMITS, 'max_output_tokens'].find((each) => body[each]);
    const room = key && roomLeft(complaint, Number(body[key]), isOverflow);
    if (!key || !room) return undefined;
    this.warn('it refuses a token limit that passes the room it has, so such a request is made again with that room');
    return (each) => ({ ...each, [key in each ? key : this.limitField]: room === 'none' ? undefined : room });
  }

  /** Learns which of a request's fields the endpoint will not take. False if the complaint tells of none. */
  #learn(body: Body, complaint: string): boolean {
    const blames = (key: string): boolean => key in body && names(complaint, key);
    if (NOT_BOTH.test(complaint) && blames('temperature') && blames('top_p') && !this.exactSampling) {
      this.warn('it does not take temperature and top_p together, so top_p is left out');
      this.#takesOneSampler = true;
      return true;
    }
    if (!UNSUPPORTED.test(complaint) || names(complaint, 'streaming')) return false;
    const limit = CHAT_LIMITS.find(blames);
    if (limit) {
      // It switches once, so that calls that are refused at the same time do not switch it back.
      this.#limitField ??= CHAT_LIMITS.find((other) => other !== limit);
      return limit !== this.#limitField;
    }
    const key = [...(this.exactSampling ? [] : SAMPLING), 'return_token_ids'].find(blames);
    if (!key) return false;
    if (SAMPLING.includes(key)) this.warn(`it does not take ${key}, so it samples with its own default instead`);
    this.#dropped.add(key);
    return true;
  }
}
