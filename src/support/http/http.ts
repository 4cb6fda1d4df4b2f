/** What a `Transport` sends and gives. The package's public types reach this file, so it names none of Node's. */

export type Headers = Readonly<Record<string, string | string[] | undefined>>;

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
}

export interface HttpReply {
  readonly status: number;
  readonly headers: Headers;
  readonly text: string;
  readonly bytes?: Uint8Array;
}
