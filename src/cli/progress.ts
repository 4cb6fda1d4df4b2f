import type { Progress } from '../runs/collect.ts';
import { log } from '../support/log.ts';
import { count, duration } from './format.ts';

const BAR_WIDTH = 24;
const REDRAW_MS = 100;
const LOG_EVERY_MS = 10_000;

/** How far a run is: the count, the rate, the time left, the running mean and the failures. */
export function progressLine({ planned, resumed, scored, failed, rewardSum }: Progress, seconds: number): string {
  const done = scored + failed;
  const rate = (done - resumed) / Math.max(seconds, 0.001);
  return [
    `${count(done)}/${count(planned)}`,
    `${rate.toFixed(rate < 10 ? 2 : 0)}/s`,
    `${rate > 0 ? duration((planned - done) / rate) : '?'} left`,
    `mean ${scored > 0 ? (rewardSum / scored).toFixed(3) : '?'}`,
    `${count(failed)} failed`,
  ].join('  ');
}

/** A bar on a terminal's standard error; elsewhere, a log line now and then. */
export class ProgressBar {
  readonly #live = process.stderr.isTTY;
  #progress: Progress | undefined;
  #began = 0;
  #timer: NodeJS.Timeout | undefined;

  update(progress: Progress): void {
    this.#progress = progress;
    if (this.#timer) return;
    this.#began = performance.now();
    this.#timer = setInterval(() => this.#draw(), this.#live ? REDRAW_MS : LOG_EVERY_MS).unref();
  }

  end(): void {
    clearInterval(this.#timer);
    if (this.#live && this.#timer) process.stderr.write('\r\x1b[K');
  }

  #draw(): void {
    const progress = this.#progress as Progress;
    const line = progressLine(progress, (performance.now() - this.#began) / 1000);
    const filled = Math.round((BAR_WIDTH * (progress.scored + progress.failed)) / progress.planned);
    const bar = `${'█'.repeat(filled).padEnd(BAR_WIDTH, '░')} ${line}`;
    if (this.#live) process.stderr.write(`\r\x1b[K${bar.slice(0, (process.stderr.columns || 100) - 1)}`);
    else log.info(line);
  }
}
