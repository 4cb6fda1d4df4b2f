import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { progressLine } from '../../src/cli/progress.ts';
import { cli } from '../helpers/cli.ts';
import { calling, counterConfig, counterFiles, counterTask, playScript } from '../helpers/counter.ts';
import { agentBlock, folder, mock, post, startNg } from '../helpers/harness.ts';
import { evenPasses, isJudge, job, pairs, rubricTasks, taskNumber } from '../helpers/runs.ts';

const KEY = 'sk-test-0123456789abcdef0123';

describe('a clean run', () => {
  test('writes its files and its report', async () => {
    const run = await job(rubricTasks(5).map((task) => ({ ...task, axis: task.id < 3 ? 'A' : 'B' })));
    const { code, stdout } = await run.run('--num-repeats', '2', '--limit', '4', '--model-api-key', KEY);
    expect(code).toBe(0);
    expect(pairs(run.scored())).toEqual(['0:0', '0:1', '1:0', '1:1', '2:0', '2:1', '3:0', '3:1']);
    for (const row of run.scored())
      expect(row).toMatchObject({ id: row._ng_task_index, reward: 1 - (row.id % 2), mask_sample: false });
    expect(run.failed()).toEqual([]);
    expect(run.json('out_aggregate_metrics.json')).toMatchObject([
      {
        agent_ref: { name: 'multichallenge_simple_agent' },
        key_metrics: { 'mean/reward': 0.5 },
        agent_metrics: { num_repeats: 2 },
      },
    ]);
    expect(run.json('out_manifest.json')).toMatchObject({
      format_version: 1,
      status: 'complete',
      counts: { scored: 8, failed: 0 },
      models: { policy_model: { model: 'mock' } },
      input: { rows: 4 },
    });
    expect(run.text('out_manifest.json')).not.toContain(KEY);
    expect(run.endpoint.requests[0].headers.authorization).toBe(`Bearer ${KEY}`);
    expect(stdout).toMatch(/Mean reward 0\.500 .*95%.*\bA +0\.667.*\bB +0\.000.*policy_model .* 16 calls/s);
    expect(readdirSync(run.path()).filter((name) => name.startsWith('out'))).toHaveLength(4);
  });

  test('under --json prints JSON alone, logs rollout ids, and keeps to the concurrency', async () => {
    let [busy, most] = [0, 0];
    const run = await job(12, async (request) => {
      most = Math.max(most, ++busy);
      await new Promise((resolve) => setTimeout(resolve, 30));
      busy--;
      return evenPasses(request);
    });
    const { stdout, stderr } = await run.run(
      '--json',
      '--concurrency',
      '3',
      '--log-level',
      'debug',
      '--log-format',
      'json',
    );
    expect(JSON.parse(stdout)).toMatchObject({ event: 'done', rollouts: 12, tasks: 12, failures: 0, mean_reward: 0.5 });
    expect(JSON.parse(stdout).stderr).toBeCloseTo(Math.sqrt(3 / 11 / 12), 12);
    expect(
      stderr
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toContainEqual(expect.objectContaining({ rollout_id: '4:0', reward: 1 }));
    expect(most).toBe(3);
  });

  test('identical rows are one task, a given index is kept, and a 64-bit id stays exact', async () => {
    const line = (rest) => `{"prompt":"task 2","rubric":[{"question":"Q"}]${rest}}\n`;
    const run = await job(line('') + line('') + line(',"_ng_task_index":7,"id":9007199254740993'));
    await run.run();
    expect(pairs(run.scored())).toEqual(['0:0', '0:1', '7:0']);
    expect(run.text('out.jsonl')).toContain('"id":9007199254740993');
  });

  test('a shipped config runs from any folder, with an external judge, into a new file', async () => {
    const [policy, judge, { path }] = [await mock('An answer'), await mock('[[YES]]'), folder()];
    const keys = [`+judge_base_url=${judge.url}`, '++judge_model_name=judge'];
    const { code } = await cli(
      ['run', 'configs/multichallenge_external_judge.yaml', ...keys, '--input', 'dataset:example', ...policy.flags],
      { cwd: path() },
    );
    expect([code, policy.requests.length, policy.requests.some(isJudge), judge.requests.every(isJudge)]).toEqual([
      0,
      12,
      false,
      true,
    ]);
    expect(readdirSync(path('results'))).toHaveLength(4);
  });

  test('rows go to the agent that they name', async () => {
    const endpoint = await mock(playScript);
    const task = counterTask(2, calling('add', { n: 1 }), calling('add', { n: 1 }));
    const files = folder({
      ...counterFiles,
      'config.yaml': { ...counterConfig(), brief: agentBlock('counter', { max_steps: 1 }) },
      'named.jsonl': ['agent', 'brief'].map((name) => ({ ...task, agent_ref: { name } })),
      'plain.jsonl': [task],
    });
    const run = (input) =>
      cli(['run', 'config.yaml', '--input', input, '--output', 'out.jsonl', ...endpoint.flags], { cwd: files.path() });
    expect(await run('plain.jsonl')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('--agent with one of agent, brief'),
    });
    await run('named.jsonl');
    expect(Object.fromEntries(files.rows('out.jsonl').map((row) => [row.agent_ref.name, row.reward]))).toEqual({
      agent: 1,
      brief: 0,
    });
  });

  test('without input it serves until it is stopped', async () => {
    const endpoint = await mock(evenPasses);
    const server = startNg(['run', 'configs/multichallenge.yaml', '--port', '0', '--json', ...endpoint.flags]);
    const { event, servers } = await server.ready();
    expect([event, (await post(`${servers.multichallenge_simple_agent}/run`, rubricTasks(1)[0])).body.reward]).toEqual([
      'ready',
      1,
    ]);
    server.child.kill('SIGTERM');
    expect((await server.done).code).toBe(143);
  });

  test('the progress line has the rate, the time left, the mean, the failures and the spending', () => {
    expect(
      progressLine(
        { planned: 2000, resumed: 100, scored: 190, failed: 10, rewardSum: 95, tokens: 12_000, cost: 0.25 },
        5,
      ),
    ).toBe('200/2,000  20/s  1 min 30 s left  mean 0.500  10 failed  12,000 tokens  cost 0.2500');
  });
});

describe('bad input exits 2 before any call', () => {
  const good = JSON.stringify(rubricTasks(1)[0]);
  test.each([
    [
      `${good}\n{"prompt":"p","rubrik":[{"question":"Q"}]}\n{"torn\n`,
      [],
      /tasks\.jsonl:2: .*"rubrik" to "rubric".*tasks\.jsonl:3: .*--skip-bad-rows/s,
    ],
    [good, ['+num_repeets=3'], /num_repeets.*num_repeats/],
    [good, ['--num-repeats', '0'], /--num-repeats/],
    [good, ['--agent', 'multichalenge_simple_agent'], /did you mean "multichallenge_simple_agent"/],
    [good, ['--output', 'tasks.jsonl', '--overwrite'], /would overwrite the input/],
    [good, ['--model-url', 'localhost:8000'], /no http or https URL/],
    [good, ['--resume', '--overwrite'], /cannot be used with/],
  ])('case %#', async (tasks, flags, message) => {
    const run = await job(tasks);
    const { code, stderr } = await run.run(...flags);
    expect([code, run.endpoint.requests.length, run.text('out.jsonl')]).toEqual([2, 0, '']);
    expect(stderr).toMatch(message);
    expect(stderr).not.toMatch(/^\s+at /m);
  });

  test('ng validate says the same, and passes good data', async () => {
    const run = await job(2);
    const validate = () =>
      cli(['validate', 'config.yaml', '--input', 'tasks.jsonl', '--json', ...run.endpoint.flags], { cwd: run.path() });
    expect(JSON.parse((await validate()).stdout)).toMatchObject({ ok: true, rows: 2 });
    run.write('tasks.jsonl', [{ prompt: 'p', rubric: [] }]);
    const { code, stdout } = await validate();
    expect([code, JSON.parse(stdout).problems[0], run.endpoint.requests.length]).toEqual([
      2,
      expect.stringContaining('tasks.jsonl:1'),
      0,
    ]);
  });

  test('an output that exists is kept unless --overwrite is given', async () => {
    const run = await job(1);
    run.write('out.jsonl', 'precious\n');
    expect([(await run.run()).code, run.text('out.jsonl')]).toEqual([2, 'precious\n']);
    expect([(await run.run('--overwrite')).code, run.scored().length]).toEqual([0, 1]);
  });
});

describe('a failure is never a score', () => {
  test('--skip-bad-rows counts a bad row as a failure', async () => {
    const run = await job([...rubricTasks(1), { prompt: 'p', rubric: [], reward: 1 }]);
    expect((await run.run('--skip-bad-rows')).code).toBe(3);
    expect(run.failed()).toMatchObject([
      { _ng_task_index: 1, failure_kind: 'bad_row', failure_reason: expect.stringContaining('tasks.jsonl:2') },
    ]);
    expect(run.failed()[0]).not.toHaveProperty('reward');
  });

  test('a task that always gets a 500 fails after its retries, and the others are scored', async () => {
    const run = await job(3, (request) => (taskNumber(request) === 1 ? { fault: 500 } : evenPasses(request)), {
      max_retries: 1,
    });
    const { code, stdout } = await run.run();
    expect([code, pairs(run.scored()), pairs(run.failed())]).toEqual([3, ['0:0', '2:0'], ['1:0']]);
    expect(stdout).toMatch(/Mean reward 1\.000.*provider_unavailable +1/s);
  });

  test('a judge that says 429 for a while is waited for', async () => {
    let until;
    const run = await job(
      20,
      (request) => {
        if (isJudge(request)) until ??= Date.now() + 2000;
        return isJudge(request) && Date.now() < until
          ? { fault: 429, headers: { 'retry-after': 2 } }
          : evenPasses(request);
      },
      { max_retries: 1 },
    );
    expect([(await run.run()).code, run.scored().length]).toEqual([0, 20]);
  });

  test('a judge that refuses the key stops the run, with one message and no key', async () => {
    const echo = ({ headers }) => ({
      status: 401,
      body: { error: { message: `Incorrect key ${headers.authorization}` } },
    });
    const [policy, judge, files] = [
      await mock('An answer'),
      await mock(echo),
      folder({ 'tasks.jsonl': rubricTasks(500) }),
    ];
    const keys = [`judge_base_url=${judge.url}`, 'judge_model_name=j', `judge_api_key=${KEY}`];
    const flags = ['--input', 'tasks.jsonl', '--output', 'out.jsonl', '--concurrency', '4', ...policy.flags];
    const { code, stdout, stderr } = await cli(
      ['run', 'configs/multichallenge_external_judge.yaml', ...keys, ...flags],
      { cwd: files.path() },
    );
    expect([code, files.text('out.jsonl'), stderr.match(/error: /g).length]).toEqual([1, '', 1]);
    expect(stderr).toContain(`the judge judge_model (${judge.url}/responses) answered 401`);
    expect(policy.requests.length).toBeLessThan(10);
    expect(stdout + stderr + readdirSync(files.path()).map(files.text).join()).not.toContain(KEY);
  });

  test.each([['tool_timeout_s'], ['rollout_timeout_s']])(
    'a tool that never returns fails at %s, and the run ends',
    async (key) => {
      const endpoint = await mock(playScript);
      const files = folder({
        ...counterFiles,
        'config.yaml': counterConfig(),
        'tasks.jsonl': [counterTask(0, calling('hang')), counterTask(0)],
      });
      const { code } = await cli(
        ['run', 'config.yaml', `${key}=2`, '-i', 'tasks.jsonl', '-o', 'out.jsonl', ...endpoint.flags],
        { cwd: files.path() },
      );
      expect([code, pairs(files.rows('out.jsonl'))]).toEqual([3, ['1:0']]);
      expect(files.rows('out_failures.jsonl')).toMatchObject([
        { failure_kind: 'agent_timeout', failure_reason: expect.stringContaining(key) },
      ]);
    },
  );
});

test('ng mock follows its script, and ng list names the servers', async () => {
  const files = folder({
    'script.yaml': '- {match: flaky, times: 1, fault: 503}\n- {match: flaky, text: steady}\n',
    'bad.yaml': '- {txet: x}\n',
  });
  const { url } = await startNg(['mock', '--script', files.path('script.yaml'), '--json']).ready();
  const ask = () => post(`${url}/chat/completions`, { messages: [{ role: 'user', content: 'flaky' }] });
  expect([(await ask()).status, (await ask()).body.choices[0].message.content]).toEqual([503, 'steady']);
  expect(await cli(['mock', '--script', files.path('bad.yaml')])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('did you mean "text"'),
  });
  expect(JSON.parse((await cli(['list', '--json'])).stdout).servers).toContainEqual(
    expect.objectContaining({ name: 'simple_agent' }),
  );
});

test('the metrics file of a run of many tasks has each of them, in order', async () => {
  const run = await job(250);
  await run.run();
  const [{ group_level_metrics, key_metrics }] = run.json('out_aggregate_metrics.json');
  expect(group_level_metrics.map((task) => task._ng_task_index)).toEqual([...Array(250).keys()]);
  expect(key_metrics['mean/reward']).toBe(0.5);
});
