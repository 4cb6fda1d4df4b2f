import type { ServerNode } from '../../config/graph.ts';
import { verifiesGroups } from '../../config/hooks.ts';
import type { ResourcesDefinition } from '../../contract/define.ts';
import { isFunctionCall } from '../../contract/items.ts';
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

  constructor(
    node: ServerNode,
    readonly wiring: Wiring,
    readonly peer: Peer,
  ) {
    this.name = node.name;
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
    // Without tool calls, seeding and verifying is all that the first run did.
    const faithful =
      this.#rescore === 'replay' || (this.#rescore === 'unknown' && !response.output.some(isFunctionCall));
    return faithful ? replayAndVerify(this, row, response, call) : undefined;
  }

  aggregate(rollouts: readonly Fields[], call: Call): Promise<AggregateMetrics> {
    return this.peer.aggregate(rollouts, call);
  }
}
