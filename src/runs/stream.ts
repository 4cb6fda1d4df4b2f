import { randomUUID } from 'node:crypto';
import { allAgents, type Graph } from '../config/graph.ts';
import type { FailureKind } from '../contract/failure.ts';
import { parseJson } from '../contract/json.ts';
import type { Fields, ModelResponse } from '../contract/wire.ts';
import type { RowPreparer } from '../runtime/rows/rows.ts';
import { reasonOf, Scope, untilAborted } from '../support/abort.ts';
import type { Pending } from '../support/pending.ts';
import { openQueue } from './executors/start.ts';
import { inputOfRows, type Rows } from './given-rows.ts';
import { Groups, jobsOf } from './grouping.ts';
import { type Executor, type Outcome, STOPPED } from './job.ts';
import { openTasks } from './mix.ts';
import { schedule } from './scheduler.ts';
import { checkPrices, Spending } from './spending.ts';
import { TaskSource } from './tasks.ts';

/** A line of a run's output, or of its failures, which has no reward. */
export type RolloutLine = Fields & { readonly _ng_task_index: number; readonly _ng_rollout_index: number } & (
    | { readonly reward: number; readonly response: ModelResponse; readonly failure_kind: null }
    | { readonly reward?: undefined; readonly failure_kind: FailureKind; readonly failure_reason: string }
  );

/**
 * @internal
 * Collects for a reader. A rollout keeps its room until it has been read, so a slow reader slows the run. Throws the
 * signal's reason, or whatever kept the run from going on.
 */
export async function* streamRollouts(
  graph: Graph,
  preparer: RowPreparer,
  rows: Rows | undefined,
  local: Executor,
  signal: AbortSignal,
  pending: Pending,
): AsyncGenerator<RolloutLine, void> {
  const tasks = await (typeof rows === 'object'
    ? TaskSource.open(graph, preparer, inputOfRows(rows))
    : openTasks(graph, preparer, rows));
  // A task may be spread over several rows, which only a pass ahead can tell. A generator gives one pass alone.
  const groups = new Groups(graph);
  if (groups.possible && !tasks.input.once) for await (const task of tasks) groups.add(task);
  const jobs = jobsOf(graph, tasks, groups);
  const agents = allAgents(graph).map(({ name }) => name);
  checkPrices(graph, agents);
  const id = randomUUID();
  const queue = await openQueue(graph, agents, id, `a program (${id})`);

  const scope = new Scope(signal);
  const unread: { readonly outcomes: readonly Outcome[]; read(): void }[] = [];
  let [ended, wake] = [false, (): void => {}];
  const record = (outcomes: readonly Outcome[]): Promise<void> => {
    const reading = new Promise<void>((read) => unread.push({ outcomes, read }));
    wake();
    return untilAborted(reading, scope.signal).catch(() => {});
  };
  const running = schedule(graph, jobs, queue ?? local, {
    signal: scope.signal,
    record,
    spending: new Spending(graph),
  }).finally(() => {
    ended = true;
    wake();
    return queue?.close(true);
  });
  pending.track(running);
  try {
    while (!signal.aborted && (!ended || unread.length > 0)) {
      const next = unread.shift();
      if (!next)
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      for (const { line } of next?.outcomes ?? []) yield parseJson(line.toString()) as RolloutLine;
      next?.read();
    }
    const error = signal.aborted ? reasonOf(signal) : await running;
    if (error) throw error;
  } finally {
    scope.abort(STOPPED);
    await running;
    scope.end();
  }
}
