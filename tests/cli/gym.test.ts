import { expect, test } from 'vitest';
import { cli } from '../helpers/cli.ts';
import { folder, mock, policy, post, runtimeOf, startNg } from '../helpers/harness.ts';

const CONFIG = 'configs/multichallenge.yaml';
const task = { prompt: 'Hello', rubric: [{ question: 'Is it kind?', pass_criteria: 'YES' }] };
const replying = ({ text }) => (text.includes('[[YES]]') ? '[[YES]]' : 'Hi.');

test('ng_collect_rollouts attaches to what ng_run serves', async () => {
  const [work, model] = [folder({ 'tasks.jsonl': [task] }), await mock(replying)];
  const options = { cwd: work.path(), env: { NG_AUTH_TOKEN: 'a-bearer-token' } };
  const keys = [`+config_paths=[${CONFIG}]`, `+policy_base_url=${model.url}`, '+policy_model_name=mock'];
  const served = startNg(['ng_run', ...keys, '+head_server.port=0', '--json'], options);
  const head = `+head_server.port=${new URL((await served.ready()).head).port}`;
  const files = ['+input_jsonl_fpath=tasks.jsonl', '+output_jsonl_fpath=out.jsonl'];
  const repeats = ['+num_repeats=2', '+num_repeats_add_seed=true', '+route_failures_to_sidecar=true'];
  const { code, stderr } = await cli(['ng_collect_rollouts', head, ...files, ...repeats], options);
  expect([code, stderr.includes('warning')], stderr).toEqual([0, false]);
  expect(work.rows('out.jsonl').map(({ reward }) => reward)).toEqual([1, 1]);
  expect(model.requests.flatMap(({ body }) => body.seed ?? []).sort()).toEqual([0, 1]);

  served.child.kill();
  await served.done;
  const alone = await cli(['ng_collect_rollouts', head, ...files], options);
  expect([alone.code, alone.stderr]).toEqual([2, expect.stringContaining('Start one with ng ng_run')]);
});

test('with a config it runs its own servers, and split names a dataset', async () => {
  const [work, model] = [folder(), await mock(replying)];
  const keys = [`+config_paths=[${CONFIG}]`, '+split=example', '+limit=2', '+output_jsonl_fpath=out.jsonl'];
  const { code, stderr } = await cli(['ng_collect_rollouts', ...keys, ...model.flags], { cwd: work.path() });
  expect(code, stderr).toBe(0);
  expect(work.rows('out.jsonl')).toHaveLength(2);
});

test("/v1/messages carries tools both ways, under a rollout's prefix too", async () => {
  const model = await mock({ text: 'Again.', tool_calls: [{ name: 'look', arguments: { at: 2 } }] });
  const { urls } = await runtimeOf(CONFIG, { values: policy(model), serve: 'all' });
  const messages = [
    { role: 'user', content: [{ type: 'text', text: 'Look.' }] },
    { role: 'assistant', content: [{ type: 'tool_use', id: 'c1', name: 'look', input: { at: 1 } }] },
    { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'c1', content: [{ type: 'text', text: 'fog' }] }] },
  ];
  const tools = [{ name: 'look', input_schema: { type: 'object' } }];
  const request = { system: 'Be brief.', max_tokens: 99, messages, tools, tool_choice: { type: 'any' } };
  const { body } = await post(`${urls.policy_model}/ng-rollout/0-1/v1/messages`, request);
  expect(body).toMatchObject({
    stop_reason: 'tool_use',
    content: [{ text: 'Again.' }, { name: 'look', input: { at: 2 } }],
  });
  expect(model.requests[0].body).toMatchObject({
    instructions: 'Be brief.',
    max_output_tokens: 99,
    tool_choice: 'required',
    tools: [{ type: 'function', name: 'look' }],
    input: [{ content: 'Look.' }, { call_id: 'c1', arguments: '{"at":1}' }, { call_id: 'c1', output: 'fog' }],
  });

  const streamed = await fetch(`${urls.policy_model}/v1/messages`, {
    method: 'POST',
    body: JSON.stringify({ ...request, stream: true }),
  });
  expect(await streamed.text()).toMatch(
    /^event: message_start.*"text_delta".*"input_json_delta".*event: message_stop/s,
  );
  for (const bad of [{}, { messages: [{ role: 'user', content: [{ type: 'document' }] }] }]) {
    expect((await post(`${urls.policy_model}/v1/messages`, bad)).status).toBe(422);
  }
});
