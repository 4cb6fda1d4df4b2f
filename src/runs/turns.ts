/**
 * Chooses whose turn is next, among parts with weights. After any number of turns, each part has had its share of
 * them, rounded up or down (Balinski and Young's quota method).
 */
export class Turns {
  /** How many each part has had. */
  readonly counts: number[];
  readonly #total: number;
  #taken = 0;

  constructor(private readonly weights: readonly number[]) {
    this.counts = weights.map(() => 0);
    this.#total = weights.reduce((sum, weight) => sum + weight, 0);
  }

  next(): number {
    this.#taken++;
    let [chosen, most] = [0, -1];
    for (const [part, weight] of this.weights.entries()) {
      const count = this.counts[part] as number;
      const isDue = count * this.#total < this.#taken * weight * (1 - 1e-12);
      if (isDue && weight / (count + 1) > most) [chosen, most] = [part, weight / (count + 1)];
    }
    (this.counts[chosen] as number)++;
    return chosen;
  }
}
