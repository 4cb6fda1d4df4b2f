interface Waiter<Slot> {
  /** How much work a slot's present state would save this request. */
  readonly saving: (slot: Slot) => number;
  readonly start: (slot: Slot) => void;
  passedOver: number;
}

const MOST_PASSED_OVER = 16;
/** Only the front of a long queue is compared. */
const CANDIDATES = 64;

/** Gives each free slot to one request at a time, preferring the pair that can reuse most of the slot's last prompt. */
export class SlotQueue<Slot> {
  private readonly waiting: Waiter<Slot>[] = [];
  private readonly busy = new Set<Slot>();
  private isWaking = false;
  private lastStart = Number.NEGATIVE_INFINITY;

  /** `gapMs` is the least time between two starts. */
  constructor(
    private readonly slots: readonly Slot[],
    private readonly gapMs = 0,
  ) {}

  /** Runs a job in its turn. An abort while it waits rejects at once. */
  async run<T>(job: (slot: Slot) => Promise<T>, signal: AbortSignal, saving: (slot: Slot) => number): Promise<T> {
    signal.throwIfAborted();
    const slot = await new Promise<Slot>((resolve, reject) => {
      const leave = (): void => {
        this.waiting.splice(this.waiting.indexOf(waiter), 1);
        reject(signal.reason);
      };
      const start = (given: Slot): void => {
        signal.removeEventListener('abort', leave);
        resolve(given);
      };
      const waiter = { saving, start, passedOver: 0 };
      signal.addEventListener('abort', leave, { once: true });
      this.waiting.push(waiter);
      this.wake();
    });
    try {
      return await job(slot);
    } finally {
      this.busy.delete(slot);
      this.wake();
    }
  }

  private wake(): void {
    if (this.isWaking || this.waiting.length === 0 || this.busy.size === this.slots.length) return;
    this.isWaking = true;
    // The pause lets the last caller's next turn, which shares its whole prompt, join the queue first.
    setTimeout(() => this.startNext(), Math.max(2, this.lastStart + this.gapMs - performance.now()));
  }

  private startNext(): void {
    this.isWaking = false;
    const isOverdue = (this.waiting[0]?.passedOver ?? 0) >= MOST_PASSED_OVER;
    const free = this.slots.filter((slot) => !this.busy.has(slot));
    const pairs = this.waiting.slice(0, isOverdue ? 1 : CANDIDATES).flatMap((waiter, index) => {
      // A request that a busy slot would serve better had best wait for that one.
      const forgone = Math.max(0, ...[...this.busy].map(waiter.saving));
      return free.map((slot) => ({ waiter, index, slot, gain: waiter.saving(slot) - forgone }));
    });
    const [best] = pairs.sort((a, b) => b.gain - a.gain);
    if (!best) return;
    for (const earlier of this.waiting.slice(0, best.index)) earlier.passedOver++;
    this.waiting.splice(best.index, 1);
    this.busy.add(best.slot);
    this.lastStart = performance.now();
    best.waiter.start(best.slot);
    this.wake();
  }
}
