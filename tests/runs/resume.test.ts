import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { cli } from '../helpers/cli.ts';
import { counterConfig, counterFiles } from '../helpers/counter.ts';
import { folder, mock, ng, startNg } from '../helpers/harness.ts';
import { evenPasses, isJudge, job, pairs, rubricTasks, taskNumber } from '../helpers/runs.ts';

const eventually = { timeout: 20_000 };
const hangFrom = (first) => (request) => (taskNumber(request) >= first ? { fault: 'hang' } : evenPasses(request));

async function expectResumeFinishes(run, tasks, ...flags) {
  run.state.reply = evenPasses;
  expect((await run.run('--resume', ...flags)).code).toBe(0);
  expect(
    run
      .scored()
      .map(({ id, reward }) => [id, reward])
      .sort((a, b) => a[0] - b[0]),
  ).toEqual(rubricTasks(tasks).map(({ id }) => [id, 1 - (id % 2)]));
  expect(run.failed()).toEqual([]);
}

test.each([
  ['SIGINT', 130],
  ['SIGTERM', 143],
  ['SIGKILL', null],
])('after %s, a resume does only what is left', async (signal, code) => {
  const run = await job(10, hangFrom(6));
  const first = run.start();
  await expect.poll(() => run.scored().length, eventually).toBe(6);
  first.child.kill(signal);
  expect((await first.done).code).toBe(code);
  run.endpoint.requests.length = 0;
  await expectResumeFinishes(run, 10);
  expect(run.endpoint.requests).toHaveLength(8);
});

test('the endpoint dies at row 50 of 100: 50 scores, no zeros, and a resume on another URL finishes', async () => {
  const run = await job(100, evenPasses, { max_retries: 1 });
  run.state.reply = async (request) => {
    if (taskNumber(request) === 50) await run.endpoint.close();
    return evenPasses(request);
  };
  const { code, stderr } = await run.run('--concurrency', '1');
  expect([code, run.scored().length]).toEqual([1, 50]);
  expect(stderr).toContain('has stopped answering');
  const again = await cli(
    ['run', 'config.yaml', '-i', 'tasks.jsonl', '-o', 'out.jsonl', '--resume', ...(await mock(evenPasses)).flags],
    { cwd: run.path() },
  );
  expect([again.code, new Set(pairs(run.scored())).size, run.failed()]).toEqual([0, 100, []]);
});

test('an answer whose judging failed is judged again, not paid for again', async () => {
  const run = await job(4, (request) => (isJudge(request) && taskNumber(request) > 1 ? 'Hmm' : evenPasses(request)));
  expect((await run.run()).code).toBe(3);
  run.endpoint.requests.length = 0;
  expect((await run.run('--resume')).code).toBe(3);
  expect(run.failed()).toMatchObject(
    Array(2).fill({ failure_kind: 'judge_failed', response: { output: [{ content: [{ text: 'An answer' }] }] } }),
  );
  await expectResumeFinishes(run, 4);
  expect(run.endpoint.requests.every(isJudge)).toBe(true);
});

test('so is one that Ctrl+C caught while it was being judged', async () => {
  const run = await job(3, (request) => (isJudge(request) ? { fault: 'hang' } : 'An answer'));
  const first = run.start();
  await expect.poll(() => run.endpoint.requests.length, eventually).toBe(6);
  first.child.kill('SIGINT');
  await first.done;
  await expectResumeFinishes(run, 3);
  expect(run.endpoint.requests.filter((request) => !isJudge(request))).toHaveLength(3);
});

test.each([1, 40])('a last line that lacks %i bytes is mended', async (lost) => {
  const run = await job(3);
  await run.run();
  run.write('out.jsonl', run.text('out.jsonl').slice(0, -lost));
  await expectResumeFinishes(run, 3, '--num-repeats', '1');
  expect(run.text('out.jsonl').endsWith('\n')).toBe(true);
});

test('when the disk takes no more, the run stops with whole lines, and a resume finishes', async () => {
  const run = await job(100);
  const limited = ['bash', '-c', 'trap "" XFSZ; ulimit -f 40; exec "$@"', 'bash'];
  const { code, stderr } = await ng(run.args(['--concurrency', '4']), { cwd: run.path(), prefix: limited });
  expect([code, stderr]).toEqual([1, expect.stringContaining('cannot write')]);
  expect(run.scored().length).toBeGreaterThan(0);
  await expectResumeFinishes(run, 100);
});

test('changed tasks or a changed reward config are refused, saying what changed', async () => {
  const run = await job(3);
  await run.run();
  const before = run.text('out.jsonl');
  const refusal = async (...flags) => {
    const { code, stderr } = await run.run('--resume', ...flags);
    expect([code, run.text('out.jsonl')]).toEqual([2, before]);
    return stderr;
  };
  expect(await refusal('multichallenge.resources_servers.multichallenge.aggregation_mode=min')).toMatch(
    /aggregation_mode was .*, and is now "min"/,
  );
  expect(await refusal('--model', 'another')).toContain('openai_model was "mock", and is now "another"');
  expect(await refusal('--limit', '2')).toContain('--limit');
  run.write('tasks.jsonl', rubricTasks(3).with(1, { prompt: 'task 9', rubric: [{ question: 'Q' }] }));
  expect(await refusal()).toMatch(/tasks in the input .* have changed.*task 1 /s);
});

test('more repeats, a higher limit, another key or other line ends are no change', async () => {
  const run = await job(3);
  await run.run('--limit', '2');
  expect((await run.run('--resume', '--model-api-key', 'another-key')).code).toBe(0);
  run.write('tasks.jsonl', run.text('tasks.jsonl').replaceAll('\n', '\r\n'));
  expect((await run.run('--resume', '--num-repeats', '2')).code).toBe(0);
  expect([pairs(run.scored()), run.endpoint.requests.length]).toEqual([['0:0', '0:1', '1:0', '1:1', '2:0', '2:1'], 12]);
});

test('two runs cannot write one output', async () => {
  const run = await job(2, hangFrom(1));
  run.start();
  await expect.poll(() => run.scored().length, eventually).toBe(1);
  for (const flag of ['--resume', '--overwrite'])
    expect(await run.run(flag)).toMatchObject({ code: 2, stderr: expect.stringContaining('another run') });
  expect(run.scored()).toHaveLength(1);
});

test('no child process outlives a kill -9', async () => {
  const files = folder({ ...counterFiles, 'config.yaml': counterConfig({ runtime: 'process' }) });
  const server = startNg(['run', 'config.yaml', '--port', '0', '--json', ...(await mock('')).flags], {
    cwd: files.path(),
  });
  const { head, servers } = await server.ready();
  const { pid } = (await (await fetch(`${head}/server_instances`)).json()).find(({ name }) => name === 'counter');
  expect(pid).not.toBe(server.child.pid);
  server.child.kill('SIGKILL');
  await expect
    .poll(
      () =>
        fetch(servers.counter).then(
          () => 'open',
          () => 'closed',
        ),
      eventually,
    )
    .toBe('closed');
  await expect.poll(() => existsSync(`/proc/${pid}/exe`), eventually).toBe(false);
});

test('a resume refuses an edited prompt file, whatever its line ends', async () => {
  const run = await job(2);
  run.write('prompt.yaml', 'user: "{prompt}"\n');
  const resume = () => run.run('--prompt-config', 'prompt.yaml', '--resume');
  expect((await resume()).code).toBe(0);
  run.write('prompt.yaml', 'user: "{prompt}"\r\n');
  expect((await resume()).code).toBe(0);
  run.write('prompt.yaml', 'user: "Briefly: {prompt}"\n');
  expect(await resume()).toMatchObject({ code: 2, stderr: expect.stringContaining('at prompt_config was edited') });
});

test("a resume warns when a server's code has changed, and refuses when its prompt file has", async () => {
  const files = folder({
    'counter/app.ts': `import './rule.ts';\n${counterFiles['counter/app.ts']}`,
    'counter/rule.ts': 'export const rule = 1;',
    'judge.txt': 'Be strict.',
    'config.yaml': counterConfig({ judge_prompt_fpath: 'judge.txt' }),
    'tasks.jsonl': [{ start: 0, goal: 0, prompt: 'Do nothing' }],
  });
  const { flags } = await mock('done');
  const resume = () =>
    cli(['run', 'config.yaml', '-i', 'tasks.jsonl', '-o', 'out.jsonl', '--resume', ...flags], { cwd: files.path() });
  await resume();
  expect(await resume()).toMatchObject({ code: 0, stderr: expect.not.stringContaining('has changed') });
  files.write('counter/rule.ts', 'export const rule = 2;');
  expect(await resume()).toMatchObject({ code: 0, stderr: expect.stringContaining('the code of counter has changed') });
  files.write('judge.txt', 'Be kind.');
  expect(await resume()).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('counter.judge_prompt_fpath was edited'),
  });
});

test('a run whose manifest has no fingerprints is resumed', async () => {
  const run = await job(2);
  await run.run('--limit', '1');
  const { fingerprints, ...older } = run.json('out_manifest.json');
  run.write('out_manifest.json', JSON.stringify(older));
  await expectResumeFinishes(run, 2);
});
