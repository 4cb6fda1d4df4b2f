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
import { BaseUrl } from '../support/http/url.ts';
import { type Api, flawIn, hintsAtOtherApi } from './api.ts';
import { type ClientOptions, EndpointClient } from './client.ts';
import type { MessageStyle } from './dialects/chat-messages.ts';
import { present } from './dialects/fields.ts';
import { completeChat, fromChatCompletion, toChatParams } from './dialects/over-chat.ts';
import { toChatCompletion, toResponseParams } from './dialects/over-responses.ts';
import { completeResponse, type InputStyle, toResponsesRequest } from './dialects/responses.ts';
import { NO_ROUTE } from './faults.ts';
import { type Overlays, withOverlays } from './overlays.ts';
import { continuing } from './prefill.ts';
import { ASK_FOR_TOKENS, checkTokenInfo, tokenInfoIn } from './token-ids.ts';

type Body = Record<string, unknown>;

export interface EndpointOptions extends Omit<ClientOptions, 'urls'>, Overlays, MessageStyle, InputStyle {
  readonly urls: string | readonly string[];
  readonly query?: Fields;
  /** The API that `api: auto` tries first. */
  readonly prefer: Api;
  /** The endpoint can continue an assistant message. */
  readonly continues?: boolean;
  /** Ask vLLM or SGLang for `return_token_ids` too. */
  readonly askForIdFields?: boolean;
}

const ROUTES = { responses: 'responses', chat: 'chat/completions' };
const UNSUPPORTED = /unsupported|not supported|does not support|unrecognized|unknown (?:field|param)/i;
/** No tokenizer packs so many characters into a token, so past this the endpoint has dropped some of the prompt. */
const MOST_CHARACTERS_PER_TOKEN = 12;

/** A model behind an OpenAI-compatible endpoint. It serves both APIs, whichever the endpoint has. */
export class EndpointModel {
  readonly #client: EndpointClient;
  readonly #urls: readonly BaseUrl[];
  readonly #has: Partial<Record<Api, boolean>> = {};
  #limitField: 'max_tokens' | 'max_completion_tokens';
  #limitFieldSwitched = false;
  readonly #dropped = new Set<string>();

  constructor(private readonly options: EndpointOptions) {
    this.#urls = [options.urls].flat().map((url) => new BaseUrl(url, options.query));
    this.#client = new EndpointClient({ ...options, urls: this.#urls });
    const hosted = options.keyHeader || /(?:^|\.)(?:openai|azure)\.com$/.test(this.#urls[0]?.hostname ?? '');
    this.#limitField = hosted ? 'max_completion_tokens' : 'max_tokens';
  }

  respond(params: ResponseParams, call: Call): Promise<ModelResponse> {
    return this.#either(this.options.prefer, async (api) => {
      if (api === 'responses') return this.#postResponses(params, call);
      const chat = toChatParams(params, this.options);
      const post = (request: ChatParams): Promise<ChatCompletion> => this.#postChat(request, call);
      const completion = await (this.options.continues ? continuing(chat, call.prefill, post) : post(chat));
      // A caller whose own code reads think tags asks for the text as it was written.
      const parseTags = this.options.thinking !== 'tags' && !params.metadata?.keep_think_tags;
      return this.#checked(fromChatCompletion(completion, params, parseTags), params);
    });
  }

  chat(params: ChatParams, call: Call): Promise<ChatCompletion> {
    return this.#either('chat', async (api) =>
      api === 'chat'
        ? this.#postChat(params, call)
        : toChatCompletion(await this.#postResponses(toResponseParams(params), call)),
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

  async #postResponses(params: ResponseParams, call: Call): Promise<ModelResponse> {
    const { name, model, tokenIds } = this.options;
    const body = withOverlays(toResponsesRequest(params, this.options), this.options);
    const response = completeResponse(await this.#post('responses', body, call), params, model);
    if (tokenIds) checkTokenInfo(name, response.output.at(-1) ?? {});
    // Ollama and llama.cpp call a reply "completed" even when the limit cut it off.
    const atLimit = (response.usage?.output_tokens ?? 0) >= Number(body.max_output_tokens || Number.NaN);
    return this.#checked(atLimit && !response.incomplete_details ? { ...response, ...CUT_OFF } : response, params);
  }

  async #postChat(params: ChatParams, call: Call): Promise<ChatCompletion> {
    const { name, model, tokenIds, askForIdFields, samplingOverrides } = this.options;
    const { max_tokens, max_completion_tokens, ...body } = withOverlays(present(params), this.options);
    const overridden = samplingOverrides?.max_tokens ?? samplingOverrides?.max_completion_tokens;
    const limit =
      overridden ?? params.max_completion_tokens ?? params.max_tokens ?? max_completion_tokens ?? max_tokens;
    if (limit) body[this.#limitField] = limit;
    if (tokenIds) Object.assign(body, ASK_FOR_TOKENS, askForIdFields && { return_token_ids: true });
    const completion = completeChat(await this.#post('chat', body, call), model);
    const choice = completion.choices[0] as ChatChoice;
    const atLimit = (completion.usage?.completion_tokens ?? 0) >= Number(limit || Number.NaN);
    if (atLimit && choice.finish_reason !== 'content_filter') {
      Object.assign(choice, { finish_reason: 'length' });
    }
    if (!tokenIds) return completion;
    const { messages, tools, chat_template_kwargs } = body;
    const askPromptIds = async (): Promise<unknown> => {
      const request = present({ model, messages, tools, chat_template_kwargs });
      const reply = await this.#client.post('tokenize', request, call).catch((error: Failure) => {
        throw error.kind === NO_ROUTE ? error.with({ kind: 'token_ids_missing' }) : error;
      });
      return reply.tokens;
    };
    Object.assign(choice.message, await tokenInfoIn(name, completion, askPromptIds));
    return completion;
  }

  /** Posts, and learns from a 400 which fields this model will not take. */
  async #post(api: Api, request: Body, call: Call): Promise<Body> {
    for (let body = request; ; ) {
      for (const key of this.#dropped) delete body[key];
      try {
        return await this.#client.post(ROUTES[api], body, call, flawIn[api]);
      } catch (error) {
        const refused = error instanceof Failure && error.kind === 'provider_refused' && error.status === 400;
        const mended = refused && UNSUPPORTED.test(error.message) ? this.#mend(body, error.message) : undefined;
        if (!mended) throw error;
        body = mended;
      }
    }
  }

  #mend(body: Body, complaint: string): Body | undefined {
    const sent = ['max_tokens', 'max_completion_tokens'].find((key) => key in body && complaint.includes(key));
    if (sent) {
      if (!this.#limitFieldSwitched) this.#limitField = sent === 'max_tokens' ? 'max_completion_tokens' : 'max_tokens';
      this.#limitFieldSwitched = true;
      const { [sent]: limit, ...rest } = body;
      return sent === this.#limitField ? undefined : { ...rest, [this.#limitField]: limit };
    }
    const key = ['temperature', 'top_p'].find((name) => name in body && complaint.includes(name));
    // A trainer's samples must come from the distribution that it asked for.
    if (!key || this.options.tokenIds) return undefined;
    this.options.log?.warnOnce(`${this.options.name} does not take ${key}, so it samples with its own default instead`);
    this.#dropped.add(key);
    return body;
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
