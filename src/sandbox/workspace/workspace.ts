/** A workspace is a shell's world for one rollout: files, services, and a grader that the agent cannot reach. */
import type { Limit } from '../box.ts';

export type Variables = Readonly<Record<string, string>>;

/** An image by its name, or the folder of its Dockerfile. */
export type Image = { readonly name: string } | { readonly context: string; readonly timeoutS: number };

/** A folder of the host, and where its copy goes. A relative path starts at the working folder. */
export interface Copy {
  readonly from: string;
  readonly to: string;
}

export interface WorkspaceSpec {
  /** With one, it is a container whatever the provider. */
  readonly image?: Image;
  /** The default is the image's own, or else `/app`. */
  readonly workdir?: string;
  readonly copies?: readonly Copy[];
  readonly env?: Variables;
  readonly user?: string;
  readonly network?: boolean;
  readonly memoryMb?: number;
  /** Folders of the host that must not show, even within one that is mounted. */
  readonly hidden?: readonly string[];
}

export interface RunOptions {
  readonly timeoutS: number;
  /** So much of the output is kept, half from each end. */
  readonly keepBytes?: number;
  readonly env?: Variables;
}

export interface Ran {
  /** 128 and its number, for a signal. */
  readonly exitCode: number;
  /** The limit that ended it. */
  readonly limit: 'time' | Extract<Limit, 'memory' | 'output'> | null;
  /** Standard output and error together, with a note where some is left out. */
  readonly output: string;
}

/** A program that speaks in lines. */
export interface Attached {
  write(text: string): void;
  /** Rejects if the workspace is lost under it. */
  readonly ended: Promise<number>;
}

export interface Change {
  readonly path: string;
  /** `shadowing` is a new program with the name of one that the image has on its PATH. */
  readonly kind: 'added' | 'changed' | 'deleted' | 'shadowing';
}

export interface Grading extends Pick<WorkspaceSpec, 'env' | 'user' | 'network'> {
  /** The host's folder that becomes `/tests`. Without it, the grader's image has its own. */
  readonly tests?: string;
  readonly timeoutS: number;
  /** What the agent left running stays up, and the grader can reach its ports. */
  readonly services: boolean;
  /** Whether a change of the agent's is undone first. */
  undoes(change: Change): boolean;
  /** In containers: the grader starts from this image, and gets only these paths of the agent's. */
  readonly separate?: { readonly image?: Image; readonly artifacts: readonly string[] };
}

export interface Graded extends Ran {
  /** The text of `reward.json` and `reward.txt`, where they were written. */
  readonly rewards: Readonly<Record<string, string>>;
  /** A path for each write to the rewards' folder, and for each new name in the working folder. Null: too many. */
  readonly writes?: readonly string[] | null;
  readonly undone: readonly string[];
}

/** Its methods reject with a `Failure` only for what is not a command's fault. */
export interface Workspace {
  readonly workdir: string;
  /** Runs a line of bash, or of sh where there is none. What it starts in the background stays. */
  run(line: string, options: RunOptions): Promise<Ran>;
  /** Starts a line of sh, and hands over its output as it comes. */
  attach(line: string, onData: (bytes: Uint8Array) => void): Attached;
  copy(copy: Copy): Promise<void>;
  /** Writes texts by their paths. A relative path starts at the working folder. */
  write(files: Readonly<Record<string, string>>): Promise<void>;
  /** Runs `/tests/test.sh` apart from the agent's processes. It is the workspace's last use. */
  grade(grading: Grading): Promise<Graded>;
  /** Ends its processes and removes its files. Never rejects. */
  close(): Promise<void>;
}

export const KEEP_BYTES = 16_384;

/** So that no program waits for a person. */
export const UNATTENDED: Variables = { DEBIAN_FRONTEND: 'noninteractive', PAGER: 'cat', GIT_PAGER: 'cat' };

/** Words as a line for a shell, in which each stays text. */
export const shellLine = (words: readonly string[]): string =>
  words.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');

/** The two ends of an output of `size` bytes, as text. */
export function outputOf(head: Uint8Array, tail: Uint8Array, size: number): string {
  const left = size - head.length - tail.length;
  const note = Buffer.from(left > 0 ? `\n[${left} bytes of output are left out]\n` : '');
  return Buffer.concat([head, note, tail]).toString();
}
