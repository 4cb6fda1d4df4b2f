import { setMaxListeners } from 'node:events';
import { Failure } from '../contract/failure.ts';

/** Node's timers overflow past this, and then fire at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Why a signal was aborted, as a failure. */
export const reasonOf = (signal: AbortSignal): Failure => Failure.from(signal.reason, 'cancelled');

/** A signal that any number of calls may listen to. */
export function sharedController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

const watchers = new WeakMap<AbortSignal, Set<(reason: Failure) => void>>();

/**
 * Calls back when a signal aborts, until the returned function is called. One listener serves all of a signal's
 * watchers, because adding one to an EventTarget takes time in proportion to how many it has.
 */
export function onAbort(signal: AbortSignal, callback: (reason: Failure) => void): () => void {
  if (signal.aborted) {
    callback(reasonOf(signal));
    return () => {};
  }
  let callbacks = watchers.get(signal);
  if (!callbacks) {
    const all = new Set<(reason: Failure) => void>();
    signal.addEventListener('abort', () => {
      for (const each of all) each(reasonOf(signal));
    });
    watchers.set(signal, all);
    callbacks = all;
  }
  callbacks.add(callback);
  return () => callbacks.delete(callback);
}

/** A signal that follows its parent, and can also be aborted by hand or by a deadline. Call `end` when done. */
export class Scope {
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;
  readonly #unwatch: () => void;
  readonly #timer: NodeJS.Timeout | undefined;

  constructor(parent: AbortSignal, timeout?: { readonly ms: number; readonly failure: () => Failure }) {
    this.#unwatch = onAbort(parent, (reason) => this.abort(reason));
    this.#timer = timeout && setTimeout(() => this.abort(timeout.failure()), Math.min(timeout.ms, LONGEST_TIMER_MS));
  }

  abort(reason: Failure): void {
    this.#controller.abort(reason);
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
