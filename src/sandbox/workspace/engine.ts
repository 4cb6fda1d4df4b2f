/** Docker or Podman, through its command: images, and what earlier runs left. */
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { buffer, text } from 'node:stream/consumers';
import pLimit from 'p-limit';
import { BadRow, messageOf } from '../../contract/failure.ts';
import type { Log } from '../../contract/links.ts';
import { isOrphan, ownerMark } from '../../support/owner.ts';
import { sandboxFailure } from '../box.ts';
import { programOn } from '../providers.ts';
import { folderDigest } from './entries.ts';
import type { Image } from './workspace.ts';

const [CALL_S, PULL_S] = [600, 3600];
const SNAPSHOTS = 'localhost/ng-snapshot';

export interface ImageFacts {
  readonly id: string;
  readonly workdir: string;
  readonly hasVolumes: boolean;
}

export const linesOf = (output: Uint8Array): string[] => String(output).split('\n').filter(Boolean);

export class Engine {
  readonly #program: string;
  readonly #images = new Map<string, Promise<ImageFacts>>();
  readonly #building = pLimit(2);
  readonly #closing = new AbortController();

  constructor(
    readonly name: 'docker' | 'podman',
    private readonly log: Log,
  ) {
    this.#program = programOn(name);
  }

  /** A name for a container, which says whose it is. */
  static newName(): string {
    return `ng-${ownerMark()}${randomUUID().slice(0, 13)}`;
  }

  static snapshotOf(container: string): string {
    return `${SNAPSHOTS}:${container}`;
  }

  /** Detached, so that Ctrl+C does not end a command and pass for its own doing. */
  spawn(args: readonly string[], timeoutS?: number, signal?: AbortSignal): ChildProcessWithoutNullStreams {
    const child = spawn(this.#program, args, { detached: true, timeout: timeoutS && timeoutS * 1000, signal });
    child.stdin.on('error', () => {});
    return child.on('error', () => {});
  }

  /** Gives its standard output, and throws unless it succeeds. */
  async call(
    args: readonly string[],
    { input, timeoutS = CALL_S, signal }: { input?: string | Uint8Array; timeoutS?: number; signal?: AbortSignal } = {},
  ): Promise<Uint8Array> {
    const child = this.spawn(args, timeoutS, signal);
    child.stdin.end(input);
    const ended = new Promise((resolve) => child.on('close', resolve));
    const [stdout, stderr, code] = await Promise.all([buffer(child.stdout), text(child.stderr), ended]);
    if (code === 0) return stdout;
    const why = child.killed ? `it was stopped, with a limit of ${timeoutS} s` : stderr.trim().slice(-600);
    throw sandboxFailure(`${this.name} ${args[0]} failed: ${why}`);
  }

  /** Removes the containers and snapshots of runs on this machine that were killed. */
  async sweep(): Promise<void> {
    const listed = async (prefix: string, ...args: string[]): Promise<string[]> =>
      linesOf(await this.call(args)).filter((name) => isOrphan(name, prefix));
    const removeContainers = async (): Promise<number> => {
      const names = await listed('ng-', 'ps', '--all', '--format', '{{.Names}}');
      for (const name of names) await this.remove(name);
      return names.length;
    };
    // Podman keeps a container for as long as its grader, which uses its network, is there.
    if ((await removeContainers()) > 0) await removeContainers();
    for (const name of await listed(`${SNAPSHOTS}:ng-`, 'images', '--format', '{{.Repository}}:{{.Tag}}'))
      await this.removeImage(name);
  }

  async remove(container: string): Promise<void> {
    const atOnce = this.name === 'podman' ? ['--time', '0'] : [];
    await this.call(['rm', '--force', '--volumes', ...atOnce, container]).catch(() => {});
  }

  async removeImage(name: string): Promise<void> {
    await this.call(['rmi', name]).catch(() => {});
  }

  /** Pulls or builds an image unless the engine has it. Throws `BadRow` if it cannot be had. */
  image(image: Image): Promise<ImageFacts> {
    const key = 'name' in image ? image.name : image.context;
    if (!this.#images.has(key))
      this.#images.set(
        key,
        this.#building(() => this.#obtain(image)),
      );
    return this.#images.get(key) as Promise<ImageFacts>;
  }

  /** Ends the pulls and builds that are under way. */
  close(): void {
    this.#closing.abort();
  }

  async #obtain(image: Image): Promise<ImageFacts> {
    const name = 'name' in image ? image.name : `localhost/ng-task:${folderDigest(image.context)}`;
    const inspect = async (): Promise<ImageFacts> => {
      const [{ Id, Config }] = JSON.parse(String(await this.call(['image', 'inspect', '--', name])));
      return { id: Id, workdir: Config?.WorkingDir || '/', hasVolumes: Object.keys(Config?.Volumes ?? {}).length > 0 };
    };
    const known = await inspect().catch(() => undefined);
    if (known) return known;
    const { signal } = this.#closing;
    this.log.info('name' in image ? `Pulling ${name}` : `Building the image of ${image.context}. This happens once.`);
    try {
      if ('name' in image) await this.call(['pull', '--quiet', '--', name], { timeoutS: PULL_S, signal });
      else await this.call(['build', '--force-rm', '--tag', name, image.context], { timeoutS: image.timeoutS, signal });
    } catch (error) {
      throw new BadRow(`its image cannot be had: ${messageOf(error)}`);
    }
    return inspect();
  }
}
