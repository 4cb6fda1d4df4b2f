import type { ServerNode } from '../../config/graph.ts';
import { verifiesGroups } from '../../config/hooks.ts';
import type { ResourcesDefinition } from '../../contract/define.ts';
import { isFunctionCall } from '../../contract/items.ts';
import { isObject, parseOr } from '../../contract/json.ts';
import type { Call, ResourcesLink, Session } from '../../contract/links.ts';
import type { AggregateMetrics, Fields, ModelResponse, Row, ToolSpec, Verdict } from '../../contract/wire.ts';
import { Pending } from '../../support/pending.ts';
import type { Wiring } from '../context.ts';
import { cookiePairs } from '../http/cookies.ts';
import { replayAndVerify, toolSpecs, withTools } from '../tools.ts';
import type { Peer } from './peer.ts';
import { RemoteSession } from './session.ts';
import { rowToSend } from './verdict.ts';

export class RemoteResources implements ResourcesLink {
  readonly name: string;
  readonly definition: ResourcesDefinition | undefined;
  readonly verifiesGroups: boolean;
  /** It has shown itself to be a gymnasium server. */
  resets = false;
  /** Sessions that are being opened or closed. */
  readonly pending = new Pending();
  #specs: readonly ToolSpec[] | undefined;
  #rescore: unknown;
  #routes: readonly string[] | null | undefined;

  constructor(
    node: ServerNode,
    readonly wiring: Wiring,
    readonly peer: Peer,
  ) {
    this.name = node.name;
    this.#rescore = node.config.rescore ?? undefined;
    this.definition = node.definition as ResourcesDefinition | undefined;
    this.verifiesGroups = verifiesGroups(node);
    this.#specs = this.definition && !this.definition.findTools ? toolSpecs(this.definition.tools) : undefined;
  }

  /** Undefined for a server whose code we lack. */
  async specs(call: Call): Promise<readonly ToolSpec[] | undefined> {
    if (this.definition)
      this.#specs ??= (await this.peer.json('tools', undefined, call, 'verifier_error')) as ToolSpec[];
    return this.#specs;
  }

  async offerTools(row: Row, call: Call): Promise<Row> {
    return this.wiring.rows.prepare(this.name, withTools(row, (await this.specs(call)) ?? []), true);
  }

  async open(record: Row, call: Call): Promise<Session> {
    const prepared = this.wiring.rows.prepare(this.name, record);
    const row = this.definition?.findTools ? await this.offerTools(prepared, call) : prepared;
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
    if (this.#rescore === 'replay') return replayAndVerify(this, row, response, call);
    if (this.#rescore !== 'unknown' || (await this.#mayHaveRun(response, call))) return undefined;
    // Seeding and verifying is then all that the first run did to it.
    const session = await this.open(row, call);
    return session.verify(response, call).finally(() => session.close());
  }

  /** Whether any tool call of an answer may be for one of this server's routes. */
  async #mayHaveRun({ output }: ModelResponse, call: Call): Promise<boolean> {
    const called = output.filter(isFunctionCall).map(({ name }) => `/${name}`);
    if (called.length === 0) return false;
    if (this.#routes === undefined) {
      const { status, text } = await this.peer.send('openapi.json', undefined, call);
      const paths = status === 200 ? (parseOr(text) as Fields | undefined)?.paths : undefined;
      this.#routes = isObject(paths) ? Object.keys(paths) : null;
    }
    return this.#routes?.some((route) => route.includes('{') || called.includes(route)) ?? true;
  }

  aggregate(rollouts: readonly Fields[], call: Call): Promise<AggregateMetrics> {
    return this.peer.aggregate(rollouts, call);
  }
}
