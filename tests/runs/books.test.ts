import { execFileSync } from 'node:child_process';
import { appendFileSync, renameSync, rmSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { gymOf } from '../helpers/gym.ts';
import { folder, mock, ng, policy } from '../helpers/harness.ts';
import { evenPasses, job, pairs, rubricTasks } from '../helpers/runs.ts';

/** Runs twenty tasks, and does something when so many have been scored. */
async function meddledWith(scoredBefore, meddle) {
  const files = folder({ 'tasks.jsonl': rubricTasks(20) });
  const gym = await gymOf('configs/multichallenge.yaml', { values: policy(await mock(evenPasses)) });
  const output = files.path('out.jsonl');
  const run = (options) => gym.run(files.path('tasks.jsonl'), { output, concurrency: 1, ...options });
  const result = await run({ onProgress: ({ scored }) => scored === scoredBefore && meddle(output, files) });
  return { ...files, run, result };
}

const overwrite = (path, files) =>
  writeFileSync(path, files.text('out.jsonl').replace('"reward":1', '"reward":0'), { flag: 'r+' });

test.each(
  [
    ['removed', (path) => rmSync(path)],
    ['moved', (path) => renameSync(path, `${path}.old`)],
    ['replaced', (path) => execFileSync('sed', ['-i', '1d', path])],
    ['changed', (path) => truncateSync(path)],
    ['changed', (path) => appendFileSync(path, '{}\n')],
    ['changed', overwrite],
  ].flatMap((row) => [5, 20].map((scored) => [row[0], scored, row[1]])),
)('an output that is %s after %i of 20 rollouts stops the run', async (how, scored, meddle) => {
  const { result, json } = await meddledWith(scored, meddle);
  expect(result).toMatchObject({ status: 'stopped', reason: expect.stringMatching(`out.jsonl was .*${how}`) });
  expect(json('out_manifest.json').status).toBe('stopped');
});

test.each([
  ['in place', overwrite],
  ['by sed -i', (path) => execFileSync('sed', ['-i', 's/"reward":1/"reward":0/', path])],
])('rewards that were edited %s during the run are made again by a resume', async (_how, meddle) => {
  const { run, rows } = await meddledWith(5, meddle);
  expect((await run({ mode: 'resume' })).status).toBe('complete');
  expect(rows('out.jsonl').map(({ id, reward }) => reward + (id % 2))).toEqual(Array(20).fill(1));
});

test('what was scored into a removed output is rescued, and can be resumed', async () => {
  const { result, run, path, rows } = await meddledWith(5, (output) => rmSync(output));
  expect([result.reason, rows('out_rescued.jsonl').length]).toEqual([
    expect.stringContaining('out_rescued.jsonl'),
    result.rollouts,
  ]);
  renameSync(path('out_rescued.jsonl'), path('out.jsonl'));
  expect((await run({ mode: 'resume' })).status).toBe('complete');
  expect(new Set(pairs(rows('out.jsonl'))).size).toBe(20);
});

test.each([
  ['the link', 'out.jsonl', 'link.jsonl'],
  ['its target', 'link.jsonl', 'out.jsonl'],
])('a live output cannot be taken by way of %s', async (_name, first, second) => {
  const files = folder({ 'tasks.jsonl': rubricTasks(1) });
  const endpoint = await mock({ fault: 'hang' });
  const gym = await gymOf('configs/multichallenge.yaml', { values: policy(endpoint) });
  symlinkSync('out.jsonl', files.path('link.jsonl'));
  const run = (name) => gym.run(files.path('tasks.jsonl'), { output: files.path(name), mode: 'overwrite' });
  void run(first);
  await expect.poll(() => endpoint.requests.length).toBe(1);
  await expect(run(second)).rejects.toThrow('another run');
});

test('too few file descriptors are named as the cause', async () => {
  const run = await job(200, (request) => ({ text: evenPasses(request), delay_ms: 50 }), { max_retries: 0 });
  const { code, stdout, stderr } = await ng(run.args([]), {
    cwd: run.path(),
    prefix: ['bash', '-c', 'ulimit -n 64; exec "$@"', 'bash'],
  });
  expect([code > 0, stdout + stderr]).toEqual([true, expect.stringContaining('ulimit -n')]);
  expect(run.json('out_manifest.json').counts.scored).toBe(run.scored().length);
  expect(stderr).not.toContain('disk space');
});

test("a judge's limit holds across workers", async () => {
  let [busy, most] = [0, 0];
  const endpoint = await mock(async ({ text }) => {
    if (!text.includes('[[A=B]]')) return 'four';
    most = Math.max(most, ++busy);
    await new Promise((resolve) => setTimeout(resolve, 30));
    busy--;
    return '[[A=B]]';
  });
  const rows = Array.from({ length: 12 }, (_, id) => ({ question: `task ${id}`, expected_answer: '4' }));
  const key = 'equivalence_llm_judge.resources_servers.equivalence_llm_judge.judge_endpoint_max_concurrency';
  const gym = await gymOf('resources_servers/equivalence_llm_judge/configs/equivalence_llm_judge.yaml', {
    overrides: [`${key}=2`, 'workers=3'],
    values: policy(endpoint),
  });
  let rewards = 0;
  for await (const { reward } of gym.collect(rows)) rewards += reward;
  expect([rewards, most]).toEqual([12, 2]);
});
