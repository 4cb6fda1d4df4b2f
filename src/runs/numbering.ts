import type { Fields } from '../contract/wire.ts';

/** As in NeMo Gym, a row keeps its `_ng_task_index`, and identical rows are one task. */
export class TaskNumberer {
  /** By agent, and then by hash. Keys of text would take twice the memory. */
  readonly #numbered = new Map<string | undefined, Map<bigint, number>>();
  readonly #taken: true[] = [];
  #next = 0;

  indexOf({ _ng_task_index: given }: Fields, agent: string | undefined, hash: string): number {
    const numbered = this.#numbered.get(agent) ?? new Map<bigint, number>();
    this.#numbered.set(agent, numbered);
    const key = BigInt(`0x${hash}`);
    let index = (given ?? '') === '' ? numbered.get(key) : Number(given);
    if (index === undefined || !Number.isSafeInteger(index) || index < 0) {
      while (this.#taken[this.#next]) this.#next++;
      index = this.#next;
      numbered.set(key, index);
    }
    this.#taken[index] = true;
    return index;
  }
}
