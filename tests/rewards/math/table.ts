import { describe, expect, it } from 'vitest';
import { gradeMath, type MathOptions } from '../../../src/rewards/math/index.ts';

export const r = String.raw;

/** A model-labelled case. */
export type Case = readonly [reward: 0 | 1, gold: string, response: string];

/** Declares one test for each case of a rule. */
export function grades(rule: string, cases: readonly Case[], options?: MathOptions): void {
  describe(rule, () => {
    it.each(cases)('gives %i against %j for %j', (reward, gold, response) => {
      expect(gradeMath(response, gold, options)).toMatchObject({ reward });
    });
  });
}
