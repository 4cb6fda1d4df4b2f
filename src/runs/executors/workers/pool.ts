import type { Graph } from '../../../config/graph.ts';
import { Failure } from '../../../contract/failure.ts';
import { CHILD_DIED, type Child } from '../../../runtime/children/child.ts';
import { packGraph } from '../../../runtime/children/packed-graph.ts';
import { seenFromOutside } from '../../../runtime/reach.ts';
import { describeStall } from '../../../runtime/watchdog/stall.ts';
import { reasonOf } from '../../../support/abort.ts';
import type { Layout } from './layout.ts';
import { Worker } from './worker.ts';

/** Work that was on this many dying workers may be what kills them, and from then on takes turns with its like. */
const DEATHS_TO_SUSPECT = 2;
const MOST_DEATHS = 5;

export interface Work<T> {
  readonly signal: AbortSignal;
  /** Whether the call with this id is part of it. */
  owns(rollout: string): boolean;
  do(worker: Worker, child: Child): Promise<T>;
}

/** Another rollout stalled the worker. */
const BLAMELESS = new Failure(CHILD_DIED, 'its worker was ended for the sake of another rollout');

/** Worker processes, each with its own copy of the spread servers. */
export class WorkerPool {
  readonly workers: Worker[] = [];
  #suspects: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly graph: Graph,
    readonly layout: Layout,
  ) {}

  /** `urls` are those of the main process's servers. */
  async start(urls: Readonly<Record<string, string>>, serve: boolean): Promise<void> {
    const { shared, spread } = this.layout;
    const seen = seenFromOutside(this.graph, Object.fromEntries(shared.map((name) => [name, urls[name] as string])));
    // The main process holds the config's hosts and ports.
    const servers = new Map([...seen.servers].map(([name, node]) => [name, { ...node, host: '127.0.0.1', port: 0 }]));
    const settings = { ...seen.settings, port_range_low: null, port_range_high: null };
    const orders = { graph: packGraph({ ...seen, servers, settings }, spread), use: spread };
    for (let place = 0; place < (settings.workers ?? 1); place++) {
      const own = { sessionPrefix: `w${place}.`, serve: serve ? ('used' as const) : undefined };
      this.workers.push(new Worker(seen, { ...orders, ...own }));
    }
    await Promise.all(this.workers.map(({ supervisor }) => supervisor.ready()));
  }

  /** The worker that was given a session. If it has died since, its successor says that the session is lost. */
  holderOf(sessionId: string | undefined): Worker | undefined {
    return this.workers.find(({ orders }) => sessionId?.startsWith(orders.sessionPrefix as string));
  }

  /** Does work on one worker, or else the least loaded, and again if its process dies. */
  async run<T>(work: Work<T>, worker?: Worker): Promise<T> {
    const leastLoaded = (): Worker => this.workers.reduce((best, each) => (each.load < best.load ? each : best));
    const attempt = (): Promise<T> => this.#on(worker ?? leastLoaded(), work);
    for (let deaths = 0; ; ) {
      try {
        if (deaths < DEATHS_TO_SUSPECT) return await attempt();
        const turn = this.#suspects.then(attempt);
        this.#suspects = turn.catch(() => {});
        return await turn;
      } catch (error) {
        if (error === BLAMELESS) continue;
        if (!(error instanceof Failure && error.kind === CHILD_DIED) || ++deaths >= MOST_DEATHS) throw error;
      }
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.workers.map(({ supervisor }) => supervisor.stop()));
  }

  async #on<T>(worker: Worker, work: Work<T>): Promise<T> {
    let child: Child | undefined;
    worker.load++;
    try {
      await worker.supervisor.ready();
      if (work.signal.aborted) throw reasonOf(work.signal);
      child = worker.supervisor.child;
      return await work.do(worker, child);
    } catch (error) {
      const stall = (await (child?.ending && child.exited)) ? child?.stall : undefined;
      if (!stall?.rollout) throw error;
      throw work.owns(stall.rollout) ? new Failure('agent_timeout', describeStall(stall)) : BLAMELESS;
    } finally {
      worker.load--;
    }
  }
}
