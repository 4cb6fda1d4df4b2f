import type { Dispatcher } from 'undici';
import { Failure } from '../../contract/failure.ts';
import { LONGEST_TIMER_MS, onAbort } from '../abort.ts';
import { endOfTurn } from '../event-loop.ts';
import { LIMITS } from '../limits.ts';
import type { Headers, HttpReply, HttpRequest } from './http.ts';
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
export class Exchange implements Dispatcher.DispatchHandler {
  #abort: ((reason: Error) => void) | undefined;
  #abandoned: Error | undefined;
  #status = 0;
  #headers: Buffer[] = [];
  #chunks: Buffer[] = [];
  #size = 0;
  readonly #timer: NodeJS.Timeout | undefined;
  readonly #raw: boolean;
  readonly #unwatch: () => void;

  constructor(
    { signal, timeoutMs, raw = false }: HttpRequest,
    private readonly resolve: (reply: HttpReply) => void,
    private readonly reject: (error: Error) => void,
    /** Frees the connection for another request. */
    private readonly release: () => void,
  ) {
    this.#raw = raw;
    if (timeoutMs) {
      const expire = (): void => this.#abandon(new Failure('transport_timeout', `no reply in ${timeoutMs / 1000} s`));
      this.#timer = setTimeout(expire, Math.min(timeoutMs, LONGEST_TIMER_MS));
    }
    this.#unwatch = onAbort(signal, (reason) => this.#abandon(reason));
  }

  #abandon(reason: Error): void {
    this.#abandoned = reason;
    this.reject(reason);
    this.#abort?.(reason);
  }

  #finish(): void {
    clearTimeout(this.#timer);
    this.#unwatch();
    this.release();
  }

  onConnect(abort: (reason: Error) => void): void {
    this.#abort = abort;
    if (this.#abandoned) abort(this.#abandoned);
  }

  onHeaders(status: number, headers: Buffer[]): boolean {
    this.#status = status;
    this.#headers = headers;
    return true;
  }

  onData(chunk: Buffer): boolean {
    this.#chunks.push(chunk);
    this.#size += chunk.length;
    if (this.#size > LIMITS.bodyBytes) this.#abandon(new Error(`the reply passed ${LIMITS.bodyBytes} bytes`));
    return true;
  }

  onComplete(): void {
    this.#finish();
    const body = this.#chunks.length === 1 ? (this.#chunks[0] as Buffer) : Buffer.concat(this.#chunks, this.#size);
    const reply = new Reply(
      this.#status,
      this.#headers,
      this.#raw ? '' : body.toString(),
      this.#raw ? body : undefined,
    );
    void endOfTurn().then(() => this.resolve(reply));
  }

  onError(error: Error): void {
    if (!this.#abort) unsent.add(error);
    this.#finish();
    this.reject(error);
  }
}
