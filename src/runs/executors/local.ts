import type { Graph } from '../../config/graph.ts';
import type { RowPreparer } from '../../runtime/rows/rows.ts';
import { Runtime } from '../../runtime/runtime.ts';
import { log } from '../../support/log.ts';
import { localRunner, type Runner } from '../attempt.ts';

/** Servers, and what runs jobs on them. Closing the runtime ends both. */
export interface Crew {
  readonly runtime: Runtime;
  readonly runner: Runner;
}

/** Starts what this machine needs to run these agents' rollouts: in this process, or spread over `workers`. */
export async function startCrew(graph: Graph, agents: readonly string[], rows?: RowPreparer): Promise<Crew> {
  if ((graph.settings.workers ?? 1) === 1) {
    const runtime = await Runtime.start(graph, { use: agents, rows });
    return { runtime, runner: localRunner(runtime) };
  }
  const [{ layoutOf }, { WorkerPool }] = await Promise.all([
    import('./workers/layout.ts'),
    import('./workers/pool.ts'),
  ]);
  const layout = layoutOf(graph, agents);
  const spread = agents.filter((agent) => layout.spread.includes(agent));
  for (const agent of agents.filter((each) => !spread.includes(each))) {
    log.warnOnce(`${agent} depends on a server in another process, so it is not spread over the workers`);
  }
  const pool = new WorkerPool(graph, layoutOf(graph, spread));
  const helpers = {
    start: (urls: Readonly<Record<string, string>>) => pool.start(urls, false),
    close: () => pool.close(),
  };
  const runtime = await Runtime.start(graph, {
    use: agents,
    rows,
    expose: pool.layout.shared,
    helpers: spread.length > 0 ? helpers : undefined,
  });
  const here = localRunner(runtime);
  const run: Runner['run'] = (job, signal) =>
    job.task.problem === undefined && spread.includes(job.task.agent)
      ? pool.anywhere(signal, (worker) => worker.run(job, signal))
      : here.run(job, signal);
  return { runtime, runner: { run } };
}
