import type { ConfigSource } from '../../../config/graph.ts';
import type { LogSettings } from '../../../support/log.ts';
import type { Job, Outcome } from '../../attempt.ts';

export interface Orders {
  readonly source: ConfigSource;
  readonly log: LogSettings;
  /** Begins the id of each session that this worker holds. */
  readonly tag: string;
  readonly spread: readonly string[];
  /** The URLs of the servers that stay in the main process. */
  readonly shared: Readonly<Record<string, string>>;
  readonly serve: boolean;
}

/** A job's task is left out when it is that of the job before. */
export type Question =
  | { readonly kind: 'start'; readonly orders: Orders }
  | { readonly kind: 'run'; readonly job: Omit<Job, 'task'> & Partial<Pick<Job, 'task'>> }
  | { readonly kind: 'metrics' };

export interface Answers {
  start: Readonly<Record<string, string>>;
  run: Outcome;
  metrics: readonly object[];
}

export type ToWorker = (Question & { readonly id: number }) | { readonly kind: 'cancel'; readonly id: number };
export type FromWorker =
  | { readonly id: number; readonly value: unknown }
  | { readonly id: number; readonly error: string }
  | { readonly warning: string };
