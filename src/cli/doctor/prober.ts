import OpenAI from 'openai';
import { messageOf } from '../../contract/failure.ts';
import { parseOr } from '../../contract/json.ts';
import { type Fault, faultIn } from '../../models/faults.ts';
import type { EndpointOptions } from '../../models/model.ts';
import { type ProviderName, providerOf } from '../../models/providers.ts';
import type { HttpReply } from '../../support/http/http.ts';
import { Transport } from '../../support/http/transport.ts';
import type { BaseUrl } from '../../support/http/url.ts';
import { redact } from '../../support/secrets.ts';

/** An endpoint as a config describes it. With no `model`, the first that it lists is probed. */
export type Target = Partial<EndpointOptions>;

export type Probed<T> =
  | { readonly value: T; readonly ms: number; readonly fault?: undefined }
  | { readonly value?: undefined; readonly fault: Fault };

const LONGEST_WAIT_S = 90;

function faultOf(reply: HttpReply): Fault | undefined {
  if (reply.status === 200 && String(reply.headers['content-type']).includes('event-stream')) return undefined;
  return faultIn(reply, parseOr(reply.text));
}

/** Calls one base URL with OpenAI's own client, over the connections and proxy that a run would use. */
export class Prober {
  readonly #client: OpenAI;
  readonly #transport: Transport;
  #last: HttpReply | Error | undefined;
  #seconds = LONGEST_WAIT_S;
  /** As its replies have shown. */
  provider: ProviderName | undefined;

  constructor(
    readonly url: BaseUrl,
    readonly target: Target,
  ) {
    const { apiKey, keyHeader, headers } = target;
    this.#transport = new Transport(url.origin);
    const bearer = apiKey && !keyHeader ? `Bearer ${apiKey}` : null;
    this.#client = new OpenAI({
      baseURL: url.show(),
      // Left unset, each would be read from the environment and sent to whatever endpoint this is.
      apiKey: 'unused',
      organization: null,
      project: null,
      defaultHeaders: { authorization: url.basicAuth ?? bearer, ...(keyHeader && { [keyHeader]: apiKey }), ...headers },
      defaultQuery: Object.fromEntries(new URL(url.path(''), url.origin).searchParams),
      maxRetries: 1,
      logLevel: 'off',
      fetch: (input, init) => this.#fetch(new URL(String(input)), init),
    });
  }

  /** Runs one call, and gives its value or what went wrong. Calls must not overlap. */
  async ask<T>(call: (client: OpenAI) => Promise<T>, seconds = this.target.timeout_s): Promise<Probed<T>> {
    this.#seconds = Math.min(seconds ?? LONGEST_WAIT_S, LONGEST_WAIT_S);
    const began = performance.now();
    const result = await call(this.#client).then(
      (value) => ({ value, ms: performance.now() - began }),
      (error: unknown) => new Error(messageOf(error)),
    );
    const last = this.#last;
    const fault =
      last instanceof Error ? { kind: 'transport_unreachable', message: messageOf(last) } : last && faultOf(last);
    if (!fault && !(result instanceof Error)) return result;
    const found = fault ?? { kind: 'provider_unavailable', message: messageOf(result) };
    return { fault: { ...found, message: redact(found.message).slice(0, 400) } };
  }

  close(): Promise<void> {
    return this.#transport.close();
  }

  async #fetch({ pathname, search }: URL, init: RequestInit = {}): Promise<Response> {
    try {
      const reply = await this.#transport.send({
        method: init.method === 'POST' ? 'POST' : 'GET',
        path: pathname.endsWith('/responses') ? this.url.path('responses') : pathname + search,
        headers: Object.fromEntries(new Headers(init.headers)),
        body: init.body as string | undefined,
        signal: new AbortController().signal,
        timeoutMs: this.#seconds * 1000,
      });
      this.#last = reply;
      if (reply.status === 200) this.provider ??= providerOf(Object(parseOr(reply.text)), reply.headers);
      // A run reads JSON under any content type, whereas OpenAI's client would take it for text.
      const streamed = String(reply.headers['content-type']).includes('event-stream');
      const headers = { 'content-type': streamed ? 'text/event-stream' : 'application/json' };
      return new Response(reply.text || null, { status: reply.status, headers });
    } catch (error) {
      this.#last = error as Error;
      // As a reply, so that the client does not wait out the same silence again.
      return new Response(null, { status: 400 });
    }
  }
}
