import { setFlagsFromString } from 'node:v8';

const FLAGS = {
  // V8 lets garbage grow to three times what is live before it collects it all. At less than a third of that,
  // memory stays nearly flat as a run grows, for up to a tenth more CPU on very short tasks.
  'heap-growing-percent': 90,
  // The optimiser is a quarter of a short run's CPU. With less inlining it costs less, and a long run is no slower.
  'max-inlined-bytecode-size-cumulative': 200,
};

export const START_UP_MS = 2000;

/** Call it after start-up: a changed flag makes Node's own modules slower to load. The user's own flags stand. */
export function tuneV8(): void {
  const given = process.execArgv.join(' ').replaceAll('_', '-');
  for (const [flag, value] of Object.entries(FLAGS))
    if (!given.includes(flag)) setFlagsFromString(`--${flag}=${value}`);
}
