import type { Dispatcher } from 'undici';
import { Failure } from '../../contract/failure.ts';
import { LONGEST_TIMER_MS, onAbort } from '../abort.ts';
import { endOfTurn } from '../event-loop.ts';
import { LIMITS } from '../limits.ts';
import type { EventReader, Headers, HttpReply, HttpRequest } from './http.ts';
import type { Holder, ReplyMemory } from './reply-memory.ts';
import { parseHeaders } from './undici.ts';

const unsent = new WeakSet<object>();

/** Whether a request failed for want of a connection, so that none of it was sent. */
export function neverConnected(error: unknown): boolean {
  const { code = '', syscall } = error as NodeJS.ErrnoException;
  const connecting = syscall === 'connect' || /REFUSED|NOTFOUND|EAI_|UNREACH|CONNECT_TIMEOUT|CERT|TLS|SSL/.test(code);
  return connecting && unsent.has(error as object);
}

/** The headers of most replies are never read, so they are parsed on demand. */
class Reply implements HttpReply {
  #headers: Headers | undefined;

  constructor(
    readonly status: number,
    private readonly rawHeaders: Buffer[],
    readonly text: string,
    readonly bytes: Buffer | undefined,
  ) {}

  get headers(): Headers {
    this.#headers ??= parseHeaders(this.rawHeaders);
    return this.#headers;
  }
}

/** One request in flight, as the handler that undici calls. Its newer kind of handler would parse every header. */
export class Exchange implements Dispatcher.DispatchHandler, Holder {
  #abort: ((reason: Error) => void) | undefined;
  #abandoned: Error | undefined;
  #status = 0;
  #headers: Buffer[] = [];
  #chunks: Buffer[] = [];
  #size = 0;
  #events: EventReader | undefined;
  readonly #memory: ReplyMemory | undefined;
  readonly #timer: NodeJS.Timeout | undefined;
  readonly #raw: boolean;
  readonly #unwatch: () => void;

  constructor(
    { signal, timeoutMs, raw = false, events, memory }: HttpRequest,
    private readonly resolve: (reply: HttpReply) => void,
    private readonly reject: (error: Error) => void,
    /** Frees the connection for another request. */
    private readonly release: () => void,
  ) {
    this.#raw = raw;
    this.#events = events;
    this.#memory = memory;
    if (timeoutMs) {
      const expire = (): void => this.abandon(new Failure('transport_timeout', `no reply in ${timeoutMs / 1000} s`));
      this.#timer = setTimeout(expire, Math.min(timeoutMs, LONGEST_TIMER_MS));
    }
    this.#unwatch = onAbort(signal, (reason) => this.abandon(reason));
  }

  abandon(reason: Error): void {
    this.#abandoned = reason;
    this.#chunks = [];
    this.#events = undefined;
    this.reject(reason);
    this.#abort?.(reason);
  }

  #finish(): void {
    clearTimeout(this.#timer);
    this.#unwatch();
    this.#memory?.release(this);
    this.release();
  }

  onConnect(abort: (reason: Error) => void): void {
    this.#abort = abort;
    if (this.#abandoned) abort(this.#abandoned);
  }

  onHeaders(status: number, headers: Buffer[]): boolean {
    this.#status = status;
    this.#headers = headers;
    const isStream =
      this.#events && status === 200 && /event-stream/i.test(String(parseHeaders(headers)['content-type']));
    if (!isStream && status >= 200) this.#events = undefined;
    return true;
  }

  onData(chunk: Buffer): boolean {
    if (this.#abandoned) return true;
    try {
      if (this.#events) this.#events.feed(chunk);
      else this.#chunks.push(chunk);
      this.#size = this.#events?.size ?? this.#size + chunk.length;
      if (this.#size > LIMITS.bodyBytes) {
        throw new Failure('reply_too_large', `a reply of more than ${LIMITS.bodyBytes / 2 ** 20} MiB`, { status: 502 });
      }
      this.#memory?.hold(this, this.#size);
    } catch (error) {
      this.abandon(error as Error);
    }
    return true;
  }

  onComplete(): void {
    this.#finish();
    try {
      const reply = this.#reply();
      void endOfTurn().then(() => this.resolve(reply));
    } catch (error) {
      this.reject(error as Error);
    }
  }

  #reply(): Reply {
    if (this.#events) return new Reply(this.#status, this.#headers, this.#events.end(), undefined);
    const body = this.#chunks.length === 1 ? (this.#chunks[0] as Buffer) : Buffer.concat(this.#chunks);
    return new Reply(this.#status, this.#headers, this.#raw ? '' : body.toString(), this.#raw ? body : undefined);
  }

  onError(error: Error): void {
    if (!this.#abort) unsent.add(error);
    this.#finish();
    this.reject(error);
  }
}
