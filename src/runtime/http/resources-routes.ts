import type { Router } from 'express';
import { Misshapen } from '../../contract/misshapen.ts';
import { scoredRow } from '../../contract/rollout.ts';
import { AGGREGATE_SCHEMA, VERIFY_SCHEMA } from '../../contract/schemas.ts';
import type { Fields, ModelResponse } from '../../contract/wire.ts';
import { demand } from '../../support/schema.ts';
import type { LocalResources } from '../local/resources.ts';
import type { SessionRecord } from '../local/sessions.ts';
import { SESSION_HEADER } from '../remote/resources.ts';
import { handle, type Incoming } from './incoming.ts';
import { masked } from './masking.ts';

export function resourcesRoutes(router: Router, server: LocalResources): void {
  const { name, definition, sessions, stateful, wiring } = server;
  const post = (route: string, run: (exchange: Incoming) => unknown): unknown =>
    router.post(`/${route}`, handle(name, run));
  const handOver = ({ response, setSession }: Incoming, record: SessionRecord | undefined): void => {
    response.setHeader(SESSION_HEADER, record ? 'open' : 'none');
    if (record) setSession(sessions.lease(record).id);
  };

  post('verify', async ({ body, call, sessionId }) => {
    demand(VERIFY_SCHEMA, body);
    const { response, ...fields } = body as Fields & { response: ModelResponse };
    try {
      const record = server.rescore === 'stateless' || !stateful ? undefined : sessions.get(sessionId);
      const row = wiring.rows.prepare(name, record ? { ...record.row, ...fields } : fields, true);
      const verdict = await server.verify(row, response, record?.state, call);
      if (record) sessions.lease(record, true);
      return scoredRow(row, response, verdict);
    } catch (error) {
      if (error instanceof Misshapen) throw error;
      return masked(fields, error, response);
    }
  });
  post('seed_session', async (exchange) => {
    const made = stateful
      ? await server.seed(wiring.rows.prepare(name, exchange.body, true), exchange.call)
      : undefined;
    handOver(exchange, made?.record);
    return made?.seeded ?? {};
  });
  post('fork_session', (exchange) => {
    const original = stateful ? sessions.lease(sessions.get(exchange.sessionId)) : undefined;
    handOver(exchange, original && sessions.add(original.row, original.state));
    return {};
  });
  post('close_session', ({ sessionId }) => {
    sessions.delete(sessionId);
    return {};
  });
  post('aggregate_metrics', ({ body }) => {
    demand(AGGREGATE_SCHEMA, body);
    return server.aggregate(body.verify_responses as Fields[]);
  });
  router.get('/reverify_mode', (_request, response) => {
    response.set('x-ng-rescore', server.rescore).json(server.rescore === 'stateless' ? 'stateless' : 'unsupported');
  });
  for (const [route, handler] of Object.entries({ ...definition.tools, ...definition.routes })) {
    post(route, ({ body, call, sessionId }) => {
      if (stateful) sessions.lease(sessions.get(sessionId));
      return server.invoke(route, handler, body, sessionId, call);
    });
  }
}
