/** Work that nobody may be waiting for, and that a shutdown should let finish. */
export class Pending {
  readonly #work = new Set<Promise<unknown>>();

  track<T>(work: Promise<T>): Promise<T> {
    const forget = (): boolean => this.#work.delete(work);
    this.#work.add(work);
    work.then(forget, forget);
    return work;
  }

  /** Waits until none is left, work that is added meanwhile included. False if the time ran out first. */
  async drain(ms: number = Number.POSITIVE_INFINITY): Promise<boolean> {
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<false>((resolve) => {
      if (Number.isFinite(ms)) timer = setTimeout(resolve, ms, false);
    });
    while (this.#work.size > 0) if (!(await Promise.race([Promise.allSettled(this.#work), late]))) return false;
    clearTimeout(timer);
    return true;
  }
}
