import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../contract/failure.ts';
import { isObject } from '../../contract/json.ts';
import type { Fields } from '../../contract/wire.ts';
import { log } from '../../support/log.ts';
import { rememberSecret } from '../../support/secrets.ts';
import { type Entry, MOST_WAITING, type RunInfo, type Tracker } from './tracker.ts';

const TIMEOUT_MS = 5000;
const CLOSE_WAIT_MS = 8000;
/** MLflow's limits on one batch. */
const [MOST_METRICS, MOST_PARAMS] = [1000, 100];

class Refused extends Error {}

/** MLflow refuses `@` and `^` in a name, so `pass@4` becomes `pass_at_4`, and `pass^4` becomes `pass_all_4`. */
const keyOf = (name: string): string =>
  name
    .replaceAll('@', '_at_')
    .replaceAll('^', '_all_')
    .replace(/[^\w\-. /]/g, '_')
    .slice(0, 250);

function flattened(value: unknown, key = ''): { key: string; value: string }[] {
  if (!isObject(value)) return value == null ? [] : [{ key: keyOf(key), value: String(value).slice(0, 500) }];
  return Object.entries(value).flatMap(([name, each]) => flattened(each, key ? `${key}.${name}` : name));
}

function authorization({ username, password }: URL): Record<string, string> {
  const { MLFLOW_TRACKING_TOKEN: token, MLFLOW_TRACKING_USERNAME, MLFLOW_TRACKING_PASSWORD } = process.env;
  const user = decodeURIComponent(username) || MLFLOW_TRACKING_USERNAME;
  const secret = decodeURIComponent(password) || MLFLOW_TRACKING_PASSWORD || '';
  for (const each of [token ?? '', secret]) rememberSecret(each);
  if (user) return { authorization: `Basic ${Buffer.from(`${user}:${secret}`).toString('base64')}` };
  return token ? { authorization: `Bearer ${token}` } : {};
}

/** An MLflow tracking server, by its REST API. What it misses while it is down is sent when it is back. */
export class Mlflow implements Tracker {
  readonly #base: string;
  readonly #headers: Record<string, string>;
  readonly #waiting: (Entry & { readonly timestamp: number })[] = [];
  #run: { readonly run_id: string; readonly artifact_uri?: string } | undefined;
  #sending: Promise<void> | undefined;

  constructor(
    uri: string,
    private readonly info: RunInfo,
  ) {
    const url = new URL(uri);
    this.#base = `${url.origin}${url.pathname.replace(/\/$/, '')}/api/2.0`;
    this.#headers = { 'content-type': 'application/json', ...authorization(url) };
  }

  log(entry: Entry): void {
    if (this.#waiting.push({ ...entry, timestamp: Date.now() }) > MOST_WAITING) this.#waiting.shift();
    void this.#flush();
  }

  async close(ok: boolean): Promise<void> {
    const finish = async (): Promise<void> => {
      await this.#sending;
      await this.#flush();
      const update = { run_id: this.#run?.run_id, status: ok ? 'FINISHED' : 'FAILED', end_time: Date.now() };
      if (this.#run) await this.#call('mlflow/runs/update', update).catch((error) => this.#complain(error));
    };
    await Promise.race([finish(), delay(CLOSE_WAIT_MS, undefined, { ref: false })]);
  }

  #complain(error: unknown): void {
    log.warnOnce(`MLflow did not take some metrics, and the run goes on: ${messageOf(error)}`);
  }

  #flush(): Promise<void> {
    this.#sending ??= this.#drain()
      .catch((error) => this.#complain(error))
      .finally(() => {
        this.#sending = undefined;
      });
    return this.#sending;
  }

  async #drain(): Promise<void> {
    // What the server refuses once it would refuse again, so only that is not kept.
    const passOver = (error: unknown): void => {
      if (!(error instanceof Refused)) throw error;
      this.#complain(error);
    };
    if (!this.#run && this.#waiting.length > 0) {
      const run_id = await this.#open();
      const params = flattened(this.info.config).slice(0, MOST_PARAMS);
      await this.#call('mlflow/runs/log-batch', { run_id, params }).catch(passOver);
    }
    for (let entry = this.#waiting[0]; entry; entry = this.#waiting[0]) {
      const { step, timestamp, tables = {} } = entry;
      const all = Object.entries(entry.metrics).map(([name, value]) => ({ key: keyOf(name), value, step, timestamp }));
      for (let from = 0; from < all.length; from += MOST_METRICS) {
        const metrics = all.slice(from, from + MOST_METRICS);
        await this.#call('mlflow/runs/log-batch', { run_id: this.#run?.run_id, metrics }).catch(passOver);
      }
      if (this.#waiting[0] === entry) this.#waiting.shift();
      // Only a server that stores artifacts itself can be sent a table.
      const folder = /^mlflow-artifacts:(?:\/\/[^/]*)?\/(.+)/.exec(this.#run?.artifact_uri ?? '')?.[1];
      for (const [name, { columns, rows }] of folder ? Object.entries(tables) : []) {
        const route = `mlflow-artifacts/artifacts/${folder}/${keyOf(name)}/step-${step}.json`;
        await this.#call(route, { columns, data: rows }, 'PUT').catch(passOver);
      }
    }
  }

  async #open(): Promise<string> {
    const name = process.env.MLFLOW_EXPERIMENT_NAME || this.info.project;
    const find = async (): Promise<unknown> => {
      const found = await this.#call(`mlflow/experiments/get-by-name?experiment_name=${encodeURIComponent(name)}`);
      return (found.experiment as Fields).experiment_id;
    };
    const create = async (): Promise<unknown> =>
      (await this.#call('mlflow/experiments/create', { name })).experiment_id;
    const experiment_id = await find().catch((error) => (error instanceof Refused ? create() : Promise.reject(error)));
    const tags = this.info.group ? [{ key: 'group', value: this.info.group }] : [];
    const request = { experiment_id, run_name: this.info.name, start_time: Date.now(), tags };
    const { info } = (await this.#call('mlflow/runs/create', request)).run as { info: { run_id: string } };
    this.#run = info;
    return info.run_id;
  }

  async #call(route: string, body?: object, method = body ? 'POST' : 'GET'): Promise<Fields> {
    const request = { method, headers: this.#headers, body: body && JSON.stringify(body) };
    const reply = await fetch(`${this.#base}/${route}`, { ...request, signal: AbortSignal.timeout(TIMEOUT_MS) });
    const text = await reply.text();
    if (reply.ok) return JSON.parse(text || '{}');
    const lasting = reply.status < 500 && reply.status !== 429;
    throw new (lasting ? Refused : Error)(`HTTP ${reply.status} ${text.slice(0, 200)}`);
  }
}
