/** How the process ends. Only a command that has come to its end may say that all went well. */
import { log } from '../support/log.ts';

let meant = false;

export function exit(code: number | string | undefined = process.exitCode): never {
  meant = true;
  process.exit(code);
}

/** A server's code may call `process.exit`, or wait for what can never happen, which lets the event loop run dry. */
export function guardExitCode(): void {
  let ranDry = false;
  process.on('beforeExit', () => {
    ranDry = true;
  });
  process.on('exit', (code) => {
    if (meant) return;
    process.exitCode = 1;
    const cause = ranDry ? 'waits for a promise that nothing can settle' : `called process.exit(${code})`;
    log.error(
      `ng ended before its work was done: a server's code ${cause}. It should throw instead. What was scored is kept; go on with --resume`,
    );
  });
}
