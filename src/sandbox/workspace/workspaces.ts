import { resolve } from 'node:path';
import { BadRow, messageOf, UsageError } from '../../contract/failure.ts';
import type { Log } from '../../contract/links.ts';
import { Semaphore } from '../../support/semaphore.ts';
import { sandboxFailure } from '../box.ts';
import type { SandboxSettings } from '../config.ts';
import { usableCores } from '../cores.ts';
import { DEFAULT_IMAGE, engineTrouble, INSTALL } from '../providers.ts';
import { providerFix, type SandboxesContext } from '../sandboxes.ts';
import { BubblewrapWorkspace } from './bubblewrap.ts';
import { ContainerWorkspace } from './container-workspace.ts';
import { Engine, type ImageFacts } from './engine.ts';
import { ASK_PYTHON, installFromPypi } from './install.ts';
import { Supervisor } from './supervisor.ts';
import type { Variables, Workspace, WorkspaceSpec } from './workspace.ts';

const ENGINES = ['docker', 'podman'] as const;
const MOST_IDLE = 16;
/** Each grader takes one of a user's inotify instances, of which Linux gives 128. */
const MOST_TURNS = 64;

/**
 * A server's workspaces.
 * @example
 * config: Type.Object({ sandbox: WorkspaceConfig() }),
 * setup: (context) => Workspaces.start(context),
 * teardown: (workspaces) => workspaces.close(),
 */
export class Workspaces {
  /** Supervisors that hold nothing. The next workspace then costs no start. */
  readonly #idle: Supervisor[] = [];
  readonly #open = new Set<Workspace>();
  readonly #turns: Semaphore;
  #engine: Promise<Engine> | undefined;
  /** For `sandbox.python_packages`. */
  #pythonPath: Variables = {};
  #closed = false;

  private constructor(
    private readonly settings: SandboxSettings,
    private readonly log: Log,
  ) {
    this.#turns = new Semaphore(Math.min(MOST_TURNS, 2 * (settings.cores ?? usableCores())));
  }

  /**
   * Throws `UsageError`, with the fix, if the provider does not work. With `network`, bubblewrap can give a side the
   * host's network although `sandbox.network` is off.
   */
  static async start({ name, config: { sandbox }, log }: SandboxesContext, network = false): Promise<Workspaces> {
    const { provider, image, mounts } = sandbox;
    if (provider === 'remote' || provider === 'none') {
      const elsewhere = provider === 'remote' ? `, or serve ${name} on the other machine and give its url` : '';
      throw new UsageError(`${name} needs a sandbox.provider of bubblewrap, docker or podman; choose one${elsewhere}`);
    }
    if (image && provider === 'bubblewrap')
      throw new UsageError(`${name}: sandbox.image needs sandbox.provider: docker or podman, and not ${provider}`);
    const covered = mounts.find((folder) => /^\/(?:tmp|dev|root|app)(?:\/|$)/.test(resolve(folder)));
    if (covered)
      throw new UsageError(`${name}: sandbox.mounts has ${covered}, where a workspace has its own folder; move it`);
    const workspaces = new Workspaces({ ...sandbox, network: sandbox.network || network }, log);
    try {
      await (provider === 'bubblewrap' ? workspaces.#probe() : workspaces.#findEngine());
    } catch (error) {
      await workspaces.close();
      const trouble = messageOf(error).split('\n').slice(-3).join(' ');
      const fix = provider === 'bubblewrap' ? `; ${providerFix(sandbox, trouble)}` : '';
      throw new UsageError(`${name}: the sandbox provider ${provider} cannot start (${trouble})${fix}`);
    }
    await workspaces.#installPackages().catch(async (error) => {
      await workspaces.close();
      throw new UsageError(`${name}: ${messageOf(error)}`);
    });
    return workspaces;
  }

  /** What a workspace would stand on: an image's id, or `host`. Throws `BadRow` if that cannot be had. */
  async baseOf(spec: WorkspaceSpec): Promise<string> {
    return (await this.#containerFor(spec))?.image.id ?? 'host';
  }

  async open(spec: WorkspaceSpec = {}): Promise<Workspace> {
    const place = await this.#containerFor(spec);
    if (this.#closed) throw sandboxFailure('the workspaces were closed');
    const workspace = place
      ? new ContainerWorkspace(place.engine, place.image, spec, this.settings)
      : this.#onHost(spec);
    const close = workspace.close.bind(workspace);
    workspace.close = () => close().finally(() => this.#open.delete(workspace));
    this.#open.add(workspace);
    await workspace.start().catch(async (error) => {
      await workspace.close();
      throw error;
    });
    return workspace;
  }

  /** Runs a short line in an empty workspace. */
  async outputOf(line: string): Promise<string> {
    const workspace = await this.open();
    return (await workspace.run(line, { timeoutS: 60 }).finally(() => workspace.close())).output;
  }

  /** For work with a deadline, such as grading: at most two pieces run to a core. */
  async inTurn<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    await this.#turns.take(1, signal);
    return work().finally(() => this.#turns.give(1));
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#engine?.then((engine) => engine.close(), Boolean);
    await Promise.all([...this.#open, ...this.#idle.splice(0)].map((each) => each.close()));
  }

  async #probe(): Promise<void> {
    const output = await this.outputOf('echo $((6 * 7))');
    if (output !== '42\n') throw new Error(`its bash does not work: ${output}`);
  }

  /** An image brings its own. */
  async #installPackages(): Promise<void> {
    const { provider, python_packages: wanted } = this.settings;
    if (provider !== 'bubblewrap' || !wanted?.length) return;
    this.#pythonPath = { PYTHONPATH: await installFromPypi(wanted, await this.outputOf(ASK_PYTHON), this.log) };
  }

  #onHost(given: WorkspaceSpec): BubblewrapWorkspace {
    const spec = { ...given, env: { ...this.#pythonPath, ...given.env } };
    let idle = this.#idle.pop();
    while (idle?.isGone) idle = this.#idle.pop();
    const supervisor = idle ?? new Supervisor(this.settings);
    return new BubblewrapWorkspace(supervisor, spec, this.settings, async (isClean) => {
      if (isClean && !this.#closed && this.#idle.length < MOST_IDLE) this.#idle.push(supervisor);
      else await supervisor.close();
    });
  }

  async #containerFor({ image }: WorkspaceSpec): Promise<{ engine: Engine; image: ImageFacts } | undefined> {
    if (!image && this.settings.provider === 'bubblewrap') return undefined;
    const engine = await this.#findEngine();
    return { engine, image: await engine.image(image ?? { name: this.settings.image ?? DEFAULT_IMAGE }) };
  }

  /** The provider, if it is an engine; else the first that answers. */
  #findEngine(): Promise<Engine> {
    this.#engine ??= (async () => {
      const chosen = ENGINES.filter((name) => name === this.settings.provider);
      const troubles: string[] = [];
      for (const name of chosen.length > 0 ? chosen : ENGINES) {
        const trouble = await engineTrouble(name);
        if (trouble) {
          troubles.push(`${name} (${trouble}): ${INSTALL[name]}`);
          continue;
        }
        const engine = new Engine(name, this.log);
        await engine.sweep();
        return engine;
      }
      throw new BadRow(`an image or a Dockerfile needs a container engine. For ${troubles.join('. For ')}`);
    })();
    return this.#engine;
  }
}
