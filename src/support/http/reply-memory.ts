/** A bound on what the replies that are still arriving may hold together. */
import { Failure } from '../../contract/failure.ts';

const MIB = 1024 * 1024;

export interface Holder {
  abandon(reason: Error): void;
}

/** A reply's first MiB is not counted, so that many ordinary ones never add up to the limit. */
export class ReplyMemory {
  readonly #held = new Map<Holder, number>();
  #total = 0;

  constructor(private readonly limitMib: number) {}

  /** Notes a reply's size. Past the limit the largest reply is abandoned, which may be another. */
  hold(holder: Holder, bytes: number): void {
    if (bytes <= MIB) return;
    this.#total += bytes - MIB - (this.#held.get(holder) ?? 0);
    this.#held.set(holder, bytes - MIB);
    if (this.#total <= this.limitMib * MIB) return;
    const [largest] = [...this.#held].reduce((a, b) => (b[1] > a[1] ? b : a));
    this.release(largest);
    const message = `a reply that took those in flight past ${this.limitMib} MiB (max_reply_memory_mb); limit the model's tokens`;
    largest.abandon(new Failure('reply_too_large', message, { status: 502 }));
  }

  release(holder: Holder): void {
    if (this.#total === 0) return;
    this.#total -= this.#held.get(holder) ?? 0;
    this.#held.delete(holder);
  }
}
