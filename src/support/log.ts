import type { Log } from '../contract/links.ts';
import type { Fields } from '../contract/wire.ts';
import { redact } from './secrets.ts';

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];
type Sink = (level: Exclude<LogLevel, 'silent'>, message: string, fields: Fields | undefined) => void;

const PREFIX = { debug: 'debug: ', info: '', warn: 'warning: ', error: 'error: ' };

const toTerminal: Sink = (level, message, fields) => {
  const rollout = fields?.rollout_id ? ` (rollout ${fields.rollout_id})` : '';
  // On a terminal, a progress bar may be on the current line.
  process.stderr.write(redact(`${process.stderr.isTTY ? '\r\x1b[K' : ''}${PREFIX[level]}${message}${rollout}\n`));
};

let threshold = LOG_LEVELS.indexOf('info');
let sink = toTerminal;
const warned = new Set<string>();

function writer(level: Exclude<LogLevel, 'silent'>): Log['info'] {
  const rank = LOG_LEVELS.indexOf(level);
  return (message, fields) => {
    if (rank >= threshold) sink(level, message, fields);
  };
}

/** The process's log, on standard error. No remembered secret reaches it. */
export const log: Log = {
  debug: writer('debug'),
  info: writer('info'),
  warn: writer('warn'),
  error: writer('error'),
  warnOnce(message) {
    if (warned.has(message)) return;
    warned.add(message);
    log.warn(message);
  },
};

export interface LogSettings {
  readonly level: LogLevel;
  readonly format: 'text' | 'json';
}

/** How this process logs, for a worker to do the same. */
export const logSettings = (): LogSettings => ({
  level: LOG_LEVELS[threshold] as LogLevel,
  format: sink === toTerminal ? 'text' : 'json',
});

/** Chooses how much is logged, and whether as text or as one JSON object a line. */
export async function configureLog(level: LogLevel, format: 'text' | 'json'): Promise<void> {
  threshold = LOG_LEVELS.indexOf(level);
  sink = toTerminal;
  if (format === 'text') return;
  const { pino } = await import('pino');
  const logger = pino(
    { level: 'debug', base: { pid: process.pid }, formatters: { level: (label) => ({ level: label }) } },
    { write: (line) => process.stderr.write(redact(line)) },
  );
  sink = (at, message, fields) => logger[at](fields ?? {}, message);
}
