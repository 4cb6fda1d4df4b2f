let ending: Promise<void> | undefined;

/**
 * Resolves once this turn of the event loop has read all its sockets. Work that waits for it goes on together, a step
 * at a time, so each step's code is in the processor's cache for all but the first. Taking each message through every
 * step alone, with the kernel's code in between, costs about a sixth more CPU.
 */
export function endOfTurn(): Promise<void> {
  ending ??= new Promise((resolve) => {
    setImmediate(() => {
      ending = undefined;
      resolve();
    });
  });
  return ending;
}
