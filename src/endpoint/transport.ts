/// <reference path="./undici-parts.d.ts" />
import type { Dispatcher } from 'undici';
import { parseHeaders } from 'undici/lib/core/util.js';
import Client from 'undici/lib/dispatcher/client.js';
import EnvHttpProxyAgent from 'undici/lib/dispatcher/env-http-proxy-agent.js';
import { Failure } from '../contract/failure.ts';
import { LONGEST_TIMER_MS, onAbort } from '../support/abort.ts';
import { fleetingJsonBytes } from '../support/json-bytes.ts';
import { LIMITS } from '../support/limits.ts';
import { endOfTurn } from '../support/turn.ts';
import { isLoopback } from './url.ts';

export type Headers = Readonly<Record<string, string | string[] | undefined>>;

export interface HttpRequest {
  readonly method: 'GET' | 'POST';
  readonly path: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string | Buffer;
  /** A value to send as JSON, in place of `body`. */
  readonly json?: object;
  readonly signal: AbortSignal;
  readonly timeoutMs?: number;
  /** Give the reply as `bytes`, and no `text`. */
  readonly raw?: boolean;
}

export interface HttpReply {
  readonly status: number;
  readonly headers: Headers;
  readonly text: string;
  readonly bytes?: Buffer;
}

/** An unstreamed generation sends nothing until it is done, so undici's own five-minute limits are off. */
const OPTIONS = { headersTimeout: 0, bodyTimeout: 0, connect: { timeout: 10_000 } };
const PROXY_VARIABLES = ['http_proxy', 'https_proxy', 'HTTP_PROXY', 'HTTPS_PROXY'];

/** The headers of most replies are never read, so they are parsed on demand. */
class Reply implements HttpReply {
  #headers: Headers | undefined;

  constructor(
    readonly status: number,
    private readonly rawHeaders: Buffer[],
    readonly text: string,
    readonly bytes: Buffer | undefined,
  ) {}

  get headers(): Headers {
    this.#headers ??= parseHeaders(this.rawHeaders);
    return this.#headers;
  }
}

/** One request in flight, as the handler that undici calls. Its newer kind of handler would parse every header. */
class Exchange implements Dispatcher.DispatchHandler {
  #abort: ((reason: Error) => void) | undefined;
  #abandoned: Error | undefined;
  #status = 0;
  #headers: Buffer[] = [];
  #chunks: Buffer[] = [];
  #size = 0;
  readonly #timer: NodeJS.Timeout | undefined;
  readonly #raw: boolean;
  readonly #unwatch: () => void;

  constructor(
    { signal, timeoutMs, raw = false }: HttpRequest,
    private readonly resolve: (reply: HttpReply) => void,
    private readonly reject: (error: Error) => void,
    private readonly release: () => void,
  ) {
    this.#raw = raw;
    if (timeoutMs) {
      const expire = (): void => this.#abandon(new Failure('transport_timeout', `no reply in ${timeoutMs / 1000} s`));
      this.#timer = setTimeout(expire, Math.min(timeoutMs, LONGEST_TIMER_MS));
    }
    this.#unwatch = onAbort(signal, (reason) => this.#abandon(reason));
  }

  #abandon(reason: Error): void {
    this.#abandoned = reason;
    this.reject(reason);
    this.#abort?.(reason);
  }

  #finish(): void {
    clearTimeout(this.#timer);
    this.#unwatch();
    this.release();
  }

  onConnect(abort: (reason: Error) => void): void {
    this.#abort = abort;
    if (this.#abandoned) abort(this.#abandoned);
  }

  onHeaders(status: number, headers: Buffer[]): boolean {
    this.#status = status;
    this.#headers = headers;
    return true;
  }

  onData(chunk: Buffer): boolean {
    this.#chunks.push(chunk);
    this.#size += chunk.length;
    if (this.#size > LIMITS.bodyBytes) this.#abandon(new Error(`the reply passed ${LIMITS.bodyBytes} bytes`));
    return true;
  }

  onComplete(): void {
    this.#finish();
    const body = this.#chunks.length === 1 ? (this.#chunks[0] as Buffer) : Buffer.concat(this.#chunks, this.#size);
    const reply = new Reply(
      this.#status,
      this.#headers,
      this.#raw ? '' : body.toString(),
      this.#raw ? body : undefined,
    );
    void endOfTurn().then(() => this.resolve(reply));
  }

  onError(error: Error): void {
    this.#finish();
    this.reject(error);
  }
}

/** The most connections that keep memory for their bodies, and the most bytes that each keeps. */
const [ROOMY_LANES, LARGEST_ROOM] = [1024, 1 << 16];

/** Carries one request at a time, so each body can take the memory of the one before. */
class Lane {
  #room = Buffer.alloc(0);

  constructor(
    readonly dispatcher: Dispatcher,
    private readonly roomy: boolean,
  ) {}

  /** A copy that lasts until this lane's next request. */
  hold(bytes: Buffer): Buffer {
    const { length } = bytes;
    if (!this.roomy || length > LARGEST_ROOM) return Buffer.from(bytes);
    if (length > this.#room.length) this.#room = Buffer.allocUnsafeSlow(2 ** (32 - Math.clz32(length - 1)));
    this.#room.set(bytes);
    return this.#room.subarray(0, length);
  }
}

/** Keep-alive connections to one origin. */
export class Transport {
  readonly #proxy: Dispatcher | undefined;
  readonly #lanes: Lane[] = [];
  /** A stack, where undici's Pool would scan all its connections on each request. */
  readonly #idle: Lane[] = [];

  /** With `direct`, as for our own servers, no proxy is used. Nor is one ever for loopback. */
  constructor(
    readonly origin: string,
    direct = false,
  ) {
    const proxied = !direct && !isLoopback(new URL(origin).hostname) && PROXY_VARIABLES.some((key) => process.env[key]);
    this.#proxy = proxied ? new EnvHttpProxyAgent({ ...OPTIONS, proxyTunnel: origin.startsWith('https:') }) : undefined;
  }

  #newLane(): Lane {
    const lane = new Lane(this.#proxy ?? new Client(this.origin, OPTIONS), this.#lanes.length < ROOMY_LANES);
    this.#lanes.push(lane);
    return lane;
  }

  /** Resolves on any HTTP status. Rejects on a network error, the timeout, or with the signal's reason. */
  send(request: HttpRequest): Promise<HttpReply> {
    return new Promise((resolve, reject) => {
      const { method, path, headers, json } = request;
      const encoded = json && fleetingJsonBytes(json);
      const lane = this.#idle.pop() ?? this.#newLane();
      const body = encoded ? lane.hold(encoded) : request.body;
      const exchange = new Exchange(request, resolve, reject, () => this.#idle.push(lane));
      lane.dispatcher.dispatch({ origin: this.origin, method, path, headers, body }, exchange);
    });
  }

  async close(): Promise<void> {
    this.#idle.length = 0;
    const dispatchers = new Set(this.#lanes.splice(0).map(({ dispatcher }) => dispatcher));
    await Promise.all([...dispatchers].map((dispatcher) => dispatcher.destroy()));
  }
}
