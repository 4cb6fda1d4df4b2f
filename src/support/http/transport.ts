import type { Dispatcher } from 'undici';
import { jsonBytes } from '../json-bytes.ts';
import { BodyPool } from './body-pool.ts';
import { Exchange } from './exchange.ts';
import type { HttpReply, HttpRequest } from './http.ts';
import { buildConnector, Client, EnvHttpProxyAgent } from './undici.ts';
import { isLoopback } from './url.ts';

/** An unstreamed generation sends nothing until it is done, so undici's own five-minute limits are off. */
const TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };
const CONNECT = { timeout: 10_000 };
const PROXY_VARIABLES = ['http_proxy', 'https_proxy', 'HTTP_PROXY', 'HTTPS_PROXY'];

/** Keep-alive connections to one origin. */
export class Transport {
  /** A proxy, or else one connector for all, so that TLS sessions are resumed. */
  readonly #route: Dispatcher | ReturnType<typeof buildConnector>;
  readonly #connections = new Set<Dispatcher>();
  /** A stack, where undici's Pool would scan all its connections on each request. */
  readonly #idle: Dispatcher[] = [];
  readonly #bodies = new BodyPool();

  /** With `direct`, as for our own servers, no proxy is used. Nor is one ever for loopback. */
  constructor(
    readonly origin: string,
    direct = false,
  ) {
    const proxied = !direct && !isLoopback(new URL(origin).hostname) && PROXY_VARIABLES.some((key) => process.env[key]);
    this.#route = proxied
      ? new EnvHttpProxyAgent({ ...TIMEOUTS, connect: CONNECT, proxyTunnel: origin.startsWith('https:') })
      : buildConnector(CONNECT);
  }

  /** A connection carries one request at a time. */
  #connect(): Dispatcher {
    const route = this.#route;
    const connection = typeof route === 'function' ? new Client(this.origin, { ...TIMEOUTS, connect: route }) : route;
    this.#connections.add(connection);
    return connection;
  }

  /** Resolves on any HTTP status. Rejects on a network error, the timeout, or with the signal's reason. */
  send(request: HttpRequest): Promise<HttpReply> {
    return new Promise((resolve, reject) => {
      const { method, path, headers, json } = request;
      const pooled = json && jsonBytes(json, '', this.#bodies.take);
      const body = pooled ?? request.body;
      const answered = (reply: HttpReply): void => {
        // A refusal may come while the body is still being sent.
        if (pooled && reply.status === 200) this.#bodies.give(pooled);
        resolve(reply);
      };
      const connection = this.#idle.pop() ?? this.#connect();
      const exchange = new Exchange(request, answered, reject, () => this.#idle.push(connection));
      connection.dispatch({ origin: this.origin, method, path, headers, body }, exchange);
    });
  }

  async close(): Promise<void> {
    this.#idle.length = 0;
    const connections = [...this.#connections];
    this.#connections.clear();
    const closed = new Error('the connection was closed');
    await Promise.all(connections.map((connection) => connection.destroy(closed)));
  }
}
