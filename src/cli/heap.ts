import { setFlagsFromString } from 'node:v8';

/**
 * V8 lets garbage grow to three times what is live before it collects it all. At half of that, a long run's peak memory
 * is a fifth lower, for about 1% more CPU. Call it after start-up: a changed flag makes Node's own modules slower to load.
 */
export function collectGarbageSooner(): void {
  if (!process.execArgv.some((flag) => /^--heap.growing.percent/.test(flag)))
    setFlagsFromString('--heap-growing-percent=150');
}
