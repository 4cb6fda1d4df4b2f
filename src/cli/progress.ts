import type { Progress } from '../runs/collect.ts';
import { type Bar, startBar } from '../support/bar.ts';
import { money } from './figures.ts';
import { count, duration } from './format.ts';

/** How far a run is: the count, the rate, the time left, the running mean, the failures, and what it has spent. */
export function progressLine(progress: Progress, seconds: number): string {
  const { planned, resumed, scored, failed, rewardSum, tokens, cost } = progress;
  const done = scored + failed;
  const rate = (done - resumed) / Math.max(seconds, 0.001);
  return [
    `${count(done)}/${count(planned)}`,
    `${rate.toFixed(rate < 10 ? 2 : 0)}/s`,
    `${rate > 0 ? duration((planned - done) / rate) : '?'} left`,
    `mean ${scored > 0 ? (rewardSum / scored).toFixed(3) : '?'}`,
    `${count(failed)} failed`,
    `${count(tokens)} tokens`,
    ...(cost === null ? [] : [`cost ${money(cost)}`]),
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
