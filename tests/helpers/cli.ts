import { vi } from 'vitest';
import { runCommand } from '../../src/cli/program.ts';
import { configureLog, log } from '../../src/support/log.ts';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];
let last = Promise.resolve();

async function runHere(args, { cwd = process.cwd(), env = {} } = {}) {
  const output = { stdout: '', stderr: '' };
  const [home, variables, threads, warned] = [process.cwd(), { ...process.env }, [], new Set()];
  const listeners = SIGNALS.map((name) => process.listeners(name));
  const onThread = (thread) => threads.push(thread);
  const spies = [
    ...['stdout', 'stderr'].map((name) =>
      vi.spyOn(process[name], 'write').mockImplementation((text) => {
        output[name] += text;
        return true;
      }),
    ),
    vi.spyOn(log, 'warnOnce').mockImplementation((text) => warned.has(text) || (warned.add(text) && log.warn(text))),
  ];
  process.chdir(cwd);
  Object.assign(process.on('worker', onThread).env, env);
  try {
    await runCommand(args);
    return { code: process.exitCode ?? 0, ...output };
  } finally {
    // What the end of a process would undo.
    process.exitCode = undefined;
    process.off('worker', onThread).chdir(home);
    for (const name of Object.keys(env)) delete process.env[name];
    Object.assign(process.env, variables);
    for (const spy of spies) spy.mockRestore();
    SIGNALS.forEach((name, at) => {
      for (const added of process.listeners(name).slice(listeners[at].length)) process.off(name, added);
    });
    await Promise.all([configureLog('silent', 'text'), ...threads.map((thread) => thread.terminate())]);
  }
}

/**
 * Runs a command in this process, which spares a start, and gives its exit code and output. Calls take turns.
 * Signals, limits, secrets and whatever else belongs to a process are tested with `ng` or `startNg`.
 */
export function cli(args, options) {
  const result = last.then(() => runHere(args, options));
  last = result.catch(() => {});
  return result;
}
