import { createRequire } from 'node:module';
import type { Log } from '../contract/links.ts';
import { logSettings, log as programLog } from './log.ts';

const LOG_EVERY_MS = 10_000;
const SAVE_CURSOR = '\x1b7';

export interface Bar {
  update(done: number): void;
  stop(): void;
}

/** Progress with its figures: a bar on a terminal's standard error; elsewhere, a log line now and then. */
export function startBar(total: number, figures: (seconds: number) => string, log: Log = programLog): Bar {
  const began = performance.now();
  const text = (): string => figures((performance.now() - began) / 1000);
  if (!process.stderr.isTTY || logSettings().level === 'silent') {
    const timer = setInterval(() => log.info(text()), LOG_EVERY_MS).unref();
    return { update() {}, stop: () => clearInterval(timer) };
  }
  const { SingleBar, Presets, Format }: typeof import('cli-progress') = createRequire(import.meta.url)('cli-progress');
  const style = { barsize: 24, linewrap: true, clearOnComplete: true, ...Presets.shades_classic };
  const bar = new SingleBar({
    ...style,
    format: (options, { progress }) => `${Format.BarFormat(progress, options)} ${text()}`,
  });
  // The library ends at the line where it began, which would wipe a warning that was logged since.
  bar.on('stop', () => process.stderr.write(SAVE_CURSOR)).start(total, 0);
  return bar;
}
