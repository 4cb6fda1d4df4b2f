import { Failure, messageOf } from '../../contract/failure.ts';
import { isObject, parseJson } from '../../contract/json.ts';
import type { Call, UsageByModel } from '../../contract/links.ts';
import type { AggregateMetrics, Fields } from '../../contract/wire.ts';
import { reasonOf, sleep } from '../../support/abort.ts';
import { neverConnected } from '../../support/http/exchange.ts';
import type { HttpReply } from '../../support/http/http.ts';
import { backoffMs, retryAfterMs } from '../../support/http/retry-after.ts';
import { Transport } from '../../support/http/transport.ts';
import { jsonBytes } from '../../support/json-bytes.ts';
import { redact } from '../../support/secrets.ts';
import { callHeaders, USAGE_HEADER } from '../http/call-headers.ts';
import { chargeUsage } from '../usage.ts';

/** A process that we run and restart. */
export interface Supervised {
  /** Rises each time the process exits, which loses its sessions. */
  readonly generation: number;
  /** Resolves when it answers. Rejects if it has been given up. */
  ready(): Promise<void>;
  /** After a connection has broken, waits until it is known whether the process exited. */
  settled(): Promise<unknown>;
}

export interface PeerOptions {
  readonly name: string;
  readonly url: string;
  readonly token?: string | null;
  readonly process?: Supervised;
}

const CONNECT_RETRIES = 4;

/** Another server, reached over HTTP. A request that may have arrived is never sent again. */
export class Peer {
  readonly name: string;
  readonly #transport: Transport;
  readonly #prefix: string;
  readonly #auth: Record<string, string>;

  constructor(private readonly options: PeerOptions) {
    const url = new URL(options.url);
    this.name = options.name;
    this.#transport = new Transport(url.origin, true);
    this.#prefix = url.pathname.replace(/\/+$/, '');
    this.#auth = options.token ? { authorization: `Bearer ${options.token}` } : {};
  }

  get generation(): number {
    return this.options.process?.generation ?? 0;
  }

  /** Posts a body, or GETs if there is none. Resolves on any status. */
  async send(route: string, body: unknown, call: Call, headers?: Readonly<Record<string, string>>): Promise<HttpReply> {
    const request = {
      method: body === undefined ? 'GET' : 'POST',
      path: `${this.#prefix}/${route}`,
      headers: { 'content-type': 'application/json', ...callHeaders(call), ...this.#auth, ...headers },
      body: body === undefined ? undefined : jsonBytes(body),
      signal: call.signal,
    } as const;
    for (let retries = 0; ; ) {
      await this.options.process?.ready();
      try {
        const reply = await this.#transport.send(request);
        // Our own servers say this before they do any work.
        const waitMs = reply.status === 503 && reply.text.includes('"overloaded"') && retryAfterMs(reply.headers, '');
        if (!waitMs) return this.#charged(reply, call);
        await sleep(waitMs * (0.5 + Math.random()), call.signal);
      } catch (error) {
        if (call.signal.aborted) throw reasonOf(call.signal);
        if (!neverConnected(error)) {
          // Or else the caller's next rollout could be sent to the process as it dies.
          await this.options.process?.settled();
          throw new Failure('transport_peer_drop', `${this.#where(route)} failed: ${messageOf(error)}`);
        }
        if (retries >= CONNECT_RETRIES) {
          const message = `${this.#where(route)} cannot be reached: ${messageOf(error)}. Check that it is up`;
          throw new Failure('transport_unreachable', message, { fatal: true });
        }
        await sleep(backoffMs(retries++), call.signal);
      }
    }
  }

  /** The JSON of a 2xx reply. Any other reply throws: with the server's own failure, or else as `kind`. */
  read(route: string, reply: HttpReply, kind: string): unknown {
    let body: unknown;
    try {
      body = parseJson(reply.text);
    } catch {}
    const { status } = reply;
    if (status < 300 && body !== undefined) return body;
    if (isObject(body) && typeof body.failure_kind === 'string') {
      const details = { status, fatal: body._ng_failure_fatal === true };
      throw new Failure(body.failure_kind, redact(String(body.failure_reason)), details);
    }
    const message = `${this.#where(route)} answered ${status}: ${redact(reply.text).slice(0, 1000)}`;
    throw new Failure(status === 422 ? 'bad_row' : kind, message, { status, fatal: status === 401 || status === 403 });
  }

  async json(route: string, body: unknown, call: Call, kind: string): Promise<unknown> {
    return this.read(route, await this.send(route, body, call), kind);
  }

  async aggregate(verify_responses: readonly Fields[], call: Call): Promise<AggregateMetrics> {
    return (await this.json('aggregate_metrics', { verify_responses }, call, 'verifier_error')) as AggregateMetrics;
  }

  close(): Promise<void> {
    return this.#transport.close();
  }

  #where(route: string): string {
    return `${this.name} (${this.#transport.origin}${this.#prefix}/${route})`;
  }

  #charged(reply: HttpReply, call: Call): HttpReply {
    const header = reply.headers[USAGE_HEADER];
    const usage: UsageByModel = header ? JSON.parse(decodeURIComponent(String(header))) : {};
    for (const [model, used] of Object.entries(usage)) chargeUsage(call.usage, model, used);
    return reply;
  }
}
