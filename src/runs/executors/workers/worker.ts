import type { Graph } from '../../../config/graph.ts';
import type { Child } from '../../../runtime/children/child.ts';
import { nodeLaunch } from '../../../runtime/children/launch.ts';
import type { Orders } from '../../../runtime/children/parent.ts';
import { Supervisor } from '../../../runtime/children/supervisor.ts';
import { hashesOf } from '../../../runtime/fingerprints.ts';
import { reachableFrom } from '../../../runtime/reach.ts';
import { untilAborted } from '../../../support/abort.ts';
import { Transport } from '../../../support/http/transport.ts';
import type { Executor, Job, Outcome } from '../../job.ts';
import type { SentJob } from './pool.worker.ts';

const USAGE_MS = 1000;

/** One place in the pool, and the process that fills it now. */
export class Worker {
  /** Rollouts and requests that it is working on. */
  load = 0;
  readonly supervisor: Supervisor;
  #transports = new Map<string, Transport>();
  #lastTask: Job[number]['task'] | undefined;

  constructor(
    graph: Graph,
    readonly orders: Orders,
  ) {
    this.supervisor = new Supervisor({
      name: 'a worker',
      log: graph.log,
      launch: nodeLaunch('src/runs/executors/workers/pool.worker.ts'),
      ours: true,
      output: 'info',
      // The pool gives up on the work that kills workers, so the workers need not be given up.
      mostRestarts: Number.POSITIVE_INFINITY,
      hashes: () => hashesOf(reachableFrom(graph, orders.use ?? [])),
      start: (child) => this.#start(child),
    });
  }

  /** Rejects only if the process dies. */
  run(job: Job, signal: AbortSignal): Promise<Outcome[]> {
    const sent: SentJob = job.map(({ task, ...rest }) => {
      if (task === this.#lastTask) return rest;
      this.#lastTask = task;
      return { ...rest, task };
    });
    return this.supervisor.child.ask('run', sent, signal);
  }

  /** Of its rollouts in flight. A worker that is busy, or that has died, has nothing to tell in time. */
  async usage(): ReturnType<Required<Executor>['usage']> {
    const asked = this.load > 0 ? this.supervisor.child.ask<never[]>('usage') : undefined;
    return (await untilAborted(asked, AbortSignal.timeout(USAGE_MS)).catch(() => [])) ?? [];
  }

  transportTo(server: string): Transport {
    return this.#transports.get(server) as Transport;
  }

  async #start(child: Child): Promise<void> {
    const urls = Object.entries(await child.ask<Record<string, string>>('start', this.orders));
    const transports = new Map(urls.map(([name, url]) => [name, new Transport(new URL(url).origin, true)]));
    [this.#transports, this.#lastTask] = [transports, undefined];
    void child.exited.then(() => Promise.all([...transports.values()].map((transport) => transport.close())));
  }
}
