import type { Progress } from '../runs/collect.ts';
import { type Bar, startBar } from '../support/bar.ts';
import { count, duration } from './format.ts';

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

/** Shows a run's progress from its first update on. */
export class ProgressBar {
  #bar: Bar | undefined;
  #progress!: Progress;

  update(progress: Progress): void {
    this.#progress = progress;
    this.#bar ??= startBar(progress.planned, (seconds) => progressLine(this.#progress, seconds));
    this.#bar.update(progress.scored + progress.failed);
  }

  end(): void {
    this.#bar?.stop();
  }
}
