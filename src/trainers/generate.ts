/** A policy on an engine that has only `/generate`, as Atropos's example trainer brings. It takes and gives token ids. */
import { Failure } from '../contract/failure.ts';
import { CUT_OFF, inputItems, responseOf, textOf, usageOf } from '../contract/items.ts';
import { isObject, parseOr } from '../contract/json.ts';
import type { Call } from '../contract/links.ts';
import { splitThinking } from '../contract/thinking.ts';
import type { ChatMessage, ChatToolCall, Fields, ModelResponse, ResponseParams } from '../contract/wire.ts';
import { type ClientOptions, EndpointClient } from '../models/client.ts';
import { toMessages, unfoldTurn } from '../models/dialects/chat/messages.ts';
import { present } from '../models/dialects/fields.ts';
import { endingFault, endingOf } from '../models/endings.ts';
import { type Fault, malformed, NO_ROUTE } from '../models/faults.ts';
import { type Overlays, withOverlays } from '../models/overlays.ts';
import { checkTokenInfo } from '../models/token-ids.ts';
import { Transport } from '../support/http/transport.ts';
import { BaseUrl } from '../support/http/url.ts';
import { withCallsAsText } from './retokenize.ts';
import { templateVariables } from './samples.ts';
import { ChatTokenizer } from './tokenizer.ts';

export interface GenerateOptions extends Omit<ClientOptions, 'urls'>, Overlays {
  readonly urls: string | readonly string[];
  readonly tokenizer: string;
}

const STYLE = { thinking: 'tags', developerAsSystem: true, tokenIds: true } as const;
/** Stands in for a reply, to find what the template writes after it. */
const MARK = '\u{10fffd}reply\u{10fffd}';
const TOOL_CALL = /<tool_call>(.*?)<\/tool_call>/gs;

const first = (value: unknown): unknown => (Array.isArray(value) ? value[0] : undefined);

/** A call that is not of this form stays text, as it would behind vLLM's Hermes parser. */
function messageOf(text: string, hasTools: boolean): ChatMessage {
  const { thinking, answer } = splitThinking(text);
  // A call within the thinking is only thought about.
  const start = thinking ? text.lastIndexOf(answer) : 0;
  const tool_calls: ChatToolCall[] = [];
  const rest = text.slice(start).replace(TOOL_CALL, (whole, json: string) => {
    const call = hasTools && parseOr(json);
    if (!isObject(call) || typeof call.name !== 'string') return whole;
    tool_calls.push({
      id: '',
      type: 'function',
      function: { name: call.name, arguments: JSON.stringify(call.arguments ?? {}) },
    });
    return '';
  });
  return {
    role: 'assistant',
    content: text.slice(0, start) + (tool_calls.length > 0 ? rest.trimEnd() : rest),
    tool_calls,
  };
}

export class GenerateModel {
  readonly #client: EndpointClient;

  private constructor(
    private readonly options: GenerateOptions,
    private readonly tokenizer: ChatTokenizer,
  ) {
    this.#client = new EndpointClient({ ...options, urls: [options.urls].flat().map((url) => new BaseUrl(url)) });
  }

  /** Throws `UsageError` if the tokenizer cannot be had. */
  static async open(options: GenerateOptions): Promise<GenerateModel> {
    return new GenerateModel(options, await ChatTokenizer.load(options.tokenizer));
  }

  async respond(params: ResponseParams, call: Call): Promise<ModelResponse> {
    const { name, model, finish_reasons } = this.options;
    const { temperature, top_p, max_output_tokens: max_tokens, metadata } = params;
    const asked = withOverlays(present({ temperature, top_p, max_tokens, metadata }), this.options);
    const { model: _model, metadata: _metadata, chat_template_kwargs, ...sampling } = asked;
    const prompt_token_ids = this.#promptOf(params, chat_template_kwargs as Fields | undefined);
    const inspect = ({ text, finish_reasons: ends }: Fields): Fault | undefined =>
      typeof first(text) === 'string' && first(ends)
        ? endingFault('the finish reason', first(ends), finish_reasons)
        : malformed('no text with a finish reason');
    // Without a limit of null, vLLM would stop after 16 tokens.
    const request = { max_tokens: null, ...sampling, prompt: { prompt_token_ids }, n: 1, logprobs: 0 };
    const reply = await this.#client.post({ route: 'generate', inspect }, request, call).catch((error: Failure) => {
      throw error.kind === NO_ROUTE
        ? error.with({ kind: 'provider_refused', message: `${error.message}. Check the base URL`, fatal: true })
        : error;
    });
    const sampled = first(reply.token_ids) as number[] | undefined;
    const entries = first(reply.logprobs);
    const generation_log_probs =
      Array.isArray(entries) &&
      entries.map((entry, at) => (first(entry) as Fields | undefined)?.[String(sampled?.[at])]);
    const ids = checkTokenInfo(name, { prompt_token_ids, generation_token_ids: sampled, generation_log_probs });
    const message = { ...messageOf(first(reply.text) as string, Boolean(params.tools?.length)), ...ids };
    return responseOf(model, unfoldTurn(message, false), {
      ...(endingOf(first(reply.finish_reasons), finish_reasons) === 'truncated' && CUT_OFF),
      usage: usageOf(prompt_token_ids.length, sampled?.length ?? 0),
    });
  }

  close(): Promise<void> {
    return this.#client.close();
  }

  /** Earlier turns go back as the ids that were sampled, and only what follows the last is tokenised. */
  #promptOf(params: ResponseParams, templateKwargs: Fields | undefined): number[] {
    const { tokenizer } = this;
    const chat = toMessages(inputItems(params), params.instructions, STYLE).map((message): ChatMessage => {
      const parts = Array.isArray(message.content) ? message.content : [];
      if (parts.some(({ type }) => type !== 'text'))
        throw new Failure('provider_refused', '/generate takes text only', { status: 400 });
      return { ...message, content: textOf(message.content) };
    });
    const variables = { ...templateVariables(params, { templateKwargs }), add_generation_prompt: true };
    const render = (messages: ChatMessage[]): string =>
      tokenizer.render(tokenizer.writesToolCalls ? messages : messages.map(withCallsAsText), variables);
    const at = chat.findLastIndex((message) => message.generation_token_ids);
    const { prompt_token_ids: prompt, generation_token_ids: sampled } = chat[at] ?? {};
    if (!prompt || !sampled) return tokenizer.encode(render(chat));
    const text = render(chat.with(at, { role: 'assistant', content: MARK }));
    const after = text.slice(text.indexOf(MARK) + MARK.length);
    const hasStopped = after.startsWith(tokenizer.stop) && tokenizer.encode(tokenizer.stop).at(-1) === sampled.at(-1);
    return prompt.concat(sampled, tokenizer.encode(after.slice(hasStopped ? tokenizer.stop.length : 0)));
  }
}

const PROBE_MS = 5000;

/** Whether an engine is up, and has `/generate` but no Chat Completions. A GET of a POST route gives 405, and runs nothing. */
export async function hasOnlyGenerate(url: string, apiKey: unknown): Promise<boolean> {
  const base = new BaseUrl(url);
  const transport = new Transport(base.origin);
  const headers = { authorization: `Bearer ${apiKey ?? ''}`.trim() };
  const statusOf = async (route: string): Promise<number> =>
    (await transport.send({ method: 'GET', path: base.path(route), headers, signal: AbortSignal.timeout(PROBE_MS) }))
      .status;
  try {
    return (await statusOf('chat/completions')) === 404 && (await statusOf('generate')) === 405;
  } catch {
    return false;
  } finally {
    await transport.close();
  }
}
