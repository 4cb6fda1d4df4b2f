/// <reference path="./undici-parts.d.ts" />
import type { Socket } from 'node:net';
import type { Dispatcher } from 'undici';
import buildConnector from 'undici/lib/core/connect.js';
import Client from 'undici/lib/dispatcher/client.js';
import EnvHttpProxyAgent from 'undici/lib/dispatcher/env-http-proxy-agent.js';
import { borrowBody } from '../bodies.ts';
import { Exchange, type Line } from './exchange.ts';
import type { HttpReply, HttpRequest } from './http.ts';
import { isLoopback } from './url.ts';

/** An unstreamed generation sends nothing until it is done, so undici's own five-minute limits are off. */
const TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };
const CONNECT = { timeout: 10_000 };
const PROXY_VARIABLES = ['http_proxy', 'https_proxy', 'HTTP_PROXY', 'HTTPS_PROXY'];

/** Carries one request at a time. */
class Connection implements Line {
  socket: Socket | undefined;
  readonly dispatcher: Dispatcher;

  constructor(
    origin: string,
    route: Dispatcher | buildConnector.connector,
    private readonly idle: Connection[],
  ) {
    this.dispatcher = typeof route === 'function' ? this.#client(origin, route) : route;
  }

  release(): void {
    this.idle.push(this);
  }

  #client(origin: string, connector: buildConnector.connector): Dispatcher {
    const connect: buildConnector.connector = (options, done) =>
      connector(options, (...result) => {
        this.socket = result[1] ?? undefined;
        done(...result);
      });
    return new Client(origin, { ...TIMEOUTS, connect });
  }
}

/** Keep-alive connections to one origin. */
export class Transport {
  /** A proxy, or else one connector for all, so that TLS sessions are resumed. */
  readonly #route: Dispatcher | buildConnector.connector;
  readonly #connections: Connection[] = [];
  /** A stack, where undici's Pool would scan all its connections on each request. */
  readonly #idle: Connection[] = [];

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

  #connect(): Connection {
    const connection = new Connection(this.origin, this.#route, this.#idle);
    this.#connections.push(connection);
    return connection;
  }

  /** Resolves on any HTTP status. Rejects on a network error, the timeout, or with the signal's reason. */
  send(request: HttpRequest): Promise<HttpReply> {
    return new Promise((resolve, reject) => {
      const { method, path, headers, json } = request;
      const borrowed = json && borrowBody(json);
      const connection = this.#idle.pop() ?? this.#connect();
      const exchange = new Exchange(request, resolve, reject, connection, borrowed);
      const body = borrowed ?? request.body;
      connection.dispatcher.dispatch({ origin: this.origin, method, path, headers, body }, exchange);
    });
  }

  async close(): Promise<void> {
    this.#idle.length = 0;
    const dispatchers = new Set(this.#connections.splice(0).map(({ dispatcher }) => dispatcher));
    const closed = new Error('the connection was closed');
    await Promise.all([...dispatchers].map((dispatcher) => dispatcher.destroy(closed)));
  }
}
