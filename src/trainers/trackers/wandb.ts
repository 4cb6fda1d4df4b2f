import { type ChildProcess, spawn } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../contract/failure.ts';
import { log } from '../../support/log.ts';
import { PACKAGE_ROOT } from '../../support/paths.ts';
import { type EnvironmentSpec, pythonEnvironment } from '../../support/python-environment.ts';
import { type Entry, MOST_WAITING, type RunInfo, type Tracker } from './tracker.ts';

/** Where W&B's client runs, unless `NG_WANDB_PYTHON` names an interpreter that has it. */
export const WANDB: EnvironmentSpec = { name: 'wandb', python: '3.13', requirements: ['wandb==0.32.0'] };

const INSTALL_WAIT_MS = 120_000;
const CLOSE_WAIT_MS = 30_000;
const MOST_UNREAD_BYTES = 1 << 26;

const complain = (reason: string): void => log.warnOnce(`W&B gets no more metrics, and the run goes on: ${reason}`);

/** Weights & Biases, through its own client in a child process. `WANDB_MODE` and its other variables apply. */
export class Wandb implements Tracker {
  /** What came before the client started. Undefined once it has, or cannot. */
  #waiting: Entry[] | undefined = [];
  #child: ChildProcess | undefined;
  #ended: Promise<unknown> = Promise.resolve();
  readonly #started: Promise<void>;

  constructor(run: RunInfo) {
    this.#started = this.#start(run).catch((error) => {
      this.#waiting = undefined;
      complain(messageOf(error));
    });
  }

  log(entry: Entry): void {
    if (!this.#waiting) this.#send(entry);
    else if (this.#waiting.push(entry) > MOST_WAITING) this.#waiting.shift();
  }

  async close(ok: boolean): Promise<void> {
    await Promise.race([this.#started, delay(INSTALL_WAIT_MS, undefined, { ref: false })]);
    this.#send({ exit_code: ok ? 0 : 1 });
    this.#child?.stdin?.end();
    await Promise.race([this.#ended, delay(CLOSE_WAIT_MS, undefined, { ref: false })]);
    if (this.#child?.kill('SIGKILL')) complain('its client did not finish in time');
  }

  #send(message: object): void {
    const input = this.#child?.stdin;
    if (input?.writable && input.writableLength < MOST_UNREAD_BYTES) input.write(`${JSON.stringify(message)}\n`);
  }

  async #start(run: RunInfo): Promise<void> {
    const python = process.env.NG_WANDB_PYTHON || (await pythonEnvironment(WANDB));
    const script = join(PACKAGE_ROOT, 'src/trainers/trackers/wandb_client.py');
    // In a group of its own, Ctrl+C does not reach it, so it can finish the run. It ends with its input.
    const child = spawn(python, [script], { stdio: ['pipe', 'ignore', 'pipe'], detached: true });
    let said = '';
    child.stdin.on('error', () => {});
    child.stderr.on('data', (chunk) => {
      said = (said + chunk).slice(-2000);
      const page = /View run at (\S+)/.exec(String(chunk))?.[1];
      if (page) log.info(`W&B: ${page}`);
    });
    this.#ended = new Promise<void>((resolve) => {
      child.once('error', (error) => resolve(complain(messageOf(error))));
      child.once('close', (code) => resolve(code && said ? complain(said.trim().split('\n').at(-1) ?? '') : undefined));
    });
    this.#child = child;
    for (const message of [run, ...(this.#waiting ?? [])]) this.#send(message);
    this.#waiting = undefined;
  }
}
