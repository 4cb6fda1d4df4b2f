/** Gives trainable seats the model, endpoint and sampling that a request names. */
import type { Graph, ServerNode } from '../../config/graph.ts';
import { UsageError } from '../../contract/failure.ts';
import type { ModelLink } from '../../contract/links.ts';
import type { Fields, ResponseParams } from '../../contract/wire.ts';
import { present } from '../../models/dialects/fields.ts';
import { EndpointModel, type EndpointOptions } from '../../models/model.ts';
import type { EndpointDefinition } from '../../models/server.ts';
import { chargeUsage } from '../../runtime/usage.ts';
import { urlProblem } from '../../support/http/url.ts';
import { log } from '../../support/log.ts';
import type { RunRequest } from './requests.ts';

/** Clients that are kept open while no call uses them. */
const MOST_IDLE = 32;
/** What a client names when its user has named no endpoint. */
const UNSET_URL = /^https:\/\/api\.pinference\.ai\//;

const sameUrl = (a: string, b: string): boolean => {
  const plain = (url: string): string => new URL(url).href.replace('//localhost', '//127.0.0.1').replace(/\/+$/, '');
  return plain(a) === plain(b);
};

/** A request under Chat-style sampling. What the Responses API has no field for, such as `top_k`, is its extra body. */
export function withSampling(params: ResponseParams, sampling: Fields): ResponseParams {
  const { extra_body, ...own } = present(sampling);
  const all: Fields = { ...(extra_body as Fields), ...own };
  const { temperature, top_p, max_tokens, max_completion_tokens, reasoning_effort, ...extra } = all;
  const reasoning = reasoning_effort && { ...params.reasoning, effort: reasoning_effort };
  const known = present({ temperature, top_p, max_output_tokens: max_tokens ?? max_completion_tokens, reasoning });
  if (Object.keys(extra).length === 0) return { ...params, ...known };
  const body = JSON.stringify({ ...JSON.parse(params.metadata?.extra_body ?? '{}'), ...extra });
  return { ...params, ...known, metadata: { ...params.metadata, extra_body: body } };
}

export class Policies {
  readonly #open = new Map<string, { readonly model: EndpointModel; calls: number }>();
  readonly #keys: readonly { readonly variable: string; readonly url: string }[];

  /**
   * @param keys `VARIABLE=URL`: the only variables that a request may name, each for one endpoint.
   * @param askForIds Whether a `train` client makes the endpoint return token ids.
   */
  constructor(
    private readonly graph: Graph,
    keys: readonly string[],
    private readonly askForIds: boolean,
  ) {
    this.#keys = keys.map((text) => {
      const [, variable = '', url = ''] = /^(\w+)=(.+)$/.exec(text) ?? [];
      if (urlProblem(url))
        throw new UsageError('--client-key takes VARIABLE=URL, such as KEY=http://127.0.0.1:8000/v1');
      if (!process.env[variable]) throw new UsageError(`--client-key: ${variable} is not set; export it first`);
      return { variable, url };
    });
  }

  /** For `Call.policy`. Throws if the request's endpoint is no URL. */
  for(request: RunRequest): (model: ModelLink) => ModelLink {
    const problem = request.client?.base_url && urlProblem(request.client.base_url);
    if (problem) throw new Error(`"run": client.base_url ${problem}`);
    return (own) => {
      const options = this.#optionsFor(this.graph.servers.get(own.name) as ServerNode, request);
      const model = options ? this.#linkTo(options) : own;
      return {
        name: own.name,
        respond: (params, call) => model.respond(withSampling(params, request.sampling ?? {}), call),
      };
    };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open.values()].map(({ model }) => model.close()));
  }

  #optionsFor({ name, definition, config, placement }: ServerNode, request: RunRequest): EndpointOptions | undefined {
    const base = placement.kind === 'local' && (definition as EndpointDefinition | undefined)?.endpoint?.(config);
    if (!base) {
      log.warnOnce(`${name} is no endpoint of this process, so a request's model and client are not used`);
      return undefined;
    }
    const { type, base_url, api_key_var, headers, headers_from_env } = request.client ?? {};
    if (Object.keys(headers_from_env ?? {}).length > 0) log.warnOnce('client.headers_from_env is never read');
    const url = base_url && !(UNSET_URL.test(base_url) && !this.#keyFor(base_url, api_key_var)) ? base_url : undefined;
    // The config's key, headers and query are for its own endpoints, and go nowhere else.
    const foreign = url && ![base.urls].flat().some((each) => sameUrl(each, url));
    const own = foreign
      ? { ...base, apiKey: undefined, keyHeader: undefined, headers: undefined, query: undefined }
      : base;
    const ids = type === 'train' && this.askForIds && !base.tokenIds;
    return {
      ...own,
      name,
      urls: url ?? base.urls,
      model: request.model || base.model,
      apiKey: (url && this.#keyFor(url, api_key_var)) || own.apiKey,
      headers: { ...own.headers, ...headers },
      sessionHeader: 'x-session-id',
      ...(ids && { tokenIds: true, askForIdFields: true, prefer: 'chat', thinking: 'tags' }),
    };
  }

  #keyFor(url: string, variable: string | null | undefined): string | undefined {
    const allowed = this.#keys.find((each) => each.variable === variable && sameUrl(each.url, url));
    return allowed && process.env[allowed.variable];
  }

  #linkTo(options: EndpointOptions): ModelLink {
    const { name, urls, model, apiKey, headers, tokenIds } = options;
    const key = JSON.stringify([name, urls, model, apiKey, headers, tokenIds]);
    const respond: ModelLink['respond'] = async (params, call) => {
      const client = this.#open.get(key) ?? { model: new EndpointModel({ ...options, log }), calls: 0 };
      this.#open.set(key, client);
      client.calls++;
      try {
        const reply = await client.model.respond(params, call);
        const { input_tokens = 0, output_tokens = 0 } = reply.usage ?? {};
        chargeUsage(call.usage, name, { calls: 1, input_tokens, output_tokens });
        return reply;
      } finally {
        if (--client.calls === 0 && this.#open.size > MOST_IDLE) {
          this.#open.delete(key);
          void client.model.close();
        }
      }
    };
    return { name, respond };
  }
}
