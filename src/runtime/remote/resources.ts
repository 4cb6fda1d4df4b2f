import type { ServerNode } from '../../config/graph.ts';
import type { ResourcesDefinition } from '../../contract/define.ts';
import { Failure } from '../../contract/failure.ts';
import { isFunctionCall } from '../../contract/items.ts';
import { isObject } from '../../contract/json.ts';
import type { Call, ResourcesLink, Session } from '../../contract/links.ts';
import type { AggregateMetrics, Fields, ModelResponse, Row, Verdict } from '../../contract/wire.ts';
import { onAbort, Scope } from '../../support/abort.ts';
import type { HttpReply } from '../../support/http/http.ts';
import type { Wiring } from '../context.ts';
import { cookiePairs } from '../http/cookies.ts';
import { refusalOf, replayAndVerify, toolTimeout } from '../tools.ts';
import type { Peer } from './peer.ts';
import { rowToSend, verdictIn } from './verdict.ts';

/** On our servers' replies to seeding: `open` if there is a session to close, else `none`. Upstream's have neither. */
export const SESSION_HEADER = 'x-ng-session';
const CLOSE_TIMEOUT_MS = 5000;

export class RemoteResources implements ResourcesLink {
  readonly name: string;
  readonly definition: ResourcesDefinition | undefined;
  #rescore: unknown;

  constructor(
    node: ServerNode,
    readonly wiring: Wiring,
    readonly peer: Peer,
  ) {
    this.name = node.name;
    this.definition = node.definition as ResourcesDefinition | undefined;
  }

  async open(record: Row, call: Call): Promise<Session> {
    const row = this.wiring.rows.prepare(this.name, record);
    return new RemoteSession(this, row).begin('seed_session', rowToSend(row, call), call);
  }

  attach(row: Row, call: Call): Session {
    return new RemoteSession(this, row, cookiePairs(call.cookies?.split(';') ?? []));
  }

  async score(record: Row, response: ModelResponse, call: Call): Promise<Verdict | undefined> {
    const row = this.wiring.rows.prepare(this.name, record, true);
    if (this.#rescore === undefined) {
      const reply = await this.peer.send('reverify_mode', undefined, call);
      this.#rescore = reply.headers['x-ng-rescore'] ?? (reply.status === 200 ? JSON.parse(reply.text) : 'unknown');
    }
    if (this.#rescore === 'stateless') return new RemoteSession(this, row).verify(response, call);
    // Without tool calls, seeding and verifying is all that the first run did.
    const faithful =
      this.#rescore === 'replay' || (this.#rescore === 'unknown' && !response.output.some(isFunctionCall));
    return faithful ? replayAndVerify(this, row, response, call) : undefined;
  }

  aggregate(rollouts: readonly Fields[], call: Call): Promise<AggregateMetrics> {
    return this.peer.aggregate(rollouts, call);
  }
}

/** One cookie jar, kept across seeding, tools and verifying. */
class RemoteSession implements Session {
  seeded: Fields = {};
  readonly #jar: Map<string, string>;
  #generation: number | undefined;
  /** Set while the server holds a session that is ours to close. */
  #unwatch: (() => void) | undefined;

  constructor(
    private readonly server: RemoteResources,
    private readonly row: Row,
    cookies: Iterable<[string, string]> = [],
  ) {
    this.#jar = new Map(cookies);
  }

  async begin(route: string, body: unknown, call: Call): Promise<this> {
    const reply = await this.#send(route, body, call);
    const seeded = this.server.peer.read(route, reply, 'verifier_error');
    if (isObject(seeded)) this.seeded = seeded;
    if (reply.headers[SESSION_HEADER] === 'open') this.#unwatch = onAbort(call.signal, () => void this.close());
    return this;
  }

  async callTool(name: string, args: unknown, call: Call): Promise<string> {
    const refusal = refusalOf(name, this.row, this.server.definition);
    if (refusal) return refusal;
    const reply = await this.#invoke(name, args, call);
    const policysFault = reply.status >= 400 && reply.status < 500 && ![401, 403, 408, 410, 429].includes(reply.status);
    // A tool that calls a model passes on that endpoint's status, which may be a 400 too.
    if (reply.status >= 300 && (!policysFault || reply.text.includes('"failure_kind":"')))
      this.server.peer.read(name, reply, 'tool_failed');
    return reply.text;
  }

  async request(route: string, body: unknown, call: Call): Promise<unknown> {
    const reply = await this.#invoke(route, body, call);
    try {
      return this.server.peer.read(route, reply, 'tool_failed');
    } catch (error) {
      throw reply.status === 422 ? (error as Failure).with({ kind: 'tool_failed' }) : error;
    }
  }

  async verify(response: ModelResponse, call: Call): Promise<Verdict> {
    const { peer, name } = this.server;
    const sent = rowToSend(this.row, call);
    const reply = await this.#send('verify', { ...sent, response }, call);
    return verdictIn(name, peer.read('verify', reply, 'verifier_error'), sent);
  }

  async fork(call: Call): Promise<Session> {
    const copy = new RemoteSession(this.server, this.row, this.#jar);
    copy.#generation = this.#generation;
    await copy.begin('fork_session', {}, call);
    copy.seeded = this.seeded;
    return copy;
  }

  async close(): Promise<void> {
    if (!this.#unwatch) return;
    this.#unwatch();
    this.#unwatch = undefined;
    // If this is lost, the session lapses by itself.
    await this.#send('close_session', {}, { id: 'close', signal: AbortSignal.timeout(CLOSE_TIMEOUT_MS) }).catch(
      () => {},
    );
  }

  async #invoke(route: string, body: unknown, call: Call): Promise<HttpReply> {
    const { name, wiring } = this.server;
    const seconds = wiring.settings.tool_timeout_s;
    const scope = new Scope(call.signal, { ms: seconds * 1000, failure: () => toolTimeout(name, route, seconds) });
    try {
      return await this.#send(route, body, { ...call, signal: scope.signal });
    } finally {
      scope.end();
    }
  }

  async #send(route: string, body: unknown, call: Call): Promise<HttpReply> {
    const { peer, name } = this.server;
    const cookie = [...this.#jar].map(([key, value]) => `${key}=${value}`).join('; ');
    const reply = await peer.send(route, body, call, cookie);
    // A restarted Python server takes an old cookie for an empty session, and would score against that.
    this.#generation ??= peer.generation;
    if (this.#generation !== peer.generation) throw new Failure('session_lost', `${name} restarted during the rollout`);
    for (const [key, value] of cookiePairs([reply.headers['set-cookie'] ?? []].flat())) this.#jar.set(key, value);
    return reply;
  }
}
