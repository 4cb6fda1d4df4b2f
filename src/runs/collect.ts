import type { Graph } from '../config/graph.ts';
import { messageOf } from '../contract/failure.ts';
import type { Fields } from '../contract/wire.ts';
import type { RowPreparer } from '../runtime/rows/rows.ts';
import { untilAborted } from '../support/abort.ts';
import { type Cost, tokensIn } from './cost.ts';
import type { QueueExecutor } from './executors/queue/coordinator.ts';
import { openQueue, type Started } from './executors/start.ts';
import { jobsOf } from './grouping.ts';
import { openTasks } from './mix.ts';
import { type Plan, planRun } from './plan.ts';
import { environmentsOf } from './routing.ts';
import { schedule } from './scheduler.ts';
import { BudgetSpent, checkPrices, Spending, type Spent } from './spending.ts';
import type { RunStatus } from './store/files.ts';
import { type OutputMode, type RunFiles, timestampedOutput } from './store/files.ts';
import type { Labels } from './store/manifest.ts';
import { writeMetrics } from './store/metrics-file.ts';
import { RunStore } from './store/store.ts';
import { agentOf, type Summary, summarise } from './summary.ts';
import { type InputTask, keptIfSmall, TaskSource, type Tasks } from './tasks.ts';
import { tryTasks } from './trial.ts';

export interface Progress {
  readonly planned: number;
  /** Scored by earlier runs on this output. */
  readonly resumed: number;
  readonly scored: number;
  readonly failed: number;
  readonly rewardSum: number;
  /** Of every model, with the rollouts in flight. */
  readonly tokens: number;
  /** Null without prices. */
  readonly cost: number | null;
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
  /** @internal Its place in the table of `ng eval`. */
  readonly labels?: Labels;
  /** @internal By other runs under the same budgets. */
  readonly spentElsewhere?: Spent;
  /** Called at the start, after each rollout, and now and then while those in flight spend tokens. */
  onProgress?(progress: Progress): void;
}

/** A run's figures for one of its agents. */
export interface AgentSummary extends Summary {
  readonly environment: string;
  readonly cost: Cost | null;
}

export interface RunResult extends Summary {
  readonly cost: Cost | null;
  readonly by_agent: Readonly<Record<string, AgentSummary>>;
  readonly status: Exclude<RunStatus, 'running'>;
  /** Why a stopped run could not go on. */
  readonly reason?: string;
  /** The reason is that a budget is spent. */
  readonly budget_spent: boolean;
  readonly key_metrics: Readonly<Record<string, Fields>>;
  readonly files: RunFiles;
  readonly seconds: number;
}

async function tasksOf(
  graph: Graph,
  rows: RowPreparer,
  input: string | undefined,
  options: RunOptions,
): Promise<Tasks> {
  if (options.tasksFrom && input) return options.tasksFrom(graph, await TaskSource.open(graph, rows, input));
  const opened = await openTasks(graph, rows, input);
  return opened instanceof TaskSource ? keptIfSmall(opened) : opened;
}

/** The figures of the whole run, and of each agent. */
function figuresOf(
  graph: Graph,
  plan: Plan,
  store: RunStore,
  spending: Spending,
): Omit<AgentSummary, 'environment'> & Pick<RunResult, 'by_agent'> {
  const { scored } = store;
  const failed = [...store.failed.values()].map(({ digest }) => digest);
  const whole = summarise(scored, failed, plan.rollouts);
  const agents = Object.entries(environmentsOf(graph, plan.agents)).map(([agent, environment]) => {
    const planned = plan.rolloutsByAgent[agent] ?? 0;
    const ownFailures = failed.filter((row) => agentOf(row) === agent);
    const own = planned === plan.rollouts ? whole : summarise(scored.of(agent), ownFailures, planned);
    return [agent, { environment, ...own, cost: spending.costOf(own.tokens) }];
  });
  const tokens = spending.usage;
  return { ...whole, tokens, cost: spending.costOf(tokens), by_agent: Object.fromEntries(agents) };
}

/**
 * @internal
 * Collects rollouts into a run's files. Bad config or data throws `UsageError` before any model is called.
 * An interruption before the run begins throws the signal's reason, and leaves the output as it was.
 */
export async function runToFiles(
  graph: Graph,
  rows: RowPreparer,
  input: string | undefined,
  start: (agents: readonly string[], alone: boolean) => Promise<Started>,
  options: RunOptions & { readonly signal: AbortSignal },
): Promise<RunResult> {
  const { signal, mode = 'new' } = options;
  const source = await untilAborted(tasksOf(graph, rows, input, options), signal);
  const plan = await planRun(graph, source, options.skipBadRows ?? false, signal);
  checkPrices(graph, plan.agents);
  plan.groups.demandSizes();
  const output = options.output ?? timestampedOutput(graph.settings.results_dir, graph.source.files[0] ?? 'run');
  const store = await RunStore.open(output, mode, graph, plan, options.labels);
  let queue: QueueExecutor | undefined;
  let finished = false;
  try {
    queue = await openQueue(graph, plan.agents, store.id, store.files.rollouts);
    const { runtime, executor } = await untilAborted(start(plan.agents, queue !== undefined), signal);
    const isDone = ({ index, firstRollout }: InputTask): boolean => store.scored.has(`${index}:${firstRollout}`);
    if (!options.skipBadRows) await tryTasks(runtime, source, plan, isDone, signal);
    store.begin();
    const began = performance.now();
    const spending = new Spending(graph, store.usage(), options.spentElsewhere);
    const progress = {
      planned: plan.rollouts,
      resumed: store.scored.size,
      scored: store.scored.size,
      failed: 0,
      rewardSum: store.scored.rewardSum,
      get tokens(): number {
        return tokensIn(spending.usage);
      },
      get cost(): number | null {
        return spending.costOf(spending.usage)?.total ?? null;
      },
    };
    options.onProgress?.(progress);
    const jobs = jobsOf(graph, source, plan.groups, (rollout, pair) =>
      store.scored.has(pair) ? undefined : { ...rollout, stored: store.storedAnswer(pair) ?? rollout.stored },
    );
    const error = await schedule(graph, jobs, queue ?? executor, {
      signal,
      spending,
      onSpending: () => options.onProgress?.(progress),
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
        store.finish(statusNow(), spending.usage);
      });
    } catch (error) {
      reason ??= store.explain(error, 'finish the files of').message;
    }
    finished = statusNow() === 'complete';
    const ending = { status: statusNow(), reason, budget_spent: error instanceof BudgetSpent };
    return { ...ending, ...figuresOf(graph, plan, store, spending), key_metrics, files: store.files, seconds };
  } finally {
    await queue?.close(finished);
    store.release();
  }
}
