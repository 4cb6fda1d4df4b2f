import express, { type ErrorRequestHandler, type Express, type RequestHandler, type Router } from 'express';
import type { Settings } from '../../config/settings.ts';
import { Failure } from '../../contract/failure.ts';
import type { Log } from '../../contract/links.ts';
import { LIMITS } from '../../support/limits.ts';
import { guard, HEALTH_ROUTES } from './guard.ts';
import { sendFailure, sendJson } from './incoming.ts';
import type { Metrics } from './prometheus.ts';

export interface AppOptions {
  readonly host: string;
  readonly settings: Settings;
  /** Adds the server's own routes. */
  routes(router: Router): void;
  readonly log?: Log;
  metrics?(): Promise<Metrics>;
  isReady?(): boolean;
}

/** Under `observability_enabled`, NeMo Gym's servers put a rollout's id before each route that they call. */
const ROLLOUT_PREFIX = /^\/ng-rollout\/[^/]+(?:\/training-token-capture)?(?=\/)/;

const badBody: ErrorRequestHandler = (error: Error & { status?: number }, _request, response, _next) => {
  const message = error.status === 413 ? `the body is over the limit of ${LIMITS.bodyBytes} bytes` : error.message;
  sendJson(response, error.status ?? 500, { error: { message }, detail: message });
};

/** Past the limit a request is turned away before its body is kept, so that overload costs no memory. */
function admission(limit: number): RequestHandler {
  const full = new Failure('overloaded', `this server holds ${limit} requests; retry soon, or raise max_in_flight`);
  let inFlight = 0;
  const release = (): void => void inFlight--;
  return (_request, response, next) => {
    if (inFlight >= limit) return sendFailure(response, full);
    inFlight++;
    response.once('close', release);
    next();
  };
}

/** An Express app with what every server has: the guard, health checks, metrics and a limit on bodies. */
export function createApp({ host, settings, routes, log, metrics, isReady = () => true }: AppOptions): Express {
  const app = express().disable('x-powered-by').disable('etag');
  app.locals.log = log;
  app.use(guard(host, settings));
  app.use((request, _response, next) => {
    request.url = request.url.replace(ROLLOUT_PREFIX, '');
    next();
  });
  app.get(HEALTH_ROUTES, (request, response) => {
    const waiting = !isReady() && request.path !== '/' && request.path !== '/livez';
    sendJson(response, waiting ? 503 : 200, { status: waiting ? 'starting' : 'ok' });
  });
  if (metrics) {
    app.get('/metrics', async (_request, response) => {
      const registry = await (await metrics()).all();
      response.type(registry.contentType).send(await registry.metrics());
    });
  }
  app.use((request, response, next) => {
    // Refused from its header alone, before any of it is read.
    if (Number(request.headers['content-length']) <= LIMITS.bodyBytes || !request.headers['content-length'])
      return next();
    response.setHeader('connection', 'close');
    next(Object.assign(new Error(), { status: 413 }));
  });
  app.use(admission(settings.max_in_flight));
  app.use(express.raw({ type: () => true, limit: LIMITS.bodyBytes }));
  routes(app);
  app.use((_request, response) => sendJson(response, 404, { detail: 'Not Found' }));
  app.use(badBody);
  return app;
}
