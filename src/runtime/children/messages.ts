/** What passes between a process and a Node child of ours. */

import type { Fields } from '../../contract/wire.ts';
import type { LogLevel } from '../../support/log.ts';

export type ToChild =
  { readonly id: number; readonly method: string; readonly body: unknown } | { readonly cancel: number };

export type FromChild =
  | { readonly id: number; readonly value: unknown }
  | { readonly id: number; readonly error: string }
  | { readonly level: Exclude<LogLevel, 'silent'>; readonly text: string; readonly fields?: Fields };
