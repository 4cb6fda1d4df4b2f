/** A box is one running sandbox, and what may be asked of it. All else in this folder is built on that. */
import { Failure } from '../contract/failure.ts';

/** Each path, with its content in base64 and its mode. */
export type Files = Readonly<Record<string, readonly [string, number]>>;

/** What a process runs: a command, a Python script, or a module of `python/`, which reads its own fields. */
export interface Program {
  readonly command?: readonly string[];
  readonly script?: string;
  readonly module?: 'functions' | 'checker' | 'notebook' | 'files' | 'repeat';
  /** The script gets LiveCodeBench's imports and limits, and the status that it gives `exit` is ignored. */
  readonly contest?: boolean;
  /** Written before it starts. */
  readonly files?: Files;
  readonly cwd?: string;
  readonly env?: Readonly<Record<string, string>>;
  readonly [field: string]: unknown;
}

export interface Allowance {
  readonly cpuS: number;
  /** Time in which none of its threads wants a core. The default is `cpuS`, and at least a second. */
  readonly idleS?: number;
  /** The text that names the Python packages that it needs. The default is the program. */
  readonly mentions?: string;
}

export interface Start extends Allowance {
  readonly op: 'start';
  readonly process: number;
  readonly program: Program;
  readonly stdin?: string;
  readonly memoryMb: number;
  readonly stackMb?: number;
  readonly outputBytes: number;
  /** Every other process is its child: they share its limits, and end with it. */
  readonly alone?: boolean;
  /** All processes and files are cleared away first. */
  readonly fresh?: boolean;
  /** The reply comes when it has written a line on its channel, and not only when it ends. */
  readonly talks?: boolean;
  /** It is the module `repeat`: what is sent becomes its standard input, after the files are cleared away. */
  readonly repeats?: boolean;
  /** The reply comes at once. */
  readonly detached?: boolean;
}

export type BoxRequest =
  | Start
  | (Allowance & { readonly op: 'send'; readonly process: number; readonly line: string })
  | { readonly op: 'wait' | 'kill'; readonly process: number }
  | { readonly op: 'clear' };

/** The limit that ended a program. Each is the program's own fault. */
export type Limit = 'cpu' | 'idle' | 'memory' | 'processes' | 'disk' | 'output';

export interface RunResult {
  /** Negative for a signal. Null while it runs. */
  readonly exitCode: number | null;
  readonly limit: Limit | null;
  readonly stdout: string;
  /** Its last half to one megabyte. */
  readonly stderr: string;
  readonly cpuS: number;
  readonly wallS: number;
}

export interface BoxReply extends RunResult {
  readonly line: string;
}

export interface Box {
  /** Rejects with a `Failure` for whatever is not the program's fault. The signal ends a wait for a core. */
  ask(request: BoxRequest, signal?: AbortSignal): Promise<BoxReply>;
  /** Ends its processes. Nothing of them is left for its next user. */
  close(): Promise<void>;
}

/** A box that has held a checker, and so expected values, never holds a policy's code. */
export type Role = 'policy' | 'checker';

export interface Boxes {
  open(role: Role): Promise<Box>;
  close(): Promise<void>;
}

export const sandboxFailure = (message: string, fatal = false): Failure =>
  new Failure('sandbox_failed', message, { fatal });

export const LIMIT_MESSAGES: Readonly<Record<Limit, string>> = {
  cpu: 'it passed its limit on CPU time',
  idle: 'it slept or waited past its limit',
  memory: 'it passed its limit on memory',
  processes: 'it passed its limit on processes',
  disk: 'it passed its limit on disk',
  output: 'it passed its limit on output',
};

/** Why a program ended. */
export const endOf = ({ limit, exitCode }: RunResult): string =>
  limit ? LIMIT_MESSAGES[limit] : `it exited with status ${exitCode}`;

export const isTimeout = (limit: Limit | null): boolean => limit === 'cpu' || limit === 'idle';

export const fileOf = (content: string | Uint8Array, mode = 0o644): Files[string] => [
  Buffer.from(content).toString('base64'),
  mode,
];
