import type { Graph } from '../config/graph.ts';
import { messageOf } from '../contract/failure.ts';
import type { Fields } from '../contract/wire.ts';
import { RowPreparer } from '../runtime/rows/rows.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { untilAborted } from '../support/abort.ts';
import { collectGarbageSooner } from '../support/heap.ts';
import { startCrew } from './executors/local.ts';
import type { QueueRunner } from './executors/queue/coordinator.ts';
import { planRun } from './plan.ts';
import { pump } from './scheduler.ts';
import { type RunFiles, timestampedOutput } from './store/files.ts';
import type { RunStatus } from './store/manifest.ts';
import { writeMetrics } from './store/metrics-file.ts';
import { type OutputMode, RunStore } from './store/store.ts';
import { type Summary, summarise } from './summary.ts';
import { keptIfSmall, TaskSource, type Tasks } from './tasks.ts';

export const DEFAULT_CONCURRENCY = 256;
/** Rollouts that a coordinator keeps in the queue or on its workers. */
const DEFAULT_QUEUED = 4096;

export interface Progress {
  readonly planned: number;
  /** Scored by earlier runs on this output. */
  readonly resumed: number;
  readonly scored: number;
  readonly failed: number;
  readonly rewardSum: number;
}

export interface CollectOptions {
  readonly input: string;
  /** Makes the run's tasks, where they are not simply the input's rows. */
  tasksFrom?(source: TaskSource): Promise<Tasks>;
  readonly mode: OutputMode;
  readonly skipBadRows?: boolean;
  /** Interrupts the run. What was scored is kept. */
  readonly signal: AbortSignal;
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
 * Collects rollouts into a run's files. Bad config or data throws `UsageError` before any model is called.
 * An interruption before the run begins throws the signal's reason, and leaves the output as it was.
 */
export async function collect(graph: Graph, options: CollectOptions): Promise<RunResult> {
  const { settings } = graph;
  const { signal } = options;
  const rows = new RowPreparer(graph);
  const opened = await untilAborted(TaskSource.open(graph, rows, options.input), signal);
  const source = (await untilAborted(options.tasksFrom?.(opened), signal)) ?? keptIfSmall(opened);
  const plan = await planRun(source, options.skipBadRows ?? false, signal);
  const output = settings.output_jsonl_fpath ?? timestampedOutput(settings.results_dir, graph.source.files[0] ?? 'run');
  const store = await RunStore.open(output, options.mode, graph, plan);
  let runtime: Runtime | undefined;
  let queue: QueueRunner | undefined;
  let finished = false;
  try {
    if (settings.queue_url) {
      const { QueueRunner } = await import('./executors/queue/coordinator.ts');
      queue = await QueueRunner.open(graph, plan.agents, store.id, store.files.rollouts);
    }
    const starting = startCrew(queue ? { ...graph, settings: { ...settings, workers: 1 } } : graph, plan.agents, rows);
    const crew = await untilAborted(starting, signal).catch((error) => {
      starting.then((late) => late.runtime.close()).catch(() => {});
      throw error;
    });
    runtime = crew.runtime;
    collectGarbageSooner();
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
    let reason = await pump(source, store, queue ?? crew.runner, {
      concurrency: settings.num_samples_in_parallel ?? (queue ? DEFAULT_QUEUED : DEFAULT_CONCURRENCY),
      signal,
      onOutcome({ failure, digest }) {
        progress[failure ? 'failed' : 'scored']++;
        if (!failure) progress.rewardSum += Number(digest.reward);
        options.onProgress?.(progress);
      },
    });
    const seconds = (performance.now() - began) / 1000;

    const statusNow = (): RunResult['status'] => (reason ? 'stopped' : signal.aborted ? 'interrupted' : 'complete');
    finished = statusNow() === 'complete';
    let key_metrics = {};
    try {
      store.finish(statusNow());
      key_metrics = await writeMetrics(runtime, store, statusNow() !== 'complete');
    } catch (error) {
      reason ??= `cannot finish the files of ${output}: ${messageOf(error)}. Free some disk space`;
    }
    const summary = summarise(
      [...store.scored.values()],
      [...store.failed.values()].map(({ digest }) => digest),
      plan.rollouts,
    );
    return { status: statusNow(), reason, ...summary, key_metrics, files: store.files, seconds };
  } finally {
    await queue?.close(finished);
    await runtime?.close();
    store.release();
  }
}
