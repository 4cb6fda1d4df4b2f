import { expect, it } from 'vitest';
import { cli } from '../helpers/cli.ts';
import { answering, folder, mock, post, runtimeOf } from '../helpers/harness.ts';
import { calling, serverOf } from './scorer.ts';

it('pays for calling get_weather', async () => {
  const { score } = await serverOf('example_single_tool_call');
  expect((await score({}, calling(['get_weather', { city: 'Oslo' }]))).reward).toBe(1);
  expect((await score({}, 'Cold.')).reward).toBe(0);
});

it('scores the last list that was submitted', async () => {
  const { score } = await serverOf('example_multi_step');
  const submit = (...lists) =>
    score(
      { expected_synonym_values: [1, 2] },
      calling(...lists.map((synonym_values) => ['extract_synonym_values', { synonym_values }])),
    );
  expect((await submit([3], [1, 2])).reward).toBe(1);
  expect(await submit([2, 1])).toMatchObject({ reward: 0, order_instruction_following_failure: true });
  expect(await submit('1,2')).toMatchObject({ reward: 0, parsed_synonym_values: [] });
});

it('keeps a counter for each session, seeded with initial_count alone', async () => {
  const runtime = await runtimeOf({ env: { resources_servers: { example_session_state_mgmt: {} } } }, { serve: 'all' });
  const send = (route, body, cookie) => post(`${runtime.urls.env}/${route}`, body, cookie && { cookie });
  const [a, b] = await Promise.all([3, 10].map((initial_count) => send('seed_session', { initial_count })));
  await send('increment_counter', { count: 2 }, a.cookie);
  expect((await send('get_counter_value', {}, b.cookie)).body).toEqual({ count: 10 });
  expect((await send('verify', { expected_count: 5, response: answering('') }, a.cookie)).body).toMatchObject({
    reward: 1,
  });
  expect(() => runtime.rows.prepare('env', { prompt: 'Add 1', initial_count: 1 })).toThrow(/expected_count is missing/);
});

it.each([
  ...['mcqa', 'math_with_judge', 'equivalence_llm_judge', 'structured_outputs', 'instruction_following'],
  ...['example_single_tool_call', 'example_multi_step', 'example_session_state_mgmt'],
])('%s runs its example rows, and pays nothing for an empty answer', async (name) => {
  const [endpoint, work] = [await mock({ text: ' ' }), folder()];
  const args = [
    'run',
    `resources_servers/${name}/configs/${name}.yaml`,
    '--input',
    'dataset:example',
    '--output',
    'out.jsonl',
  ];
  const { code, stderr } = await cli([...args, ...endpoint.flags], { cwd: work.path() });
  expect(code, stderr).toBe(0);
  expect([...new Set(work.rows('out.jsonl').map(({ reward }) => reward))]).toEqual([0]);
});
