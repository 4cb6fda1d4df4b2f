import { spawn } from 'node:child_process';
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { freeAddress } from '../../src/support/http/listen.ts';
import { folder, mock, post, startNg } from '../helpers/harness.ts';
import { anyMove, halfRight, SUMS, trainedText } from '../trainers/support.ts';
import { atroposPython, TOKENIZER } from './support/atropos.ts';

const until = (check) => vi.waitFor(check, { timeout: 90_000, interval: 100 });
const BATCH = 4;

/** The real `run-api`, with a trainer registered. */
async function runApi(port) {
  const child = spawn(join(dirname(await atroposPython()), 'run-api'), ['--host', '127.0.0.1', '--port', `${port}`], {
    stdio: 'ignore',
  });
  const ended = new Promise((resolve) => child.on('close', resolve));
  const stop = () => child.kill('SIGKILL') && ended;
  onTestFinished(stop);
  const url = `http://127.0.0.1:${port}`;
  const get = async (route) => (await fetch(url + route)).json();
  await until(() => get('/status'));
  const run = { wandb_group: 'g', wandb_project: 'p', batch_size: BATCH, max_token_len: 50_000, checkpoint_dir: '' };
  const steps = { save_checkpoint_interval: -1, starting_step: 0, num_steps: 100 };
  await post(`${url}/register`, { ...run, ...steps }, { 'content-type': 'application/json' });
  expect(await get('/batch')).toEqual({ batch: null });
  return { get, stop, batch: () => until(async () => (await get('/batch')).batch.map((group) => group)) };
}

async function serve(config, reply, flags) {
  const free = await freeAddress();
  const [api, model] = [await runApi(free.port), await mock(reply)];
  const args = `atropos serve configs/${config}.yaml --env.rollout_server_url ${free.url} --env.group_size 2 ${flags}`;
  const run = startNg([...args.split(' '), ...model.flags], { cwd: folder({ 'sums.jsonl': SUMS }).path() });
  return { api, model, run, port: free.port };
}

function expectWhole(batch) {
  expect(batch.map(({ tokens }) => tokens.length)).toEqual([2, 2]);
  for (const { tokens, masks, scores, env_id } of batch) {
    expect([new Set(scores).size, env_id]).toEqual([2, 0]);
    expect(masks).toEqual(tokens.map((ids, row) => ids.map((id, at) => (masks[row][at] === -100 ? -100 : id))));
  }
}

test('math: whole batches, a pause while the trainer stalls, and more after it restarts', async () => {
  const flags = '--openai.server_type vllm -i sums.jsonl --env.max_num_workers 1';
  const { api, model, run, port } = await serve('math', halfRight, flags);
  await until(() => expect(run.output.stderr).toContain('Paused'));
  await delay(1000);
  expect([(await api.get('/status')).queue_size, model.requests.length]).toEqual([6, 12]);
  const batch = await api.batch();
  expectWhole(batch);
  const { masks, scores, inference_logprobs } = batch[0];
  expect(masks.map(trainedText)).toEqual(scores.map((score) => `It is \\boxed{${score ? 4 : 5}}\n`));
  expect(inference_logprobs[0].map((value) => value === 1)).toEqual(masks[0].map((id) => id === -100));
  await until(() => expect(model.requests.length).toBe(24));

  await api.stop();
  expectWhole(await (await runApi(port)).batch());
});

test('multichallenge: whole batches, from a tokenizer', async () => {
  const reply = ({ text }, count) => {
    if (text.includes('[[YES]]')) return text.includes('Kind answer') ? '[[YES]]' : '[[NO]]';
    return count % 2 ? 'Kind answer' : 'Curt answer';
  };
  const { api } = await serve('multichallenge', reply, `--retokenize --env.tokenizer_name ${TOKENIZER}`);
  const batch = await api.batch();
  expectWhole(batch);
  expect(batch[0].inference_logprobs).toBeNull();
});

test('rubiks_cube: whole batches, of a group a turn', async () => {
  const { api } = await serve('rubiks_cube', anyMove, '--openai.server_type vllm --env.max_steps 4');
  const batch = await api.batch();
  expectWhole(batch);
  for (const text of batch.flatMap(({ masks }) => masks.map(trainedText))) {
    expect(text).toMatch(/^Hm+\.<tool_call>[^<]*<\/tool_call>\n$/);
  }
});
