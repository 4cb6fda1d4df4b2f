import { hostname } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';
import { Queue } from 'bullmq';
import type { Redis } from 'ioredis';
import type { Graph } from '../../../config/graph.ts';
import { Failure, messageOf, UsageError } from '../../../contract/failure.ts';
import { parseJson, stringifyJson } from '../../../contract/json.ts';
import type { Log } from '../../../contract/links.ts';
import type { Fields } from '../../../contract/wire.ts';
import { onAbort } from '../../../support/abort.ts';
import { type Executor, failedJob, type Job, type Outcome, storedIn } from '../../job.ts';
import {
  type Announcement,
  announcementKey,
  connect,
  jobsName,
  PREFIX,
  packJob,
  resultsKey,
  termsOf,
  unpackOutcomes,
} from './protocol.ts';

interface Awaited {
  readonly job: Job;
  readonly settle: (outcomes: Outcome[]) => void;
  /** Set when a check found neither its job nor its result. */
  missed?: boolean;
}

const ANNOUNCEMENT_TTL_MS = 15_000;
const CHECK_EVERY_MS = 2000;
const IDLE_NOTICE_MS = 15_000;
const BATCH = 256;

const isCancelled = ({ failure }: Outcome): boolean => failure?.kind === 'cancelled';

/**
 * Runs jobs on whichever workers have joined a queue. The run's files are the only record that counts: Valkey may lose
 * or repeat anything, because a job is sent again until its result is here, and a second result is dropped.
 */
export class QueueExecutor implements Executor {
  readonly #pending = new Map<string, Awaited>();
  /** Results from before a restart of this process, whose jobs it has not reached again. */
  readonly #early = new Map<string, { readonly entry: string; readonly outcomes: Outcome[] }>();
  readonly #unsent = new Set<string>();
  readonly #settled: string[] = [];
  readonly #queue: Queue;
  readonly #reader: Redis;
  readonly #results: string;
  #lastEntry = '0';
  #lastResultAt = performance.now();
  #closed = false;

  private constructor(
    private readonly client: Redis,
    private readonly name: string,
    private readonly announcement: Announcement,
    private readonly log: Log,
  ) {
    this.#reader = client.duplicate().on('error', () => {});
    this.#results = resultsKey(name, announcement.run);
    const defaultJobOptions = { removeOnComplete: true };
    const streams = { events: { maxLen: 100 } };
    this.#queue = new Queue(jobsName(name, announcement.run), {
      connection: client,
      prefix: PREFIX,
      defaultJobOptions,
      streams,
    });
    this.#queue.on('error', (error) => log.debug(`queue: ${messageOf(error)}`));
  }

  static async open(graph: Graph, agents: readonly string[], run: string, outputPath: string): Promise<QueueExecutor> {
    const { queue_url, queue_name } = graph.settings;
    const client = await connect(queue_url as string, graph.log);
    const announcement = { run, output: `${hostname()}:${outputPath}`, agents, terms: termsOf(graph, agents) };
    const key = announcementKey(queue_name);
    const won = await client.set(key, stringifyJson(announcement), 'PX', ANNOUNCEMENT_TTL_MS, 'NX');
    const other = won ? undefined : (parseJson((await client.get(key)) ?? 'null') as Announcement | null);
    // We hold the output's lock, so an announcement of the same output is that of a dead coordinator.
    if (other && other.output !== announcement.output) {
      client.disconnect();
      throw new UsageError(
        `the queue "${queue_name}" is serving another run (${other.output}); wait for it, or give this run and its workers another --queue-name`,
      );
    }
    const executor = new QueueExecutor(client, queue_name, announcement, graph.log);
    await executor.#announce();
    while (await executor.#read(1));
    void executor.#repeat(() => executor.#read(1000));
    void executor.#repeat(() => executor.#check().then(() => delay(CHECK_EVERY_MS, undefined, { ref: false })));
    return executor;
  }

  async run(job: Job, signal: AbortSignal): Promise<Outcome[]> {
    const name = `r${job[0]?.task.index}-${job[0]?.rolloutIndex}-${job.length}`;
    for (let [next, round] = [job, 0]; ; round++) {
      const outcomes = await this.#submit(`${name}-${round}`, next, signal);
      if (!outcomes.every(isCancelled) || signal.aborted) return outcomes;
      // Its worker left, and handed back any answer that it had paid for.
      const answers = outcomes.map(({ line }) => storedIn(parseJson(line.toString()) as Fields));
      next = next.map((rollout, index) => ({ ...rollout, stored: answers[index] ?? rollout.stored }));
    }
  }

  /** A finished run leaves nothing behind. Any other leaves its results for a resume, and no work that nobody awaits. */
  async close(finished: boolean): Promise<void> {
    this.#closed = true;
    const tidy = async (): Promise<void> => {
      await this.#forgetSettled();
      await this.client.del(announcementKey(this.name), ...(finished ? [this.#results] : []));
      await (finished ? this.#queue.obliterate({ force: true }) : this.#queue.drain());
      await this.#queue.close();
    };
    await Promise.race([tidy().catch(() => {}), delay(3000, undefined, { ref: false })]);
    this.#reader.disconnect();
    this.client.disconnect();
  }

  #submit(id: string, job: Job, signal: AbortSignal): Promise<Outcome[]> {
    const early = this.#early.get(id);
    if (early) {
      this.#early.delete(id);
      this.#settled.push(early.entry);
      // A failure from before is what a resume is there to retry.
      if (early.outcomes.every((each) => !each.failure || isCancelled(each))) return Promise.resolve(early.outcomes);
    }
    let unwatch = (): void => {};
    const waiting = new Promise<Outcome[]>((settle) => {
      this.#pending.set(id, { job, settle });
      this.#send(id);
      unwatch = onAbort(signal, (reason) => settle(failedJob(job, reason)));
    });
    return waiting.finally(() => [unwatch(), this.#pending.delete(id)]);
  }

  /** Jobs of one turn of the event loop go in one batch. BullMQ ignores an id that it already has. */
  #send(id: string): void {
    if (this.#unsent.add(id).size > 1) return;
    setImmediate(() => {
      const jobs = [...this.#unsent].flatMap((jobId) => {
        const job = this.#pending.get(jobId)?.job;
        return job && !this.#closed ? [{ name: 'rollout', data: packJob(job), opts: { jobId } }] : [];
      });
      this.#unsent.clear();
      // If this is lost, the next checks send them again.
      this.#queue.addBulk(jobs).catch((error) => this.log.debug(`queue: ${messageOf(error)}`));
    });
  }

  async #repeat(step: () => Promise<unknown>): Promise<void> {
    while (!this.#closed) {
      await step().catch((error) => {
        if (!this.#closed) this.log.warnOnce(`the queue answered: ${messageOf(error)}`);
        return delay(250);
      });
    }
  }

  /** Takes the next results, waiting for some at most so long. Says whether there were any. */
  async #read(waitMs: number): Promise<boolean> {
    const streams = await this.#reader.xreadBuffer(
      'COUNT',
      BATCH,
      'BLOCK',
      waitMs,
      'STREAMS',
      this.#results,
      this.#lastEntry,
    );
    const entries = streams?.[0]?.[1] ?? [];
    // By now the results of the last batch are in the run's files.
    void this.#forgetSettled().catch(() => {});
    for (const [entryId, fields] of entries) {
      const [entry, { id, outcomes }] = [String(entryId), unpackOutcomes(fields)];
      const pending = this.#pending.get(id);
      if (pending) this.#settled.push(entry);
      else this.#early.set(id, { entry, outcomes });
      pending?.settle(outcomes);
      [this.#lastEntry, this.#lastResultAt] = [entry, performance.now()];
    }
    return entries.length > 0;
  }

  async #forgetSettled(): Promise<void> {
    if (this.#settled.length > 0) await this.client.xdel(this.#results, ...this.#settled.splice(0));
  }

  #announce(): Promise<unknown> {
    return this.client.set(announcementKey(this.name), stringifyJson(this.announcement), 'PX', ANNOUNCEMENT_TTL_MS);
  }

  /** Renews the announcement, sends again what Valkey has lost, and gives up on jobs that keep killing workers. */
  async #check(): Promise<void> {
    await this.#announce();
    const waiting = [...this.#pending];
    const lookups = waiting.map(([id]) => ['hmget', this.#queue.toKey(id), 'name', 'failedReason']);
    const states = (await this.client.pipeline(lookups).exec()) ?? [];
    for (const [index, [id, pending]] of waiting.entries()) {
      const [error, state] = states[index] ?? [true];
      if (error || this.#pending.get(id) !== pending) continue;
      const [exists, failedReason] = state as (string | null)[];
      if (failedReason) {
        await this.#queue.remove(id);
        pending.settle(failedJob(pending.job, new Failure('worker_died', `the queue gave up on it: ${failedReason}`)));
      } else if (!exists && pending.missed) this.#send(id);
      pending.missed = !exists && !pending.missed;
    }
    if (
      waiting.length > 0 &&
      performance.now() - this.#lastResultAt > IDLE_NOTICE_MS &&
      (await this.#queue.getActiveCount()) === 0
    ) {
      this.log.warnOnce('no worker is taking rollouts; start some with: ng worker CONFIG --queue URL');
    }
  }
}
