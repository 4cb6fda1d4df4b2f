import { type ChildProcess, fork } from 'node:child_process';
import { Failure } from '../../../contract/failure.ts';
import { howItEnded } from '../../../runtime/children/child.ts';
import { onAbort } from '../../../support/abort.ts';
import { Transport } from '../../../support/http/transport.ts';
import { log } from '../../../support/log.ts';
import { builtFile } from '../../../support/paths.ts';
import type { Job, Outcome } from '../../attempt.ts';
import type { Answers, FromWorker, Orders, Question } from './messages.ts';

export const WORKER_DIED = 'worker_died';
const KILL_AFTER_MS = 3000;

/** One worker process, as the main process sees it. */
export class Worker {
  /** Rollouts and requests that it is working on. */
  load = 0;
  alive = true;
  readonly ready: Promise<void>;
  /** Resolves with how it ended. */
  readonly exited: Promise<string>;
  readonly #process: ChildProcess;
  readonly #waiting = new Map<number, { resolve(value: never): void; reject(error: Error): void }>();
  readonly #transports = new Map<string, Transport>();
  #nextId = 0;
  #lastTask: Job['task'] | undefined;

  constructor(readonly orders: Orders) {
    // In a group of its own, so that Ctrl+C reaches the main process alone.
    const options = { serialization: 'advanced', detached: process.platform !== 'win32' } as const;
    this.#process = fork(builtFile('src/runs/executors/workers/pool.worker.ts'), {
      ...options,
      stdio: ['ignore', 2, 2, 'ipc'],
    });
    this.#process.on('error', () => {}).on('message', (message: FromWorker) => this.#receive(message));
    this.exited = new Promise((resolve) => {
      this.#process.once('exit', (code, signal) => {
        const how = howItEnded(code, signal);
        this.alive = false;
        for (const { reject } of this.#waiting.values()) reject(new Failure(WORKER_DIED, `its worker ${how}`));
        for (const transport of this.#transports.values()) void transport.close();
        resolve(how);
      });
    });
    this.ready = this.ask({ kind: 'start', orders }).then((urls) => {
      for (const [name, url] of Object.entries(urls))
        this.#transports.set(name, new Transport(new URL(url).origin, true));
    });
  }

  ask<Q extends Question>(question: Q, id: number = this.#nextId++): Promise<Answers[Q['kind']]> {
    if (!this.alive) return Promise.reject(new Failure(WORKER_DIED, 'its worker is gone'));
    return new Promise((resolve, reject) => {
      this.#waiting.set(id, { resolve, reject });
      this.#process.send({ ...question, id });
    });
  }

  /** Rejects only if the worker dies. */
  run({ task, ...rest }: Job, signal: AbortSignal): Promise<Outcome> {
    const id = this.#nextId++;
    const outcome = this.ask({ kind: 'run', job: task === this.#lastTask ? rest : { ...rest, task } }, id);
    this.#lastTask = task;
    return outcome.finally(onAbort(signal, () => this.alive && this.#process.send({ kind: 'cancel', id })));
  }

  transportTo(server: string): Transport {
    return this.#transports.get(server) as Transport;
  }

  async stop(): Promise<void> {
    if (this.#process.connected) this.#process.disconnect();
    const timer = setTimeout(() => this.#process.kill('SIGKILL'), KILL_AFTER_MS);
    await this.exited;
    clearTimeout(timer);
  }

  #receive(message: FromWorker): void {
    if ('warning' in message) {
      log.warnOnce(message.warning);
      return;
    }
    const waiter = this.#waiting.get(message.id);
    this.#waiting.delete(message.id);
    if ('error' in message) waiter?.reject(new Failure('agent_run_error', message.error));
    else waiter?.resolve(message.value as never);
  }
}
