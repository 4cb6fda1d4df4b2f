import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import type { Graph } from '../../../config/graph.ts';
import { allAgents } from '../../../config/graph.ts';
import { Failure, messageOf, UsageError } from '../../../contract/failure.ts';
import { parseJson } from '../../../contract/json.ts';
import { sharedController, sleep, untilAborted } from '../../../support/abort.ts';
import { Semaphore } from '../../../support/semaphore.ts';
import { attempt, type Executor } from '../../job.ts';
import { DEFAULT_CONCURRENCY } from '../../scheduler.ts';
import { configChanges } from '../../store/manifest.ts';
import { startExecutor } from '../start.ts';
import {
  type Announcement,
  announcementKey,
  connect,
  jobsName,
  PREFIX,
  packOutcomes,
  RESULTS_TTL_S,
  resultsKey,
  rosterKey,
  termsOf,
  unpackJob,
} from './protocol.ts';

/** A dead worker's lock lapses after the first, and another worker notices within two of the second: 20 s at most. */
const LOCK_MS = 10_000;
const STALL_CHECK_MS = 5000;
const MOST_STALLS = 4;
const LOOK_EVERY_MS = 200;
const LEFT = new Failure('cancelled', 'its worker left');

/** Takes one run's jobs until the returned function is called, which hands back those in flight. */
function takeJobs(
  client: Redis,
  graph: Graph,
  run: string,
  executor: Executor,
  signal: AbortSignal,
): () => Promise<void> {
  const { queue_name, num_samples_in_parallel } = graph.settings;
  const results = resultsKey(queue_name, run);
  const { log } = graph;
  const leaving = sharedController();
  const room = new Semaphore(num_samples_in_parallel ?? DEFAULT_CONCURRENCY);
  const worker: Worker<string> = new Worker<string>(
    jobsName(queue_name, run),
    async ({ id = '', data }) => {
      const job = unpackJob(data);
      // BullMQ counts jobs. Holding more groups than fit would keep them from other workers.
      worker.concurrency = Math.ceil(room.capacity / job.length);
      // Once this worker is leaving, the job needs no room to be handed back.
      await room.take(job.length, leaving.signal).catch(() => room.overdraw(job.length));
      const outcomes = await attempt(executor, job, leaving.signal);
      room.give(job.length);
      const fatal = outcomes.find(({ failure }) => failure?.fatal)?.failure;
      if (fatal && !signal.aborted) log.warnOnce(fatal.reason);
      // The result is stored before the job is done, so that a crash in between repeats it rather than loses it.
      await Promise.all([
        client.xadd(results, '*', ...packOutcomes(id, outcomes)),
        client.expire(results, RESULTS_TTL_S),
      ]);
    },
    {
      connection: client,
      prefix: PREFIX,
      concurrency: room.capacity,
      lockDuration: LOCK_MS,
      stalledInterval: STALL_CHECK_MS,
      maxStalledCount: MOST_STALLS,
      runRetryDelay: 500,
      drainDelay: 1,
    },
  );
  worker.on('error', (error) => log.debug(`queue: ${messageOf(error)}`));
  return async () => {
    const closing = worker.close();
    leaving.abort(LEFT);
    await Promise.race([closing, delay(5000, undefined, { ref: false })]);
  };
}

/** Says that this worker lives, and counts those that do. The clock is Valkey's, since machines' clocks differ. */
async function rollCall(client: Redis, queue: string, self: string): Promise<number> {
  const [key, now] = [rosterKey(queue), Number((await client.time())[0])];
  const counted = client
    .multi()
    .zadd(key, now, self)
    .zremrangebyscore(key, 0, now - LOCK_MS / 1000)
    .pexpire(key, LOCK_MS)
    .zcard(key);
  return Math.max(1, Number((await counted.exec())?.at(-1)?.[1] ?? 1));
}

/** Serves whatever run the queue announces, one after another, until the signal aborts. */
export async function workForQueue(graph: Graph, signal: AbortSignal, onReady: () => void): Promise<void> {
  const { queue_url, queue_name } = graph.settings;
  const client = await connect(queue_url as string, graph.log);
  const agents = allAgents(graph).map(({ name }) => name);
  const { runtime, executor } = await startExecutor(graph, { use: agents }).catch((error) => {
    client.disconnect();
    throw error;
  });
  let current: { readonly run: string; readonly leave: () => Promise<void> } | undefined;
  const self = randomUUID();
  const countWorkers = async (): Promise<void> => {
    runtime.sharers = await untilAborted(rollCall(client, queue_name, self), signal).catch(() => runtime.sharers);
  };
  try {
    await countWorkers();
    onReady();
    while (!signal.aborted) {
      await countWorkers();
      const text = await untilAborted(client.get(announcementKey(queue_name)), signal).catch(() => null);
      const announced = text === null ? undefined : (parseJson(text) as Announcement);
      if (announced && announced.run !== current?.run) {
        await current?.leave();
        current = undefined;
        const changes = configChanges(announced.terms, termsOf(graph, announced.agents), [
          'is',
          ' in the run, and',
          ' here',
        ]);
        if (changes.length > 0) {
          throw new UsageError([
            `this worker's reward config is not that of the run ${announced.output}; start it with the same config, model and code`,
            ...changes,
          ]);
        }
        graph.log.info(`taking rollouts for ${announced.output}`);
        current = { run: announced.run, leave: takeJobs(client, graph, announced.run, executor, signal) };
      }
      await sleep(LOOK_EVERY_MS, signal).catch(() => {});
    }
  } finally {
    await current?.leave();
    await runtime.close();
    client.disconnect();
  }
}
