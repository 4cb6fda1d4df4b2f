import { Failure } from '../contract/failure.ts';
import { CUT_OFF, inputItems } from '../contract/items.ts';
import type { Call } from '../contract/links.ts';
import type {
  ChatChoice,
  ChatCompletion,
  ChatParams,
  Fields,
  ModelResponse,
  ResponseParams,
} from '../contract/wire.ts';
import { Scope } from '../support/abort.ts';
import { BaseUrl } from '../support/http/url.ts';
import { type Api, DIALECTS, hintsAtOtherApi } from './api.ts';
import { type ClientOptions, EndpointClient, type Route } from './client.ts';
import type { MessageStyle } from './dialects/chat/messages.ts';
import { completeChat, fromChatCompletion, toChatCompletion } from './dialects/chat/reply.ts';
import { beyondChat, toChatParams, toResponseParams } from './dialects/chat/request.ts';
import { present, type Warn, warnerOf } from './dialects/fields.ts';
import { asFunctions } from './dialects/responses/functions.ts';
import { completeResponse } from './dialects/responses/reply.ts';
import { type InputStyle, toResponsesRequest } from './dialects/responses/request.ts';
import { NO_ROUTE } from './faults.ts';
import { chatOnlyExtra, type Overlays, withOverlays } from './overlays.ts';
import { continuing } from './prefill.ts';
import { providerAt } from './providers.ts';
import { type Edit, Quirks } from './quirks.ts';
import { ASK_FOR_TOKENS, checkTokenInfo, tokenInfoIn, tokenizeRequest } from './token-ids.ts';

type Body = Record<string, unknown>;

export interface EndpointOptions
  extends Omit<ClientOptions, 'urls'>,
    Overlays,
    Partial<Omit<MessageStyle, 'warn' | 'evenIfEmpty'>>,
    Omit<InputStyle, 'warn'> {
  readonly urls: string | readonly string[];
  readonly query?: Fields;
  /** The API that `api: auto` tries first, unless the provider is known to be better served by Chat. */
  readonly prefer: Api;
  /** The endpoint can continue an assistant message. */
  readonly continues?: boolean;
  /** @deprecated `return_token_ids` is always asked for with token ids. */
  readonly askForIdFields?: boolean;
}

/** No tokenizer packs so many characters into a token, so past this the endpoint has dropped some of the prompt. */
const MOST_CHARACTERS_PER_TOKEN = 12;
/** How often one request is changed to meet a refusal. */
const MOST_REMEDIES = 8;

/** A model behind an OpenAI-compatible endpoint. It serves both APIs, whichever the endpoint has. */
export class EndpointModel {
  readonly #client: EndpointClient;
  readonly #urls: readonly BaseUrl[];
  readonly #routes: Readonly<Record<Api, Route>>;
  readonly #quirks: Quirks;
  readonly #warn: Warn;
  readonly #has: Partial<Record<Api, boolean>> = {};
  /** The calls on Responses that began before the provider was known. */
  readonly #trials = new Set<Scope>();

  constructor(private readonly options: EndpointOptions) {
    this.#urls = [options.urls].flat().map((url) => new BaseUrl(url, options.query));
    this.#client = new EndpointClient({ ...options, urls: this.#urls });
    this.#warn = warnerOf(options.log, options.name);
    const provider = options.provider ?? (options.keyHeader ? 'azure' : providerAt(this.#urls[0]?.hostname ?? ''));
    this.#quirks = new Quirks(provider, Boolean(options.tokenIds), this.#warn);
    const routeOf = (api: Api): Route => ({
      ...DIALECTS[api],
      inspect: (body, reply) => {
        if (!this.#has[api]) this.#quirks.recognise(body, reply.headers);
        return DIALECTS[api].fault(body, options.finish_reasons);
      },
    });
    this.#routes = { responses: routeOf('responses'), chat: routeOf('chat') };
  }

  respond(params: ResponseParams, call: Call): Promise<ModelResponse> {
    const wantsChat = this.#quirks.provider?.prefersChat || chatOnlyExtra(params);
    const prefer = wantsChat && !beyondChat(params) ? 'chat' : this.options.prefer;
    return this.#either(prefer, (api) => {
      if (api === 'chat') return this.#overChat(params, call);
      const isTrial = !this.#has.responses && !this.#quirks.provider && this.options.api === 'auto';
      return isTrial ? this.#tryResponses(params, call) : this.#postResponses(params, call);
    });
  }

  chat(params: ChatParams, call: Call): Promise<ChatCompletion> {
    return this.#either('chat', async (api) =>
      api === 'chat'
        ? this.#postChat(params, call)
        : toChatCompletion(await this.#postResponses(toResponseParams(params, this.#warn), call), this.#warn),
    );
  }

  close(): Promise<void> {
    return this.#client.close();
  }

  /** Runs on the configured API; under `auto`, on the preferred one until the endpoint shows that it lacks it. */
  async #either<T>(prefer: Api, run: (api: Api) => Promise<T>): Promise<T> {
    const { api: chosen } = this.options;
    const other = (api: Api): Api => (api === 'chat' ? 'responses' : 'chat');
    const first = chosen !== 'auto' ? chosen : this.#has[prefer] === false ? other(prefer) : prefer;
    let refusal: Failure | undefined;
    for (let api = first; ; api = other(api)) {
      try {
        const result = await run(api);
        this.#has[api] = true;
        if (api !== first) this.#has[first] ??= false;
        return result;
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        const mayMove = chosen === 'auto' && api === first && !this.#has[api];
        if (mayMove && hintsAtOtherApi(api, error)) refusal = error;
        else if (error.kind !== NO_ROUTE) throw error;
        if (mayMove) continue;
        if (refusal) throw refusal;
        if (this.#has[api]) throw error.with({ kind: 'provider_refused' });
        const url = this.#urls[0] as BaseUrl;
        const guess = /\/v\d/.test(url.prefix) ? '' : ` (did you mean ${url.show('v1')}?)`;
        const fix = `Check the base URL${guess}${chosen === 'auto' ? '' : `, or change api: ${chosen} to api: auto`}`;
        throw error.with({ kind: 'provider_refused', message: `${error.message}. ${fix}`, fatal: true });
      }
    }
  }

  /** If the reply shows a provider whose Responses cannot be trusted, every call so far starts again, on Chat. */
  async #tryResponses(params: ResponseParams, call: Call): Promise<ModelResponse> {
    if (beyondChat(params)) return this.#postResponses(params, call);
    const scope = new Scope(call.signal);
    this.#trials.add(scope);
    const trial = this.#postResponses(params, { ...call, signal: scope.signal }, true);
    await Promise.allSettled([trial]);
    this.#trials.delete(scope);
    scope.end();
    if (!this.#quirks.provider?.hidesOutages) return trial;
    this.#warn(
      'its Responses route can hide an outage, so the first calls are made again on Chat; api: chat spares that',
    );
    for (const other of this.#trials) other.abort(new Failure('cancelled', 'the call is made again on Chat'));
    return this.respond(params, call);
  }

  async #overChat(given: ResponseParams, call: Call): Promise<ModelResponse> {
    const { params, restore } = asFunctions(given);
    const { thinking: configured, tokenIds, developerAsSystem, continues } = this.options;
    const { thinking, evenIfEmpty } = this.#quirks.thinkingStyle(configured, params);
    const chat = toChatParams(params, { thinking, evenIfEmpty, tokenIds, developerAsSystem, warn: this.#warn });
    const post = (request: ChatParams): Promise<ChatCompletion> => this.#postChat(request, call);
    let completion: ChatCompletion;
    try {
      completion = await (continues ? continuing(chat, call.prefill, post) : post(chat));
    } catch (error) {
      if (error instanceof Failure) this.#quirks.noteThinkingRefusal(error);
      const now = this.#quirks.thinkingStyle(configured, params);
      const isMended =
        (error as Failure).kind === 'provider_refused' &&
        (String(now.thinking) !== String(thinking) || now.evenIfEmpty !== evenIfEmpty);
      if (!isMended) throw error;
      return this.#overChat(given, call);
    }
    this.#quirks.noteThinking((completion.choices[0] as ChatChoice).message);
    // A caller whose own code reads think tags asks for the text as it was written.
    const parseTags = configured !== 'tags' && !params.metadata?.keep_think_tags;
    return restore(this.#checked(fromChatCompletion(completion, params, parseTags, this.#warn), params));
  }

  async #postResponses(params: ResponseParams, call: Call, isTrial = false): Promise<ModelResponse> {
    const { name, model, tokenIds, dropReasoning, developerAsSystem, finish_reasons } = this.options;
    const extra = chatOnlyExtra(params);
    if (extra) this.#warn(`${extra} is no field of the Responses API, so it is sent as it is, and may be ignored`);
    const keepIds = this.options.keepIds ?? this.#quirks.provider?.keepIds;
    const style = { tokenIds, dropReasoning, developerAsSystem, keepIds, warn: this.#warn };
    const build = (): Body => withOverlays(toResponsesRequest(params, style), this.options);
    const { reply, sent } = await this.#post('responses', build, call);
    if (!isTrial && this.#quirks.provider?.hidesOutages) {
      this.#warn('its Responses route may call an aborted reply completed; api: chat is safer');
    }
    const response = completeResponse(reply, params, model, finish_reasons);
    if (tokenIds) checkTokenInfo(name, response.output.at(-1) ?? {});
    // Ollama and llama.cpp call a reply "completed" even when the limit cut it off.
    const atLimit = (response.usage?.output_tokens ?? 0) >= Number(sent.max_output_tokens || Number.NaN);
    return this.#checked(atLimit && !response.incomplete_details ? { ...response, ...CUT_OFF } : response, params);
  }

  #chatBody(params: ChatParams): Body {
    const { tokenIds, samplingOverrides } = this.options;
    const { max_tokens, max_completion_tokens, ...body } = withOverlays(present(params), this.options);
    const overridden = samplingOverrides?.max_tokens ?? samplingOverrides?.max_completion_tokens;
    const limit =
      overridden ?? params.max_completion_tokens ?? params.max_tokens ?? max_completion_tokens ?? max_tokens;
    if (limit) body[this.#quirks.limitField] = limit;
    return tokenIds ? Object.assign(body, ASK_FOR_TOKENS) : body;
  }

  async #postChat(params: ChatParams, call: Call): Promise<ChatCompletion> {
    const { name, model, tokenIds, finish_reasons } = this.options;
    const { reply, sent } = await this.#post('chat', () => this.#chatBody(params), call);
    const wasStreamed = reply.object === 'chat.completion.chunk';
    const completion = completeChat(reply, model, finish_reasons);
    const choice = completion.choices[0] as ChatChoice;
    const limit = Number(sent.max_tokens || sent.max_completion_tokens || Number.NaN);
    if ((completion.usage?.completion_tokens ?? 0) >= limit) Object.assign(choice, { finish_reason: 'length' });
    if (!tokenIds) return completion;
    const tokenize = async (): Promise<unknown> => {
      const counted = await this.#client
        .post({ route: 'tokenize' }, tokenizeRequest(sent), call)
        .catch((error: Failure) => {
          throw error.kind === NO_ROUTE ? error.with({ kind: 'token_ids_missing' }) : error;
        });
      return counted.tokens;
    };
    Object.assign(choice.message, await tokenInfoIn(name, completion, tokenize, { wasStreamed, warn: this.#warn }));
    return completion;
  }

  /** Posts, and after a refusal that a change to the request may meet, posts again. */
  async #post(api: Api, build: () => Body, call: Call): Promise<{ reply: Body; sent: Body }> {
    for (const edits: Edit[] = []; ; ) {
      let sent = this.#quirks.trim(build());
      for (const edit of edits) sent = edit(sent);
      try {
        return { reply: await this.#client.post(this.#routes[api], sent, call), sent };
      } catch (error) {
        const edit = error instanceof Failure && edits.length < MOST_REMEDIES && this.#quirks.remedy(sent, error);
        if (!edit) throw error;
        edits.push(edit);
      }
    }
  }

  /** Warns if the endpoint counted far fewer tokens than it was sent, as Ollama does when it drops old turns. */
  #checked(response: ModelResponse, params: ResponseParams): ModelResponse {
    const tokens = response.usage?.input_tokens ?? 0;
    if (tokens < 1000) return response;
    let characters = 0;
    for (const { content } of inputItems(params)) if (typeof content === 'string') characters += content.length;
    if (characters > tokens * MOST_CHARACTERS_PER_TOKEN) {
      this.options.log?.warnOnce(
        `${this.options.name} counts far fewer prompt tokens than it was sent: its context may be too short`,
      );
    }
    return response;
  }
}
