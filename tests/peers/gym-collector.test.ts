// NeMo Gym's collector and models against ng's servers, and ng's collector against its head server.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { aggregateMetrics } from '../../src/rewards/metrics/aggregate.ts';
import { freeAddress } from '../../src/support/http/listen.ts';
import { mock, ng, policy, runtimeOf } from '../helpers/harness.ts';
import { gymWork, inOrder, rewardsOf, upstreamConfig } from './support/gym.ts';

const AGENT = 'multichallenge_simple_agent';
const task = (said) => ({
  responses_create_params: { input: [{ role: 'user', content: 'Hello' }] },
  context: '[USER]: Hello',
  rubric: [{ question: `say-${said}?`, pass_criteria: 'YES' }],
});
const replying = ({ text }) => {
  const said = /say-(\w+)/.exec(text)?.[1];
  if (said === 'FAIL') return { fault: 400 };
  return said ? `[[${said}]]` : { reasoning: 'A greeting.', text: 'Hi.' };
};

test('its collector gets rewards, failures and metrics from our servers', async () => {
  const runtime = await runtimeOf('configs/multichallenge.yaml', {
    values: policy(await mock(replying)),
    serve: 'all',
  });
  const head_server = { host: '127.0.0.1', port: Number(new URL(runtime.head).port) };
  const work = await gymWork({ 'tasks.jsonl': ['YES', 'NO', 'FAIL', 'MAYBE'].map(task) }, { head_server });
  const flags = [
    '--agent',
    AGENT,
    '-i',
    'tasks.jsonl',
    '-o',
    'out.jsonl',
    '--num-repeats',
    '2',
    '--temperature',
    '0.5',
  ];
  const { code, stdout, stderr } = await work.run(work.gym, [
    'eval',
    'run',
    '--no-serve',
    ...flags,
    '+num_repeats_add_seed=true',
  ]);
  expect(code, stdout + stderr).toBe(0);
  expect(rewardsOf(work.rows('out.jsonl'))).toEqual([1, 1, 0, 0]);
  const failures = inOrder(work.rows('out_failures.jsonl'));
  expect(failures.map((row) => [row._ng_task_index, row._ng_failure_class])).toEqual(
    [2, 2, 3, 3].map((index) => [index, 'judge_failed']),
  );
  expect(work.json('out_aggregate_metrics.json')).toMatchObject([
    { agent_ref: { name: AGENT }, key_metrics: { 'mean/reward': 0.5 } },
  ]);

  const check = `
import json
from nemo_gym.base_resources_server import BaseVerifyResponse
for name in ("out.jsonl", "out_failures.jsonl"):
    for line in open(name):
        print(BaseVerifyResponse.model_validate(json.loads(line)).mask_sample, end=" ")`;
  const checked = await work.run(work.python, ['-c', check]);
  expect(checked.stdout.trim(), checked.stderr).toBe('False False False False True True True True');
});

test("Anthropic's client reads /v1/messages, whole and streamed", async () => {
  const model = await mock({
    reasoning: 'Hm.',
    text: 'Looking.',
    tool_calls: [{ name: 'look', arguments: { at: 'é' } }],
  });
  const runtime = await runtimeOf('configs/multichallenge.yaml', {
    values: { ...policy(model), auth_token: 'a-token' },
    serve: 'all',
  });
  const work = await gymWork();
  const script = `
import anthropic, json, sys
client = anthropic.Anthropic(base_url=sys.argv[1], api_key="a-token")
ask = dict(model="m", max_tokens=50, messages=[{"role": "user", "content": "Hi"}])
with client.messages.stream(**ask) as stream:
    print(json.dumps([each.model_dump() for each in (client.messages.create(**ask), stream.get_final_message())]))`;
  const { stdout, stderr } = await work.run(work.python, ['-c', script, runtime.urls.policy_model]);
  const content = [{ thinking: 'Hm.' }, { text: 'Looking.' }, { type: 'tool_use', name: 'look', input: { at: 'é' } }];
  expect(JSON.parse(stdout || 'null'), stderr).toMatchObject([0, 1].map(() => ({ content, stop_reason: 'tool_use' })));
});

test('ng_collect_rollouts attaches to its head server', async () => {
  const free = await freeAddress();
  const values = {
    ...policy(await mock(replying)),
    policy_api_key: 'dummy',
    head_server: { host: '127.0.0.1', port: free.port },
  };
  const servers = [
    'resources_servers/multichallenge',
    'responses_api_agents/simple_agent',
    'responses_api_models/openai_model',
  ];
  const work = await gymWork({ 'tasks.jsonl': ['YES', 'NO', 'FAIL'].map(task) }, values, servers);
  const args = [
    'env',
    'start',
    '--model-type',
    'openai_model',
    '--config',
    upstreamConfig('multichallenge', 'multichallenge_nrl'),
  ];
  const gym = spawn(work.gym, args, { ...work.options, stdio: 'ignore' });
  const ended = once(gym, 'exit');
  onTestFinished(async () => {
    gym.kill('SIGINT');
    await ended;
  });
  await expect
    .poll(() => fetch(`${free.url}/readyz`).then(({ status }) => status), { timeout: 240_000, interval: 500 })
    .toBe(200);

  const keys = [`+agent_name=${AGENT}`, '+input_jsonl_fpath=tasks.jsonl', '+output_jsonl_fpath=out.jsonl'];
  const { code, stderr } = await ng(['ng_collect_rollouts', ...keys], work.options);
  expect(code, stderr).toBe(3);
  expect(rewardsOf(work.rows('out.jsonl'))).toEqual([1, 0]);
  expect(work.rows('out_failures.jsonl')).toMatchObject([{ failure_kind: 'judge_failed' }]);
  expect(work.json('out_aggregate_metrics.json')[0].key_metrics['mean/reward']).toBe(0.5);
});

/** The paths at which two values differ by more than rounding. */
function differences(ours, theirs, path = '') {
  if (typeof ours === 'number' && typeof theirs === 'number' && Math.abs(ours - theirs) < 1e-7 * Math.max(1, theirs))
    return [];
  if (!ours || !theirs || typeof ours !== 'object')
    return ours === theirs ? [] : [`${path}: ${JSON.stringify(ours)} here, ${JSON.stringify(theirs)} there`];
  const keys = new Set([...Object.keys(ours), ...Object.keys(theirs)]);
  return [...keys].flatMap((key) => differences(ours[key], theirs[key], `${path} > ${key}`));
}

test('aggregate metrics equal its compute_aggregate_metrics', async () => {
  let state = 7;
  const random = () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
  const rowsOf = (tasks, repeats, masked) =>
    Array.from({ length: tasks * repeats }, (_, index) => ({
      _ng_task_index: Math.floor(index / repeats),
      _ng_rollout_index: index % repeats,
      responses_create_params: { input: `task ${Math.floor(index / repeats)}` },
      response: { usage: { input_tokens: Math.floor(random() * 99), output_tokens: 5, total_tokens: 104 } },
      reward: random(),
      passed: random() < 0.5,
      mask_sample: random() < masked,
    }));
  const cases = [rowsOf(1, 1, 0), rowsOf(9, 1, 0), rowsOf(7, 4, 0), rowsOf(12, 3, 0.2)];
  const work = await gymWork({ 'cases.json': JSON.stringify(cases) });
  const script = `
import json
from nemo_gym.reward_profile import compute_aggregate_metrics
open("theirs.jsonl", "w").writelines(compute_aggregate_metrics(rows).model_dump_json() + "\\n" for rows in json.load(open("cases.json")))`;
  const { code, stderr } = await work.run(work.python, ['-c', script]);
  expect(code, stderr).toBe(0);
  const ours = JSON.parse(JSON.stringify(cases.map((rows) => aggregateMetrics(rows))));
  const theirs = work.rows('theirs.jsonl').map(({ perf_summary, ...metrics }) => metrics);
  // A task's masked rollouts count as missing here. There, the task looks complete.
  const deliberate =
    /^ > 3 > group_level_metrics > \d+ > (?:(?:expected|missing)_num_rollouts|reward_profile_completion_pct):/;
  expect(differences(ours, theirs).filter((line) => !deliberate.test(line))).toEqual([]);
});
