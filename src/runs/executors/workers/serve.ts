/** Serving with `--workers`: the main process keeps the URLs, and relays each request to a worker. */

import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import type { RequestHandler } from 'express';
import type { Graph, ServerNode } from '../../../config/graph.ts';
import { Failure } from '../../../contract/failure.ts';
import { CHILD_DIED, type Child, EXIT_LAG_MS } from '../../../runtime/children/child.ts';
import { ID_HEADER } from '../../../runtime/http/call-headers.ts';
import { cookiePairs, sessionIdIn } from '../../../runtime/http/cookies.ts';
import { sendFailure } from '../../../runtime/http/incoming.ts';
import type { Helpers } from '../../../runtime/runtime.ts';
import type { HttpReply } from '../../../support/http/http.ts';
import { layoutOf } from './layout.ts';
import { WorkerPool } from './pool.ts';
import type { Worker } from './worker.ts';

const PASSED_ON = /^(?:x-|cookie$|authorization$|content-type$)/;
const OF_THE_CONNECTION = /^(?:connection|keep-alive|transfer-encoding|date)$/;

function relay(pool: WorkerPool, { name, type }: ServerNode): RequestHandler {
  /** Only these requests use a session. Others go wherever there is room, whatever cookies they carry. */
  const holderFor = (path: string, cookies: string | undefined): Worker | undefined => {
    if (type === 'resources_servers')
      return path === '/seed_session' ? undefined : pool.holderOf(sessionIdIn(cookies, name));
    if (type === 'responses_api_models' || path !== '/v1/responses') return undefined;
    return cookiePairs(cookies?.split(';') ?? [])
      .map(([, id]) => pool.holderOf(id))
      .find(Boolean);
  };

  return async (request, response) => {
    const controller = new AbortController();
    const { signal } = controller;
    response.once('close', () => response.writableFinished || controller.abort());
    const headers = Object.fromEntries(
      Object.entries(request.headers).filter(([key]) => PASSED_ON.test(key)),
    ) as Record<string, string>;
    const method = request.method === 'GET' ? 'GET' : 'POST';
    // With an id of our making, a stall can be traced to this request.
    headers[ID_HEADER] ??= randomUUID();
    const send = async (worker: Worker, child: Child): Promise<HttpReply> => {
      try {
        return await worker
          .transportTo(name)
          .send({ method, path: request.url, headers, body: request.body, signal, raw: true });
      } catch (error) {
        const how = signal.aborted ? undefined : await Promise.race([child.exited, delay(EXIT_LAG_MS)]);
        throw how ? new Failure(CHILD_DIED, `its worker ${how}`) : error;
      }
    };
    try {
      const owns = (rollout: string): boolean => `${rollout}:`.startsWith(`${headers[ID_HEADER]}:`);
      const reply = await pool.run({ signal, owns, do: send }, holderFor(request.path, request.headers.cookie));
      const kept = Object.entries(reply.headers).filter(([key]) => !OF_THE_CONNECTION.test(key));
      response.writeHead(reply.status, Object.fromEntries(kept)).end(reply.bytes);
    } catch (error) {
      sendFailure(response, error);
    }
  };
}

export function relayingWorkers(graph: Graph): Helpers {
  const pool = new WorkerPool(graph, layoutOf(graph, graph.servers.keys(), true));
  const metricsOf = ({ supervisor }: Worker): Promise<object[]> => supervisor.child.ask<object[]>('metrics');
  return {
    start: (urls) => pool.start(urls, true),
    relayFor: (node) => (pool.layout.spread.includes(node.name) ? relay(pool, node) : undefined),
    metrics: () => Promise.all(pool.workers.map(async (worker) => (await metricsOf(worker).catch(() => [])) ?? [])),
    close: () => pool.close(),
  };
}
