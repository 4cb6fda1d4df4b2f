import { setMaxListeners } from 'node:events';
import { Failure } from '../contract/failure.ts';

/** Node's timers overflow past this, and then fire at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const timeoutSignal = (seconds: number): AbortSignal =>
  AbortSignal.timeout(Math.min(Math.ceil(seconds * 1000), LONGEST_TIMER_MS));

/** Why a signal was aborted, as a failure. */
export const reasonOf = (signal: AbortSignal): Failure => Failure.from(signal.reason, 'cancelled');

/** A signal that any number of calls may listen to. */
export function sharedController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

type Watchers = Set<(reason: Failure) => void>;
/** On the signal itself, since a WeakMap of short-lived keys slows every garbage collection. */
const WATCHERS = Symbol('watchers');
type Watched = AbortSignal & { [WATCHERS]?: Watchers };

function tell(watchers: Watchers, signal: AbortSignal): void {
  for (const watcher of watchers) watcher(reasonOf(signal));
}

function watchersOf(signal: Watched): Watchers {
  const known = signal[WATCHERS];
  if (known) return known;
  const watchers: Watchers = new Set();
  signal.addEventListener('abort', () => tell(watchers, signal));
  signal[WATCHERS] = watchers;
  return watchers;
}

/**
 * Calls back when a signal aborts, until the returned function is called. One listener serves all of a signal's
 * watchers, because adding one to an EventTarget takes time in proportion to how many it has.
 */
export function onAbort(signal: AbortSignal, callback: (reason: Failure) => void): () => void {
  if (signal.aborted) {
    callback(reasonOf(signal));
    return () => {};
  }
  const watchers = watchersOf(signal).add(callback);
  return () => watchers.delete(callback);
}

/** A signal that follows its parent, and can also be aborted by hand or by a deadline. Call `end` when done. */
export class Scope {
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;
  /** Told directly, which spares each scope a listener. */
  readonly #watchers: Watchers = new Set();
  readonly #unwatch: () => void;
  readonly #timer: NodeJS.Timeout | undefined;

  constructor(parent: AbortSignal, timeout?: { readonly ms: number; readonly failure: () => Failure }) {
    (this.signal as Watched)[WATCHERS] = this.#watchers;
    this.#unwatch = onAbort(parent, (reason) => this.abort(reason));
    this.#timer = timeout && setTimeout(() => this.abort(timeout.failure()), Math.min(timeout.ms, LONGEST_TIMER_MS));
  }

  abort(reason: Failure): void {
    if (this.signal.aborted) return;
    this.#controller.abort(reason);
    tell(this.#watchers, this.signal);
  }

  end(): void {
    this.#unwatch();
    clearTimeout(this.#timer);
  }
}

/** Settles as the work does, or rejects when the signal aborts, even if the work takes no notice of it. */
export function untilAborted<T>(work: T | Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const unwatch = onAbort(signal, reject);
    Promise.resolve(work).then(resolve, reject).then(unwatch);
  });
}

export function sleep(ms: number, signal: AbortSignal): Promise<void> {
  let timer: NodeJS.Timeout;
  const waiting = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, Math.min(ms, LONGEST_TIMER_MS));
  });
  return untilAborted(waiting, signal).finally(() => clearTimeout(timer));
}
