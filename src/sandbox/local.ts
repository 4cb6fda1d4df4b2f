import { join } from 'node:path';
import type { Log } from '../contract/links.ts';
import { type Box, type Boxes, type BoxReply, type BoxRequest, type Role, sandboxFailure } from './box.ts';
import type { SandboxSettings } from './config.ts';
import { Keeper } from './keeper.ts';
import { folderOf, installPackages, PACKAGES_MOUNT, packagesHome } from './packages.ts';
import { type Launch, type LocalProvider, launcherFor } from './providers.ts';

/** Boxes on this machine. One that is closed is cleared and kept, so that the next costs no start. */
export class LocalBoxes implements Boxes {
  readonly #launch: () => Launch;
  readonly #idle: Record<Role, Keeper[]> = { policy: [], checker: [] };
  readonly #all = new Set<Keeper>();
  /** Where a program finds the packages that we install. */
  readonly #packagesAt: string | undefined;
  #installing: Promise<void> | undefined;
  #closed = false;

  constructor(
    provider: LocalProvider,
    private readonly settings: SandboxSettings,
    private readonly mostIdle: number,
    private readonly log: Log,
  ) {
    this.#launch = launcherFor(provider, settings);
    this.#packagesAt =
      provider === 'bubblewrap' ? PACKAGES_MOUNT : provider === 'none' ? (packagesHome() ?? PACKAGES_MOUNT) : undefined;
  }

  async open(role: Role): Promise<Box> {
    const keeper = await this.#take(role);
    const unfinished = new Set<number>();
    let [fresh, open] = [true, true];
    return {
      ask: async (given) => {
        const request = await this.#withPackages(given, keeper);
        if (!open) throw sandboxFailure('the sandbox was closed');
        if (request.op === 'start') unfinished.add(request.process);
        const asking = keeper.ask(request.op === 'start' && fresh ? { ...request, fresh } : request);
        if (request.op === 'start') fresh = false;
        const reply: BoxReply = await asking;
        // Only a program that ran alone is sure to have left no process behind.
        if (request.op === 'start' && request.alone && reply.exitCode !== null) unfinished.delete(request.process);
        if (!open) throw sandboxFailure('the sandbox was closed');
        return reply;
      },
      close: async () => {
        if (!open) return;
        open = false;
        if (unfinished.size > 0) await keeper.ask({ op: 'clear' }).catch(() => {});
        if (keeper.isGone || this.#idle[role].length >= this.mostIdle) await this.#discard(keeper);
        else this.#idle[role].push(keeper);
      },
    };
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#all].map((keeper) => this.#discard(keeper)));
  }

  async #take(role: Role): Promise<Keeper> {
    if (this.#closed) throw sandboxFailure('the sandboxes were closed');
    const keeper = this.#idle[role].pop() ?? new Keeper(this.#launch(), role);
    const diedIdle = keeper.isGone;
    this.#all.add(keeper);
    try {
      await keeper.greeting;
    } catch (error) {
      await this.#discard(keeper);
      throw error;
    }
    return diedIdle ? this.#discard(keeper).then(() => this.#take(role)) : keeper;
  }

  #discard(keeper: Keeper): Promise<void> {
    this.#all.delete(keeper);
    return keeper.close();
  }

  /** The usual packages are installed when code first names one that is missing. An image brings its own. */
  async #withPackages(request: BoxRequest, keeper: Keeper): Promise<BoxRequest> {
    const { python, missing } = await keeper.greeting;
    const listed = this.settings.python_packages;
    const packages = listed ?? missing;
    if (packages.length === 0 || (request.op !== 'start' && request.op !== 'send')) return request;
    if (!this.#packagesAt) {
      if (listed) this.log.warnOnce('sandbox.python_packages has no effect on an image; install them in it');
      else
        this.log.warnOnce(
          `the sandbox's image lacks ${missing.join(', ')}, so code that imports one will fail its tests`,
        );
      return request;
    }
    const code = request.mentions ?? (request.op === 'start' ? JSON.stringify(request.program) : '');
    if (listed || missing.some((name) => code.includes(name))) {
      this.#installing ??= installPackages(packages, python, this.log);
      await this.#installing;
    }
    if (request.op === 'send') return request;
    return {
      ...request,
      program: { ...request.program, packages: join(this.#packagesAt, folderOf(packages, python)) },
    };
  }
}
