import { allAgents, type Graph } from '../../config/graph.ts';
import { Runtime, type RuntimeOptions } from '../../runtime/runtime.ts';
import { callIdOf, type Executor } from '../job.ts';
import { localExecutor } from './local.ts';
import type { QueueExecutor } from './queue/coordinator.ts';

/** Servers, and what runs jobs on them. Closing the runtime ends both. */
export interface Started {
  readonly runtime: Runtime;
  readonly executor: Executor;
}

/** Starts what this machine needs to run rollouts: in this process, or spread over `workers`. */
export async function startExecutor(graph: Graph, options: RuntimeOptions): Promise<Started> {
  const inOneProcess = (graph.settings.workers ?? 1) === 1;
  if (inOneProcess || options.serve) {
    const helpers = inOneProcess ? undefined : (await import('./workers/serve.ts')).relayingWorkers(graph);
    const runtime = await Runtime.start(graph, { ...options, helpers });
    return { runtime, executor: localExecutor(runtime) };
  }
  const [{ layoutOf }, { WorkerPool }] = await Promise.all([
    import('./workers/layout.ts'),
    import('./workers/pool.ts'),
  ]);
  const agents = options.use ?? allAgents(graph).map(({ name }) => name);
  const layout = layoutOf(graph, agents);
  const spread = agents.filter((agent) => layout.spread.includes(agent));
  for (const agent of agents.filter((each) => !spread.includes(each))) {
    graph.log.warnOnce(
      `${agent} depends on a server in another process, or on one with a cap on its sessions, so it is not spread over the workers`,
    );
  }
  const pool = new WorkerPool(graph, layoutOf(graph, spread));
  const helpers = {
    start: (urls: Readonly<Record<string, string>>) => pool.start(urls, false),
    close: () => pool.close(),
  };
  const runtime = await Runtime.start(graph, {
    ...options,
    expose: pool.layout.shared,
    helpers: spread.length > 0 ? helpers : undefined,
  });
  const here = localExecutor(runtime);
  const run: Executor['run'] = (job, signal) => {
    if (!job.every(({ task }) => task.problem === undefined && spread.includes(task.agent)))
      return here.run(job, signal);
    const owns = (id: string): boolean => job.some((rollout) => callIdOf(rollout) === id);
    return pool.run({ signal, owns, do: (worker) => worker.run(job, signal) });
  };
  const usage: Executor['usage'] = async () =>
    (await Promise.all([here, ...pool.workers].map((each) => each.usage?.() ?? []))).flat();
  return { runtime, executor: { run, usage } };
}

/** The queue that the config names, if it names one, serving this run. */
export async function openQueue(
  graph: Graph,
  agents: readonly string[],
  run: string,
  output: string,
): Promise<QueueExecutor | undefined> {
  if (!graph.settings.queue_url) return undefined;
  return (await import('./queue/coordinator.ts')).QueueExecutor.open(graph, agents, run, output);
}
