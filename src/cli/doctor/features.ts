/** What a working endpoint can do. Each probe asks for a few tokens. */
import type OpenAI from 'openai';
import { messageOf } from '../../contract/failure.ts';
import type { ChatCompletion, Fields, ModelResponse } from '../../contract/wire.ts';
import { type Api, DIALECTS } from '../../models/api.ts';
import { withOverlays } from '../../models/overlays.ts';
import { ASK_FOR_TOKENS, tokenInfoIn, tokenizeRequest } from '../../models/token-ids.ts';
import { absent, type Check, failed, passed, warned } from './finding.ts';
import type { Probed, Prober } from './prober.ts';

/** The least that OpenAI's Responses API takes. */
const LIMIT = 16;
const LONG_TASK = 'Write a story of at least 500 words about a lighthouse.';
const TOOL_TASK = 'What is the weather in Oslo? Call the tool get_weather.';
const TOOL = {
  name: 'get_weather',
  description: 'The weather in a city',
  parameters: { type: 'object', properties: { city: { type: 'string' } }, required: ['city'] },
};
const LIMIT_FIELDS = ['max_tokens', 'max_completion_tokens'] as const;

/** The generations of one model, each asked for once. */
export class Features {
  readonly #chats = new Map<string, Probed<ChatCompletion>>();
  #response: Probed<ModelResponse> | undefined;
  #limitField: string = LIMIT_FIELDS[0];

  constructor(
    private readonly prober: Prober,
    private readonly model: string,
  ) {}

  /** Whether an API generates at all. */
  async generate(api: Api): Promise<Probed<unknown>> {
    if (api === 'responses') {
      this.#response = await this.#post<ModelResponse>(api, LONG_TASK);
      return this.#response;
    }
    for (const field of LIMIT_FIELDS) {
      this.#limitField = field;
      const outcome = await this.#post<ChatCompletion>(api, LONG_TASK);
      if (outcome.fault && outcome.fault.status !== 400 && this.#chats.size === 0) return outcome;
      this.#chats.set(field, outcome);
    }
    this.#limitField =
      LIMIT_FIELDS.find((field) => this.#obeys(field)) ??
      LIMIT_FIELDS.find((field) => this.#chats.get(field)?.value) ??
      LIMIT_FIELDS[0];
    return this.#chats.get(this.#limitField) as Probed<unknown>;
  }

  /** The checks of the API that a run would use, and of Chat's own fields. */
  async describe(api: Api): Promise<Check[]> {
    const chat = this.#chats.get(this.#limitField)?.value;
    return [
      ...(chat ? [this.#limit()] : []),
      this.#reasoning(chat),
      ...this.#truncation(chat),
      await this.#tools(api),
      await this.#streaming(api),
      ...(await this.#tokens(Boolean(chat), api)),
    ];
  }

  #body(api: Api, text: string, fields: Fields = {}, limit = LIMIT): Fields {
    const messages = [{ role: 'user', content: text }];
    const own =
      api === 'chat' ? { messages, [this.#limitField]: limit } : { input: messages, max_output_tokens: limit };
    const { extraBody, chatTemplateKwargs } = this.prober.target;
    return withOverlays({ ...own, ...fields }, { model: this.model, extraBody, chatTemplateKwargs });
  }

  #create(client: OpenAI, api: Api, body: Fields): Promise<unknown> {
    return api === 'chat' ? client.chat.completions.create(body as never) : client.responses.create(body as never);
  }

  async #post<T>(api: Api, text: string, fields?: Fields, limit?: number): Promise<Probed<T>> {
    const outcome = await this.prober.ask((client) => this.#create(client, api, this.#body(api, text, fields, limit)));
    if (outcome.fault) return outcome;
    const fault = DIALECTS[api].fault(Object(outcome.value), this.prober.target.finish_reasons);
    return fault ? { fault } : (outcome as Probed<T>);
  }

  #obeys(field: string): boolean {
    const reply = this.#chats.get(field)?.value;
    return reply !== undefined && (reply.usage?.completion_tokens ?? 0) <= LIMIT + 1;
  }

  #limit(): Check {
    const obeyed = LIMIT_FIELDS.filter((field) => this.#obeys(field));
    if (obeyed.length > 0) return passed('limit field', obeyed.join(', '));
    return warned(
      'limit field',
      `Chat went past a limit of ${LIMIT} tokens`,
      "set a limit in the endpoint's own settings",
    );
  }

  #reasoning(chat: ChatCompletion | undefined): Check {
    const message = chat?.choices[0]?.message;
    const places = ['reasoning_content', 'reasoning', 'reasoning_details'].filter((field) => message?.[field]);
    if (/<\/?think/.test(String(message?.content))) places.push('think tags in the content');
    if (this.#response?.value?.output.some(({ type }) => type === 'reasoning')) places.push('reasoning items');
    return places.length > 0
      ? passed('reasoning field', places.join(', '))
      : absent('reasoning field', 'none was seen');
  }

  #truncation(chat: ChatCompletion | undefined): Check[] {
    const check = (name: string, said: boolean, tokens: number | undefined): Check => {
      if (said) return passed(name, 'a reply that is cut off says so');
      if (tokens === undefined) {
        return warned(name, 'neither a cut nor a token count was reported', 'give judges a generous token limit');
      }
      if (tokens < LIMIT) return absent(name, 'not seen: the reply ended before the limit');
      return absent(name, 'a reply at the limit is called complete; ng tells from the token count');
    };
    const response = this.#response?.value;
    return [
      ...(response
        ? [check('truncation (Responses)', response.status === 'incomplete', response.usage?.output_tokens)]
        : []),
      ...(chat
        ? [check('truncation (Chat)', chat.choices[0]?.finish_reason === 'length', chat.usage?.completion_tokens)]
        : []),
    ];
  }

  async #tools(api: Api): Promise<Check> {
    const tools = [
      api === 'chat' ? { type: 'function', function: TOOL } : { type: 'function', ...TOOL, strict: false },
    ];
    const { value, fault } = await this.#post<Partial<Pick<ChatCompletion, 'choices'> & Pick<ModelResponse, 'output'>>>(
      api,
      TOOL_TASK,
      { tools },
      512,
    );
    const called =
      value?.choices?.[0]?.message.tool_calls?.length || value?.output?.some(({ type }) => type === 'function_call');
    if (called) return passed('tool calls', 'the model called a tool');
    const fix =
      'environments with tools need a model and chat template that have them (vLLM: --enable-auto-tool-choice and --tool-call-parser; llama.cpp: --jinja)';
    return warned('tool calls', fault?.message ?? 'the model did not call the tool that it was asked to', fix);
  }

  async #streaming(api: Api): Promise<Check> {
    const { value, fault } = await this.prober.ask(async (client) => {
      const stream = await this.#create(client, api, { ...this.#body(api, LONG_TASK), stream: true });
      let events = 0;
      for await (const _ of stream as AsyncIterable<unknown>) events++;
      return events;
    });
    return value ? passed('streaming', `${value} events`) : absent('streaming', fault?.message ?? 'no events came');
  }

  async #tokens(hasChat: boolean, api: Api): Promise<Check[]> {
    const { target, url } = this.prober;
    const lacking = (detail: string): Check =>
      target.tokenIds
        ? failed('token ids', detail, 'use vLLM or SGLang, or turn return_token_id_information off')
        : absent('token ids', `${detail}; only training needs them`);
    if (target.tokenIds && api === 'responses') {
      const given = this.#response?.value?.output.at(-1)?.generation_token_ids;
      return [given ? passed('token ids', 'on the last item') : lacking('Responses gave none')];
    }
    if (!hasChat) return [lacking('they come by Chat, which is absent')];
    const { value } = await this.#post<ChatCompletion>('chat', LONG_TASK, ASK_FOR_TOKENS);
    const hasLogprobs = (reply?: ChatCompletion): boolean =>
      Boolean((reply?.choices[0]?.logprobs as Fields | undefined)?.content);
    const plain = hasLogprobs(value)
      ? value
      : (await this.#post<ChatCompletion>('chat', LONG_TASK, { logprobs: true })).value;
    const logprobs = hasLogprobs(plain)
      ? passed('logprobs', 'for each sampled token')
      : absent('logprobs', 'none came');
    if (!value) return [logprobs, lacking('the request for them was refused')];
    const tokenize = async (): Promise<unknown> => {
      const body = tokenizeRequest(this.#body('chat', LONG_TASK));
      const route = url.origin + url.path('tokenize');
      return (await this.prober.ask((client) => client.post<Fields>(route, { body }))).value?.tokens;
    };
    const ids = await tokenInfoIn('it', value, tokenize).then(
      () => passed('token ids', 'for the prompt and the reply'),
      (error: unknown) => lacking(messageOf(error).split(';')[0] as string),
    );
    return [logprobs, ids];
  }
}
