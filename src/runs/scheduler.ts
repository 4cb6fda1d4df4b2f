import { messageOf } from '../contract/failure.ts';
import { Scope } from '../support/abort.ts';
import { log } from '../support/log.ts';
import { attempt, type Job, type Outcome, type Runner, STOPPED } from './attempt.ts';
import type { RunStore } from './store/store.ts';
import type { Task } from './tasks.ts';

export interface PumpOptions {
  readonly concurrency: number;
  readonly signal: AbortSignal;
  onOutcome?(outcome: Outcome): void;
}

/**
 * Runs every rollout that the store lacks, so many at a time, and records each as it ends. A task's repeats go
 * together, which lets an endpoint reuse their prefix. Gives the reason if the run could not go on.
 */
export async function pump(
  tasks: AsyncIterable<Task>,
  store: RunStore,
  runner: Runner,
  options: PumpOptions,
): Promise<string | undefined> {
  const scope = new Scope(options.signal);
  let stopReason: string | undefined;
  let inFlight = 0;
  let wake = (): void => {};
  const oneEnds = (): Promise<void> =>
    new Promise((resolve) => {
      wake = resolve;
    });
  const stop = (reason: string): void => {
    stopReason ??= reason;
    scope.abort(STOPPED);
  };

  const record = (outcome: Outcome): void => {
    const { failure, digest } = outcome;
    // A rollout that was merely cut short is left for the next run, unless it holds an answer that was paid for.
    if (failure?.kind === 'cancelled' && scope.signal.aborted && !failure.hasAnswer) return;
    try {
      store.record(outcome);
      options.onOutcome?.(outcome);
    } catch (error) {
      stop(`cannot write ${store.files.rollouts}: ${messageOf(error)}. Free some disk space`);
    }
    if (failure?.fatal) stop(failure.reason);
    log.debug(failure ? `failed: ${failure.reason}` : `scored ${digest.reward}`, {
      rollout_id: `${digest._ng_task_index}:${digest._ng_rollout_index}`,
      ...(failure ? { failure_kind: failure.kind } : { reward: digest.reward }),
    });
  };
  const launch = async (job: Job): Promise<void> => {
    inFlight++;
    await attempt(runner, job, scope.signal, record);
    inFlight--;
    wake();
  };

  try {
    for await (const task of tasks) {
      for (let rolloutIndex = task.firstRollout; rolloutIndex < task.firstRollout + task.repeats; rolloutIndex++) {
        const pair = `${task.index}:${rolloutIndex}`;
        if (store.scored.has(pair)) continue;
        while (inFlight >= options.concurrency) await oneEnds();
        if (scope.signal.aborted) break;
        void launch({ task, rolloutIndex, stored: store.storedAnswer(pair) ?? task.stored });
      }
      if (scope.signal.aborted) break;
    }
  } catch (error) {
    stop(messageOf(error));
  }
  while (inFlight > 0) await oneEnds();
  scope.end();
  return stopReason;
}
