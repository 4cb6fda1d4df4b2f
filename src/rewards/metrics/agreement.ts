/** How often two raters said yes and no. The first word is the judge's, the second the reference's. */
export interface Confusion {
  yes_yes: number;
  yes_no: number;
  no_yes: number;
  no_no: number;
}

export interface Agreement {
  readonly items: number;
  readonly agreement: number;
  /** Cohen's. Null when both always say the same one thing, so that chance alone explains it. */
  readonly kappa: number | null;
  /** The mean F1 of yes and of no, or of the one that occurs. */
  readonly macro_f1: number;
  readonly confusion: Confusion;
}

export const emptyConfusion = (): Confusion => ({ yes_yes: 0, yes_no: 0, no_yes: 0, no_no: 0 });

export function countPair(confusion: Confusion, judge: boolean, reference: boolean): void {
  confusion[`${judge ? 'yes' : 'no'}_${reference ? 'yes' : 'no'}`]++;
}

/** @example agreementOf({ yes_yes: 40, yes_no: 10, no_yes: 5, no_no: 45 }).kappa // 0.7 */
export function agreementOf(confusion: Confusion): Agreement {
  const { yes_yes, yes_no, no_yes, no_no } = confusion;
  const split = yes_no + no_yes;
  const items = yes_yes + no_no + split;
  const agreement = (yes_yes + no_no) / items;
  const [p, q] = [(yes_yes + yes_no) / items, (yes_yes + no_yes) / items];
  const chance = p * q + (1 - p) * (1 - q);
  const f1s = [yes_yes, no_no].filter((both) => both + split > 0).map((both) => (2 * both) / (2 * both + split));
  const macro_f1 = f1s.reduce((sum, f1) => sum + f1, 0) / f1s.length;
  return { items, agreement, kappa: chance === 1 ? null : (agreement - chance) / (1 - chance), macro_f1, confusion };
}
