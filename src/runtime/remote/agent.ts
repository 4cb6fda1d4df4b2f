import { randomUUID } from 'node:crypto';
import type { ServerNode } from '../../config/graph.ts';
import { groupScorerOf } from '../../config/hooks.ts';
import { type Episode, sealEpisode } from '../../contract/episode.ts';
import { Failure } from '../../contract/failure.ts';
import type { AgentLink, Call } from '../../contract/links.ts';
import type { Ref } from '../../contract/refs.ts';
import { RESPONSE_SCHEMA } from '../../contract/schemas.ts';
import type { AggregateMetrics, Fields, ModelResponse, Row } from '../../contract/wire.ts';
import { checkSchema } from '../../support/schema.ts';
import type { Wiring } from '../context.ts';
import { SINGLE_REPLY_AGENTS, verifyAsItIs } from '../episodes/single-reply.ts';
import { singleTraceEpisode } from '../episodes/single-trace.ts';
import { withFoundTools } from '../found-tools.ts';
import { RolloutScope } from '../rollout-scope.ts';
import { nextInLine } from '../rows/rows.ts';
import type { Peer } from './peer.ts';
import { rowToSend, verdictIn } from './verdict.ts';

/** An agent in another process: one of ours through `/episode`, or upstream's through `/run`. */
export class RemoteAgent implements AgentLink {
  readonly name: string;
  readonly scoresGroups: boolean;
  #hasEpisodes: boolean;

  constructor(
    readonly node: ServerNode,
    readonly wiring: Wiring,
    private readonly peer: Peer,
  ) {
    this.name = node.name;
    this.scoresGroups = groupScorerOf(node, wiring.graph.servers) !== undefined;
    this.#hasEpisodes = node.placement.kind !== 'python';
  }

  async episode(row: Row, call: Call): Promise<Episode> {
    const play = async (bounded: Call): Promise<Episode> =>
      (await this.#ask('episode', rowToSend(row, call), bounded)) ?? this.#run(row, bounded);
    return (await this.#bounded(call, play)) as Episode;
  }

  stalledBy(since: number): Promise<readonly string[]> {
    return this.wiring.stalledBy(since);
  }

  rescore(row: Row, response: ModelResponse, call: Call): Promise<Episode | undefined> {
    const { impl, placement } = this.node;
    const scorer = nextInLine(this.node) as Ref<'resources_servers'> | undefined;
    const work = async (bounded: Call): Promise<Episode | undefined> => {
      if (placement.kind !== 'python' || !scorer || !SINGLE_REPLY_AGENTS.includes(impl)) {
        return this.#ask('rescore', { ...row, response }, bounded);
      }
      const verdict = await verifyAsItIs(this.wiring.link(scorer), row, response, bounded);
      return singleTraceEpisode(this.name, row, response, verdict);
    };
    return this.#bounded(call, work, response);
  }

  aggregate(rollouts: readonly Fields[], call: Call): Promise<AggregateMetrics> {
    return this.peer.aggregate(rollouts, call);
  }

  async #ask(route: string, body: Fields, call: Call): Promise<Episode | undefined> {
    if (!this.#hasEpisodes) return undefined;
    const reply = await this.peer.send(route, body, call);
    if (reply.status !== 404) return (this.peer.read(route, reply, 'agent_run_error') as Episode | null) ?? undefined;
    this.#hasEpisodes = false;
    return undefined;
  }

  async #run(given: Row, call: Call): Promise<Episode> {
    const row = this.node.placement.kind === 'python' ? await withFoundTools(this, given, call) : given;
    const sent = rowToSend(row, call);
    const { generation } = this.peer;
    const reply = (await this.peer.json('run', sent, call, 'agent_run_error')) as Fields | null;
    if (generation !== this.peer.generation) {
      throw new Failure('session_lost', `a server behind ${this.name} restarted during the rollout`);
    }
    const verdict = verdictIn(this.name, reply, sent);
    if (checkSchema(RESPONSE_SCHEMA, reply?.response).length > 0) {
      throw new Failure('agent_run_error', `${this.name} gave a reward without a response`);
    }
    return singleTraceEpisode(this.name, row, reply?.response as ModelResponse, verdict);
  }

  /** Runs under the rollout's deadline, and gives any failure as an episode. */
  async #bounded(
    call: Call,
    work: (call: Call) => Promise<Episode | undefined>,
    response?: ModelResponse,
  ): Promise<Episode | undefined> {
    const scope = new RolloutScope(call, this.wiring.settings);
    try {
      return await work(scope.call);
    } catch (error) {
      return sealEpisode(randomUUID(), this.name, [], Failure.from(error, 'agent_run_error').with({ response }));
    } finally {
      scope.end();
    }
  }
}
