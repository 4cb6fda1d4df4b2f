/** Serving with `--workers`: the main process keeps the URLs, and relays each request to a worker. */

import { setTimeout as delay } from 'node:timers/promises';
import type { RequestHandler } from 'express';
import type { Graph, ServerNode } from '../../../config/graph.ts';
import { Failure } from '../../../contract/failure.ts';
import { EXIT_LAG_MS } from '../../../runtime/children/child.ts';
import { cookiePairs, sessionIdIn } from '../../../runtime/http/cookies.ts';
import { sendFailure } from '../../../runtime/http/incoming.ts';
import { Runtime } from '../../../runtime/runtime.ts';
import type { HttpReply } from '../../../support/http/http.ts';
import { layoutOf } from './layout.ts';
import { WorkerPool } from './pool.ts';
import { WORKER_DIED, type Worker } from './worker.ts';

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
    const send = async (worker: Worker): Promise<HttpReply> => {
      try {
        return await worker
          .transportTo(name)
          .send({ method, path: request.url, headers, body: request.body, signal, raw: true });
      } catch (error) {
        const how = signal.aborted ? undefined : await Promise.race([worker.exited, delay(EXIT_LAG_MS)]);
        throw how ? new Failure(WORKER_DIED, `its worker ${how}`) : error;
      }
    };
    try {
      const holder = holderFor(request.path, request.headers.cookie);
      // If the holder dies, any other worker gives the right answer: that the session is lost.
      const fromHolder =
        holder &&
        (await pool.on(holder, signal, send).catch((error) => (holder.alive ? Promise.reject(error) : undefined)));
      const reply = fromHolder ?? (await pool.anywhere(signal, send));
      const kept = Object.entries(reply.headers).filter(([key]) => !OF_THE_CONNECTION.test(key));
      response.writeHead(reply.status, Object.fromEntries(kept)).end(reply.bytes);
    } catch (error) {
      sendFailure(response, error);
    }
  };
}

export async function serveWithWorkers(graph: Graph): Promise<Runtime> {
  const pool = new WorkerPool(graph, layoutOf(graph, graph.servers.keys()));
  return Runtime.start(graph, {
    serve: 'all',
    helpers: {
      start: (urls) => pool.start(urls, true),
      relayFor: (node) => (pool.layout.spread.includes(node.name) ? relay(pool, node) : undefined),
      metrics: () => Promise.all(pool.workers.map((worker) => worker.ask({ kind: 'metrics' }).catch(() => []))),
      close: () => pool.close(),
    },
  });
}
