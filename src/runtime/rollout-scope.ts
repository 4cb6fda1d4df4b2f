import type { Settings } from '../config/settings.ts';
import { Failure } from '../contract/failure.ts';
import type { Call } from '../contract/links.ts';
import { Scope } from '../support/abort.ts';

const OVER = new Failure('cancelled', 'the rollout is over');

/** The life of one rollout. It has a deadline, and when it ends, so do its calls and sessions. */
export class RolloutScope extends Scope {
  readonly call: Call;

  constructor(outer: Call, { rollout_timeout_s: seconds }: Settings) {
    const failure = (): Failure => new Failure('agent_timeout', `the rollout passed ${seconds} s (rollout_timeout_s)`);
    super(outer.signal, { ms: seconds * 1000, failure });
    const deadline = Math.min(outer.deadline ?? Number.POSITIVE_INFINITY, Date.now() + seconds * 1000);
    this.call = { ...outer, signal: this.signal, deadline };
  }

  override end(): void {
    super.end();
    this.abort(OVER);
  }
}
