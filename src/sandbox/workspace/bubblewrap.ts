/** Workspaces on the host's own system folders. */
import { posix } from 'node:path';
import { sandboxFailure } from '../box.ts';
import type { SandboxSettings } from '../config.ts';
import { isSystemPath, mountsOf, pathOf, processLimit } from '../providers.ts';
import { type Entry, entriesOf } from './entries.ts';
import type { Supervisor } from './supervisor.ts';
import {
  type Attached,
  type Change,
  type Copy,
  type Graded,
  type Grading,
  KEEP_BYTES,
  outputOf,
  type Ran,
  type RunOptions,
  UNATTENDED,
  type Variables,
  type Workspace,
  type WorkspaceSpec,
} from './workspace.ts';

type Ending = Omit<Graded, 'output' | 'undone'> & {
  readonly head: string;
  readonly tail: string;
  readonly size: number;
};

function withOutput({ head, tail, size, ...rest }: Ending): Omit<Graded, 'undone'> {
  return { ...rest, output: outputOf(Buffer.from(head, 'base64'), Buffer.from(tail, 'base64'), size) };
}

export class BubblewrapWorkspace implements Workspace {
  readonly workdir: string;
  readonly #env: Variables;
  #supervisor: Supervisor | undefined;

  /** `release` takes the supervisor back, once it holds nothing. */
  constructor(
    supervisor: Supervisor,
    private readonly spec: WorkspaceSpec,
    private readonly settings: SandboxSettings,
    private readonly release: (isClean: boolean) => Promise<void>,
  ) {
    this.#supervisor = supervisor;
    this.workdir = posix.resolve('/app', spec.workdir ?? '.');
    const PATH = [...pathOf(settings), '/usr/sbin', '/sbin'].join(':');
    this.#env = { ...UNATTENDED, PATH, HOME: '/root', USER: 'root', LANG: 'C.UTF-8', ...spec.env };
  }

  async start(): Promise<void> {
    const { spec, settings, workdir } = this;
    const isMounted = (path: string): boolean =>
      isSystemPath(path) || mountsOf(settings).some((folder) => `${path}/`.startsWith(`${folder}/`));
    await this.#ask('open', {
      workdir,
      folders: [...new Set([workdir, ...this.#copies.map(({ to }) => to)])],
      files: this.#copies.flatMap(entriesOf),
      hidden: spec.hidden?.filter(isMounted) ?? [],
      network: spec.network ?? false,
      memory_mb: spec.memoryMb ?? settings.memory_mb,
      disk_mb: settings.disk_mb,
      output_mb: settings.output_mb,
      processes: processLimit(settings),
    });
  }

  async run(line: string, { timeoutS, keepBytes = KEEP_BYTES, env }: RunOptions): Promise<Ran> {
    const limits = { timeout_s: timeoutS, keep_bytes: keepBytes };
    return withOutput(await this.#ask('run', { ...this.#bash(line, env), ...limits }));
  }

  attach(line: string, onData: (bytes: Uint8Array) => void): Attached {
    const ended = this.#ask('attach', { ...this.#bash(line), keep_bytes: 2 }, onData).then(({ exitCode }) => exitCode);
    const target = this.#supervisor?.serial;
    return { ended, write: (text) => void this.#ask('write', { target, text }).catch(() => {}) };
  }

  async copy(copy: Copy): Promise<void> {
    await this.#ask('put', { remove: [], files: entriesOf(this.#placed(copy)) });
  }

  async write(texts: Readonly<Record<string, string>>): Promise<void> {
    const files = Object.entries(texts).map(
      ([path, text]): Entry => [posix.resolve(this.workdir, path), 'file', Buffer.from(text).toString('base64'), 0o644],
    );
    await this.#ask('put', { remove: [], files });
  }

  async grade({ tests, services, undoes, network, env, timeoutS }: Grading): Promise<Graded> {
    if (!services) await this.#ask('halt');
    const { changes } = await this.#ask<{ changes: Change[] }>('changes');
    const undone = changes.filter(undoes).map(({ path }) => path);
    if (undone.length > 0) {
      const files = this.#copies.flatMap(entriesOf).filter(([path]) => undone.includes(path));
      await this.#ask('put', { remove: undone, files });
    }
    const files = entriesOf({ from: tests as string, to: '/tests' }).map(
      ([path, kind, content, mode]): Entry => [path, kind, content, path === '/tests/test.sh' ? 0o755 : mode],
    );
    const place = services && !this.spec.network ? 'agent' : network ? 'host' : 'none';
    const limits = { timeout_s: timeoutS, keep_bytes: KEEP_BYTES };
    const request = { ...this.#bash('exec /tests/test.sh', env), ...limits, files, network: place };
    return { ...withOutput(await this.#ask('grade', request)), undone };
  }

  async close(): Promise<void> {
    const supervisor = this.#supervisor;
    this.#supervisor = undefined;
    if (supervisor) await this.release(await supervisor.ask('close').then(Boolean, () => false));
  }

  get #copies(): Copy[] {
    return (this.spec.copies ?? []).map((copy) => this.#placed(copy));
  }

  #placed({ from, to }: Copy): Copy {
    return { from, to: posix.resolve(this.workdir, to) };
  }

  #bash(line: string, env?: Variables): object {
    return { argv: ['/bin/bash', '--norc', '-c', line, 'bash'], env: { ...this.#env, ...env } };
  }

  async #ask<T = Ending>(op: string, fields?: object, onData?: (bytes: Uint8Array) => void): Promise<T> {
    const reply = await this.#supervisor?.ask<T>(op, fields, onData);
    if (!this.#supervisor) throw sandboxFailure('the workspace was closed');
    return reply as T;
  }
}
