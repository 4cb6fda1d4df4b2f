import { randomUUID } from 'node:crypto';
import type { Router } from 'express';
import { Failure } from '../../contract/failure.ts';
import type { Call } from '../../contract/links.ts';
import { Misshapen } from '../../contract/misshapen.ts';
import { scoredRow } from '../../contract/rollout.ts';
import { AGGREGATE_SCHEMA, VERIFY_SCHEMA } from '../../contract/schemas.ts';
import { ToolOutput } from '../../contract/tool-output.ts';
import type { Fields, ModelResponse, Row, Verdict } from '../../contract/wire.ts';
import { Scope } from '../../support/abort.ts';
import { demand } from '../../support/schema.ts';
import { groupSizeOf, placeOf } from '../groups/place.ts';
import { Conflict, keepsCohorts, PostedCohorts } from '../groups/posted.ts';
import type { LocalResources } from '../local/resources.ts';
import type { SessionRecord } from '../sessions/store.ts';
import { OUTPUT_HEADER, SESSION_HEADER } from './call-headers.ts';
import { handle, type Incoming, PlainText } from './incoming.ts';
import { masked } from './masking.ts';
import { McpExposure } from './mcp-routes.ts';

/** An outside caller's answer waits for its group, but not for ever: the rest may never be sent. */
async function verifyPosted(
  server: LocalResources,
  cohorts: PostedCohorts | undefined,
  row: Row,
  response: ModelResponse,
  state: unknown,
  call: Call,
): Promise<Verdict> {
  if (!server.definition.verifyGroup || call.group) return server.verify(row, response, state, call);
  const { settings } = server.wiring;
  const group = placeOf(server.node, settings, row);
  if (cohorts) return cohorts.join(group, row, response, call, (own) => server.verify(row, response, state, own));
  const message = `its group of ${group.size} was not scored in ${settings.group_timeout_s} s (group_timeout_s); keep a whole group in flight, or post to the agent's /run`;
  const scope = new Scope(call.signal, {
    ms: settings.group_timeout_s * 1000,
    failure: () => new Failure('agent_timeout', message),
  });
  return server.verify(row, response, state, { ...call, signal: scope.signal, group }).finally(() => scope.end());
}

export function resourcesRoutes(router: Router, server: LocalResources): void {
  const { name, definition, node, sessions, stateful, wiring } = server;
  const cohorts = keepsCohorts(node) ? new PostedCohorts(node) : undefined;
  const mcp = node.config.expose_tools_over_mcp === true ? new McpExposure(server) : undefined;
  mcp?.addRoutes(router);
  const post = (route: string, run: (incoming: Incoming) => unknown): unknown =>
    router.post(`/${route}`, handle(name, run));
  const handOver = ({ response, setSession }: Incoming, record: SessionRecord | undefined): void => {
    response.setHeader(SESSION_HEADER, record ? 'open' : 'none');
    if (!record) return;
    sessions.lease(record);
    setSession(record.id);
  };

  post('verify', async ({ body, call, sessionId, response: { req } }) => {
    demand(VERIFY_SCHEMA, body);
    const { response, ...fields } = body as Fields & { response: ModelResponse };
    const score = async (record?: SessionRecord): Promise<Fields> => {
      const row = wiring.rows.prepare(name, record ? { ...record.row, ...fields } : fields, true);
      const answer = mcp?.toScore(response, sessionId) ?? response;
      return scoredRow(row, response, await verifyPosted(server, cohorts, row, answer, record?.state, call));
    };
    const needsSession = stateful && server.rescore !== 'stateless';
    const reply = await (needsSession ? sessions.use(sessionId, score) : score()).catch((error) => {
      if (error instanceof Misshapen || error instanceof Conflict) throw error;
      return masked(fields, error, response);
    });
    if (!req.headers[SESSION_HEADER]) await sessions.verified(sessionId, reply.mask_sample !== true);
    return reply;
  });
  post('seed_session', async (incoming) => {
    const { body, call } = incoming;
    const row = stateful ? wiring.rows.prepare(name, body, true) : undefined;
    const posted = row && definition.verifyGroup && groupSizeOf(node, wiring.settings, row) !== undefined;
    const group = call.group ?? (posted ? placeOf(node, wiring.settings, row) : undefined);
    const made = row && (await server.seed(row, { ...call, group }, true));
    handOver(incoming, made?.record);
    if (!mcp) return made?.seeded ?? {};
    const id = made?.record?.id ?? randomUUID();
    incoming.setSession(id);
    return { ...made?.seeded, ...mcp.access(id) };
  });
  post('fork_session', async (incoming) => {
    handOver(incoming, await server.fork(incoming.sessionId, incoming.call));
    return {};
  });
  post('close_session', async ({ sessionId }) => {
    await sessions.close(sessionId);
    return {};
  });
  post('aggregate_metrics', ({ body }) => {
    demand(AGGREGATE_SCHEMA, body);
    return server.aggregate(body.verify_responses as Fields[]);
  });
  router.get('/reverify_mode', (_request, response) => {
    response.set('x-ng-rescore', server.rescore).json(server.rescore === 'stateless' ? 'stateless' : 'unsupported');
  });
  router.get('/tools', (_request, response) => void response.json(server.specs));
  for (const [route, handler] of Object.entries({ ...server.tools, ...definition.routes })) {
    post(route, async ({ body, call, sessionId, response }) => {
      const output = await server.invoke(route, handler, body, sessionId, call);
      if (!(output instanceof ToolOutput)) return output;
      const { result } = output;
      response.setHeader(OUTPUT_HEADER, typeof result === 'string' ? 'text' : 'parts');
      return typeof result === 'string' ? new PlainText(result) : result;
    });
  }
}
