import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

/** Starts a server, waits until `readyUrl` answers, and gives the function that ends it and its children. */
export async function startProgram(program, args, readyUrl, options = {}) {
  const child = spawn(program, args, { ...options, stdio: ['ignore', 'ignore', 'pipe'], detached: true });
  const ended = once(child, 'exit');
  let said = '';
  child.stderr.on('data', (text) => (said = (said + text).slice(-2000)));
  while (!(await fetch(readyUrl).catch(() => undefined))?.ok) {
    if (child.exitCode !== null || child.signalCode) throw new Error(`${program} ended while starting:\n${said}`);
    await sleep(200);
  }
  return async () => {
    process.kill(-child.pid, 'SIGKILL');
    await ended;
  };
}
