/** What the watchdog, its thread and the supervisor of a child say to each other. */

export const TICK_MS = 250;
/** The global function through which the thread reaches the main thread. */
export const INTERRUPT = '__ngInterrupt';

export interface WatchOrders {
  /** Rises while the main thread is well. */
  readonly beats: Int32Array;
  /** How long code may compute without yielding. */
  readonly cpuSeconds: number;
  /** How long it may hold the thread in any way, as by waiting for a command. */
  readonly seconds: number;
  readonly servers: readonly string[];
  /** A child's parent, which it must not outlive. */
  readonly parent: number | undefined;
}

/** A hook that held its process for too long. */
export interface Stall {
  readonly server: string;
  readonly hook: string;
  /** The id of the call that it was serving. */
  readonly rollout: string | undefined;
  readonly seconds: number;
}

export const describeStall = ({ server, hook, seconds }: Stall): string =>
  `${hook} of ${server} ran for ${seconds} s without yielding`;

export const STALL_ADVICE =
  'Mend its loop, or raise stall_timeout_s. With "runtime: process" in its block, or --workers, only that rollout fails';

/** A child's last words, on standard error: nothing else is sure to be sent before it exits. */
export const stallLine = (stall: Stall): string => `\nng-stall ${JSON.stringify(stall)}\n`;

export function stallIn(line: string): Stall | undefined {
  const [, json] = /^ng-stall (\{"server":.*\})$/.exec(line) ?? [];
  return json ? JSON.parse(json) : undefined;
}
