import { setImmediate as nextTurn } from 'node:timers/promises';
import { Failure, messageOf } from 'ng-gym';
import type { Verdict } from 'ng-gym/math';
import { builtFile } from 'ng-gym/toolkit';
import type { Piscina } from 'piscina';
import gradeAll, { type Grade, type Item, type Rules } from './grade.worker.ts';

/** The most items in one message to a thread, or in one turn of the event loop. */
const BATCH = 32;

interface Waiting {
  readonly item: Item;
  readonly settle: (outcome: Grade) => void;
}

/** Grades items in batches: on worker threads, or with none on the caller's own. */
export class Graders {
  readonly #waiting: Waiting[] = [];
  #flushing = false;

  private constructor(
    private readonly rules: Rules,
    private readonly pool?: Piscina,
  ) {}

  static async start(
    rules: Rules,
    threads: number,
    filename: string = builtFile('resources_servers/math/grade.worker.ts'),
  ): Promise<Graders> {
    if (threads === 0) return new Graders(rules);
    const { Piscina } = await import('piscina');
    // Threads start as the load calls for them, and then stay, because a warm one is several times as fast.
    const limits = { minThreads: 1, maxThreads: threads, idleTimeout: Number.POSITIVE_INFINITY };
    const pool = new Piscina({ filename, ...limits, recordTiming: false });
    // A thread that dies while idle costs no item, and the pool replaces it.
    pool.on('error', () => {});
    return new Graders(rules, pool);
  }

  /** Throws a `Failure` if the grader crashes on this item. */
  async grade(item: Item): Promise<Verdict> {
    const outcome = await new Promise<Grade>((settle) => {
      this.#waiting.push({ item, settle });
      if (!this.#flushing) void this.#flush();
    });
    if ('crash' in outcome) throw new Failure('verifier_error', `the math grader crashed: ${outcome.crash}`);
    return outcome;
  }

  async close(): Promise<void> {
    await this.pool?.destroy();
  }

  async #flush(): Promise<void> {
    this.#flushing = true;
    // Items that arrive in the same turn share a message.
    await nextTurn();
    const size = Math.min(BATCH, Math.ceil(this.#waiting.length / (this.pool?.maxThreads ?? 1)));
    while (this.#waiting.length > 0) {
      void this.#run(this.#waiting.splice(0, size));
      if (!this.pool && this.#waiting.length > 0) await nextTurn();
    }
    this.#flushing = false;
  }

  async #run(batch: readonly Waiting[]): Promise<void> {
    const job = { items: batch.map(({ item }) => item), rules: this.rules };
    try {
      const outcomes: Grade[] = this.pool ? await this.pool.run(job) : gradeAll(job);
      for (const [index, { settle }] of batch.entries()) settle(outcomes[index] as Grade);
    } catch (error) {
      // A dead thread does not say which item killed it, so each is tried again alone.
      if (batch.length > 1) for (const each of batch) void this.#run([each]);
      else batch[0]?.settle({ crash: messageOf(error) });
    }
  }
}
