import { randomUUID } from 'node:crypto';
import type { ServerNode } from '../../config/graph.ts';
import { verifiesGroups } from '../../config/hooks.ts';
import type { ResourcesDefinition } from '../../contract/define.ts';
import { Failure } from '../../contract/failure.ts';
import { assistantMessage, responseOf, usageOf } from '../../contract/items.ts';
import { deepFreeze } from '../../contract/json.ts';
import type { Call, ResourcesLink } from '../../contract/links.ts';
import type { ModelResponse, Row, Verdict } from '../../contract/wire.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { Scope, untilAborted } from '../../support/abort.ts';
import type { Samples } from './samples.ts';
import type { StandIn } from './stand-in.ts';

export interface Finding {
  readonly status: 'passed' | 'failed' | 'skipped';
  readonly detail: string;
}

export const passed = (detail: string): Finding => ({ status: 'passed', detail });
export const failed = (detail: string): Finding => ({ status: 'failed', detail });
export const skipped = (detail: string): Finding => ({ status: 'skipped', detail });

/** A frozen Response whose answer is the text. */
export function replyOf(text: string, rest?: Partial<ModelResponse>): ModelResponse {
  const usage = usageOf(1, Math.ceil(text.length / 4));
  return deepFreeze(responseOf('check', [assistantMessage(text)], { usage, ...rest }));
}

export interface Limits {
  readonly timeoutSeconds: number;
  readonly signal: AbortSignal;
}

/** The server under test, reached through its link as an agent would reach it. */
export class Subject {
  readonly link: ResourcesLink;
  readonly definition: ResourcesDefinition | undefined;
  /** Every failure that the checks have met. */
  readonly failures: Failure[] = [];

  constructor(
    readonly runtime: Runtime,
    readonly node: ServerNode,
    readonly samples: Samples,
    readonly standIn: StandIn,
    private readonly limits: Limits,
  ) {
    this.link = runtime.link({ type: 'resources_servers', name: node.name });
    this.definition = node.definition as ResourcesDefinition | undefined;
  }

  /** Does some work as one rollout: under a deadline, with its sessions closed at the end. Throws a `Failure`. */
  async rollout<T>(what: string, work: (call: Call) => Promise<T>): Promise<T> {
    const { timeoutSeconds, signal } = this.limits;
    const failure = (): Failure => new Failure('agent_timeout', `no reply in ${timeoutSeconds} s (--timeout)`);
    const scope = new Scope(signal, { ms: timeoutSeconds * 1000, failure });
    const judged = this.standIn.calls;
    try {
      return await untilAborted(work({ id: randomUUID(), signal: scope.signal, usage: {} }), scope.signal);
    } catch (error) {
      const cause = Failure.from(error, 'verifier_error');
      const kind = cause.kind === 'judge_failed' && this.standIn.calls > judged ? 'needs_judge' : cause.kind;
      const placed = cause.with({ kind, message: `${what}: ${cause.message}` });
      this.failures.push(placed);
      throw placed;
    } finally {
      scope.abort(new Failure('cancelled', 'the check is over'));
      scope.end();
    }
  }

  /** Scores a response on a new session. Where whole groups are scored, its rival is an empty answer. */
  score(what: string, row: Row, response: ModelResponse): Promise<Verdict> {
    return this.rollout(what, async (call) => {
      const verify = async (answer: ModelResponse, own: Call): Promise<Verdict> =>
        (await this.link.open(row, own)).verify(answer, own);
      if (!verifiesGroups(this.node)) return verify(response, call);
      const member = (answer: ModelResponse, index: number): Promise<Verdict> =>
        verify(answer, { ...call, group: { id: call.id, size: 2, index } });
      return (await Promise.all([member(response, 0), member(replyOf(''), 1)]))[0];
    });
  }
}
