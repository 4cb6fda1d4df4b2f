import { randomUUID } from 'node:crypto';
import { groupScorerOf } from '../../config/hooks.ts';
import type { AgentDefinition, EpisodeContext } from '../../contract/define.ts';
import { type Episode, leadTrace, sealEpisode } from '../../contract/episode.ts';
import { Failure } from '../../contract/failure.ts';
import type { AgentLink, Call } from '../../contract/links.ts';
import type { Ref } from '../../contract/refs.ts';
import type { SeatHandle } from '../../contract/seats.ts';
import type { AggregateMetrics, Fields, ModelResponse, ResponseParams, Row } from '../../contract/wire.ts';
import { aggregateMetrics } from '../../rewards/metrics/aggregate.ts';
import { seatMetricsOfRows } from '../../rewards/metrics/episodes.ts';
import { reasonOf, untilAborted } from '../../support/abort.ts';
import { redact } from '../../support/secrets.ts';
import { Instance } from '../context.ts';
import { singleTraceEpisode } from '../episodes/single-trace.ts';
import { withFoundTools } from '../found-tools.ts';
import { RolloutScope } from '../rollout-scope.ts';
import { nextInLine } from '../rows/rows.ts';
import { LocalConversation, type SeatInPlay } from './conversation.ts';

type Context = EpisodeContext<never, unknown, Row, string>;

export class LocalAgent extends Instance<AgentDefinition> implements AgentLink {
  readonly #seats = Object.entries(this.definition.seats(this.node.config));
  readonly scoresGroups = groupScorerOf(this.node, this.wiring.graph.servers) !== undefined;

  get seatNames(): string[] {
    return this.#seats.map(([name]) => name);
  }

  async episode(record: Row, call: Call): Promise<Episode> {
    const [id, began] = [randomUUID(), performance.now()];
    const started: LocalConversation[] = [];
    let failure: Failure | undefined;
    try {
      const row = await withFoundTools(this, this.wiring.rows.prepare(this.name, record), call);
      await this.#play(row, call, started, async (context) => {
        await this.definition.run(context);
        const { group } = context.call;
        if (!group || group.answer || group.size === 1) return;
        throw new Failure(
          'agent_run_error',
          `${this.name} had no answer verified, and its group cannot be scored without one`,
        );
      });
    } catch (error) {
      failure = Failure.from(error, 'agent_run_error');
    }
    const episode = sealEpisode(
      id,
      this.name,
      started.map((conversation) => conversation.draft(id)),
      failure,
    );
    const [error] = episode.errors;
    if (error)
      this.wiring.log.debug(`episode failed: ${error.message}`, {
        rollout_id: call.id,
        failure_kind: error.failure_kind,
      });
    const seconds = (performance.now() - began) / 1000;
    this.wiring.observer?.episode(this.name, error?.failure_kind ?? 'ok', seconds, leadTrace(episode)?.reward ?? null);
    return episode;
  }

  stalledBy(since: number): Promise<readonly string[]> {
    return this.wiring.stalledBy(since);
  }

  /** The loop alone, for `/v1/responses`. */
  async respond(params: ResponseParams, call: Call): Promise<ModelResponse> {
    const { respond } = this.definition;
    if (!respond) throw new Failure('bad_row', `${this.name} plays whole episodes only; use /run or /episode`);
    return this.#play({ responses_create_params: params }, call, [], respond);
  }

  async rescore(record: Row, response: ModelResponse, call: Call): Promise<Episode | undefined> {
    const { rescore } = this.definition;
    if (!rescore) return undefined;
    try {
      const row = this.wiring.rows.prepare(this.name, record);
      const verdict = await this.#play(row, call, [], (context) => rescore(row, response, context));
      return verdict && singleTraceEpisode(this.name, row, response, verdict);
    } catch (error) {
      return sealEpisode(randomUUID(), this.name, [], Failure.from(error, 'verifier_error').with({ response }));
    }
  }

  async aggregate(rollouts: readonly Fields[], call: Call): Promise<AggregateMetrics> {
    const general = await this.#aggregate(rollouts, call);
    if (this.#seats.length < 2) return general;
    const bySeat = seatMetricsOfRows(rollouts);
    const leading = Object.entries(bySeat).filter(([key]) => /^all\/[^/]+\/avg@|^effective\/[^/]+\/pass@/.test(key));
    return {
      ...general,
      agent_metrics: { ...general.agent_metrics, ...bySeat },
      key_metrics: { ...Object.fromEntries(leading), ...general.key_metrics },
    };
  }

  async #aggregate(rollouts: readonly Fields[], call: Call): Promise<AggregateMetrics> {
    const { metrics } = this.definition;
    const resources = nextInLine(this.node) as Ref<'resources_servers'> | undefined;
    if (resources && !metrics) return this.wiring.link(resources).aggregate(rollouts, call);
    return aggregateMetrics(rollouts, metrics && ((tasks) => metrics(tasks, this.node.config)));
  }

  /** Runs the author's function on this agent's seats, within the rollout's scope. */
  async #play<T>(
    task: Row,
    outer: Call,
    started: LocalConversation[],
    run: (context: Context) => Promise<T>,
  ): Promise<T> {
    // Each attempt notes its own answer on its place in the group.
    const scope = new RolloutScope(outer.group ? { ...outer, group: { ...outer.group } } : outer, this.wiring.settings);
    const { call } = scope;
    const seats: Record<string, SeatHandle> = {};
    for (const [name, config] of this.#seats) {
      const own = this.wiring.link(config.model_server);
      const model = config.trainable && call.policy ? call.policy(own) : own;
      const seat: SeatInPlay = {
        name,
        config,
        model,
        call,
        log: this.wiring.log,
        fail: (reason) => scope.abort(reason),
      };
      seats[name] = {
        start(prompt) {
          const conversation = new LocalConversation(seat, prompt);
          started.push(conversation);
          return conversation;
        },
      };
    }
    try {
      return await untilAborted(run({ ...this.context(call), task, seats }), scope.signal);
    } catch (error) {
      // If the rollout was cut short while its answer was being judged, that answer is still worth keeping.
      const response = call.group?.answer ?? (started.length === 1 ? started[0]?.finished : undefined);
      const reason = scope.signal.aborted ? reasonOf(scope.signal) : Failure.from(error, 'agent_run_error');
      throw reason.with({ message: redact(reason.message), response });
    } finally {
      scope.end();
    }
  }
}
