import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { condaProgram } from '../../../bench/conda.ts';
import { ggufPath } from '../../../model_servers/embedded_model/weights.ts';
import { freeAddress } from '../../../src/support/http/listen.ts';

const BUILD = '9222';

/** A real llama-server on loopback, with the embedded model's weights under the name `small`. */
export async function startLlama(context) {
  const [program, weights] = await Promise.all([condaProgram(`llama.cpp=${BUILD}`, 'llama-server'), ggufPath()]);
  const free = await freeAddress();
  const flags = `--alias small -t 1 -c ${context} -np 1 --jinja --host 127.0.0.1 --port ${free.port}`.split(' ');
  const child = spawn(program, ['-m', weights, ...flags], { stdio: 'ignore' });
  const ended = once(child, 'exit');
  while (!(await fetch(`${free.url}/health`).catch(() => undefined))?.ok) {
    if (child.exitCode !== null || child.signalCode) throw new Error('llama-server ended while starting');
    await sleep(200);
  }
  const stop = async () => {
    child.kill('SIGKILL');
    await ended;
  };
  return { url: `${free.url}/v1`, stop };
}
