import type { GroupMember, ResourcesDefinition, Tool } from '../../contract/define.ts';
import { Failure, messageOf, ToolError, UsageError } from '../../contract/failure.ts';
import { answerOf } from '../../contract/items.ts';
import { deepFreeze } from '../../contract/json.ts';
import type { Call, GroupPlace, ResourcesLink, Session } from '../../contract/links.ts';
import { checkVerdict } from '../../contract/rollout.ts';
import type { AggregateMetrics, Fields, ModelResponse, Row, ToolSpec, Verdict } from '../../contract/wire.ts';
import { demandAnswer } from '../../models/endings.ts';
import { aggregateMetrics } from '../../rewards/metrics/aggregate.ts';
import { Scope, untilAborted } from '../../support/abort.ts';
import { demand } from '../../support/schema.ts';
import { Instance } from '../context.ts';
import { Cohorts, noteAnswer } from '../groups/cohorts.ts';
import { sessionIdIn } from '../http/cookies.ts';
import { imagesIn } from '../rows/images.ts';
import { type SessionRecord, SessionStore } from '../sessions/store.ts';
import { isToolName, replayAndVerify, toolSpecs, toolTimeout, withTools } from '../tools.ts';
import { LocalSession } from './session.ts';

const ALONE: GroupPlace = { id: 'alone', size: 1 };

export type Handler = Tool<unknown, never>;

export class LocalResources extends Instance<ResourcesDefinition> implements ResourcesLink {
  readonly sessions: SessionStore = new SessionStore(this);
  readonly stateful = this.definition.session !== undefined;
  readonly rescore = this.definition.rescore ?? (this.stateful ? 'replay' : 'stateless');
  /** With those that `findTools` gave, once it has started. */
  tools: Readonly<Record<string, Handler>> = this.definition.tools ?? {};
  specs: readonly ToolSpec[] = toolSpecs(this.definition.tools);
  readonly #tried = new WeakSet<Row>();
  readonly #cohorts = new Cohorts((task, members, call) => this.#verifyGroup(task, members, call));

  protected override async afterSetup(): Promise<void> {
    const { findTools, routes } = this.definition;
    if (!findTools) return;
    const found = await findTools(this.context({ id: 'findTools', signal: new AbortController().signal }));
    const taken = { ...this.tools, ...routes };
    const bad = Object.keys(found).find((name) => !isToolName(name) || Object.hasOwn(taken, name));
    if (bad !== undefined) {
      throw new UsageError(
        `${this.name} found a tool named "${bad}", which is taken, or is no name for a route; rename it`,
      );
    }
    this.tools = { ...this.tools, ...found };
    this.specs = deepFreeze(toolSpecs(this.tools));
  }

  async offerTools(row: Row): Promise<Row> {
    return this.wiring.rows.prepare(this.name, withTools(row, this.specs), true);
  }

  /** Throws `BadRow` for a prepared row that the server finds it cannot score. */
  async tryTask(row: Row, call: Call): Promise<void> {
    if (this.#tried.has(row)) return;
    try {
      await untilAborted(this.definition.tryTask?.(row, this.context(call)), call.signal);
      this.#tried.add(row);
    } catch (error) {
      throw this.#crash(error, 'verifier_error', 'tryTask');
    }
  }

  /** The verdict on a task's own solution, if the server and the task have one. */
  async oracle(row: Row, call: Call): Promise<Verdict | undefined> {
    return this.definition.oracle?.(row, this.context(call));
  }

  /** Makes a session for a prepared row. A server without state has none. */
  async seed(row: Row, call: Call, overHttp = false): Promise<{ record?: SessionRecord; seeded: Fields }> {
    if (!this.stateful) return { seeded: {} };
    let record: SessionRecord | undefined;
    try {
      record = await this.sessions.seed(row, call, overHttp);
      return { record, seeded: this.definition.seeded?.(record.state, this.context(call)) ?? {} };
    } catch (error) {
      await this.sessions.close(record?.id);
      throw this.#crash(error, 'verifier_error', 'session');
    }
  }

  async fork(id: string | undefined, call: Call): Promise<SessionRecord | undefined> {
    if (!this.stateful) return undefined;
    return this.sessions
      .fork(id, call)
      .catch((error) => Promise.reject(this.#crash(error, 'verifier_error', 'forkSession')));
  }

  /** Does work on a session's state, or on none if the server keeps none. */
  withState<T>(id: string | undefined, work: (state: unknown) => Promise<T>): Promise<T> {
    return this.stateful ? this.sessions.use(id, ({ state }) => work(state)) : work(undefined);
  }

  /** Runs a tool or a route. Throws a refusal for the caller's fault, and a `Failure` for any other. */
  invoke(name: string, handler: Handler, args: unknown, id: string | undefined, call: Call): Promise<unknown> {
    return this.withState(id, async (state) => {
      demand(handler.parameters, args);
      let scope: Scope | undefined;
      try {
        const result = handler(args as never, state, this.context(call) as never);
        if (!(result instanceof Promise)) return result ?? null;
        const seconds = this.wiring.settings.tool_timeout_s;
        scope = new Scope(call.signal, { ms: seconds * 1000, failure: () => toolTimeout(this.name, name, seconds) });
        return (await untilAborted(result, scope.signal)) ?? null;
      } catch (error) {
        throw error instanceof ToolError ? error : this.#crash(error, 'tool_failed', name);
      } finally {
        scope?.end();
      }
    });
  }

  /** Under `verifyGroup` it waits for the rest of `call.group`. With no group, the answer is a group of one. */
  async verify(task: Row, response: ModelResponse, session: unknown, call: Call): Promise<Verdict> {
    // An outside agent, or a stored row, may hand in a reply that is the endpoint's fault and looks merely empty.
    demandAnswer('the model', response);
    if (this.definition.tryTask) await this.tryTask(task, call);
    try {
      const answer = answerOf(response);
      if (!this.definition.verifyGroup) {
        const context = { ...this.context(this.#forJudging(task, call)), task, session, response, answer };
        return checkVerdict(this.name, await this.definition.verify(context));
      }
      noteAnswer(call, this.name, response);
      return await this.#cohorts.join(call.group ?? ALONE, task, { response, answer, session }, call);
    } catch (error) {
      throw this.#crash(error, 'verifier_error', this.definition.verifyGroup ? 'verifyGroup' : 'verify');
    }
  }

  #forJudging(task: Row, call: Call): Call {
    const images = this.wiring.settings.judge_images === false ? undefined : imagesIn(task);
    return images ? { ...call, images } : call;
  }

  async #verifyGroup(task: Row, members: readonly GroupMember<unknown>[], call: Call): Promise<Verdict[]> {
    const verdicts: unknown = await this.definition.verifyGroup?.({
      ...this.context(this.#forJudging(task, call)),
      task,
      members: Object.freeze(members),
    });
    if (Array.isArray(verdicts) && verdicts.length === members.length) {
      return Array.from(verdicts, (verdict) => checkVerdict(this.name, verdict));
    }
    const given = Array.isArray(verdicts) ? `${verdicts.length} verdicts` : 'no list';
    throw new Failure('verifier_error', `verifyGroup of ${this.name} gave ${given} for ${members.length} members`);
  }

  async open(record: Row, call: Call): Promise<Session> {
    const prepared = this.wiring.rows.prepare(this.name, record);
    const row = this.definition.findTools ? await this.offerTools(prepared) : prepared;
    if (this.definition.tryTask) await this.tryTask(row, call);
    const made = await this.seed(row, call);
    return new LocalSession(this, row, made.record?.id, made.seeded, call);
  }

  attach(row: Row, call: Call): Session {
    return new LocalSession(this, row, sessionIdIn(call.cookies, this.name), {});
  }

  async score(record: Row, response: ModelResponse, call: Call): Promise<Verdict | undefined> {
    if (this.rescore === 'never') return undefined;
    const row = this.wiring.rows.prepare(this.name, record, true);
    if (this.rescore === 'stateless') return this.verify(row, response, undefined, call);
    return replayAndVerify(this, row, response, call);
  }

  async aggregate(rollouts: readonly Fields[]): Promise<AggregateMetrics> {
    const { metrics } = this.definition;
    return aggregateMetrics(rollouts, metrics && ((tasks) => metrics(tasks, this.node.config)));
  }

  #crash(error: unknown, kind: string, where: string): Failure {
    if (error instanceof Failure) return error;
    return new Failure(kind, `${where} of ${this.name} threw: ${messageOf(error)}`, { cause: error });
  }
}
