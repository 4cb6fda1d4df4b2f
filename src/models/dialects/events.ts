/** Server-sent events, written and read. What the events say is each dialect's own. */
import type { ServerResponse } from 'node:http';
import { StringDecoder } from 'node:string_decoder';
import { createParser } from 'eventsource-parser';
import { Failure } from '../../contract/failure.ts';
import { isObject, parseOr } from '../../contract/json.ts';
import type { Fields } from '../../contract/wire.ts';
import type { EventReader } from '../../support/http/http.ts';
import { isTooDeep, LIMITS } from '../../support/limits.ts';
import { redact } from '../../support/secrets.ts';
import { isError } from '../faults.ts';

/** Until the first keep-alive, a failure still has its HTTP status. */
export const KEEP_ALIVE_MS = 2000;
export const KEEP_ALIVE_COMMENT = ': keep-alive';

/** How a dialect writes a stream. A frame is one event, without the blank line after it. */
export interface StreamFormat<T> {
  readonly keepAlive: string;
  frames(whole: T): string[];
  failure(failure: Failure): string;
}

export const dataFrame = (data: Fields): string => `data: ${JSON.stringify(data)}`;
export const namedFrame = (event: Fields): string => `event: ${event.type}\n${dataFrame(event)}`;

/** A failure as OpenAI's clients read one within a stream. */
export function streamError({ kind, message, status }: Failure): Fields {
  return {
    message: redact(message),
    type: kind,
    code: kind === 'context_overflow' ? 'context_length_exceeded' : kind,
    status,
  };
}

/**
 * @internal
 * Sends keep-alives until a reply is whole, and then replays it. So a retry never tears a stream. Rejects if the reply
 * fails before anything was sent; a later failure is the stream's last event.
 */
export async function sendStream<T>(
  response: ServerResponse,
  format: StreamFormat<T>,
  reply: Promise<T>,
  keepAliveMs: number = KEEP_ALIVE_MS,
): Promise<void> {
  const begun = (): ServerResponse =>
    response.headersSent
      ? response
      : response.writeHead(200, {
          'content-type': 'text/event-stream',
          'cache-control': 'no-cache',
          // Or else nginx holds the keep-alives back.
          'x-accel-buffering': 'no',
        });
  const timer = setInterval(() => begun().write(`${format.keepAlive}\n\n`), keepAliveMs);
  try {
    const frames = format.frames(await reply);
    begun().end(`${frames.join('\n\n')}\n\n`);
  } catch (error) {
    if (!response.headersSent) throw error;
    response.end(`${format.failure(Failure.from(error, 'provider_unavailable'))}\n\n`);
  } finally {
    clearInterval(timer);
  }
}

/** How a dialect puts a reply together from an endpoint's events. */
export interface Assembler {
  /** Takes an event of so many characters, and gives about how many of them it keeps. */
  add(event: Fields, size: number): number;
  /** The body that the endpoint would have sent unstreamed. Undefined if its last event has not come. */
  whole(): Fields | undefined;
}

export const brokenStream = (what: string): Failure => new Failure('provider_unavailable', what, { status: 502 });

/** Reads a stream as it comes, and keeps only what the reply needs. No event is ever skipped for being unreadable. */
export class StreamReader implements EventReader {
  readonly #decoder = new StringDecoder();
  readonly #parser = createParser({ onEvent: ({ data }) => this.#take(data) });
  #kept = 0;
  #unparsed = 0;
  #error: Fields | undefined;

  constructor(private readonly assembler: Assembler) {}

  get size(): number {
    return this.#kept + this.#unparsed;
  }

  feed(chunk: Uint8Array): void {
    this.#unparsed += chunk.length;
    this.#parser.feed(this.#decoder.write(chunk));
  }

  end(): string {
    // Some endpoints leave out the blank line after their last event.
    this.#parser.feed('\n\n');
    const whole = this.#error ?? this.assembler.whole();
    if (!whole) throw brokenStream('a stream that ended before its reply did');
    return JSON.stringify(whole);
  }

  #take(data: string): void {
    this.#unparsed = 0;
    if (this.#error || data === '' || data.trim() === '[DONE]') return;
    const event = parseOr(data);
    if (!isObject(event)) throw brokenStream(`an event that is no JSON object: ${redact(data).slice(0, 200)}`);
    if (isTooDeep(event)) throw brokenStream(`an event that nests more than ${LIMITS.depth} levels deep`);
    if (isError(event.error)) this.#error = { error: event.error };
    else if (event.type === 'error' || event.object === 'error') this.#error = { error: event };
    else this.#kept += this.assembler.add(event, data.length);
  }
}
