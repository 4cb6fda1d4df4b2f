import type { Graph } from '../config/graph.ts';
import { Failure } from '../contract/failure.ts';
import { Scope, untilAborted } from '../support/abort.ts';
import { Pending } from '../support/pending.ts';
import { Semaphore } from '../support/semaphore.ts';
import { attempt, type Executor, type Job, type Outcome, pairOf, STOPPED } from './job.ts';
import type { Spending } from './spending.ts';

export const DEFAULT_CONCURRENCY = 256;
/** Rollouts that a coordinator keeps in the queue or on its workers. */
const DEFAULT_QUEUED = 4096;

export interface ScheduleOptions {
  readonly signal: AbortSignal;
  /** Takes a job's outcomes. The job keeps its room until a returned promise settles, and an error stops the run. */
  record(outcomes: readonly Outcome[]): unknown;
  readonly spending: Spending;
  /** Is called now and then while the rollouts in flight spend tokens. */
  onSpending?(): void;
}

/**
 * Runs jobs in their order, so many rollouts at a time. A group that is larger than that runs alone. Gives the error
 * that kept the run from going on, if one did.
 */
export async function schedule(
  { settings, log }: Graph,
  jobs: AsyncIterable<Job>,
  executor: Executor,
  { signal, record, spending, onSpending }: ScheduleOptions,
): Promise<unknown> {
  const concurrency = settings.num_samples_in_parallel ?? (settings.queue_url ? DEFAULT_QUEUED : DEFAULT_CONCURRENCY);
  const [scope, room, inFlight] = [new Scope(signal), new Semaphore(concurrency), new Pending()];
  let cause: unknown;
  const stop = (error: unknown): void => {
    cause ??= error;
    scope.abort(STOPPED);
  };
  // A rollout that was merely cut short is left for the next run, unless it holds an answer that was paid for.
  const counts = ({ failure }: Outcome): boolean =>
    !(failure?.kind === 'cancelled' && scope.signal.aborted && !failure.hasAnswer);

  const settle = (all: readonly Outcome[]): unknown => {
    spending.end(all);
    const outcomes = all.filter(counts);
    for (const { failure, digest } of outcomes) {
      if (failure?.fatal) stop(new Failure(failure.kind, failure.reason, { fatal: true }));
      log.debug(failure ? `failed: ${failure.reason}` : `scored ${digest.reward}`, {
        rollout_id: pairOf(digest),
        ...(failure ? { failure_kind: failure.kind } : { reward: digest.reward }),
      });
    }
    return record(outcomes);
  };
  const launch = async (job: Job): Promise<void> => {
    spending.begin(job);
    try {
      // Taken out of the list, since the promises that carried it are old by now. Even dead, they would keep each line
      // until a full collection.
      await settle((await attempt(executor, job, scope.signal)).splice(0));
    } catch (error) {
      stop(error);
    }
    room.give(job.length);
  };

  const feed = async (): Promise<void> => {
    for await (const job of jobs) {
      if (!room.tryTake(job.length)) await room.take(job.length, scope.signal);
      const spent = spending.hasBudget ? await spending.untilAffordable() : undefined;
      if (scope.signal.aborted) break;
      // Those in flight have been paid for in part, so they go on.
      cause ??= spent;
      if (spent) break;
      void inFlight.track(launch(job));
    }
  };

  const unwatch = spending.watch(executor, stop, onSpending);
  // A program's rows may be slow to come, and a stop does not wait for the next.
  await untilAborted(feed(), scope.signal).catch((error) => scope.signal.aborted || stop(error));
  await inFlight.drain();
  unwatch();
  scope.end();
  return cause;
}
