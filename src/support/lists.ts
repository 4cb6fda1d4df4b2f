/** Lists for runs of a million rollouts, where an object for each would not fit. */

/** Items that are made when they are asked for. */
export interface Listing<T> {
  readonly length: number;
  at(index: number): T;
}

export const listingOf = <T>(items: readonly T[]): Listing<T> => ({
  length: items.length,
  at: (index) => items[index] as T,
});

/** A listing that reads as an array. Each read of an item makes it anew. */
export function asArray<T>(listing: Listing<T>): readonly T[] {
  const indexOf = (key: string | symbol): number | undefined =>
    typeof key === 'string' && /^\d+$/.test(key) && Number(key) < listing.length ? Number(key) : undefined;
  return new Proxy([] as T[], {
    get(target, key) {
      const index = indexOf(key);
      return index !== undefined ? listing.at(index) : key === 'length' ? listing.length : Reflect.get(target, key);
    },
    has: (target, key) => indexOf(key) !== undefined || key in target,
  });
}

/** Numbers outside the heap, whose collector would otherwise keep room for half as many again. */
export class NumberList {
  length = 0;
  #values = new Float64Array(4);

  push(value: number): this {
    if (this.length === this.#values.length) {
      const larger = new Float64Array(2 * this.length);
      larger.set(this.#values);
      this.#values = larger;
    }
    this.#values[this.length++] = value;
    return this;
  }

  at(index: number): number | undefined {
    return index < this.length ? this.#values[index] : undefined;
  }

  /** Valid until the next push. */
  view(): Float64Array {
    return this.#values.subarray(0, this.length);
  }
}
