/** What a `Transport` sends and gives. The package's public types reach this file, so it names none of Node's. */

import type { ReplyMemory } from './reply-memory.ts';

export type Headers = Readonly<Record<string, string | string[] | undefined>>;

/** Reads a stream of events as it arrives. What it throws ends the request. */
export interface EventReader {
  /** About how many bytes it holds. */
  readonly size: number;
  feed(chunk: Uint8Array): void;
  /** The reply's `text`. */
  end(): string;
}

export interface HttpRequest {
  readonly method: 'GET' | 'POST';
  readonly path: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string | Uint8Array;
  /** A value to send as JSON, in place of `body`. */
  readonly json?: object;
  readonly signal: AbortSignal;
  readonly timeoutMs?: number;
  /** Give the reply as `bytes`, and no `text`. */
  readonly raw?: boolean;
  /** Takes the reply, if that is a stream of events. */
  readonly events?: EventReader;
  readonly memory?: ReplyMemory;
}

export interface HttpReply {
  readonly status: number;
  readonly headers: Headers;
  readonly text: string;
  readonly bytes?: Uint8Array;
}
