import { readdirSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { readArguments } from '../../src/trainers/atropos/flags.ts';
import { cli } from '../helpers/cli.ts';
import { folder, mock, startNg } from '../helpers/harness.ts';
import { rankedConfig } from '../helpers/hooks.ts';
import { anyMove, halfRight, SUMS, tinyTokenizer, trainedText, trajectoryApi } from './support.ts';

const KEY = 'sk-never-in-a-file-123456';
const until = (check) => vi.waitFor(check, { timeout: 30_000, interval: 25 });
const words = (text) => text.split(' ').filter(Boolean);
const argsFor = (mode, config, { url }, rest) =>
  words(
    `atropos ${mode} configs/${config}.yaml --openai.base_url ${url} --openai.model_name=m --openai.api_key ${KEY} ${rest}`,
  );
const ENGINE = '--openai.server_type vllm';

test("flags take Atropos's forms, and beat its YAML", () => {
  const yaml = { env: { group_size: 2, total_steps: 9 }, openai: [{ base_url: 'a' }, { base_url: 'b' }], slurm: false };
  const file = folder({ 'run.yaml': yaml }).path('run.yaml');
  const flags = '--env.group-size=8 --env.use_wandb c.yaml --env.include_messages False --env.max_num_workers -1';
  const { args, env, openai } = readArguments([file, ...words(`${flags} --env.wandb_name None --slurm False a=1`)]);
  expect(args).toEqual(['c.yaml', 'a=1']);
  expect(env).toMatchObject({ group_size: 8, total_steps: 9, use_wandb: true, include_messages: false });
  expect([env.wandb_name, openai.base_url]).toEqual([undefined, ['a', 'b']]);
});

test.each([
  ['process', '--env.group_sise 4', 'did you mean --env.group_size'],
  ['process', '--openai.model m', '--openai.model is not a known setting'],
  ['process', '--env.group_size four', '--env.group_size must be integer'],
  ['process', '--env.tokenizer_name ./nowhere', 'the tokenizer "./nowhere" cannot be loaded'],
  ['process', '', '--env.tokenizer_name'],
  ['evaluate', '--env.vf_env_name x', 'configs/verifiers.yaml'],
  ['serve', '--env.batch_size 4 --env.group_size 3', 'group_size 3 does not divide'],
  ['serve', '--env.rollout_server_url nowhere', '--retokenize'],
])('%s %s is refused', async (mode, flags, message) => {
  const { code, stderr } = await cli(argsFor(mode, 'math', await mock('4'), flags), { cwd: folder().path() });
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});

test('the embedded model is never the default', async () => {
  const { code, stderr } = await cli(['atropos', 'evaluate', 'configs/math.yaml'], { cwd: folder().path() });
  expect([code, stderr]).toEqual([2, expect.stringContaining('--model-url')]);
});

test('process writes whole groups, replays a failed episode, and overwrites nothing', async () => {
  const policy = await mock((_, count) => (count === 2 ? { fault: 400 } : `<b>${KEY} \\boxed{4}`));
  const files = folder({ 'tasks.jsonl': SUMS, 'data/math.jsonl': 'mine' });
  const flags = `-i tasks.jsonl --env.total_steps 3 --env.tokenizer_name ${tinyTokenizer()} --metrics-file m.jsonl`;
  const { code, stderr } = await cli(argsFor('process', 'math', policy, flags), { cwd: files.path() });
  expect([code, stderr]).toEqual([0, 'tasks.jsonl: prompt from "question"; gold from "expected_answer"\n']);
  const groups = files.rows('data/math_1.jsonl');
  expect(groups.map(({ scores }) => scores)).toEqual(Array(3).fill([1, 1, 1, 1]));
  expect(Object.keys(groups[0])).toEqual(['tokens', 'masks', 'scores', 'messages']);
  expect(policy.requests[0].body.max_output_tokens).toBe(2048);
  expect(files.text('data/math_1.html')).toContain('&lt;b>');
  expect(files.text('data/math.jsonl')).toBe('mine');
  expect(['data/math_1.jsonl', 'data/math_1.html', 'm.jsonl'].map(files.text).join()).not.toContain(KEY);
  const [{ metrics, tables }] = files.rows('m.jsonl');
  expect(metrics).toMatchObject({ 'train/percent_correct': 1, 'train/failed_episodes': 1 });
  expect(tables['train/rollouts'].rows).toHaveLength(3);
});

test('process gives the cube a group a turn, which ends at the reply', async () => {
  const files = folder();
  const flags = `${ENGINE} --env.total_steps 3 --env.group_size 3 --env.max_steps 3 --env.scramble_moves 9`;
  const { code, stderr } = await cli(argsFor('process', 'rubiks_cube', await mock(anyMove), flags), {
    cwd: files.path(),
  });
  expect([code, stderr]).toEqual([0, expect.stringMatching(/^warning: a scramble is longer than max_steps.*\n$/)]);
  const groups = files.rows('data/rubiks_cube.jsonl');
  expect(groups.map(({ messages }) => messages[0].filter(({ role }) => role === 'assistant').length)).toEqual([
    1, 2, 3,
  ]);
  for (const { masks, messages, parsed_actions, seed } of groups) {
    expect(masks.map(trainedText)).toEqual(messages.map((chat) => `${chat.at(-1).content}\n`));
    expect([parsed_actions.length, typeof seed]).toEqual([3, 'number']);
  }
});

test('evaluate writes its three files, with failures apart and no key', async () => {
  const policy = await mock(({ text }) => (text.includes('bad') ? { fault: 400 } : '\\boxed{4}'));
  const rows = [...SUMS, { question: '5?', expected_answer: '5' }, { question: 'bad', expected_answer: '4' }];
  const files = folder({ 'tasks.jsonl': rows });
  const args = argsFor('evaluate', 'math', policy, '-i tasks.jsonl --env.data_dir_to_save_evals out');
  expect((await cli(args, { cwd: files.path() })).code).toBe(3);
  const { config_general, results } = files.json('out/metrics.json');
  expect(results.all).toMatchObject({ 'eval/percent_correct': 0.5, 'eval/failed_episodes': 1 });
  expect([config_general.model_name, results['atropos|math_eval|0']]).toEqual(['m', results.all]);
  expect(
    files
      .rows('out/samples.jsonl')
      .map(({ score }) => score)
      .sort(),
  ).toEqual([0, 1, undefined]);
  expect(
    readdirSync(files.path('out'))
      .map((name) => files.text(`out/${name}`))
      .join(),
  ).not.toContain(KEY);
});

test("evaluate samples one reply a turn of the cube's best-of-G agent", async () => {
  const policy = await mock(anyMove);
  const args = argsFor('evaluate', 'rubiks_cube_best_of_g', policy, '--env.eval_episodes 2 --env.max_steps 2 --json');
  const { metrics } = JSON.parse((await cli(args, { cwd: folder().path() })).stdout);
  expect(metrics).toMatchObject({ 'eval/solve_rate': 0, 'eval/percent_correct': 0, 'eval/num_completed_episodes': 2 });
  expect(policy.requests).toHaveLength(4);
});

async function serving(reply, settings, flags = '') {
  const files = folder({ 'tasks.jsonl': SUMS });
  const [api, policy] = [await trajectoryApi({ checkpoint_dir: files.path(), ...settings }), await mock(reply)];
  const common = `${ENGINE} -i tasks.jsonl --env.group_size 2 --env.max_num_workers 1 --metrics-file m.jsonl --json`;
  const args = argsFor('serve', 'math', policy, `${common} --env.rollout_server_url ${api.url} ${flags}`);
  return { api, policy, files, run: startNg(args, { cwd: files.path() }) };
}

test('serve waits for the trainer, pauses, evaluates, saves, outlasts a restart, and stops', async () => {
  const flags = '--env.total_steps 9 --env.steps_per_eval 2 --eval-input tasks.jsonl';
  const { api, policy, files, run } = await serving(halfRight, { started: false }, flags);
  await until(() => expect(run.output.stdout).toContain('waiting'));
  api.started = true;
  await until(() => expect(run.output.stdout).toContain('paused'));
  await delay(300);
  expect([api.queue.length, policy.requests.length]).toEqual([6, 12]);
  const { env_id, scores, masks, inference_logprobs } = api.queue[0];
  expect([env_id, scores.toSorted()]).toEqual([0, [0, 1]]);
  expect(inference_logprobs[0].map((value) => value === 1)).toEqual(masks[0].map((id) => id === -100));

  Object.assign(api, { step: 3, queue: [] });
  await until(() => expect([api.queue.length, run.output.stdout.includes('evaluated')]).toEqual([6, true]));
  expect(files.json('env_checkpoints/math_0/step-2.json')).toEqual({ step: 2, tasks_taken: 6 });
  const [train, evaluation] = files.rows('m.jsonl');
  expect(train).toMatchObject({ step: 3, metrics: { 'math_0_train/percent_correct': 0.5 } });
  expect(evaluation.metrics).toHaveProperty(['eval/math/effective/policy/pass@1']);

  Object.assign(api, { started: false, envs: [], queue: [] });
  await until(() => expect(run.output.stdout).toContain('unreachable'));
  Object.assign(api, { started: true, step: 8 });
  const { code, stderr } = await run.done;
  expect([code, api.queue.length, api.early, api.disconnected]).toEqual([0, 4, 0, true]);
  expect(stderr).toContain('checkpoint of step 2');
});

test.each([
  ['equal_scores', '\\boxed{4}', {}],
  ['too_long', halfRight, { max_token_len: 20 }],
  ['failed', (_, count) => (count % 4 === 1 ? '\\boxed{4}' : { fault: 400 }), {}],
])('serve sends no group that is %s', async (reason, reply, settings) => {
  const { api, policy, run } = await serving(reply, settings);
  await until(() => expect(policy.requests.length).toBeGreaterThan(8));
  run.child.kill('SIGTERM');
  const { code, stdout } = await run.done;
  expect([code, api.queue]).toEqual([143, []]);
  expect(Object.keys(JSON.parse(stdout.trim().split('\n').at(-1)).dropped)).toEqual([reason]);
});

test("serve refuses a trainer's batch size that the group size does not divide", async () => {
  const { api, run } = await serving(halfRight, { batch_size: 5 });
  const { code, stderr } = await run.done;
  expect([code, api.envs, stderr]).toEqual([2, [], expect.stringContaining("the trainer's batch_size is 5")]);
});

test('a server that scores whole groups is given them, in training and in evaluation', async () => {
  const files = folder({ 'config.yaml': rankedConfig(), 'tasks.jsonl': [{ prompt: 'a' }] });
  const run = async (mode, flags) => {
    const model = await mock((_request, count) => (count === 2 ? { fault: 400 } : String(count ** 2)));
    const args = argsFor(mode, 'math', model, `-i tasks.jsonl --env.group_size 3 ${flags}`).with(2, 'config.yaml');
    expect((await cli(args, { cwd: files.path() })).code).toBe(0);
  };
  await run('process', `${ENGINE} --env.total_steps 1 --env.data_path_to_save_groups groups.jsonl`);
  await run('evaluate', '--env.data_dir_to_save_evals evals');
  const scores = [files.rows('groups.jsonl')[0].scores, files.rows('evals/samples.jsonl').map(({ score }) => score)];
  const expected = [1, 9, 16].map((worth) => worth - 26 / 3);
  expect(scores.map((each) => each.toSorted((a, b) => a - b))).toEqual([expected, expected]);
});
