import type { Runtime } from '../runtime.ts';

const GRACE_MS = 2000;

/** Ends a child process whose parent is gone, whether or not its servers stop in time. */
export function exitAsOrphan(runtime: Runtime | undefined): void {
  setTimeout(() => process.exit(0), GRACE_MS);
  void Promise.resolve(runtime?.close()).finally(() => process.exit(0));
}
