import { connect } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { Failure, messageOf } from '../../contract/failure.ts';
import type { Address } from '../../support/http/listen.ts';
import { changedFiles, type Hashes } from '../fingerprints.ts';
import type { Supervised } from '../remote/peer.ts';
import { Child, type ChildOptions, EXIT_LAG_MS } from './child.ts';

const START_TIMEOUT_MS = 600_000;
const RESTART_WINDOW_MS = 60_000;

export interface SupervisorOptions extends ChildOptions {
  /** Resolves once a new child can take work. */
  start(child: Child): Promise<unknown>;
  /** Of the files that a new child would read. It is refused if they are not what the first one read. */
  hashes?(): Hashes;
  /** With more exits than this in a minute, it is given up. The default is 5. */
  readonly mostRestarts?: number;
}

function accepts({ host, port }: Address): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, host, () => resolve(Boolean(socket.destroy())));
    socket.once('error', () => resolve(false));
  });
}

/** The `start` of a program that tells us nothing but by opening its port. */
export const listeningAt = (address: Address) => async (child: Child) => {
  const began = performance.now();
  while (!(await accepts(address))) {
    await delay(20);
    if (child.ending || performance.now() - began > START_TIMEOUT_MS) throw new Error('it did not start listening');
  }
};

/** Keeps one child process running: a server, a helper program or a worker. */
export class Supervisor implements Supervised {
  generation = 0;
  child!: Child;
  readonly #hashes: Hashes | undefined;
  #ready: Promise<void>;
  #stopping = false;
  #exits: number[] = [];
  readonly #stalls: { readonly at: number; readonly rollout: string }[] = [];

  constructor(private readonly options: SupervisorOptions) {
    this.#hashes = options.hashes?.();
    this.#ready = this.#start();
    this.#ready.catch(() => {});
  }

  ready(): Promise<void> {
    return this.#ready;
  }

  settled(): Promise<unknown> {
    return Promise.race([this.child.exited, delay(EXIT_LAG_MS, undefined, { ref: false })]);
  }

  /** The rollouts that have stalled a child since a time of `performance.now()`. It waits out a stall that is under way. */
  async stalledBy(since: number): Promise<string[]> {
    if (this.options.ours) await this.child.ask('ping').catch(() => this.child.exited);
    return this.#stalls.filter(({ at }) => at > since).map(({ rollout }) => rollout);
  }

  stop(): Promise<void> {
    this.#stopping = true;
    return this.child.stop();
  }

  /** One that dies before it is ready is not replaced: the next would do the same. */
  async #start(): Promise<void> {
    const child = new Child(this.options);
    this.child = child;
    let up = false;
    void child.exited.then(() => {
      this.generation++;
      if (child.stall?.rollout) this.#stalls.push({ at: performance.now(), rollout: child.stall.rollout });
      if (!up || this.#stopping) return;
      this.#ready = this.#replace(child);
      this.#ready.catch(() => {});
    });
    await this.options.start(child).catch((error) => {
      throw child.fatal(child.ending ? `${child.ending} while starting` : `could not start: ${messageOf(error)}`);
    });
    up = true;
  }

  async #replace(dead: Child): Promise<void> {
    const { name, log, hashes, mostRestarts = 5 } = this.options;
    // A stall that one rollout caused says nothing of the next child.
    this.#exits = this.#exits.filter((time) => time > Date.now() - RESTART_WINDOW_MS);
    if (!dead.stall?.rollout) this.#exits.push(Date.now());
    if (this.#exits.length > mostRestarts) throw dead.fatal(`${dead.ending}, and keeps dying`);
    const [edited] = changedFiles(this.#hashes, hashes?.());
    if (edited) {
      const message = `${name} ${dead.ending}, and cannot be started again: ${edited} has been edited since it began, so rewards could differ. Undo the edit`;
      throw new Failure('agent_run_error', message, { fatal: true });
    }
    log.warn(`${name} ${dead.ending}; starting it again. Its open sessions are lost`);
    await this.#start();
  }
}
