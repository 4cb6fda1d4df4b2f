import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { onAbort, reasonOf } from '../support/abort.ts';
import {
  type Box,
  type BoxReply,
  type Files,
  fileOf,
  type Program,
  type RunResult,
  type Start,
  sandboxFailure,
} from './box.ts';
import type { Sandboxes } from './sandboxes.ts';

/** Of the files that one call reads, in base64. */
const READ_BYTES = 256 << 20;
const FOR_EVER_S = 1e9;

export interface CommandOptions {
  readonly stdin?: string;
  /** The default is the sandbox's own folder, where relative paths start. */
  readonly cwd?: string;
  readonly env?: Readonly<Record<string, string>>;
  /** In place of `cpu_time_s`. A command that is run may also sleep or wait for this long. */
  readonly cpuS?: number;
  readonly signal?: AbortSignal;
}

/** A command in the background. */
export interface SandboxProcess {
  wait(): Promise<RunResult>;
  kill(): Promise<RunResult>;
}

/** Text is a line for `sh`. A list is a program with its arguments, which stay text. */
export type Command = string | readonly string[];

const resultOf = ({ line: _line, ...result }: BoxReply): RunResult => result;

/** The files at some paths of a box, and within them. Undefined if they cannot be read within the limits. */
export async function filesIn(
  box: Box,
  start: (program: Program, more: Partial<Start>) => Start,
  paths: readonly string[],
): Promise<Files | undefined> {
  const { exitCode, stdout } = await box.ask(start({ module: 'files', paths }, { outputBytes: READ_BYTES, cpuS: 60 }));
  return exitCode === 0 ? JSON.parse(stdout) : undefined;
}

/** One sandbox, whose files and background processes last until it is closed. */
export class Sandbox {
  #processes = 0;

  constructor(
    private readonly box: Box,
    private readonly owner: Sandboxes,
  ) {}

  /** Runs a command to its end or to a limit. Rejects with a `Failure` only for what is not the command's fault. */
  async run(command: Command, options: CommandOptions = {}): Promise<RunResult> {
    const { signal } = options;
    if (signal?.aborted) throw reasonOf(signal);
    const request = this.#command(command, options);
    const kill = (): unknown => this.box.ask({ op: 'kill', process: request.process }).catch(() => {});
    const unwatch = signal && onAbort(signal, kill);
    const reply = await this.box.ask(request, signal).finally(unwatch);
    if (signal?.aborted) throw reasonOf(signal);
    return resultOf(reply);
  }

  /** Starts a command, such as a server, which may wait for as long as it likes. */
  async start(command: Command, options: Omit<CommandOptions, 'signal'> = {}): Promise<SandboxProcess> {
    const request = { ...this.#command(command, options), detached: true, idleS: FOR_EVER_S };
    const { process } = request;
    await this.box.ask(request);
    const ended = this.box.ask({ op: 'wait', process }).then(resultOf);
    ended.catch(() => {});
    return { wait: () => ended, kill: () => this.box.ask({ op: 'kill', process }).then(() => ended) };
  }

  /** Undefined if there is no such file. */
  async read(path: string): Promise<Uint8Array | undefined> {
    const files = await filesIn(this.box, (program, more) => this.#request(program, more), [path]);
    if (!files) throw sandboxFailure(`${path} cannot be read, or is larger than the limits allow`);
    return Object.hasOwn(files, path) ? Buffer.from((files[path] as Files[string])[0], 'base64') : undefined;
  }

  /** Makes the folders on the way. */
  write(path: string, content: string | Uint8Array): Promise<void> {
    return this.#put({ [path]: fileOf(content) });
  }

  /** Copies a file or a folder of the host in, with its modes. */
  copy(hostPath: string, path: string): Promise<void> {
    const within = statSync(hostPath).isDirectory()
      ? readdirSync(hostPath, { recursive: true, encoding: 'utf8' })
      : [''];
    const files = within.flatMap((name) => {
      const stats = statSync(join(hostPath, name));
      return stats.isFile()
        ? [[posix.join(path, name), fileOf(readFileSync(join(hostPath, name)), stats.mode & 0o777)]]
        : [];
    });
    return this.#put(Object.fromEntries(files));
  }

  /** Ends its processes, and removes its files. */
  close(): Promise<void> {
    return this.box.close();
  }

  async #put(files: Files): Promise<void> {
    const { exitCode, limit } = await this.box.ask(this.#request({ script: '', files }));
    if (exitCode !== 0) throw sandboxFailure(`the files could not be written, for the limit on ${limit}`);
  }

  #command(command: Command, { stdin, cwd, env, cpuS }: CommandOptions): Start {
    const words = typeof command === 'string' ? ['sh', '-c', command] : command;
    return this.#request({ command: words, cwd, env }, { stdin, ...(cpuS && { cpuS }) });
  }

  #request(program: Program, more: Partial<Start> = {}): Start {
    return this.owner.start(program, { ...more, alone: false, process: ++this.#processes });
  }
}
