import type { Router } from 'express';
import { type Static, Type } from 'typebox';
import { type Episode, failureOf } from '../../contract/episode.ts';
import type { AgentLink } from '../../contract/links.ts';
import { Misshapen } from '../../contract/misshapen.ts';
import { episodeRow } from '../../contract/rollout.ts';
import { AGGREGATE_SCHEMA, RESPONSE_PARAMS_SCHEMA, VERIFY_SCHEMA } from '../../contract/schemas.ts';
import type { Fields, ModelResponse, ResponseParams, Row } from '../../contract/wire.ts';
import { sendStream } from '../../models/dialects/events.ts';
import { RESPONSES_STREAM } from '../../models/dialects/responses/stream.ts';
import { Advantages, ALGORITHMS } from '../../rewards/advantages.ts';
import { suggest } from '../../support/nearest.ts';
import { demand } from '../../support/schema.ts';
import type { Wiring } from '../context.ts';
import { Gatherer } from '../groups/gatherer.ts';
import { LARGEST_GROUP } from '../groups/place.ts';
import { runGroup } from '../groups/scored.ts';
import { LocalAgent } from '../local/agent.ts';
import { handle, type Incoming } from './incoming.ts';
import { masked } from './masking.ts';

const GroupOptions = Type.Object({
  n: Type.Integer({ minimum: 1, maximum: LARGEST_GROUP }),
  algorithm: Type.Optional(Type.Enum(ALGORITHMS)),
  episode_agents: Type.Optional(Type.Array(Type.String())),
  decay: Type.Optional(Type.Number({ minimum: 0, maximum: 1 })),
  row: Type.Optional(Type.Object({})),
});

/** A misspelt seat would change the baseline in silence. A lone seat may play roles that are known only afterwards. */
function checkSeatNames(agent: AgentLink, names: readonly string[]): void {
  const seats = agent instanceof LocalAgent ? agent.seatNames : [];
  const stranger = seats.length > 1 ? names.find((name) => !seats.includes(name)) : undefined;
  if (stranger === undefined) return;
  const msg = `names "${stranger}", which is no seat; ${suggest(stranger, seats)}`;
  throw new Misshapen([{ type: 'enum', loc: ['episode_agents'], msg }]);
}

/** The routes of an agent, and of the environment server that relays to one. */
export function agentRoutes(router: Router, name: string, agent: AgentLink, wiring: Wiring): void {
  const gatherer = new Gatherer(agent, wiring);
  const post = (route: string, run: (exchange: Incoming) => unknown): unknown => router.post(route, handle(name, run));
  /** A body that is no row at all is refused. A row that cannot be scored goes on, to fail as an episode. */
  const rowIn = (body: Fields): Row => {
    try {
      return wiring.rows.prepare(agent.name, body);
    } catch (error) {
      if (error instanceof Misshapen && error.problems[0]?.loc[0] === 'responses_create_params') throw error;
      if (error instanceof Misshapen && !body.responses_create_params) throw error;
      return body as Row;
    }
  };

  post('/run', async ({ body, call }) => {
    const row = rowIn(body);
    const episode: Episode = await gatherer.member(row, call);
    return episode.ok ? episodeRow(row, episode) : masked(row, failureOf(episode), episode.traces[0]?.response);
  });
  post('/episode', ({ body, call }) => gatherer.episode(rowIn(body), call));
  const averages = new Map<string, number>();
  post('/group', ({ body, call }) => {
    demand(GroupOptions, body);
    // The task is `row`, or else the body's other fields.
    const { n, algorithm, episode_agents, decay, row, ...fields } = body as Static<typeof GroupOptions>;
    checkSeatNames(agent, episode_agents ?? []);
    const advantages = new Advantages({ algorithm, episode_agents, decay }, averages);
    return runGroup(agent, rowIn((row ?? fields) as Fields), n, call, advantages);
  });
  post('/rescore', async ({ body, call }) => {
    demand(VERIFY_SCHEMA, body);
    const { response, ...row } = body;
    return (await agent.rescore(rowIn(row), response as ModelResponse, call)) ?? null;
  });
  post('/aggregate_metrics', ({ body, call }) => {
    demand(AGGREGATE_SCHEMA, body);
    return agent.aggregate(body.verify_responses as Fields[], call);
  });
  if (!(agent instanceof LocalAgent)) return;
  post('/v1/responses', async ({ body, call, response }) => {
    demand(RESPONSE_PARAMS_SCHEMA, body);
    const { stream, ...params } = body;
    const whole = agent.respond(params as unknown as ResponseParams, call);
    return stream ? sendStream(response, RESPONSES_STREAM, whole) : whole;
  });
}
