import type { ResourcesDefinition, Tool } from '../../contract/define.ts';
import { Failure, messageOf, ToolError } from '../../contract/failure.ts';
import { answerOf } from '../../contract/items.ts';
import { stringifyJson } from '../../contract/json.ts';
import type { Call, ResourcesLink, Session } from '../../contract/links.ts';
import { Misshapen } from '../../contract/misshapen.ts';
import { checkVerdict } from '../../contract/rollout.ts';
import type { AggregateMetrics, Fields, ModelResponse, Row, Verdict } from '../../contract/wire.ts';
import { demandAnswer } from '../../models/endings.ts';
import { aggregateMetrics } from '../../rewards/metrics/aggregate.ts';
import { onAbort, Scope, untilAborted } from '../../support/abort.ts';
import { demand } from '../../support/schema.ts';
import { Instance } from '../context.ts';
import { sessionIdIn } from '../http/cookies.ts';
import { refusalOf, replayAndVerify, toolTimeout } from '../tools.ts';
import { type SessionRecord, SessionStore } from './sessions.ts';

/** The body with which a refused call is answered: the same text in-process and over HTTP. */
export function refusalBody(error: Misshapen | ToolError): Fields {
  if (error instanceof ToolError) return { error: error.message };
  return { detail: error.problems.map(({ type, loc, msg }) => ({ type, loc: ['body', ...loc], msg })) };
}

export const isRefusal = (error: unknown): error is Misshapen | ToolError =>
  error instanceof Misshapen || error instanceof ToolError;

export class LocalResources extends Instance<ResourcesDefinition> implements ResourcesLink {
  readonly sessions = new SessionStore(this.name, this.wiring.settings);
  readonly stateful = this.definition.session !== undefined;
  readonly rescore = this.definition.rescore ?? (this.stateful ? 'replay' : 'stateless');

  /** Makes a session for a prepared row. A server without state has none. */
  async seed(row: Row, call: Call): Promise<{ record?: SessionRecord; seeded: Fields }> {
    if (!this.definition.session) return { seeded: {} };
    try {
      const context = this.context(call);
      const state = await this.definition.session(row, context);
      const seeded = this.definition.seeded?.(state, context) ?? {};
      return { record: this.sessions.add(row, state), seeded };
    } catch (error) {
      throw this.#crash(error, 'verifier_error', 'session');
    }
  }

  /** Runs a tool or a route. Throws a refusal for the caller's fault, and a `Failure` for any other. */
  async invoke(
    name: string,
    handler: Tool<unknown, never>,
    args: unknown,
    id: string | undefined,
    call: Call,
  ): Promise<unknown> {
    const state = this.stateful ? this.sessions.get(id).state : undefined;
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
  }

  async verify(task: Row, response: ModelResponse, session: unknown, call: Call): Promise<Verdict> {
    // An outside agent, or a stored row, may hand in a reply that is the endpoint's fault and looks merely empty.
    demandAnswer('the model', response);
    try {
      const context = { ...this.context(call), task, session, response, answer: answerOf(response) };
      return checkVerdict(this.name, await this.definition.verify(context));
    } catch (error) {
      throw this.#crash(error, 'verifier_error', 'verify');
    }
  }

  async open(record: Row, call: Call): Promise<Session> {
    const row = this.wiring.rows.prepare(this.name, record);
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

class LocalSession implements Session {
  readonly #unwatch: (() => void) | undefined;

  /** With an `owner`, the session ends when that call does. */
  constructor(
    private readonly server: LocalResources,
    private readonly row: Row,
    private readonly id: string | undefined,
    readonly seeded: Fields,
    owner?: Call,
  ) {
    this.#unwatch = id && owner ? onAbort(owner.signal, () => server.sessions.delete(id)) : undefined;
  }

  async callTool(name: string, args: unknown, call: Call): Promise<string> {
    const { definition } = this.server;
    const refusal = refusalOf(name, this.row, definition);
    if (refusal) return refusal;
    try {
      return stringifyJson(await this.server.invoke(name, definition.tools?.[name] as never, args, this.id, call));
    } catch (error) {
      if (isRefusal(error)) return stringifyJson(refusalBody(error));
      throw error;
    }
  }

  async request(route: string, body: unknown, call: Call): Promise<unknown> {
    const { definition, name } = this.server;
    const handler = definition.routes?.[route] ?? definition.tools?.[route];
    try {
      if (!handler) throw new ToolError('there is no such route');
      return await this.server.invoke(route, handler, body, this.id, call);
    } catch (error) {
      throw isRefusal(error) ? new Failure('tool_failed', `${name} refused /${route}: ${error.message}`) : error;
    }
  }

  async verify(response: ModelResponse, call: Call): Promise<Verdict> {
    const { server } = this;
    return server.verify(this.row, response, server.stateful ? server.sessions.get(this.id).state : undefined, call);
  }

  async fork(call: Call): Promise<Session> {
    const { server, row } = this;
    const copy = server.stateful ? server.sessions.add(row, server.sessions.get(this.id).state) : undefined;
    return new LocalSession(server, row, copy?.id, this.seeded, call);
  }

  async close(): Promise<void> {
    this.#unwatch?.();
    this.server.sessions.delete(this.id);
  }
}
