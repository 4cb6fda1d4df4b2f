import { randomUUID } from 'node:crypto';
import type { Settings } from '../../config/settings.ts';
import { Failure } from '../../contract/failure.ts';
import type { Row } from '../../contract/wire.ts';

export interface SessionRecord {
  readonly id: string;
  readonly row: Row;
  readonly state: unknown;
  /** When it lapses unless it is used. A session that an in-process rollout holds never does. */
  expires: number;
}

/** NeMo Gym's agents never close a session, so one that was verified lapses soon. */
const AFTER_VERIFY_MS = 60_000;
const SWEEP_EVERY_MS = 10_000;

let tag = '';

/** Begins each session id of this process with a worker's name, so that a request can be sent to its holder. */
export function tagSessions(worker: string): void {
  tag = `${worker}.`;
}

/** The open sessions of one resources server. */
export class SessionStore {
  readonly #records = new Map<string, SessionRecord>();
  #nextSweep = 0;

  constructor(
    private readonly server: string,
    private readonly settings: Pick<Settings, 'max_sessions' | 'session_ttl_s'>,
  ) {}

  get size(): number {
    this.#sweep(0);
    return this.#records.size;
  }

  /** Stores a copy of the state, so that no two sessions, and no session and its row, share anything. */
  add(row: Row, state: unknown): SessionRecord {
    const { max_sessions } = this.settings;
    this.#sweep(this.#records.size < max_sessions ? this.#nextSweep : this.#nextSweep - SWEEP_EVERY_MS + 100);
    if (this.#records.size >= max_sessions) {
      throw new Failure(
        'overloaded',
        `${this.server} holds ${max_sessions} sessions; close some, or raise max_sessions`,
      );
    }
    const record = { id: tag + randomUUID(), row, state: structuredClone(state), expires: Number.POSITIVE_INFINITY };
    this.#records.set(record.id, record);
    return record;
  }

  /** Throws `session_lost` for a session that is gone: nothing is ever scored against an empty one. */
  get(id: string | undefined): SessionRecord {
    const record = id === undefined ? undefined : this.#records.get(id);
    if (record && record.expires > Date.now()) return record;
    const fix = 'call /seed_session first and send its cookie; a session lapses after session_ttl_s';
    throw new Failure('session_lost', `${this.server} has no session for this request: ${fix}`);
  }

  /** Starts, or restarts, the idle time of a session that an outside caller holds. */
  lease(record: SessionRecord, verified = false): SessionRecord {
    const ttl = this.settings.session_ttl_s * 1000;
    record.expires = Date.now() + (verified ? Math.min(ttl, AFTER_VERIFY_MS) : ttl);
    return record;
  }

  delete(id: string | undefined): void {
    if (id !== undefined) this.#records.delete(id);
  }

  #sweep(due: number): void {
    const now = Date.now();
    if (now < due) return;
    this.#nextSweep = now + SWEEP_EVERY_MS;
    for (const [id, { expires }] of this.#records) if (expires <= now) this.#records.delete(id);
  }
}
