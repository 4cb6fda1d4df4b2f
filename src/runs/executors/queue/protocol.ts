/** What a coordinator and its workers keep in Valkey. None of it holds a key or a token. */

import { Redis } from 'ioredis';
import type { Graph } from '../../../config/graph.ts';
import { messageOf, UsageError } from '../../../contract/failure.ts';
import { parseJson, stringifyJson } from '../../../contract/json.ts';
import type { Log } from '../../../contract/links.ts';
import type { Fields } from '../../../contract/wire.ts';
import { hashesOf } from '../../../runtime/fingerprints.ts';
import { reachableFrom } from '../../../runtime/reach.ts';
import { PACKAGE_VERSION } from '../../../support/paths.ts';
import { rememberSecrets, withoutSecrets } from '../../../support/secrets.ts';
import type { Job, Outcome } from '../../job.ts';
import { rewardConfig } from '../../store/manifest.ts';
import type { InputTask } from '../../tasks.ts';

/** The run that a queue is serving. Its coordinator keeps renewing this. */
export interface Announcement {
  /** The same for a run and all its resumptions. */
  readonly run: string;
  /** The host and path of its output. */
  readonly output: string;
  readonly agents: readonly string[];
  /** What a worker must share with it. */
  readonly terms: Fields;
}

export const PREFIX = 'ng';
export const announcementKey = (queue: string): string => `${PREFIX}:${queue}:announcement`;
export const rosterKey = (queue: string): string => `${PREFIX}:${queue}:workers`;
export const jobsName = (queue: string, run: string): string => `${queue}-${run}-groups`;
export const resultsKey = (queue: string, run: string): string => `${PREFIX}:${queue}:outcomes:${run}`;
/** Results that no coordinator comes back for lapse after a week. */
export const RESULTS_TTL_S = 7 * 24 * 3600;

/** All that can make a worker's reward differ. The settings that shape rows are the coordinator's business alone. */
export function termsOf(graph: Graph, agents: readonly string[]): Fields {
  const ofServers = Object.entries(rewardConfig(graph, agents)).filter(([key]) =>
    graph.servers.has(key.split('.')[0] ?? ''),
  );
  const hashes = hashesOf(reachableFrom(graph, agents));
  return { ...Object.fromEntries(ofServers), ...hashes, 'the version of ng': PACKAGE_VERSION };
}

/** A task is written once, however many of a group's rollouts have it. */
export const packJob = (job: Job): string =>
  stringifyJson(job.map((each, index) => (each.task === job[index - 1]?.task ? { ...each, task: undefined } : each)));

export function unpackJob(text: string): Job {
  const job = parseJson(text) as { task: InputTask | undefined; rolloutIndex: number }[];
  for (const [index, rollout] of job.entries()) rollout.task ??= job[index - 1]?.task;
  return job as Job;
}

/** A job's outcomes as the fields of one stream entry, so that a group arrives whole. */
export const packOutcomes = (id: string, outcomes: readonly Outcome[]): (string | Buffer)[] => [
  'id',
  id,
  ...outcomes.flatMap(({ line, ...rest }) => [stringifyJson(rest), line]),
];

export function unpackOutcomes([, id, ...fields]: readonly Buffer[]): { id: string; outcomes: Outcome[] } {
  const outcomes = Array.from({ length: fields.length / 2 }, (_, index) => ({
    ...(parseJson(String(fields[2 * index])) as Omit<Outcome, 'line'>),
    line: fields[2 * index + 1] as Buffer,
  }));
  return { id: String(id), outcomes };
}

const FIRST_CONTACT_MS = 5000;

/** A connection that waits out a restart of Valkey, holding its commands. At the start, Valkey must be there. */
export async function connect(url: string, log: Log): Promise<Redis> {
  rememberSecrets(url);
  if (!/^(?:redis|valkey)s?:\/\/(?![^/?#]*[/?#].*@)/.test(url) || !URL.canParse(url)) {
    throw new UsageError(
      `--queue ${withoutSecrets(url)} is no Valkey or Redis URL; write it like redis://:PASSWORD@127.0.0.1:6379, with %2F, %3F and %23 for a password's /, ? and #`,
    );
  }
  const place = new URL(url).host;
  const client = new Redis(url.replace(/^valkey/, 'redis'), { maxRetriesPerRequest: null, retryStrategy: () => 250 });
  let problem = 'no answer';
  client.on('error', (error) => {
    problem = messageOf(error);
  });
  await new Promise<void>((resolve, reject) => {
    const timer = setTimeout(() => {
      client.disconnect();
      reject(
        new UsageError(`cannot use the queue at ${place}: ${problem}. Check --queue, or start one with valkey-server`),
      );
    }, FIRST_CONTACT_MS);
    client.once('ready', () => resolve(clearTimeout(timer)));
  });
  let up = true;
  client.on('reconnecting', () => {
    if (up) log.warn(`lost the queue at ${place}; waiting for it to come back`);
    up = false;
  });
  client.on('ready', () => {
    up = true;
  });
  return client;
}
