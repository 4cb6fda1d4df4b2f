import { readdirSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { agentBlock, answering, folder, mock, modelBlock, modelRef } from '../helpers/harness.ts';
import { asking, externalJudge, ngJson, replyIn, rubricTask } from './support.ts';

const judgeFor = (word) => mock((request) => ({ text: replyIn(request).includes(word) ? '[[YES]]' : '[[NO]]' }));
const rewards = (dir, name = 'b.jsonl') =>
  Object.fromEntries(dir.rows(name).map((row) => [`${row.id}:${row._ng_rollout_index}`, row.reward]));
const io = (input = 'a.jsonl', output = 'b.jsonl') => ['--input', input, '--output', output];

test('a run is scored again by another judge, with no policy, and its failures are still counted', async () => {
  const first = await mock((request) => {
    if (replyIn(request) !== undefined) return { text: request.text.includes('about c') ? 'unsure' : '[[NO]]' };
    return request.text.includes('about d')
      ? { fault: 400 }
      : { text: request.text.includes('about b') ? 'bad' : 'good' };
  });
  const dir = folder({ 'tasks.jsonl': [...'abcd'].map((name) => rubricTask(name, { reason: 'mine' })) });
  await ngJson(dir, 'run', 'configs/multichallenge.yaml', ...io('tasks.jsonl', 'a.jsonl'), ...first.flags);
  dir.write(
    'a.jsonl',
    dir.rows('a.jsonl').map((row) => ({ ...row, old_note: 'stale' })),
  );
  const [judge, asked] = [await judgeFor('good'), first.requests.length];

  const { code, json, stderr } = await ngJson(dir, 'reverify', ...externalJudge(judge), ...io());
  expect(rewards(dir)).toEqual({ 'a:0': 1, 'b:0': 0, 'c:0': 1 });
  expect([code, json.failures_by_kind]).toMatchObject([3, { no_answer: { count: 1 } }]);
  expect([first.requests.length, stderr.includes('embedded')]).toEqual([asked, false]);
  for (const row of dir.rows('b.jsonl'))
    expect([row.reason, row.old_note, row.failure_kind]).toEqual(['mine', undefined, null]);
  expect((await ngJson(dir, 'compare', 'a.jsonl', 'b.jsonl')).json).toMatchObject({ tasks: 2, difference: 0.5 });
});

test('it needs no policy unless the policy is the judge', async () => {
  const judge = await judgeFor('good');
  const config = (name) => ({
    judge: modelBlock(judge),
    mc: { resources_servers: { multichallenge: { judge_model_server: modelRef(name) } } },
    agent: agentBlock('mc'),
  });
  const gym = {
    ...rubricTask('a'),
    response: answering('good'),
    reward: 0,
    library_reward: 0,
    agent_ref: { name: 'old' },
  };
  const dir = folder({ 'own.yaml': config('judge'), 'self.yaml': config('policy_model'), 'a.jsonl': [gym] });
  const refused = await ngJson(dir, 'reverify', 'self.yaml', ...io());
  expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining('--model-url')]);
  expect((await ngJson(dir, 'reverify', 'own.yaml', ...io())).code).toBe(0);
  expect(dir.rows('b.jsonl')).toMatchObject([{ reward: 1 }]);
  expect(dir.rows('b.jsonl')[0]).not.toHaveProperty('library_reward');
});

test('recorded answers are joined to their tasks by id, and resume retries only what failed', async () => {
  let down = true;
  const judge = await mock((request) =>
    down && replyIn(request) === 'bad' ? { fault: 400 } : { text: replyIn(request) === 'good' ? '[[YES]]' : '[[NO]]' },
  );
  const task = (id) => ({ id, CONVERSATION: [{ role: 'user', content: id }], TARGET_QUESTION: 'Good?' });
  const answers = [
    { QUESTION_ID: 'y', RESPONSE: ['bad', 'good'] },
    { QUESTION_ID: 'x', RESPONSE: ['good'] },
  ];
  const dir = folder({ 'tasks.jsonl': [...'xyz'].map(task), 'a.jsonl': answers });
  const args = ['reverify', ...externalJudge(judge), ...io()];
  expect((await ngJson(dir, ...args)).stderr).toContain('--tasks');
  args.push('--tasks', 'tasks.jsonl');
  expect(await ngJson(dir, ...args)).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('1 in all, and the first is tasks.jsonl:3'),
  });
  down = false;
  expect((await ngJson(dir, ...args, '--resume')).code).toBe(0);
  expect([rewards(dir), judge.requests.length]).toEqual([{ 'y:0': 0, 'y:1': 1, 'x:0': 1 }, 4]);
  dir.write('a.jsonl', [answers[0], { QUESTION_ID: 'x', RESPONSE: ['other'] }]);
  expect((await ngJson(dir, ...args, '--resume')).code).toBe(2);
});

test("NeMo Gym's rollouts that lack their tasks' fields find them beside the run, or by prompt", async () => {
  const tasks = [2, 4].map((gold, at) => ({ id: `t${gold}`, ...asking(`Twice ${at + 1}?`), expected_answer: gold }));
  const rollouts = [1, 0].map((at) => ({
    ...asking(`Twice ${at + 1}?`),
    response: answering('\\boxed{4}'),
    reward: 0,
    _ng_task_index: at,
  }));
  const dir = folder({
    'a.jsonl': rollouts,
    'a_materialized_inputs.jsonl': tasks.map((task, at) => ({ ...task, _ng_task_index: at })),
    'alone.jsonl': rollouts,
    'tasks.jsonl': tasks,
  });
  await ngJson(dir, 'reverify', 'configs/math.yaml', ...io());
  await ngJson(dir, 'reverify', 'configs/math.yaml', ...io('alone.jsonl', 'c.jsonl'), '--tasks', 'tasks.jsonl');
  for (const name of ['b.jsonl', 'c.jsonl']) expect(rewards(dir, name)).toEqual({ 't2:0': 0, 't4:0': 1 });
});

test("a table's plain answers are scored, and a gold answer is never taken for one", async () => {
  const dir = folder({
    'a.csv': 'id,question,expected_answer,Model Answer\na,1+1?,2,\\boxed{2}\nb,2+2?,4,\\boxed{5}\n',
    'gold.jsonl': [{ question: '1+1?', answer: '2' }],
  });
  await ngJson(dir, 'reverify', 'configs/math.yaml', ...io('a.csv'));
  expect(rewards(dir)).toEqual({ 'a:0': 1, 'b:0': 0 });
  const refused = await ngJson(dir, 'reverify', 'configs/math.yaml', ...io('gold.jsonl', 'c.jsonl'));
  expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining('--answer-field')]);
});

test('an answer whose tools now give other results fails, and keeps its answer', async () => {
  const made = (output) => ({
    ...asking('Add 2.'),
    initial_count: 1,
    expected_count: 3,
    reward: 0,
    response: {
      output: [
        { type: 'function_call', call_id: 'c', name: 'increment_counter', arguments: '{"count": 2}' },
        { type: 'function_call_output', call_id: 'c', output },
      ],
    },
  });
  const config = { counter: { resources_servers: { example_session_state_mgmt: {} } } };
  const dir = folder({ 'c.yaml': config, 'a.jsonl': [made('{"success": true}'), made('{"success": false}')] });
  expect((await ngJson(dir, 'reverify', 'c.yaml', ...io())).code).toBe(3);
  expect(dir.rows('b.jsonl')).toMatchObject([{ reward: 1 }]);
  expect(dir.rows('b_failures.jsonl')).toMatchObject([
    { failure_kind: 'cannot_rescore', response: made('{"success": false}').response },
  ]);
});

test('the cache keeps verdicts and only verdicts, for one judge, and survives damage', async () => {
  const judge = await mock((request) => ({ text: replyIn(request) === 'odd' ? 'unsure' : '[[YES]]', delay_ms: 20 }));
  const dir = folder({ 'a.jsonl': [rubricTask('a', { response: ['same', 'same', 'odd'] })] });
  const callsOf = async (...extra) => {
    const before = judge.requests.length;
    const keys = ['verdict_retries=0', 'on_no_verdict=no'].map(
      (key) => `multichallenge.resources_servers.multichallenge.${key}`,
    );
    await ngJson(
      dir,
      'reverify',
      ...externalJudge(judge),
      ...keys,
      ...extra,
      ...io(),
      '--overwrite',
      '--judge-cache',
      'cache',
    );
    expect(rewards(dir)).toEqual({ 'a:0': 1, 'a:1': 1, 'a:2': 0 });
    return judge.requests.length - before;
  };
  expect([await callsOf(), await callsOf()]).toEqual([2, 1]);
  for (const name of readdirSync(dir.path('cache'), { recursive: true })) {
    if (name.endsWith('.json')) dir.write(`cache/${name}`, '{"output": [');
  }
  expect([await callsOf(), await callsOf('judge_model_name=another')]).toEqual([2, 2]);
});

test("a table of rollouts keeps each task's repeats together, and its masked rows stay failures", async () => {
  const head = 'Task Index,Rollout Index,Reward,mask_sample,question,expected_answer,response';
  const rows = ['0,0,0,false,2+2?,4,4', '0,1,0,false,2+2?,4,5', '1,0,0,TRUE,1+2?,3,It is', 'Total,,0,,,,'];
  const dir = folder({ 'a.csv': `${[head, ...rows].join('\n')}\n` });
  const { json } = await ngJson(dir, 'reverify', 'configs/math.yaml', ...io('a.csv'));
  expect(json).toMatchObject({ rollouts: 2, tasks: 1, failures: 1, mean_reward: 0.5 });
});

test("the output may not replace a gzipped run's failures", async () => {
  const failures = [{ _ng_task_index: 1, _ng_rollout_index: 0, failure_kind: 'judge_failed' }];
  const dir = folder({ 'a_failures.jsonl': failures });
  const row = { _ng_task_index: 0, ...asking('2+2?'), expected_answer: '4', response: answering('4'), reward: 0 };
  writeFileSync(dir.path('a.jsonl.gz'), gzipSync(`${JSON.stringify(row)}\n`));
  const args = ['configs/math.yaml', ...io('a.jsonl.gz', 'a.jsonl'), '--overwrite'];
  const { code, stderr } = await ngJson(dir, 'reverify', ...args);
  expect([code, dir.rows('a_failures.jsonl')]).toEqual([2, failures]);
  expect(stderr).toContain('would overwrite the input');
});
