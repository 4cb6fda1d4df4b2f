/** CPU time and memory, summed over a process and all its descendants. It reads /proc, so it needs Linux. */
import { type ChildProcess, spawn } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { setTimeout as delay } from 'node:timers/promises';
import { freeAddress } from '../src/support/http/listen.ts';
import { builtFile } from '../src/support/paths.ts';

const MS_PER_TICK = 10;
const SAMPLE_EVERY_MS = 50;

/** The command line of the built `ng`. */
export const NG: readonly string[] = [process.execPath, builtFile('src/cli/main.ts')];

export const ngUnder = (nodeFlags: readonly string[]): string[] => NG.toSpliced(1, 0, ...nodeFlags);

export interface SpawnOptions {
  readonly cwd?: string;
  readonly env?: NodeJS.ProcessEnv;
}

export interface Cost {
  readonly cpuMs: number;
  /** Of the command's first process, without those that it started, as last sampled. */
  readonly ownCpuMs: number;
  readonly wallMs: number;
  /** The highest sum of resident memory, in millions of bytes. */
  readonly peakMb: number;
  readonly stdout: string;
}

function proc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch {
    return '';
  }
}

function treeOf(pid: number): number[] {
  let threads: string[] = [];
  try {
    threads = readdirSync(`/proc/${pid}/task`);
  } catch {}
  const children = threads.flatMap((thread) => proc(`${pid}/task/${thread}/children`).split(' ').filter(Boolean));
  return [pid, ...children.flatMap((child) => treeOf(Number(child)))];
}

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);
const megabytes = (pid: number, field: string): number =>
  (Number(new RegExp(`${field}:\\s*(\\d+)`).exec(proc(`${pid}/status`))?.[1] ?? 0) * 1024) / 1e6;

/** A process's user and system time, and then those of its children that have ended. */
const ticksOf = (pid: number): number[] =>
  proc(`${pid}/stat`).split(') ')[1]?.split(' ').slice(11, 15).map(Number) ?? [];

const running = new Set<Watched>();

/** A command, watched from its launch. */
export class Watched {
  readonly launchedAt = performance.now();
  readonly child: ChildProcess;
  stdout = '';
  stderr = '';
  peakMb = 0;
  #ownCpuMs = 0;
  /** The CPU time of the whole tree, from the shell that waited for it. */
  #times = '';
  readonly #exit: Promise<number | null>;

  constructor(
    private readonly command: readonly string[],
    { cwd, env }: SpawnOptions = {},
  ) {
    const script = 'trap : INT; "$@" 3>&-; code=$?; times >&3; exit $code';
    this.child = spawn('bash', ['-c', script, 'bash', ...command], {
      cwd,
      env,
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
    });
    this.child.stdout?.on('data', (chunk) => {
      this.stdout += chunk;
    });
    this.child.stderr?.on('data', (chunk) => {
      this.stderr = (this.stderr + chunk).slice(-4000);
    });
    (this.child.stdio[3] as Readable).on('data', (chunk) => {
      this.#times += chunk;
    });
    const sampler = setInterval(() => this.#sample(), SAMPLE_EVERY_MS);
    running.add(this);
    this.#exit = new Promise((resolve) => this.child.once('close', resolve));
    void this.#exit.then(() => [clearInterval(sampler), running.delete(this)]);
  }

  /** The command's processes, without the shell. */
  get pids(): number[] {
    return treeOf(this.child.pid as number).slice(1);
  }

  /** CPU time so far, while it runs. */
  cpuMs(): number {
    return sum(this.pids.flatMap(ticksOf)) * MS_PER_TICK;
  }

  /** Waits until its output holds a text. */
  async prints(text: string): Promise<void> {
    const seen = new Promise<void>((resolve) => {
      const look = (): void => void (this.stdout.includes(text) && resolve());
      this.child.stdout?.on('data', look);
      look();
    });
    await Promise.race([seen, this.#exit]);
    if (!this.stdout.includes(text)) throw this.#error('ended before it was ready');
  }

  /** Its first line of output, as JSON: the `ready` event of `ng run --json`. */
  async firstLine<T>(): Promise<T> {
    await this.prints('\n');
    return JSON.parse(this.stdout.slice(0, this.stdout.indexOf('\n')));
  }

  /** Polls until a URL answers 200, and gives the time since launch. */
  async untilOk(url: string): Promise<number> {
    while (!(await fetch(url).catch(() => undefined))?.ok) {
      if (!running.has(this)) throw this.#error('ended before it was ready');
      await delay(Math.max(5, (performance.now() - this.launchedAt) / 50));
    }
    return performance.now() - this.launchedAt;
  }

  /** Waits for it to exit with code 0. */
  async finished(): Promise<Cost> {
    const code = await this.#exit;
    if (code !== 0) throw this.#error(`exited with code ${code}`);
    const ofChildren = [...(this.#times.split('\n')[1] ?? '').matchAll(/(\d+)m([\d.,]+)s/g)];
    const cpuMs =
      sum(ofChildren.map(([, minutes, seconds]) => Number(minutes) * 60 + Number(seconds?.replace(',', '.')))) * 1000;
    return {
      cpuMs,
      ownCpuMs: this.#ownCpuMs,
      wallMs: performance.now() - this.launchedAt,
      peakMb: this.peakMb,
      stdout: this.stdout,
    };
  }

  async stop(): Promise<void> {
    const { pids } = this;
    const signal = (targets: readonly number[], name: NodeJS.Signals): void => {
      for (const pid of targets) if (proc(`${pid}/stat`)) process.kill(pid, name);
    };
    signal(pids.slice(0, 1), 'SIGINT');
    await Promise.race([this.#exit, delay(15_000, undefined, { ref: false })]);
    signal(pids, 'SIGKILL');
    await this.#exit;
  }

  #sample(): void {
    const { pids } = this;
    this.#ownCpuMs = Math.max(this.#ownCpuMs, sum(ticksOf(pids[0] ?? 0).slice(0, 2)) * MS_PER_TICK);
    // For one process the kernel has the exact peak; peaks of several need not coincide.
    const field = pids.length === 1 ? 'VmHWM' : 'VmRSS';
    this.peakMb = Math.max(this.peakMb, sum(pids.map((pid) => megabytes(pid, field))));
  }

  #error(what: string): Error {
    return new Error(`${this.command.join(' ')} ${what}:\n${this.stdout.slice(-2000)}${this.stderr}`);
  }
}

/** Runs a command to its end. */
export const measure = (command: readonly string[], options?: SpawnOptions): Promise<Cost> =>
  new Watched(command, options).finished();

export async function stopAll(): Promise<void> {
  await Promise.all([...running].map((watched) => watched.stop()));
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] as number;
}

export const freePort = async (): Promise<number> => (await freeAddress()).port;
