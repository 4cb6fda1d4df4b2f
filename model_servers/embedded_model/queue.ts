interface Waiter {
  /** How much work the engine's present state would save this request. */
  readonly saving: () => number;
  readonly start: () => void;
  passedOver: number;
}

const MOST_PASSED_OVER = 16;
/** Only the front of a long queue is compared. */
const CANDIDATES = 64;

/** Lets one request at a time use the engine, preferring the one that can reuse most of the last prompt. */
export class EngineQueue {
  private readonly waiting: Waiter[] = [];
  private readonly gapMs: number;
  private busy = false;
  private lastStart = Number.NEGATIVE_INFINITY;

  /** `gapMs` is the least time between two starts. */
  constructor(gapMs = 0) {
    this.gapMs = gapMs;
  }

  /** Runs a job in its turn. An abort while it waits rejects at once. */
  async run<T>(job: () => Promise<T>, signal: AbortSignal, saving: () => number = () => 0): Promise<T> {
    signal.throwIfAborted();
    await new Promise<void>((resolve, reject) => {
      const leave = (): void => {
        this.waiting.splice(this.waiting.indexOf(waiter), 1);
        reject(signal.reason);
      };
      const start = (): void => {
        signal.removeEventListener('abort', leave);
        resolve();
      };
      const waiter = { saving, start, passedOver: 0 };
      signal.addEventListener('abort', leave, { once: true });
      this.waiting.push(waiter);
      this.wake();
    });
    try {
      return await job();
    } finally {
      this.busy = false;
      this.wake();
    }
  }

  private wake(): void {
    if (this.busy || this.waiting.length === 0) return;
    this.busy = true;
    // The pause lets the last caller's next turn, which shares its whole prompt, join the queue first.
    setTimeout(() => this.startNext(), Math.max(2, this.lastStart + this.gapMs - performance.now()));
  }

  private startNext(): void {
    const front = this.waiting.slice(0, CANDIDATES);
    const savings = front.map(({ saving }) => saving());
    const index = (front[0]?.passedOver ?? 0) >= MOST_PASSED_OVER ? 0 : savings.indexOf(Math.max(...savings));
    const next = this.waiting[index];
    this.busy = next !== undefined;
    if (!next) return;
    for (const earlier of front.slice(0, index)) earlier.passedOver++;
    this.waiting.splice(index, 1);
    this.lastStart = performance.now();
    next.start();
  }
}
