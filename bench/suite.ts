export interface BenchOptions {
  /** The MultiChallenge benchmark's file. Without it, conversations of the same size are generated. */
  readonly data?: string;
  /** Math cases with `ground_truth`, `response` and `expected`. */
  readonly mathCases?: string;
  /** An empty folder, removed afterwards. */
  readonly scratch: string;
}

export interface Figure {
  readonly measure: string;
  readonly value: string;
  /** The target in words, and whether this run met it. */
  readonly target?: { readonly text: string; readonly met: boolean };
}

/** What each file under `suites/` exports as its default. */
export interface Suite {
  readonly title: string;
  /** How the figures are taken. */
  readonly method: string;
  run(options: BenchOptions): Promise<readonly Figure[]>;
}

const shown = (value: number): string =>
  value.toFixed(Number.isInteger(value) ? 0 : value < 10 ? 2 : value < 100 ? 1 : 0);

export const figure = (measure: string, value: number, unit: string): Figure => ({
  measure,
  value: shown(value) + unit,
});

export function atLeast(measure: string, value: number, unit: string, least: number): Figure {
  return { ...figure(measure, value, unit), target: { text: `at least ${least}${unit}`, met: value >= least } };
}

export function atMost(measure: string, value: number, unit: string, most: number): Figure {
  return { ...figure(measure, value, unit), target: { text: `at most ${most}${unit}`, met: value <= most } };
}
