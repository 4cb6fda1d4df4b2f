/** The bounds on one verdict. They count work and never time, so a verdict does not depend on machine load. */
export const LIMITS = {
  /** Steps for one comparison. An operation on big numbers costs steps by the size of its operands. */
  steps: 80_000,
  /** Nesting of one answer. */
  depth: 100,
  /** Characters in one answer. */
  length: 20_000,
  /** Tokens in one answer. */
  tokens: 3000,
  /** Bits in an exact numerator or denominator. */
  exactBits: 200_000,
  /** Bits of working precision for irrational values. */
  precision: 8192,
} as const;

/** Thrown before work that would pass a limit. Callers fall back on comparing forms. */
export class OverBudget extends Error {}

/** Counts the steps of one verdict. */
export class Budget {
  spent = 0;

  spend(steps: number): void {
    if (this.spent + steps > LIMITS.steps) throw new OverBudget('too many steps');
    this.spent += steps;
  }

  /** Pays for `count` multiplications or divisions of numbers of this many bits. */
  spendOnProducts(bits: number, count = 1): void {
    this.spend(Math.ceil(count * (1 + (bits / 600) ** 1.6)));
  }
}
