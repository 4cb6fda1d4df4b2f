import { Failure } from '../../contract/failure.ts';
import { isObject } from '../../contract/json.ts';
import type { Call, Session } from '../../contract/links.ts';
import type { ToolResult } from '../../contract/tool-output.ts';
import type { Fields, ModelResponse, Row, Verdict } from '../../contract/wire.ts';
import { onAbort, reasonOf, Scope, untilAborted } from '../../support/abort.ts';
import type { HttpReply } from '../../support/http/http.ts';
import { noteAnswer } from '../groups/cohorts.ts';
import { OUTPUT_HEADER, SESSION_HEADER } from '../http/call-headers.ts';
import { cookiePairs } from '../http/cookies.ts';
import { asToolText, refusalOf, toolTimeout } from '../tools.ts';
import type { RemoteResources } from './resources.ts';
import { rowToSend, verdictIn } from './verdict.ts';

const CLOSE_TIMEOUT_MS = 5000;
/** Seeding outlasts its rollout by this much, since a session whose reply was cut off could never be closed. */
const SEEDING_GRACE_MS = 1000;

/** One cookie jar, kept across seeding, tools and verifying. */
export class RemoteSession implements Session {
  seeded: Fields = {};
  stepsOnly = false;
  readonly #jar: Map<string, string>;
  #generation: number | undefined;
  /** Whether a server of ours holds the session. */
  #open = false;
  /** The route that closes it, if it is ours to close. */
  #closer: string | undefined;
  #unwatch: (() => void) | undefined;

  constructor(
    private readonly server: RemoteResources,
    private readonly row: Row,
    cookies: Iterable<[string, string]> = [],
  ) {
    this.#jar = new Map(cookies);
  }

  async begin(route: string, body: unknown, call: Call): Promise<this> {
    if (call.signal.aborted) throw reasonOf(call.signal);
    const grace = new AbortController();
    const unwatch = onAbort(call.signal, (reason) => setTimeout(() => grace.abort(reason), SEEDING_GRACE_MS).unref());
    const seed = async (): Promise<this> => {
      const reply = await this.#seed(route, body, { ...call, signal: grace.signal }).finally(unwatch);
      const seeded = this.server.peer.read(this.stepsOnly ? 'reset' : route, reply, 'verifier_error');
      if (isObject(seeded)) this.seeded = seeded;
      const { info } = this.seeded;
      this.#open = reply.headers[SESSION_HEADER] === 'open';
      if (this.#open) this.#closer = 'close_session';
      else if (this.stepsOnly && isObject(info) && info.supports_explicit_close === true) this.#closer = 'close';
      if (this.#closer) this.#unwatch = onAbort(call.signal, () => void this.close());
      return this;
    };
    return untilAborted(this.server.pending.track(seed()), call.signal);
  }

  async callTool(name: string, args: unknown, call: Call): Promise<string> {
    return asToolText(name, await this.useTool(name, args, call));
  }

  async useTool(name: string, args: unknown, call: Call): Promise<ToolResult> {
    const refusal = refusalOf(name, this.row, await this.server.specs(call));
    if (refusal) return refusal;
    const reply = await this.#invoke(name, args, call);
    const policysFault = reply.status >= 400 && reply.status < 500 && ![401, 403, 408, 410, 429].includes(reply.status);
    // A tool that calls a model passes on that endpoint's status, which may be a 400 too.
    if (reply.status >= 300 && (!policysFault || reply.text.includes('"failure_kind":"')))
      this.server.peer.read(name, reply, 'tool_failed');
    return reply.headers[OUTPUT_HEADER] === 'parts' ? JSON.parse(reply.text) : reply.text;
  }

  async request(route: string, body: unknown, call: Call): Promise<unknown> {
    const reply = await this.#invoke(route, body, call);
    if (reply.headers[OUTPUT_HEADER] === 'text') return reply.text;
    try {
      return this.server.peer.read(route, reply, 'tool_failed');
    } catch (error) {
      throw reply.status === 422 ? (error as Failure).with({ kind: 'tool_failed' }) : error;
    }
  }

  async verify(response: ModelResponse, call: Call): Promise<Verdict> {
    const { peer, name } = this.server;
    if (this.stepsOnly) {
      const message = `${name} is a gymnasium server, which verifies nothing; play it with gymnasium_agent`;
      throw new Failure('agent_run_error', message, { fatal: true });
    }
    if (this.server.verifiesGroups) noteAnswer(call, name, response);
    // An answer with no group is a group of one, as it is in-process.
    const own =
      this.server.verifiesGroups && !call.group ? { ...call, group: { id: 'alone', size: 1, index: 0 } } : call;
    const sent = rowToSend(this.row, own);
    const reply = await this.#send('verify', { ...sent, response }, own);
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
    const route = this.#closer;
    if (!route) return;
    [this.#open, this.#closer] = [false, undefined];
    this.#unwatch?.();
    const closing = this.#send(route, {}, { id: 'close', signal: AbortSignal.timeout(CLOSE_TIMEOUT_MS) });
    // If this is lost, the session lapses by itself.
    await this.server.pending.track(closing).catch(() => {});
  }

  /** NeMo Gym's gymnasium servers have `/reset` in place of `/seed_session`. */
  async #seed(route: string, body: unknown, call: Call): Promise<HttpReply> {
    const refusal = this.server.resets ? undefined : await this.#send(route, body, call);
    if (refusal && (refusal.status !== 404 || route !== 'seed_session' || this.server.definition)) return refusal;
    const reply = await this.#send('reset', body, call);
    if (refusal && reply.status === 404) return refusal;
    this.stepsOnly = true;
    this.server.resets = true;
    return reply;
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
    const reply = await peer.send(route, body, call, {
      ...(cookie && { cookie }),
      ...(this.#open && { [SESSION_HEADER]: 'open' }),
    });
    // A restarted Python server takes an old cookie for an empty session, and would score against that.
    this.#generation ??= peer.generation;
    if (this.#generation !== peer.generation) throw new Failure('session_lost', `${name} restarted during the rollout`);
    for (const [key, value] of cookiePairs([reply.headers['set-cookie'] ?? []].flat())) this.#jar.set(key, value);
    return reply;
  }
}
