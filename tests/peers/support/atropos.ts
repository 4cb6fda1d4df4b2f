import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { pythonEnvironment } from '../../../src/support/python-environment.ts';

export const TOKENIZER = 'HuggingFaceTB/SmolLM2-135M-Instruct';

/** Atropos brings `transformers` too, and no torch. */
export const atroposPython = () =>
  pythonEnvironment({ name: 'atropos', python: '3.13', requirements: ['atroposlib==0.4.0'] });

/** Runs a script with a JSON value on its standard input, and parses the last line that it prints. */
export async function askPython(python, script, input) {
  const running = promisify(execFile)(python, ['-c', script], { maxBuffer: 1 << 28 });
  running.child.stdin.end(JSON.stringify(input));
  return JSON.parse((await running).stdout.trim().split('\n').at(-1));
}
