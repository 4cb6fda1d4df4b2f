import type { Log } from '../contract/links.ts';
import type { Fields } from '../contract/wire.ts';
import { redact } from './secrets.ts';

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];
/** Takes a log's messages. */
export type LogSink = (level: Exclude<LogLevel, 'silent'>, message: string, fields?: Fields) => void;

/** A log with its own memory of the warnings that it has given. */
export function createLog(sink: LogSink): Log {
  const warned = new Set<string>();
  return {
    debug: (message, fields) => sink('debug', message, fields),
    info: (message, fields) => sink('info', message, fields),
    warn: (message, fields) => sink('warn', message, fields),
    error: (message, fields) => sink('error', message, fields),
    warnOnce(message) {
      if (warned.has(message)) return;
      warned.add(message);
      sink('warn', message);
    },
  };
}

const said = new WeakMap<Log, Set<string>>();

/** As `warnOnce`, for what is no cause for alarm. */
export function infoOnce(log: Log, message: string): void {
  const messages = said.get(log) ?? new Set();
  if (!messages.has(message)) log.info(message);
  said.set(log, messages.add(message));
}

const PREFIX = { debug: 'debug: ', info: '', warn: 'warning: ', error: 'error: ' };

const toTerminal: LogSink = (level, message, fields) => {
  const rollout = fields?.rollout_id ? ` (rollout ${fields.rollout_id})` : '';
  // On a terminal, a progress bar may be on the current line.
  process.stderr.write(redact(`${process.stderr.isTTY ? '\r\x1b[K' : ''}${PREFIX[level]}${message}${rollout}\n`));
};

let threshold = LOG_LEVELS.indexOf('silent');
let output = toTerminal;

/**
 * Standard error, which no remembered secret reaches. It is silent until one of our own programs calls
 * `configureLog`, so that the library prints nothing. A graph's servers write to that graph's log instead.
 */
export const log: Log = createLog((level, message, fields) => {
  if (LOG_LEVELS.indexOf(level) >= threshold) output(level, message, fields);
});

/** Has this process's log go elsewhere, as a child's goes to its parent. */
export function sendLogTo(sink: LogSink): void {
  [threshold, output] = [0, sink];
}

export interface LogSettings {
  readonly level: LogLevel;
  readonly format: 'text' | 'json';
}

/** How this process logs. */
export const logSettings = (): LogSettings => ({
  level: LOG_LEVELS[threshold] as LogLevel,
  format: output === toTerminal ? 'text' : 'json',
});

/** Chooses how much is logged, and whether as text or as one JSON object a line. */
export async function configureLog(level: LogLevel, format: 'text' | 'json'): Promise<void> {
  threshold = LOG_LEVELS.indexOf(level);
  output = toTerminal;
  if (format === 'text') return;
  const { pino } = await import('pino');
  const logger = pino(
    { level: 'debug', base: { pid: process.pid }, formatters: { level: (label) => ({ level: label }) } },
    { write: (line) => process.stderr.write(redact(line)) },
  );
  output = (at, message, fields) => logger[at](fields ?? {}, message);
}
