import { Failure } from '../../contract/failure.ts';
import type { GroupPlace } from '../../contract/links.ts';
import { untilAborted } from '../../support/abort.ts';
import { Semaphore } from '../../support/semaphore.ts';

/** Gives a session's place back. */
export type Leave = () => void;

interface Booking {
  readonly granted: Promise<void>;
  readonly leave: Leave;
  holders: number;
}

/** Keeps a server's open sessions within its cap. */
export class SessionRoom {
  readonly #places: Semaphore;
  /** By group. Its places are taken at once and kept to the end, or two half groups could wait for each other. */
  readonly #bookings = new Map<string, Booking>();

  constructor(
    private readonly server: string,
    cap: number,
  ) {
    this.#places = new Semaphore(cap);
  }

  /** Waits for a place. Unless `patient`, it throws `overloaded` instead of waiting. */
  async enter(group: GroupPlace | undefined, signal: AbortSignal, patient: boolean): Promise<Leave> {
    if (!group) {
      await this.#take(1, signal, patient);
      return () => this.#places.give(1);
    }
    const booking = this.#bookings.get(group.id) ?? this.#book(group, patient);
    booking.holders++;
    try {
      await untilAborted(booking.granted, signal);
      return booking.leave;
    } catch (error) {
      booking.leave();
      throw error;
    }
  }

  /** For a fork, which counts but never waits: its rollout holds a place already, so all could wait for ever. */
  squeezeIn(): Leave {
    this.#places.overdraw(1);
    return () => this.#places.give(1);
  }

  #book({ id, size }: GroupPlace, patient: boolean): Booking {
    const { capacity } = this.#places;
    if (size > capacity) {
      const message = `a group of ${size} cannot fit the ${capacity} sessions of ${this.server}; raise max_sessions`;
      throw new Failure('verifier_error', message, { fatal: true });
    }
    const waiting = new AbortController();
    const granted = this.#take(size, waiting.signal, patient);
    const leave = (): void => {
      if (--booking.holders > 0) return;
      this.#bookings.delete(id);
      waiting.abort();
      granted.then(() => this.#places.give(size)).catch(() => {});
    };
    const booking = { granted, leave, holders: 0 };
    this.#bookings.set(id, booking);
    return booking;
  }

  async #take(count: number, signal: AbortSignal, patient: boolean): Promise<void> {
    if (patient) return this.#places.take(count, signal);
    if (this.#places.tryTake(count)) return;
    const message = `${this.server} holds ${this.#places.capacity} sessions; close some, or raise max_sessions`;
    throw new Failure('overloaded', message);
  }
}
