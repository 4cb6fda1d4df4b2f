import type { Graph } from '../config/graph.ts';
import { messageOf } from '../contract/failure.ts';
import type { Fields } from '../contract/wire.ts';
import type { RowPreparer } from '../runtime/rows/rows.ts';
import { untilAborted } from '../support/abort.ts';
import type { QueueExecutor } from './executors/queue/coordinator.ts';
import { openQueue, type Started } from './executors/start.ts';
import { jobsOf } from './grouping.ts';
import { planRun } from './plan.ts';
import { schedule } from './scheduler.ts';
import type { RunStatus } from './store/files.ts';
import { type OutputMode, type RunFiles, timestampedOutput } from './store/files.ts';
import { writeMetrics } from './store/metrics-file.ts';
import { RunStore } from './store/store.ts';
import { type Summary, summarise } from './summary.ts';
import { type InputTask, keptIfSmall, TaskSource, type Tasks } from './tasks.ts';
import { tryTasks } from './trial.ts';

export interface Progress {
  readonly planned: number;
  /** Scored by earlier runs on this output. */
  readonly resumed: number;
  readonly scored: number;
  readonly failed: number;
  readonly rewardSum: number;
}

export interface RunOptions {
  /** The default is the config's, or else a new file under `results/`. */
  readonly output?: string;
  /** What to do with an output that exists. Under `new`, the default, it is refused. */
  readonly mode?: OutputMode;
  /** A bad row becomes a failure. Without this, one refuses the run. */
  readonly skipBadRows?: boolean;
  /** @internal Makes the run's tasks, where they are not simply the input's rows. */
  tasksFrom?(graph: Graph, source: TaskSource): Promise<Tasks>;
  /** Called at the start, and after each rollout. */
  onProgress?(progress: Progress): void;
}

export interface RunResult extends Summary {
  readonly status: Exclude<RunStatus, 'running'>;
  /** Why a stopped run could not go on. */
  readonly reason?: string;
  readonly key_metrics: Readonly<Record<string, Fields>>;
  readonly files: RunFiles;
  readonly seconds: number;
}

/**
 * @internal
 * Collects rollouts into a run's files. Bad config or data throws `UsageError` before any model is called.
 * An interruption before the run begins throws the signal's reason, and leaves the output as it was.
 */
export async function runToFiles(
  graph: Graph,
  rows: RowPreparer,
  input: string,
  start: (agents: readonly string[], alone: boolean) => Promise<Started>,
  options: RunOptions & { readonly signal: AbortSignal },
): Promise<RunResult> {
  const { signal, mode = 'new' } = options;
  const opened = await untilAborted(TaskSource.open(graph, rows, input), signal);
  const source = (await untilAborted(options.tasksFrom?.(graph, opened), signal)) ?? keptIfSmall(opened);
  const plan = await planRun(graph, source, options.skipBadRows ?? false, signal);
  const output = options.output ?? timestampedOutput(graph.settings.results_dir, graph.source.files[0] ?? 'run');
  const store = await RunStore.open(output, mode, graph, plan);
  let queue: QueueExecutor | undefined;
  let finished = false;
  try {
    queue = await openQueue(graph, plan.agents, store.id, store.files.rollouts);
    const { runtime, executor } = await untilAborted(start(plan.agents, queue !== undefined), signal);
    const isDone = ({ index, firstRollout }: InputTask): boolean => store.scored.has(`${index}:${firstRollout}`);
    if (!options.skipBadRows) await tryTasks(runtime, source, plan, isDone, signal);
    store.begin();
    const began = performance.now();
    const progress = {
      planned: plan.rollouts,
      resumed: store.scored.size,
      scored: store.scored.size,
      failed: 0,
      rewardSum: 0,
    };
    for (const { reward } of store.scored.values()) progress.rewardSum += Number(reward);
    options.onProgress?.(progress);
    const jobs = jobsOf(graph, source, plan.groups, (rollout, pair) =>
      store.scored.has(pair) ? undefined : { ...rollout, stored: store.storedAnswer(pair) ?? rollout.stored },
    );
    const error = await schedule(graph, jobs, queue ?? executor, {
      signal,
      record(outcomes) {
        store.record(outcomes);
        for (const { failure, digest } of outcomes) {
          progress[failure ? 'failed' : 'scored']++;
          if (!failure) progress.rewardSum += Number(digest.reward);
        }
        options.onProgress?.(progress);
      },
    });
    const seconds = (performance.now() - began) / 1000;
    store.end();

    let reason = error ? messageOf(error) : undefined;
    const statusNow = (): RunResult['status'] => (reason ? 'stopped' : signal.aborted ? 'interrupted' : 'complete');
    let key_metrics = {};
    try {
      const metrics = writeMetrics(runtime, store, statusNow() !== 'complete');
      // Metrics may take minutes, so the books are checked after them.
      key_metrics = await metrics.finally(() => {
        reason = store.audit(plan, statusNow() === 'complete') ?? reason;
        store.finish(statusNow());
      });
    } catch (error) {
      reason ??= store.explain(error, 'finish the files of').message;
    }
    finished = statusNow() === 'complete';
    const summary = summarise(
      [...store.scored.values()],
      [...store.failed.values()].map(({ digest }) => digest),
      plan.rollouts,
    );
    return { status: statusNow(), reason, ...summary, key_metrics, files: store.files, seconds };
  } finally {
    await queue?.close(finished);
    store.release();
  }
}
