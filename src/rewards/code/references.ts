import { createHash } from 'node:crypto';
import { BadRow } from '../../contract/failure.ts';
import { stringifyJson } from '../../contract/json.ts';
import { sharedController } from '../../support/abort.ts';
import type { TestReport } from './report.ts';

/** Runs each task's own reference once, and remembers how that went. */
export class References {
  readonly #tried = new Map<string, Promise<void>>();
  /** Many rollouts may wait on one trial, so none of them may cancel it. Closing the sandboxes does. */
  readonly #signal = sharedController().signal;

  /** Throws `BadRow` if the reference fails. `identity` is all that the trial depends on. */
  demand(identity: unknown, trial: (signal: AbortSignal) => Promise<TestReport | undefined>): Promise<void> {
    const key = createHash('sha1').update(stringifyJson(identity)).digest('base64');
    const tried = this.#tried.get(key) ?? this.#try(trial);
    this.#tried.set(key, tried);
    return tried.catch((error) => {
      if (!(error instanceof BadRow)) this.#tried.delete(key);
      throw error;
    });
  }

  async #try(trial: (signal: AbortSignal) => Promise<TestReport | undefined>): Promise<void> {
    const failed = (await trial(this.#signal))?.failed;
    if (!failed) return;
    const { index, message, test, input } = failed;
    const which = test ?? (input && `input ${input}`);
    throw new BadRow(
      `its own reference fails test ${index + 1}${which ? ` (${which.replace(/\s+/g, ' ')})` : ''}: ${message.replace(/\s+/g, ' ')}; mend the reference or the test`,
    );
  }
}
