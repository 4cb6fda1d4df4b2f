import { randomUUID } from 'node:crypto';
import { sessionCapOf } from '../../config/hooks.ts';
import type { ResourcesDefinition } from '../../contract/define.ts';
import { Failure, messageOf } from '../../contract/failure.ts';
import type { Call } from '../../contract/links.ts';
import type { Row } from '../../contract/wire.ts';
import { LONGEST_TIMER_MS, reasonOf, timeoutSignal, untilAborted } from '../../support/abort.ts';
import { Pending } from '../../support/pending.ts';
import type { Instance } from '../context.ts';
import { copyOf, Uncopyable } from './copy.ts';
import { type Leave, SessionRoom } from './room.ts';

export interface SessionRecord {
  readonly id: string;
  readonly row: Row;
  readonly state: unknown;
  /** The rollout that made it. */
  readonly rollout: string;
  readonly leave: Leave;
  /** Calls that are using it. */
  busy: number;
  /** Closes it when it has been idle too long. A session that an in-process rollout holds has none. */
  lapse?: NodeJS.Timeout;
}

/** NeMo Gym's agents never close a session, so one that was verified lapses soon. */
const AFTER_VERIFY_MS = 60_000;
/** How long a shutdown waits for sessions to close. */
export const CLOSING_MS = 5000;

/** The open sessions of one resources server. Each is closed exactly once. */
export class SessionStore {
  /** Why `closeSession` last failed. */
  lastCloseError: string | undefined;
  /** Its sessions hold something, or are capped, so none is kept past its verdict. */
  readonly #scarce: boolean;
  readonly #records = new Map<string, SessionRecord>();
  readonly #pending = new Pending();
  readonly #room: SessionRoom;
  readonly #ownCap: number | undefined;
  /** States that could not be copied, and so must not be handed out twice. */
  readonly #originals = new WeakSet<object>();
  #shut = false;

  constructor(private readonly server: Instance<ResourcesDefinition>) {
    this.#ownCap = sessionCapOf(server.node);
    this.#room = new SessionRoom(server.name, this.#ownCap ?? server.wiring.settings.max_sessions);
    this.#scarce = Boolean(this.#ownCap ?? server.definition.closeSession);
  }

  get size(): number {
    return this.#records.size;
  }

  /** Makes a session once there is room. Past the top-level `max_sessions`, a caller over HTTP is told to come back. */
  async seed(row: Row, call: Call, overHttp: boolean): Promise<SessionRecord> {
    const { definition } = this.server;
    const group = definition.verifyGroup && call.group;
    const leave = await this.#room.enter(group, call.signal, !overHttp || this.#ownCap !== undefined);
    return this.#add(row, call, leave, async () => {
      const state = await definition.session?.(row, this.server.context(call));
      return definition.closeSession ? state : this.#unshared(state);
    });
  }

  fork(id: string | undefined, call: Call): Promise<SessionRecord> {
    const { definition, name } = this.server;
    const refusal = (why: string): Failure =>
      new Failure('verifier_error', `a session of ${name} cannot be forked, as ${why}; give the server a forkSession`);
    const copy = (state: unknown): unknown => {
      if (definition.forkSession) return definition.forkSession(state, this.server.context(call));
      if (definition.closeSession) throw refusal('it is live');
      try {
        return copyOf(state);
      } catch (error) {
        throw error instanceof Uncopyable ? refusal(`it holds ${error.message}`) : error;
      }
    };
    return this.use(id, ({ row, state }) => this.#add(row, call, this.#room.squeezeIn(), async () => copy(state)));
  }

  /** Throws `session_lost` for a session that is gone: nothing is ever scored against an empty one. */
  get(id: string | undefined): SessionRecord {
    const record = id === undefined ? undefined : this.#records.get(id);
    if (record) return record;
    const fix = 'call /seed_session first and send its cookie; a session lapses after session_ttl_s';
    throw new Failure('session_lost', `${this.server.name} has no session for this request: ${fix}`);
  }

  /** Does work on a session, which does not lapse meanwhile, and whose idle time then starts again. */
  async use<T>(id: string | undefined, work: (record: SessionRecord) => Promise<T>): Promise<T> {
    const record = this.get(id);
    record.busy++;
    try {
      return await work(record);
    } finally {
      record.busy--;
      if (record.lapse) this.lease(record);
    }
  }

  /** Starts the idle time of a session that an outside caller holds. */
  lease(record: SessionRecord, mostMs: number = LONGEST_TIMER_MS): void {
    if (!this.#records.has(record.id)) return;
    const ms = Math.min(this.server.wiring.settings.session_ttl_s * 1000, mostMs);
    clearTimeout(record.lapse);
    record.lapse = setTimeout(() => record.busy === 0 && this.close(record.id), ms).unref();
  }

  /** After `/verify` from a caller that will never close its session. */
  async verified(id: string | undefined, scored: boolean): Promise<void> {
    const record = id === undefined ? undefined : this.#records.get(id);
    if (this.#scarce) await this.close(id);
    else if (record?.lapse && scored) this.lease(record, AFTER_VERIFY_MS);
  }

  /** Never rejects. */
  async close(id: string | undefined): Promise<void> {
    const record = id === undefined ? undefined : this.#records.get(id);
    if (!record) return;
    this.#records.delete(record.id);
    clearTimeout(record.lapse);
    if (this.server.definition.closeSession) await this.#pending.track(this.#closeState(record));
    record.leave();
  }

  /** Waits for the sessions that are being made or closed. */
  settled(): Promise<unknown> {
    return this.#pending.drain();
  }

  /** Closes every session, those that are still being made included. */
  async shut(): Promise<void> {
    this.#shut = true;
    for (const id of this.#records.keys()) void this.close(id);
    if (!(await this.#pending.drain(CLOSING_MS))) this.#report(`it was still running after ${CLOSING_MS / 1000} s`);
  }

  #add(row: Row, call: Call, leave: Leave, make: () => Promise<unknown>): Promise<SessionRecord> {
    const stopped = (): Failure =>
      call.signal.aborted ? reasonOf(call.signal) : new Failure('cancelled', `${this.server.name} is shutting down`);
    const unwanted = (): boolean => call.signal.aborted || this.#shut;
    const add = async (): Promise<SessionRecord> => {
      const state = await (unwanted() ? Promise.reject(stopped()) : make()).catch((error) => {
        leave();
        throw error;
      });
      const id = this.server.wiring.sessionPrefix + randomUUID();
      const record = { id, row, state, rollout: call.id, leave, busy: 0 };
      this.#records.set(id, record);
      if (!unwanted()) return record;
      await this.close(id);
      throw stopped();
    };
    return this.server.definition.closeSession ? this.#pending.track(add()) : add();
  }

  /** A copy, so that no two sessions, and no session and its row, share anything. */
  #unshared(state: unknown): unknown {
    try {
      return copyOf(state);
    } catch (error) {
      if (!(error instanceof Uncopyable)) throw error;
      if (this.#originals.has(state as object)) throw new Error('it gave one object for two rollouts; make a new one');
      this.#originals.add(state as object);
      return state;
    }
  }

  /** The rollout's own signal has often aborted by now, so the hook gets another. */
  async #closeState({ state, rollout }: SessionRecord): Promise<void> {
    const { definition, wiring } = this.server;
    const signal = timeoutSignal(wiring.settings.tool_timeout_s);
    try {
      await untilAborted(definition.closeSession?.(state, this.server.context({ id: rollout, signal })), signal);
    } catch (error) {
      this.#report(signal.aborted ? 'it passed tool_timeout_s' : messageOf(error));
    }
  }

  #report(why: string): void {
    this.lastCloseError = why;
    this.server.wiring.log.warnOnce(
      `closeSession of ${this.server.name} failed, so something may be left open: ${why}`,
    );
  }
}
