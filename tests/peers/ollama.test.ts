// A real Ollama, with the embedded model's weights.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { condaProgram } from '../../bench/conda.ts';
import { ggufPath } from '../../model_servers/embedded_model/weights.ts';
import { diagnoseEndpoint } from '../../src/cli/doctor/endpoint.ts';
import { answerOf } from '../../src/contract/items.ts';
import { freeAddress } from '../../src/support/http/listen.ts';
import { afterCall, modelAt, warnings } from '../helpers/models.ts';
import { startProgram } from './support/program.ts';

const home = mkdtempSync(join(tmpdir(), 'ng-ollama-'));
let url;
let stop;
beforeAll(async () => {
  const [program, weights] = await Promise.all([condaProgram('ollama=0.24.0=cpu*', 'ollama'), ggufPath()]);
  const free = await freeAddress();
  const env = { PATH: process.env.PATH, HOME: home, OLLAMA_HOST: free.url, OLLAMA_NO_CLOUD: '1' };
  stop = await startProgram(program, ['serve'], free.url, { env });
  writeFileSync(join(home, 'Modelfile'), `FROM ${weights}\nPARAMETER num_ctx 1024\nPARAMETER num_thread 1\n`);
  await promisify(execFile)(program, ['create', 'small'], { cwd: home, env });
  url = `${free.url}/v1`;
});
afterAll(async () => {
  await stop?.();
  rmSync(home, { recursive: true, force: true });
});

describe.each([
  ['responses', false],
  ['responses', true],
  ['chat', false],
  ['chat', true],
])('on %s (stream: %s)', (api, stream) => {
  const model = (openai_model = 'small') => modelAt(url, { openai_model, api, stream });

  test('a reply that ended is told from one that was cut off', async () => {
    const ask = await model();
    const whole = await ask({ input: 'What is the capital of France?', max_output_tokens: 200, temperature: 0 });
    expect([whole.status, answerOf(whole)]).toEqual(['completed', expect.stringContaining('Paris')]);
    const cut = await ask({ input: 'Write a long story.', max_output_tokens: 8, temperature: 0 });
    expect([cut.status, cut.usage.output_tokens]).toEqual(['incomplete', 8]);
  });

  test("the conversation goes on after the policy's broken tool arguments", async () => {
    const warned = warnings();
    const input = afterCall([{ type: 'function_call', call_id: 'c', name: 'f', arguments: '{"a":' }]);
    expect((await (await model())({ input, max_output_tokens: 4 })).usage.output_tokens).toBeGreaterThan(0);
    expect(warned()).toContain('refuses tool arguments');
  });

  test('a model that it lacks stops the run', async () => {
    await expect((await model('absent'))()).rejects.toMatchObject({
      fatal: true,
      message: expect.stringContaining('model is unknown'),
    });
  });
});

test('a prompt that it cuts to fit its context is warned of', async () => {
  const warned = warnings();
  await (await modelAt(url, { openai_model: 'small' }))({ input: 'one two three '.repeat(1500), max_output_tokens: 1 });
  expect(warned()).toContain('its context may be too short');
});

test('doctor recognises it', async () => {
  const { checks } = await diagnoseEndpoint('m', url, { model: 'small' });
  expect(checks.filter(({ status }) => status === 'fail')).toEqual([]);
  expect(checks.find(({ name }) => name === 'provider').detail).toBe('ollama');
});
