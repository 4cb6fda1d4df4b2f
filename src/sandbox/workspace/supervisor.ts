/** This side of `python/supervisor.py`. */
import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Failure } from '../../contract/failure.ts';
import type { Fields } from '../../contract/wire.ts';
import { bootPython } from '../boot.ts';
import { sandboxFailure } from '../box.ts';
import type { SandboxSettings } from '../config.ts';
import { onSystemFolders } from '../providers.ts';

const MODULES = ['meter', 'confine', 'sides', 'watch', 'supervisor'];
/** It makes each side's namespaces itself. These hold only within the sandbox, and no command keeps them. */
const POWERS = ['--uid', '0', '--gid', '0', '--cap-add', 'ALL'];

interface Waiter {
  settle(reply: Fields | Failure): void;
  onData?(bytes: Uint8Array): void;
}

export class Supervisor {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #closed: Promise<void>;
  readonly #waiting = new Map<number, Waiter>();
  #gone: Failure | undefined;
  /** The id of the latest request. */
  serial = 0;

  constructor(settings: SandboxSettings) {
    const { command, options } = onSystemFolders(settings, POWERS);
    const child = bootPython({ command: [...command, '-S'], options, settings: {} }, MODULES);
    this.#child = child;
    let said = '';
    child.stderr.on('data', (text) => (said = (said + text).slice(-2000)));
    child.on('error', (error) => (said = error.message));
    // Until it speaks, it is reading its own source, and would swallow a request.
    child.stdin.cork();
    createInterface(child.stdout)
      .once('line', () => child.stdin.uncork())
      .on('line', (line) => this.#take(line));
    this.#closed = new Promise((resolve) =>
      child.on('close', (code, signal) => {
        this.#gone ??= sandboxFailure(said.trim() || `the workspace ended with ${signal ?? `status ${code}`}`);
        for (const { settle } of this.#waiting.values()) settle(this.#gone);
        resolve();
      }),
    );
  }

  get isGone(): boolean {
    return this.#gone !== undefined;
  }

  ask<T = Fields>(op: string, fields: object = {}, onData?: Waiter['onData']): Promise<T> {
    if (this.#gone) return Promise.reject(this.#gone);
    const id = ++this.serial;
    this.#child.stdin.write(`${JSON.stringify({ id, op, ...fields })}\n`);
    return new Promise((resolve, reject) => {
      const settle: Waiter['settle'] = (reply) => {
        this.#waiting.delete(id);
        if (reply instanceof Error) reject(reply);
        else resolve(reply as T);
      };
      this.#waiting.set(id, { settle, onData });
    });
  }

  /** The end of its input ends it, and with it the workspace. So does the death of this process. */
  async close(): Promise<void> {
    this.#gone ??= sandboxFailure('the workspace was closed');
    this.#child.stdin.end();
    const stuck = setTimeout(() => this.#child.kill('SIGKILL'), 5000);
    await this.#closed.finally(() => clearTimeout(stuck));
  }

  #take(line: string): void {
    // A supervisor that is killed may leave half a line.
    if (!line.endsWith('}')) return;
    const { id, data, error, ...reply } = JSON.parse(line);
    const waiter = this.#waiting.get(id);
    if (data) waiter?.onData?.(Buffer.from(data, 'base64'));
    else waiter?.settle(error ? sandboxFailure(`the workspace failed: ${error}`) : reply);
  }
}
