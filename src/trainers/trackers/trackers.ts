import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { messageOf, UsageError } from '../../contract/failure.ts';
import { isHttpUrl } from '../../support/http/url.ts';
import { log } from '../../support/log.ts';
import { withoutSecrets } from '../../support/secrets.ts';
import { redactedJson } from './redacted.ts';
import type { Entry, RunInfo, Tracker } from './tracker.ts';

export interface TrackerOptions {
  /** The local JSON Lines file, which is always written. */
  readonly file: string;
  readonly wandb?: boolean;
  /** The URL of an MLflow tracking server. */
  readonly mlflow?: string;
}

/** A new file for a run's metrics. */
export function metricsPath(folder: string, name: string): string {
  const time = new Date().toISOString().replace(/[-:]|\..*/g, '');
  return join(folder, `${name.replace(/[^\w.-]+/g, '_')}-${time}-${process.pid}_metrics.jsonl`);
}

/** Sends a run's metrics to a local file, and to the services that were asked for. */
export class Trackers implements Tracker {
  readonly file: string;
  readonly #services: Tracker[] = [];

  /** Throws `UsageError` if the file cannot be written. */
  constructor(private readonly options: TrackerOptions) {
    this.file = resolve(options.file);
    if (options.mlflow && !isHttpUrl(options.mlflow)) {
      throw new UsageError("--mlflow needs a tracking server's URL, such as http://127.0.0.1:5000");
    }
    try {
      mkdirSync(dirname(this.file), { recursive: true });
      appendFileSync(this.file, '');
    } catch (error) {
      throw new UsageError(`${this.file} cannot be written (${messageOf(error)}); name another with --metrics-file`);
    }
  }

  /** Opens the run on each service, without waiting for any. */
  async start(info: RunInfo): Promise<void> {
    const run = { ...info, config: withoutSecrets(info.config) as object };
    const { wandb, mlflow } = this.options;
    if (wandb) this.#services.push(new (await import('./wandb.ts')).Wandb(run));
    if (mlflow) this.#services.push(new (await import('./mlflow.ts')).Mlflow(mlflow, run));
  }

  log({ step, metrics, tables }: Entry): void {
    const finite = Object.fromEntries(Object.entries(metrics).filter(([, value]) => Number.isFinite(value)));
    const line = redactedJson({ step, time: new Date().toISOString(), metrics: finite, tables });
    try {
      appendFileSync(this.file, `${line}\n`);
    } catch (error) {
      log.warnOnce(`metrics cannot be written to ${this.file}: ${messageOf(error)}`);
    }
    const clean = tables && this.#services.length > 0 ? JSON.parse(redactedJson(tables)) : undefined;
    for (const service of this.#services) service.log({ step, metrics: finite, tables: clean });
  }

  async close(ok: boolean): Promise<void> {
    await Promise.all(this.#services.map((service) => service.close(ok)));
  }
}
