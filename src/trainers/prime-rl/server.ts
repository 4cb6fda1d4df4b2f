/** prime-rl's wire: ZeroMQ frames of `[request_id, method, body]`, with MessagePack bodies. */
import { decode, encode } from '@msgpack/msgpack';
import pLimit, { type LimitFunction } from 'p-limit';
import { Failure, messageOf } from '../../contract/failure.ts';
import type { Fields } from '../../contract/wire.ts';
import { Scope } from '../../support/abort.ts';
import { log } from '../../support/log.ts';
import { redact } from '../../support/secrets.ts';
import type { Episodes } from './episodes.ts';
import { checkRun, type Framing, isRetired, refusalOf, releaseOf } from './requests.ts';
import type { Socket } from './socket.ts';
import { streamed } from './wire.ts';

/** A client that cannot read our replies asks again each second. */
const SUSPICIOUS_HEALTH_CHECKS = 5;

interface Caller {
  readonly peer: Buffer;
  readonly id: Buffer;
  /** How its replies are framed. */
  framing: Framing;
}

export class EnvServer {
  /** By request id. */
  readonly #runs = new Map<string, Scope>();
  readonly #limit: LimitFunction;
  #healthChecks = 0;
  /** A socket takes one send at a time. */
  #sending: Promise<void> = Promise.resolve();

  constructor(
    private readonly socket: Socket,
    private readonly episodes: Pick<Episodes, 'run'>,
    private readonly options: { readonly framing: Framing; readonly concurrency: number; readonly signal: AbortSignal },
  ) {
    this.#limit = pLimit(options.concurrency);
  }

  /** Answers requests until the signal aborts. A run that is cut short is still answered, since clients never time out. */
  async serve(): Promise<void> {
    const handling = new Set<Promise<void>>();
    const stop = async (): Promise<void> => {
      await Promise.all(handling);
      this.socket.close();
    };
    if (this.options.signal.aborted) return stop();
    this.options.signal.addEventListener('abort', stop, { once: true });
    for await (const [peer, id, method, body, ...extra] of this.socket) {
      if (!peer || !id) continue;
      const caller = { peer, id, framing: this.options.framing };
      const work = this.#answer(caller, String(method), extra.length === 0 ? body : undefined)
        .then((reply) => ({ success: true, error: null, ...reply }))
        .catch((error) => ({ success: false, error: redact(messageOf(error)) }))
        .then((reply) => this.#send(caller, 'reply', reply))
        .finally(() => handling.delete(work));
      handling.add(work);
    }
  }

  async #answer(caller: Caller, method: string, bytes: Buffer | undefined): Promise<Fields> {
    if (!bytes) throw new Error('a request has three frames: [request_id, method, body]');
    const body = decodeBody(bytes);
    const release = releaseOf(body);
    const retired = isRetired(method, body);
    if (retired || (release && release !== caller.framing)) {
      const mismatch = `the client is verifiers ${release}, and this server speaks ${caller.framing}`;
      const message = retired ? refusalOf(method) : `${mismatch}; start it with --framing ${release}`;
      // A refusal is framed so that its reader can see it.
      if (!retired && release) caller.framing = release;
      log.warnOnce(message);
      throw new Error(message);
    }
    if (method === 'health') return this.#health();
    if (method === 'run') return this.#run(caller, body);
    if (method !== 'cancel') throw new Error(refusalOf(method));
    const run = this.#runs.get(String((body as Fields | null)?.request_id));
    const cancelled = run !== undefined && !run.signal.aborted;
    run?.abort(new Failure('cancelled', 'the orchestrator cancelled this run'));
    return { cancelled };
  }

  #health(): Fields {
    if (++this.#healthChecks === SUSPICIOUS_HEALTH_CHECKS) {
      const { framing } = this.options;
      const other = framing === '0.4.0' ? '0.3.1' : '0.4.0';
      log.warn(
        `a client keeps asking for health and runs nothing; if its verifiers is not ${framing}, pass --framing ${other}`,
      );
    }
    return {};
  }

  async #run(caller: Caller, body: unknown): Promise<Fields> {
    const [id, request] = [String(caller.id), checkRun(body)];
    if (this.#runs.has(id)) throw new Error(`the run ${id} is under way already; give each request an id of its own`);
    this.#healthChecks = SUSPICIOUS_HEALTH_CHECKS;
    const scope = new Scope(this.options.signal);
    this.#runs.set(id, scope);
    try {
      const episode = await this.#limit(() => this.episodes.run(id, request, scope.signal));
      if (caller.framing === '0.3.1') return { episode };
      const { deltas, reply } = streamed(episode);
      for (const delta of deltas) await this.#send(caller, 'delta', delta);
      return reply;
    } finally {
      this.#runs.delete(id);
      scope.end();
    }
  }

  #send({ peer, id, framing }: Caller, kind: 'delta' | 'reply', payload: Fields): Promise<void> {
    const frames = [peer, id, ...(framing === '0.4.0' ? [kind] : []), encodeBody(payload)];
    this.#sending = this.#sending
      .then(() => this.socket.send(frames))
      .catch((error) => log.warnOnce(`a reply could not be sent: ${messageOf(error)}`));
    return this.#sending;
  }
}

function decodeBody(bytes: Buffer): unknown {
  try {
    return decode(bytes);
  } catch (error) {
    throw new Error(`the body is not MessagePack: ${messageOf(error)}`);
  }
}

function encodeBody(payload: Fields): Uint8Array {
  try {
    return encode(payload, { ignoreUndefined: true });
  } catch (error) {
    return encode({ success: false, error: `the episode cannot be written as MessagePack: ${messageOf(error)}` });
  }
}
