import { onAbort } from './abort.ts';

interface Waiter {
  readonly weight: number;
  admit(): void;
}

/**
 * Room for so much work, handed out in order of asking. Unlike p-limit's, a piece of work may take several places at
 * once, as a group does, and may give up waiting. One that is larger than the room goes in alone.
 */
export class Semaphore {
  #taken = 0;
  readonly #waiting = new Set<Waiter>();

  constructor(readonly capacity: number) {}

  /** Takes the places if they are free and nothing is waiting. */
  tryTake(weight: number): boolean {
    const free = this.#waiting.size === 0 && this.#fits(weight);
    if (free) this.#taken += weight;
    return free;
  }

  /** Rejects, with nothing taken, if the signal aborts first. */
  async take(weight: number, signal: AbortSignal): Promise<void> {
    if (this.tryTake(weight)) return;
    let unwatch = (): void => {};
    await new Promise<void>((admit, reject) => {
      const waiter = { weight, admit };
      this.#waiting.add(waiter);
      unwatch = onAbort(signal, (reason) => {
        if (!this.#waiting.delete(waiter)) return;
        reject(reason);
        this.give(0);
      });
    });
    unwatch();
  }

  /** Takes the places whether or not they are free. */
  overdraw(weight: number): void {
    this.#taken += weight;
  }

  give(weight: number): void {
    this.#taken -= weight;
    for (const waiter of this.#waiting) {
      if (!this.#fits(waiter.weight)) return;
      this.#waiting.delete(waiter);
      this.#taken += waiter.weight;
      waiter.admit();
    }
  }

  #fits(weight: number): boolean {
    return this.#taken === 0 || this.#taken + weight <= this.capacity;
  }
}
