import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../support/paths.ts';
import type { Launch } from './providers.ts';

/** The sandbox cannot see our files, so the modules arrive on its standard input. */
const BOOT = `import sys
del sys.path[0]
import json
given = json.loads(open(0, "rb", closefd=False).readline())
for name, source in given.pop("sources").items():
    sys.modules[name] = type(sys)(name)
    exec(compile(source, name, "exec"), vars(sys.modules[name]))
sys.modules[name].main(given)`;

/** Starts a sandbox's Python on some modules of `python/`, in the order of their imports. The last one's `main` runs. */
export function bootPython(
  { command: [program = '', ...args], options, settings }: Omit<Launch, 'startS'>,
  modules: readonly string[],
): ChildProcessWithoutNullStreams {
  // Detached, so that Ctrl+C does not reach a program and pass for its own fault.
  const child = spawn(program, [...args, '-s', '-B', '-X', 'utf8', '-c', BOOT], { ...options, detached: true });
  const sources = modules.map((name) => [
    `ng_${name}`,
    readFileSync(join(PACKAGE_ROOT, 'src/sandbox/python', `${name}.py`), 'utf8'),
  ]);
  child.stdin.on('error', () => {});
  child.stdin.write(`${JSON.stringify({ ...settings, sources: Object.fromEntries(sources) })}\n`);
  return child;
}
