import { messageOf } from '../contract/failure.ts';
import { log } from './log.ts';

/** Deals with errors in a user's server that no rollout catches. Node's own report of them could show a key. */
export function watchForStrayErrors(exit: () => never): void {
  // One stray promise must not end a night's run.
  process.on('unhandledRejection', (reason) =>
    log.warnOnce(`a promise was rejected with no handler: ${messageOf(reason)}`),
  );
  // After this no state can be trusted to give a right reward.
  process.on('uncaughtException', (error) => {
    log.error(`an exception was thrown outside any rollout: ${messageOf(error)}. --log-level debug shows where`);
    log.debug(String(error?.stack));
    exit();
  });
}
