import { createRequire } from 'node:module';

interface JStat {
  ibeta(x: number, a: number, b: number): number;
  readonly studentt: { inv(p: number, df: number): number };
}

const load = createRequire(import.meta.url);
/** Loaded on first use, to keep it off the start-up path. Its results are good to six digits. */
const jStat = (): JStat => load('jstat');

/** The two-sided p-value of Student's t. The beta function keeps the digits of a tiny one, which `1 - cdf` loses. */
export const twoSidedP = (t: number, df: number): number => jStat().ibeta(df / (df + t * t), df / 2, 0.5);

/** How many standard errors a 95% interval reaches to each side. */
export const t95 = (df: number): number => jStat().studentt.inv(0.975, df);
