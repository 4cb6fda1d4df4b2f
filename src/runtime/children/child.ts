import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { Failure, messageOf } from '../../contract/failure.ts';
import type { Launch } from '../../contract/launch.ts';
import type { Log } from '../../contract/links.ts';
import { onAbort } from '../../support/abort.ts';
import { infoOnce } from '../../support/log.ts';
import { redact } from '../../support/secrets.ts';
import { CLOSING_MS } from '../sessions/store.ts';
import { describeStall, type Stall, stallIn } from '../watchdog/stall.ts';
import type { FromChild, ToChild } from './messages.ts';

/** The kind of failure that a child's open questions end in. */
export const CHILD_DIED = 'worker_died';
/** A connection breaks a moment before the system reports that its process has exited. */
export const EXIT_LAG_MS = 1000;
const KILL_AFTER_MS = CLOSING_MS + 1000;
const LAST_OUTPUT_MS = 200;
const KEPT_OUTPUT = 4000;

export interface ChildOptions {
  readonly name: string;
  readonly launch: Launch;
  readonly log: Log;
  /** It runs `answerParent`, and so can be asked. */
  readonly ours?: boolean;
  /** The level at which what it prints is logged. */
  readonly output?: 'debug' | 'info';
}

/** One life of a child process. It ends when its standard input closes, as it does when we are killed. */
export class Child {
  /** How it ended, such as "exited with code 1". */
  ending: string | undefined;
  /** Set if its watchdog ended it. */
  stall: Stall | undefined;
  readonly exited: Promise<string>;
  readonly #process: ChildProcess;
  readonly #waiting = new Map<number, { resolve(value: never): void; reject(error: Error): void }>();
  #nextId = 0;
  #output = '';

  constructor(private readonly options: ChildOptions) {
    const { command, args, cwd, env } = options.launch;
    // In a group of its own, so that Ctrl+C reaches us first, and so that what it starts can be ended with it.
    const child = spawn(command, args, {
      cwd,
      env: { ...process.env, ...env },
      detached: process.platform !== 'win32',
      stdio: ['pipe', 'pipe', 'pipe', ...(options.ours ? (['ipc'] as const) : [])],
      serialization: 'advanced',
    });
    this.#process = child.on('message', (message: FromChild) => this.#receive(message));
    child.stdin?.on('error', () => {});
    const readers = [child.stdout, child.stderr].map((input) =>
      createInterface({ input: input as Readable }).on('line', (line) => this.#hear(line)),
    );
    const silent = Promise.all(readers.map((reader) => once(reader, 'close')));
    this.exited = new Promise<string>((resolve) => {
      child.once('exit', (code, signal) => resolve(signal ? `was killed by ${signal}` : `exited with code ${code}`));
      child.on('error', (error) => child.pid ?? resolve(`could not be run (${messageOf(error)})`));
    }).then(async (how) => {
      this.#killGroup();
      await Promise.race([silent, delay(LAST_OUTPUT_MS)]);
      this.ending = this.stall ? `was ended, as ${describeStall(this.stall)}` : how;
      for (const { reject } of this.#waiting.values()) reject(this.#died());
      return this.ending;
    });
  }

  get pid(): number | undefined {
    return this.#process.pid;
  }

  /** Calls one of the child's handlers, whose signal follows this one. Rejects if that throws, or if the child dies. */
  ask<T>(method: string, body?: unknown, signal?: AbortSignal): Promise<T> {
    if (this.ending) return Promise.reject(this.#died());
    const id = this.#nextId++;
    const answer = new Promise<T>((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
    this.#send({ id, method, body });
    return signal ? answer.finally(onAbort(signal, () => this.#send({ cancel: id }))) : answer;
  }

  async stop(): Promise<void> {
    this.#process.stdin?.end();
    const timer = setTimeout(() => this.#killGroup(), KILL_AFTER_MS);
    await this.exited;
    clearTimeout(timer);
  }

  /** A failure that ends the run, with what the child last printed. */
  fatal(what: string): Failure {
    const said = this.#output.trim() ? `. Its last output:\n${this.#output.trim()}` : '';
    return new Failure('transport_unreachable', redact(`${this.options.name} ${what}${said}`), { fatal: true });
  }

  #died(): Failure {
    return new Failure(CHILD_DIED, `${this.options.name} ${this.ending}`);
  }

  /** A message that cannot be sent is answered by the child's exit. */
  #send(message: ToChild): void {
    this.#process.send(message, () => {});
  }

  #receive(message: FromChild): void {
    const { log } = this.options;
    if ('level' in message) {
      if (message.level === 'warn') log.warnOnce(message.text);
      else if (message.level === 'info' && !message.fields) infoOnce(log, message.text);
      else log[message.level](message.text, message.fields);
      return;
    }
    const waiter = this.#waiting.get(message.id);
    this.#waiting.delete(message.id);
    if ('error' in message) waiter?.reject(new Failure('agent_run_error', message.error));
    else waiter?.resolve(message.value as never);
  }

  #hear(line: string): void {
    const { name, log, output = 'debug' } = this.options;
    this.stall ??= stallIn(line);
    if (this.stall || !line) return;
    this.#output = `${this.#output}${line}\n`.slice(-KEPT_OUTPUT);
    if (line.startsWith('warning: ')) log.warnOnce(line.slice('warning: '.length));
    else log[output](`${name}: ${line}`, { server: name });
  }

  #killGroup(): void {
    try {
      if (this.pid) process.kill(process.platform === 'win32' ? this.pid : -this.pid, 'SIGKILL');
    } catch {}
  }
}
