/** The score of one response, with the answer that was taken from it and the reason for the score. */
export interface Verdict {
  reward: 0 | 1;
  extracted_answer: string | null;
  reason: string;
}

/**
 * Thrown for a gold answer that cannot be read: the row is bad, and the policy gets no score for it.
 *
 * @example
 * gradeMath('5', '\\frac{1}{'); // throws UnreadableGoldError
 */
export class UnreadableGoldError extends Error {
  override readonly name = 'UnreadableGoldError';
  readonly gold: string;
  readonly problem: string;

  constructor(gold: string, problem: string) {
    super(`cannot read the gold answer ${JSON.stringify(gold.slice(0, 200))}: ${problem}`);
    this.gold = gold;
    this.problem = problem;
  }
}
