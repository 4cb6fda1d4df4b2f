import { resolve } from 'node:path';
import { messageOf, UsageError } from '../contract/failure.ts';
import type { Log } from '../contract/links.ts';
import { untilAborted } from '../support/abort.ts';
import { isHttpUrl } from '../support/http/url.ts';
import { Semaphore } from '../support/semaphore.ts';
import type { Box, Boxes, BoxRequest, Role, Start } from './box.ts';
import type { SandboxSettings } from './config.ts';
import { coreQueue, usableCores } from './cores.ts';
import { LocalBoxes } from './local.ts';
import { INSTALL } from './providers.ts';
import { RemoteBoxes } from './remote.ts';
import { Sandbox } from './sandbox.ts';

/** The other machine has its own queue, so this only bounds the sandboxes that wait there. */
const REMOTE_CORES = 32;
const FORBIDDEN = /namespace|uid map|not permitted|permission denied|EPERM|EINVAL/i;

export interface SandboxesContext {
  readonly name: string;
  readonly config: { readonly sandbox: SandboxSettings };
  readonly log: Log;
  readonly host?: object;
}

export interface SandboxesOptions {
  /** At most this many programs of this server at once. The cores are the limit in any case. */
  readonly most?: number;
  /** NeMo Gym has this server too, so `runtime: python` is a way on. */
  readonly upstream?: boolean;
}

/** What to do about a provider that does not start. */
export function providerFix({ provider }: SandboxSettings, trouble: string): string {
  if (provider === 'remote')
    return 'start "ng run configs/code_runner.yaml" there, and check sandbox.url and sandbox.auth_token';
  if (provider !== 'bubblewrap' || !FORBIDDEN.test(trouble)) return INSTALL[provider];
  return 'it needs user namespaces, and a user without privileges must reach each of its mounts; docs/sandboxes.md has the flags for Docker and Ubuntu 24.04';
}

function boxesFor(settings: SandboxSettings, cores: number, log: Log): Boxes {
  const { provider, url, auth_token } = settings;
  if (provider !== 'remote') return new LocalBoxes(provider, settings, 2 * cores, log);
  if (url && isHttpUrl(url)) return new RemoteBoxes(url, auth_token);
  throw new Error('sandbox.url must be an address such as http://10.0.0.5:8080');
}

/**
 * A server's sandboxes, with the queue in which their programs wait for a core.
 * @example
 * config: Type.Object({ sandbox: SandboxConfig() }),
 * setup: (context) => Sandboxes.start(context),
 * teardown: (sandboxes) => sandboxes.close(),
 */
export class Sandboxes {
  private constructor(
    readonly settings: SandboxSettings,
    private readonly boxes: Boxes,
    private readonly queues: readonly Semaphore[],
  ) {}

  /** Tries the provider, and throws whatever stops it. */
  static async probe(
    { config: { sandbox }, log, host = {} }: Omit<SandboxesContext, 'name'>,
    most?: number,
  ): Promise<Sandboxes> {
    const cores = sandbox.cores ?? (sandbox.provider === 'remote' ? REMOTE_CORES : usableCores());
    const queues = [...(most ? [new Semaphore(most)] : []), coreQueue(host, cores)];
    const sandboxes = new Sandboxes(sandbox, boxesFor(sandbox, cores, log), queues);
    try {
      const box = await sandboxes.boxes.open('policy');
      const { stdout, stderr } = await box.ask(sandboxes.start({ script: 'print(6 * 7)' }, { cpuS: 10 }));
      if (stdout !== '42\n') throw new Error(`its Python does not work: ${stderr.slice(-300)}`);
      await box.close();
      return sandboxes;
    } catch (error) {
      await sandboxes.close();
      throw error;
    }
  }

  /** Throws `UsageError`, with the fix, if the provider does not work. It never falls back on another. */
  static async start(context: SandboxesContext, { most, upstream }: SandboxesOptions = {}): Promise<Sandboxes> {
    const { name, config, log } = context;
    const { provider, image } = config.sandbox;
    if (provider === 'none') log.warnOnce(`${name} runs the policy's code on this machine with no isolation`);
    if (image && provider !== 'docker' && provider !== 'podman')
      throw new UsageError(`${name}: sandbox.image needs sandbox.provider: docker or podman, and not ${provider}`);
    const cleared = config.sandbox.mounts.find((folder) => /^\/(?:tmp|dev)(?:\/|$)/.test(resolve(folder)));
    if (cleared)
      throw new UsageError(`${name}: sandbox.mounts has ${cleared}, but a sandbox has its own /tmp and /dev; move it`);
    try {
      return await Sandboxes.probe(context, most);
    } catch (error) {
      const trouble = messageOf(error).split('\n').slice(-3).join(' ');
      const ways = [
        'sandbox.provider=remote sandbox.url=URL sends the code to a code_runner elsewhere',
        'sandbox.provider=none runs it here with no isolation',
        ...(upstream ? [`"runtime: python" in its block runs NeMo Gym's own server, which has none either`] : []),
      ];
      throw new UsageError(
        `${name}: the sandbox provider ${provider} cannot start (${trouble}); ${providerFix(config.sandbox, trouble)}. Or else: ${ways.join('; ')}`,
      );
    }
  }

  /** A sandbox that lasts until it is closed, as a session's does. Each of its commands waits for a core. */
  async open(): Promise<Sandbox> {
    return new Sandbox(await this.openBox('policy'), this);
  }

  close(): Promise<void> {
    return this.boxes.close();
  }

  /** A request to run one program alone, under the configured limits. */
  start(program: Start['program'], more: Partial<Start> = {}): Start {
    const { cpu_time_s: cpuS, memory_mb: memoryMb, output_mb } = this.settings;
    return { op: 'start', process: 1, program, cpuS, memoryMb, outputBytes: output_mb << 20, alone: true, ...more };
  }

  /** A box that takes a core for each request that sets a program going. */
  async openBox(role: Role): Promise<Box> {
    const [box, closing] = [await this.boxes.open(role), new AbortController()];
    const needsCore = (request: BoxRequest): boolean =>
      request.op === 'send' || (request.op === 'start' && !request.detached);
    return {
      ask: (request, signal) =>
        needsCore(request)
          ? this.#onCore(() => box.ask(request), signal ? AbortSignal.any([signal, closing.signal]) : closing.signal)
          : box.ask(request),
      close() {
        closing.abort();
        return box.close();
      },
    };
  }

  /** Holds one core for work on boxes that take turns. They are closed when it ends, or the signal aborts. */
  withBoxes<T>(signal: AbortSignal, work: (open: (role: Role) => Promise<Box>) => Promise<T>): Promise<T> {
    const opened: Promise<Box>[] = [];
    const open = (role: Role): Promise<Box> => {
      signal.throwIfAborted();
      opened.push(this.boxes.open(role));
      return opened.at(-1) as Promise<Box>;
    };
    const closeAll = (): Promise<unknown> => Promise.allSettled(opened.map(async (box) => (await box).close()));
    return this.#onCore(() => untilAborted(work(open), signal).finally(closeAll), signal);
  }

  async #onCore<T>(work: () => Promise<T>, signal: AbortSignal): Promise<T> {
    const taken: Semaphore[] = [];
    try {
      for (const queue of this.queues) {
        await queue.take(1, signal);
        taken.push(queue);
      }
      return await work();
    } finally {
      for (const queue of taken) queue.give(1);
    }
  }
}
