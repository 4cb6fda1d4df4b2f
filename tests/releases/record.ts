/**
 * Records what a release promises: `npx jiti tests/releases/record.ts BUILT_CHECKOUT COMMIT`, as a user who may listen
 * on port 1. Everything in the new folder is written by that release's own commands.
 */
import { once } from 'node:events';
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { startMock } from '../../src/models/mock/server.ts';
import { CACHED_JUDGE_URL, isJudge, JOBS, reply } from './jobs.ts';
import { ngAt, startAt, surfaceOf } from './surface.ts';

const [root, commit] = [realpathSync(process.argv[2]), process.argv[3]];
const work = mkdtempSync(join(tmpdir(), 'ng-release-'));
let answer = reply;
const endpoint = await startMock({ port: Number(new URL(CACHED_JUDGE_URL).port), reply: (request) => answer(request) });
const model = ['--model-url', endpoint.url, '--model', 'mock'];

// Half of each run: the second rollout's last call fails, and the run is stopped in its fourth by a refused key.
for (const [name, rows] of Object.entries(JOBS)) {
  writeFileSync(join(work, `${name}_tasks.jsonl`), rows.map((row) => `${JSON.stringify(row)}\n`).join(''));
  let rollout = 0;
  answer = (request) => {
    if (request.turn === 1 && !isJudge(request)) rollout++;
    if (rollout === 2 && isJudge(request) === (name === 'multichallenge')) return { fault: 400 };
    return rollout === 4 ? { fault: 401 } : reply(request);
  };
  const flags = ['-i', `${name}_tasks.jsonl`, '-o', `${name}.jsonl`, '--num-repeats', '2', '--concurrency', '1'];
  const steps = name === 'rubiks_cube' ? ['rubiks_cube.resources_servers.rubiks_cube.max_steps=1'] : [];
  await ngAt(root, ['run', `configs/${name}.yaml`, ...steps, ...flags, ...model], work).catch((error) => {
    if (error.code !== 1) throw error;
  });
}

answer = (request) => (isJudge(request) ? '[[YES]]' : reply(request));
const cached = ['-i', 'multichallenge.jsonl', '-o', join(work, 'scratch/again.jsonl'), '--judge-cache', 'judge-cache'];
await ngAt(root, ['reverify', 'configs/multichallenge.yaml', ...cached, ...model], work).catch(() => {});

const viewer = await startAt(root, ['view', 'multichallenge.jsonl', '--port', '0'], work);
const api = `${viewer.ready.url.replace(/\/$/, '')}/api/runs`;
const [{ id }] = await (await fetch(api)).json();
const { answer_hash } = await (await fetch(`${api}/${id}/rollouts/0:0`)).json();
const body = JSON.stringify({ item: 0, label: 'NO', answer_hash });
await fetch(`${api}/${id}/rollouts/0:0/labels`, {
  method: 'POST',
  headers: { 'content-type': 'application/json' },
  body,
});
viewer.child.kill();

// A trainer that is at step 2 once it has a group.
let [step, count] = [0, 0];
const trainer = createServer((request, response) => {
  if (request.url === '/scored_data') step = 2;
  const registration = {
    env_id: 0,
    wandb_name: 'math_0',
    starting_step: 0,
    checkpoint_dir: work,
    checkpoint_interval: 2,
  };
  const state = {
    current_step: step,
    queue_size: step * 50,
    batch_size: 2,
    max_token_len: 9999,
    group: 'g',
    project: 'p',
  };
  response.end(JSON.stringify({ status: 'success', ...registration, ...state }));
}).listen(0, '127.0.0.1');
await once(trainer, 'listening');
answer = () => `\\boxed{${4 + (count++ % 2)}}`;
const atropos = `atropos serve configs/math.yaml -i math_tasks.jsonl --env.group_size 2 --env.max_num_workers 1 --env.steps_per_eval 0 --metrics-file scratch/m.jsonl --openai.server_type vllm --env.rollout_server_url http://127.0.0.1:${trainer.address().port}`;
const environment = await startAt(root, [...atropos.split(' '), ...model], work);
while (!readdirSync(work).includes('env_checkpoints')) await delay(100);
environment.child.kill();
await once(environment.child, 'exit');

writeFileSync(join(work, 'surface.txt'), `${(await surfaceOf(root, endpoint.url)).join('\n')}\n`);
rmSync(join(work, 'scratch'), { recursive: true });
for (const file of readdirSync(work).filter((name) => /\.jsonl?$/.test(name))) {
  const text = readFileSync(join(work, file), 'utf8');
  writeFileSync(join(work, file), text.replaceAll(root, '/opt/ng-gym').replaceAll(work, '/data'));
}
const folder = fileURLToPath(new URL(`../fixtures/releases/${commit}`, import.meta.url));
mkdirSync(folder, { recursive: true });
cpSync(work, folder, { recursive: true });
rmSync(work, { recursive: true });
process.exit();
