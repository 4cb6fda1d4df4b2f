/** This side of `python/keeper.py`: its start, and the frames that go to and from it. */
import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import type { Failure } from '../contract/failure.ts';
import { LONGEST_TIMER_MS } from '../support/abort.ts';
import { bootPython } from './boot.ts';
import { type BoxReply, type BoxRequest, type Limit, type Role, type Start, sandboxFailure } from './box.ts';
import type { Launch } from './providers.ts';

const OPS = ['start', 'send', 'wait', 'kill', 'clear'];
const FLAGS = ['alone', 'fresh', 'talks', 'detached', 'repeats'] as const;
const [RUNNING, NEVER_BEGAN] = [0, 2];
const LIMITS = [null, 'cpu', 'idle', 'memory', 'processes', 'disk', 'output', 'starved', 'oom'] as const;
const [REQUEST_BYTES, REPLY_BYTES] = [42, 38];
const STACK_MB = 8;
/** What a keeper has, beyond the longest that it gives a starved program, before it counts as hung. */
const GRACE_S = 120;

/** In the order in which they import each other. */
const SHARED = ['meter', 'confine', 'scratch', 'program', 'plain', 'timed', 'functions'];
const MODULES: Readonly<Record<Role, readonly string[]>> = {
  policy: [...SHARED, 'files', 'notebook', 'repeat', 'keeper'],
  checker: [...SHARED, 'oracles', 'checker', 'keeper'],
};

export interface Greeting {
  /** Such as `3.11`. */
  readonly python: string;
  /** Of the modules that it was asked about. */
  readonly missing: readonly string[];
}

function frameOf(serial: number, request: BoxRequest): { frame: Buffer; seconds: number } {
  const start: Partial<Start> = request.op === 'start' ? request : {};
  const text =
    request.op === 'start'
      ? `${JSON.stringify(request.program)}\n${request.stdin ?? ''}`
      : request.op === 'send'
        ? `${request.line}\n`
        : '';
  const cpuS = 'cpuS' in request ? request.cpuS : Number.POSITIVE_INFINITY;
  const idleS = ('idleS' in request ? request.idleS : undefined) ?? Math.max(1, cpuS);
  const size = Buffer.byteLength(text);
  const frame = Buffer.allocUnsafe(REQUEST_BYTES + size);
  let at = frame.writeUInt32LE(serial);
  at = frame.writeUInt32LE('process' in request ? request.process : 0, at);
  at = frame.writeUInt8(OPS.indexOf(request.op), at);
  at = frame.writeUInt8(
    FLAGS.reduce((bits, flag, bit) => (start[flag] ? bits | (1 << bit) : bits), 0),
    at,
  );
  at = frame.writeDoubleLE(idleS, frame.writeDoubleLE(cpuS, at));
  for (const number of [start.memoryMb, start.stackMb ?? STACK_MB, start.outputBytes, size])
    at = frame.writeUInt32LE(number ?? 0, at);
  frame.write(text, at);
  return { frame, seconds: GRACE_S + 30 * (cpuS + idleS) };
}

const sizesIn = (frame: Buffer): number[] => [26, 30, 34].map((at) => frame.readUInt32LE(at));

function replyIn(frame: Buffer): BoxReply | Failure {
  let at = REPLY_BYTES;
  const [stdout = '', stderr = '', lines = ''] = sizesIn(frame).map((size) => {
    at += size;
    return frame.toString('utf8', at - size, at);
  });
  const [state, limit, wallS] = [frame[4], LIMITS[frame[5] as number], frame.readDoubleLE(18)];
  if (state === NEVER_BEGAN) return sandboxFailure(`a program could not be started: ${stderr.trim()}`);
  if (limit === 'starved')
    return sandboxFailure(
      `a program got too little CPU to finish in ${Math.round(wallS)} s; the machine is overloaded`,
    );
  if (limit === 'oom')
    return sandboxFailure('the machine ran out of memory, and killed a program; lower sandbox.cores or memory_mb');
  const exitCode = state === RUNNING ? null : frame.readInt32LE(6);
  const line = lines.slice(0, Math.max(0, lines.indexOf('\n')));
  return { exitCode, limit: limit as Limit | null, stdout, stderr, line, cpuS: frame.readDoubleLE(10), wallS };
}

export class Keeper {
  readonly greeting: Promise<Greeting>;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #closed: Promise<void>;
  readonly #pending = new Map<number, (reply: BoxReply | Failure) => void>();
  #serial = 0;
  #chunks: Buffer[] = [];
  #held = 0;
  #needed = REPLY_BYTES;
  #gone: Failure | undefined;

  constructor(launch: Launch, role: Role) {
    const { startS } = launch;
    const child = bootPython(launch, MODULES[role]);
    this.#child = child;
    let said = '';
    child.stderr.on('data', (text) => (said = (said + text).slice(-2000)));
    child.on('error', (error) => (said = error.message));
    const slow = setTimeout(() => this.#kill(`it did not start in ${startS} s`), startS * 1000);
    this.#closed = new Promise((resolve) =>
      child.on('close', (code, signal) => {
        clearTimeout(slow);
        this.#gone ??= sandboxFailure(said.trim() || `the sandbox ended with ${signal ?? `status ${code}`}`);
        for (const settle of this.#pending.values()) settle(this.#gone);
        resolve();
      }),
    );
    this.greeting = new Promise((resolve, reject) => {
      child.stdout.once('data', (line: Buffer) => {
        clearTimeout(slow);
        child.stdout.on('data', (chunk: Buffer) => this.#take(chunk));
        resolve(line);
      });
      void this.#closed.then(() => reject(this.#gone));
    }).then((line) => JSON.parse(String(line)));
  }

  get isGone(): boolean {
    return this.#gone !== undefined;
  }

  ask(request: BoxRequest): Promise<BoxReply> {
    if (this.#gone) return Promise.reject(this.#gone);
    const serial = ++this.#serial;
    const { frame, seconds } = frameOf(serial, request);
    const hung = setTimeout(() => this.#kill('the sandbox hung'), Math.min(seconds * 1000, LONGEST_TIMER_MS));
    return new Promise((resolve, reject) => {
      this.#pending.set(serial, (reply) => {
        clearTimeout(hung);
        this.#pending.delete(serial);
        if (reply instanceof Error) reject(reply);
        else resolve(reply);
      });
      this.#child.stdin.write(frame);
    });
  }

  /** The end of its input ends the keeper, and with it the sandbox. So does the death of this process. */
  async close(): Promise<void> {
    this.#gone ??= sandboxFailure('the sandbox was closed');
    this.#child.stdin.end();
    const stuck = setTimeout(() => this.#kill('it would not close'), 10_000);
    await this.#closed.finally(() => clearTimeout(stuck));
  }

  #kill(why: string): void {
    this.#gone ??= sandboxFailure(why);
    this.#child.kill('SIGKILL');
  }

  #take(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#held += chunk.length;
    while (this.#held >= this.#needed) {
      const bytes = this.#chunks.length > 1 ? Buffer.concat(this.#chunks) : (this.#chunks[0] as Buffer);
      this.#chunks = [bytes];
      this.#needed = sizesIn(bytes).reduce((sum, size) => sum + size, REPLY_BYTES);
      if (this.#held < this.#needed) return;
      this.#held -= this.#needed;
      this.#chunks = this.#held > 0 ? [bytes.subarray(this.#needed)] : [];
      this.#needed = REPLY_BYTES;
      this.#pending.get(bytes.readUInt32LE())?.(replyIn(bytes));
    }
  }
}
