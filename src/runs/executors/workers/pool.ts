import type { Graph } from '../../../config/graph.ts';
import { Failure, messageOf } from '../../../contract/failure.ts';
import { reasonOf } from '../../../support/abort.ts';
import { log, logSettings } from '../../../support/log.ts';
import type { Layout } from './layout.ts';
import { WORKER_DIED, Worker } from './worker.ts';

/** Work that was on this many dying workers may be what kills them, and from then on takes turns with its like. */
const DEATHS_TO_SUSPECT = 2;
const MOST_DEATHS = 5;

/** Worker processes, each with its own copy of the spread servers. One that dies is replaced. */
export class WorkerPool {
  readonly workers: Worker[] = [];
  #started = 0;
  #closing = false;
  #suspects: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly graph: Graph,
    readonly layout: Layout,
  ) {}

  /** `urls` are those of the main process's servers. */
  async start(urls: Readonly<Record<string, string>>, serve: boolean): Promise<void> {
    const shared = Object.fromEntries(this.layout.shared.map((name) => [name, urls[name] as string]));
    const launch = (slot: number): Worker => {
      const { source } = this.graph;
      const worker = new Worker({
        source,
        log: logSettings(),
        tag: `w${this.#started++}`,
        spread: this.layout.spread,
        shared,
        serve,
      });
      this.workers[slot] = worker;
      // One that dies before it is ready is not replaced: the next would do the same.
      const replace = (how: string): void => {
        if (this.#closing) return;
        log.warn(`a worker ${how}; starting another, and running its rollouts again`);
        launch(slot);
      };
      worker.ready.then(() => worker.exited.then(replace)).catch(() => {});
      return worker;
    };
    await Promise.all(Array.from({ length: this.graph.settings.workers ?? 1 }, (_, slot) => launch(slot).ready));
  }

  /** The worker that holds a session, if it lives. */
  holderOf(sessionId: string | undefined): Worker | undefined {
    return this.workers.find(({ alive, orders }) => alive && sessionId?.startsWith(`${orders.tag}.`));
  }

  /** Does work on the least loaded worker, and again on another if that one dies. */
  async anywhere<T>(signal: AbortSignal, work: (worker: Worker) => Promise<T>): Promise<T> {
    const attempt = (): Promise<T> => {
      const weight = ({ alive, load }: Worker): number => (alive ? load : Number.POSITIVE_INFINITY);
      return this.on(
        this.workers.reduce((best, worker) => (weight(worker) < weight(best) ? worker : best)),
        signal,
        work,
      );
    };
    for (let deaths = 0; ; deaths++) {
      try {
        if (deaths < DEATHS_TO_SUSPECT) return await attempt();
        const turn = this.#suspects.then(attempt);
        this.#suspects = turn.catch(() => {});
        return await turn;
      } catch (error) {
        if (!(error instanceof Failure && error.kind === WORKER_DIED) || deaths + 1 >= MOST_DEATHS) throw error;
        // By the next turn of the event loop, the replacement has its place.
        await new Promise(setImmediate);
      }
    }
  }

  async on<T>(worker: Worker, signal: AbortSignal, work: (worker: Worker) => Promise<T>): Promise<T> {
    worker.load++;
    try {
      await worker.ready.catch((error) => {
        const othersLive = this.workers.some((other) => other !== worker && other.alive);
        if (!worker.alive && othersLive) throw error;
        throw new Failure('agent_run_error', `a worker could not start: ${messageOf(error)}`, { fatal: true });
      });
      if (signal.aborted) throw reasonOf(signal);
      return await work(worker);
    } finally {
      worker.load--;
    }
  }

  async close(): Promise<void> {
    this.#closing = true;
    await Promise.all(this.workers.map((worker) => worker.stop()));
  }
}
