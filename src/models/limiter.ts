import type { Host } from '../contract/links.ts';
import { LONGEST_TIMER_MS, onAbort } from '../support/abort.ts';

/** Replies looked at before the limit moves. One throttled reply among them is noise; three are a signal. */
const WINDOW = 8;
const THROTTLED_TO_SHRINK = 3;

/** Decides when a request may go to one endpoint: by concurrency, which adapts, by rate, and by pauses. */
export class Limiter {
  #limit: number;
  #inFlight = 0;
  #notBefore = 0;
  #timer: NodeJS.Timeout | undefined;
  readonly #waiting = new Set<() => void>();
  readonly #ceiling: number;
  readonly #spacingMs: number;
  /** Rises on each shrink. Replies to earlier requests say nothing of the new limit. */
  #epoch = 0;
  #window = { replies: 0, throttled: 0, peak: 0 };

  /** With a `host`, this process keeps to an equal part of each limit. */
  constructor(
    maxConcurrent?: number | null,
    perMinute?: number | null,
    private readonly host: Host = { sharers: 1 },
  ) {
    this.#ceiling = maxConcurrent ?? Number.POSITIVE_INFINITY;
    this.#limit = this.#ceiling;
    this.#spacingMs = perMinute ? 60_000 / perMinute : 0;
  }

  get limit(): number {
    return Math.min(this.#limit, Math.max(1, Math.floor(this.#ceiling / this.host.sharers)));
  }

  /** Takes a slot, at once if one is free. Give the result to `release`. */
  acquire(signal: AbortSignal): number | Promise<number> {
    if (this.#waiting.size === 0 && this.#inFlight < this.limit && this.#delay() <= 0) return this.#take();
    return new Promise((resolve, reject) => {
      const admit = (): void => {
        unwatch();
        resolve(this.#take());
      };
      this.#waiting.add(admit);
      const unwatch = onAbort(signal, (reason) => {
        this.#waiting.delete(admit);
        if (this.#waiting.size === 0) this.#stopTimer();
        reject(reason);
      });
      this.#admitWaiting();
    });
  }

  release(epoch: number, throttled: boolean): void {
    if (epoch === this.#epoch) this.#adapt(throttled);
    this.#inFlight--;
    this.#admitWaiting();
  }

  /** Holds back every request for a while. */
  pause(ms: number): void {
    this.#notBefore = Math.max(this.#notBefore, performance.now() + ms);
  }

  #delay(): number {
    return this.#notBefore === 0 ? 0 : this.#notBefore - performance.now();
  }

  #take(): number {
    this.#inFlight++;
    this.#window.peak = Math.max(this.#window.peak, this.#inFlight);
    if (this.#spacingMs > 0) {
      // A timer fires a little late. Counting from when it was due keeps a high rate from falling short.
      this.#notBefore =
        Math.max(this.#notBefore, performance.now() - Math.min(5, this.#spacingMs * 5)) +
        this.#spacingMs * this.host.sharers;
    }
    return this.#epoch;
  }

  #adapt(throttled: boolean): void {
    const window = this.#window;
    window.replies++;
    if (throttled) window.throttled++;
    if (window.throttled >= THROTTLED_TO_SHRINK) {
      const used = Math.min(this.#limit, Math.max(window.peak, this.#inFlight));
      this.#limit = Math.max(1, Math.floor(used * (window.replies === window.throttled ? 0.5 : 0.75)));
      this.#epoch++;
    } else if (window.replies < WINDOW) {
      return;
    } else if (window.throttled <= 1) {
      this.#limit = Math.min(this.#ceiling, this.#limit + Math.min(WINDOW / 2, Math.ceil(this.#limit / 8)));
    }
    this.#window = { replies: 0, throttled: 0, peak: 0 };
  }

  #stopTimer(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #admitWaiting(): void {
    for (const admit of this.#waiting) {
      if (this.#inFlight >= this.limit) return;
      const delay = this.#delay();
      if (delay > 0) {
        const wake = (): void => {
          this.#stopTimer();
          this.#admitWaiting();
        };
        this.#timer ??= setTimeout(wake, Math.min(Math.ceil(delay), LONGEST_TIMER_MS));
        return;
      }
      this.#waiting.delete(admit);
      admit();
    }
  }
}
