import { type ChildProcess, spawn } from 'node:child_process';
import { connect } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { Failure, messageOf } from '../../contract/failure.ts';
import type { Launch } from '../../contract/launch.ts';
import type { Address } from '../../support/http/listen.ts';
import { log } from '../../support/log.ts';
import { redact } from '../../support/secrets.ts';
import type { Supervised } from '../remote/peer.ts';

const START_TIMEOUT_MS = 600_000;
const KILL_AFTER_MS = 3000;
/** More exits than this within a minute, and the server is given up. */
const MOST_RESTARTS = 5;
const KEPT_OUTPUT = 4000;
/** A connection breaks a moment before the system reports that its process has exited. */
export const EXIT_LAG_MS = 1000;

export const howItEnded = (code: number | null, signal: string | null): string =>
  signal ? `was killed by ${signal}` : `exited with code ${code}`;

function accepts({ host, port }: Address): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, host, () => resolve(Boolean(socket.destroy())));
    socket.once('error', () => resolve(false));
  });
}

/** A server in a child process, started again on the same port if it dies. */
export class Child implements Supervised {
  generation = 0;
  #process: ChildProcess | undefined;
  #exited: Promise<void> = Promise.resolve();
  #ready: Promise<void>;
  #stopping = false;
  #exits: number[] = [];

  constructor(
    private readonly name: string,
    private readonly address: Address,
    private readonly launch: Launch,
  ) {
    this.#ready = this.#awaited(this.#start());
  }

  get pid(): number | undefined {
    return this.#process?.pid;
  }

  ready(): Promise<void> {
    return this.#ready;
  }

  settled(): Promise<unknown> {
    return Promise.race([this.#exited, delay(EXIT_LAG_MS, undefined, { ref: false })]);
  }

  async stop(): Promise<void> {
    this.#stopping = true;
    this.#process?.stdin?.end();
    const timer = setTimeout(() => this.#killGroup(), KILL_AFTER_MS);
    await this.#exited;
    clearTimeout(timer);
  }

  /** A start that fails while no call waits for it is no unhandled rejection. */
  #awaited(starting: Promise<void>): Promise<void> {
    starting.catch(() => {});
    return starting;
  }

  #killGroup(child = this.#process): void {
    try {
      if (child?.pid) process.kill(process.platform === 'win32' ? child.pid : -child.pid, 'SIGKILL');
    } catch {}
  }

  async #start(): Promise<void> {
    const { command, args, cwd, env } = this.launch;
    // In a group of its own, so that Ctrl+C reaches us first, and so that what it starts can be ended with it.
    const child = spawn(command, args, {
      cwd,
      env: { ...process.env, ...env },
      detached: process.platform !== 'win32',
    });
    this.#process = child;
    let [output, up] = ['', false];
    let ending: string | undefined;
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text: string) => {
        output = (output + text).slice(-KEPT_OUTPUT);
        for (const line of text.trimEnd().split('\n')) {
          if (line.startsWith('warning: ')) log.warnOnce(line.slice('warning: '.length));
          else log.debug(`${this.name}: ${line}`, { server: this.name });
        }
      });
    }
    child.stdin.on('error', () => {});
    this.#exited = new Promise((resolve) => {
      const end = (how: string): void => {
        ending ??= how;
        this.generation++;
        this.#killGroup(child);
        if (up && !this.#stopping) this.#ready = this.#awaited(this.#restart(how, output));
        resolve();
      };
      child.once('exit', (code, signal) => end(howItEnded(code, signal)));
      child.once('error', (error) => end(`could not be run (${messageOf(error)})`));
    });

    const began = performance.now();
    while (!(await accepts(this.address))) {
      await delay(20);
      if (ending) throw this.#failure(`${ending} while starting`, output);
      if (performance.now() - began > START_TIMEOUT_MS) throw this.#failure('did not start listening', output);
    }
    up = true;
  }

  async #restart(how: string, output: string): Promise<void> {
    this.#exits = [...this.#exits.filter((time) => time > Date.now() - 60_000), Date.now()];
    if (this.#exits.length > MOST_RESTARTS) throw this.#failure(`${how}, and keeps dying`, output);
    log.warn(`${this.name} ${how}; starting it again. Its open sessions are lost`);
    await this.#start();
  }

  #failure(what: string, output: string): Failure {
    const said = output.trim() ? `. Its last output:\n${output.trim()}` : '';
    return new Failure('transport_unreachable', redact(`${this.name} ${what}${said}`), { fatal: true });
  }
}
