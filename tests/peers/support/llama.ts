import { condaProgram, LLAMA_CPP } from '../../../bench/conda.ts';
import { ggufPath } from '../../../model_servers/embedded_model/weights.ts';
import { freeAddress } from '../../../src/support/http/listen.ts';
import { startProgram } from './program.ts';

/** A real llama-server on loopback, with the embedded model's weights under the name `small`. */
export async function startLlama(context) {
  const [program, weights] = await Promise.all([condaProgram(LLAMA_CPP, 'llama-server'), ggufPath()]);
  const free = await freeAddress();
  const flags = `--alias small -t 1 -c ${context} -np 1 --jinja --host 127.0.0.1 --port ${free.port}`.split(' ');
  const stop = await startProgram(program, ['-m', weights, ...flags], `${free.url}/health`);
  return { url: `${free.url}/v1`, stop };
}
