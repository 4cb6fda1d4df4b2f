/** Whether to ask an endpoint for streams. They cost more to read, but a gateway never finds them idle. */
import type { Warn } from './dialects/fields.ts';
import type { Fault } from './faults.ts';

/** A connection that breaks sooner than this was not idle: it was closing as we sent on it. */
const SHORTEST_IDLE_MS = 100;

export const looksLikeIdleCut = (fault: Fault, ms: number): boolean => Boolean(fault.cut) && ms >= SHORTEST_IDLE_MS;

export class Streaming {
  #mode: 'always' | 'after a cut' | 'never';
  /** Whether to send Chat's `stream_options`, without which a stream may have no token counts. */
  asksForUsage = true;

  constructor(
    private readonly configured: boolean | null | undefined,
    private readonly warn: Warn,
  ) {
    this.#mode = configured ? 'always' : configured === false ? 'never' : 'after a cut';
  }

  /** For the next attempt of a call. */
  isOn(wasCut: boolean): boolean {
    return this.#mode === 'always' || (wasCut && this.#mode === 'after a cut');
  }

  /** A stream that outlasts the attempt that was cut shows that idleness was the cause, so all calls stream. */
  noteSuccess(ms: number, cutAfterMs: number): void {
    if (this.#mode !== 'after a cut' || ms <= cutAfterMs) return;
    this.warn(
      'a connection was cut while it was idle, so replies are now streamed; stream: true does so from the start',
    );
    this.#mode = 'always';
  }

  /** Learns from the refusal of a streamed request, and says whether to ask again at once. */
  mends({ kind, fatal, message }: Fault, askedForUsage: boolean): boolean {
    if (kind !== 'provider_refused' || fatal) return false;
    if (askedForUsage && message.includes('stream_options')) this.asksForUsage = false;
    else if (!this.configured && /\bstream(?:ing)?\b/i.test(message)) this.#mode = 'never';
    else return false;
    return true;
  }
}
