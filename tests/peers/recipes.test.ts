// Configs shaped like NVIDIA's training recipes, with native and Python servers side by side.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { builtFile, PACKAGE_ROOT } from '../../src/support/paths.ts';
import { mock, ng, post, startNg } from '../helpers/harness.ts';
import { exampleRows, gymWork, inOrder, upstreamConfig } from './support/gym.ts';

const NANO = [
  'math_with_judge',
  'code_gen',
  'workplace_assistant',
  'mcqa',
  'instruction_following',
  'structured_outputs',
];
const RECIPE = {
  config_paths: [
    'responses_api_models/vllm_model/configs/vllm_model_for_training.yaml',
    ...NANO.map((impl) => upstreamConfig(impl, impl === 'structured_outputs' ? `${impl}_json` : impl)),
  ],
  policy_model: { responses_api_models: { vllm_model: { sequential_reasoning_allowed: false } } },
  code_gen: { resources_servers: { code_gen: { num_processes: 1024 } } },
  lc_judge: { resources_servers: { equivalence_llm_judge: { judge_model_server: { name: 'policy_model' } } } },
};

/** Ray is a stub that leaves a mark if anything starts it. */
async function withoutRay(files) {
  const work = await gymWork(files);
  work.write(
    'stub/ray.py',
    `def is_initialized(): return False\ndef init(*_, **__): open(${JSON.stringify(work.path('ray-started'))}, "w")\n`,
  );
  return work;
}

/** The first example of each environment, and a policy that gets the math, the choice and the tool calls right. */
async function nanoJob() {
  const rows = NANO.map((impl, _rowidx) => ({
    ...exampleRows(impl)[0],
    agent_ref: { name: `${impl}_simple_agent` },
    _rowidx,
  }));
  const [math, , workplace, mcqa] = rows;
  const asks = (text, row) => text.includes(row.responses_create_params.input.at(-1).content);
  const model = await mock(({ text, body }) => {
    const gold = [math, mcqa].find((row) => asks(text, row));
    if (gold) return `\\boxed{${gold.expected_answer}}`;
    return body.tools?.length && body.messages.at(-1).role === 'user'
      ? { tool_calls: workplace.ground_truth }
      : 'Done.';
  });
  return { model, work: await withoutRay({ 'recipe.yaml': RECIPE, 'rows.jsonl': rows }) };
}
const REWARDS = [1, 0, 1, 1, 0, 0];

test("the Nano recipe's six environments are collected in one run, with no Ray", async () => {
  const { model, work } = await nanoJob();
  const { code, stderr } = await ng(
    ['run', 'recipe.yaml', '-i', 'rows.jsonl', '-o', 'out.jsonl', ...model.flags],
    work.options,
  );
  expect([code, inOrder(work.rows('out.jsonl')).map(({ reward }) => reward)], stderr).toEqual([0, REWARDS]);
  expect(existsSync(work.path('ray-started'))).toBe(false);
});

const TRAINER = `
import asyncio, json, sys, yaml
from nemo_gym.cli import GlobalConfigDictParserConfig, RunHelper
from nemo_gym.rollout_collection import RolloutCollectionHelper

config = {**yaml.safe_load(open("recipe.yaml")), "policy_base_url": [sys.argv[1]], "policy_model_name": "mock", "policy_api_key": "none"}
helper = RunHelper()
helper.start(GlobalConfigDictParserConfig(initial_global_config_dict=config))

async def main():
    rows = [json.loads(line) for line in open("rows.jsonl")]
    return [await each for each in RolloutCollectionHelper().run_examples(rows)]

try:
    results = [result for _, result in sorted(asyncio.run(main()), key=lambda pair: pair[0]["_rowidx"])]
finally:
    helper.shutdown()
print(json.dumps([[each["reward"], bool(each["response"]["output"][-1]["generation_token_ids"])] for each in results]))
`;

test('and through the NeMo RL shim', async () => {
  const { model, work } = await nanoJob();
  const { env } = work.options;
  env.PYTHONPATH = [join(PACKAGE_ROOT, 'python/src/ng_gym/shim'), env.PYTHONPATH].join(':');
  env.NG_COMMAND = [process.execPath, builtFile('src/cli/main.ts')].map((word) => JSON.stringify(word)).join(' ');
  const { code, stdout, stderr } = await work.run(work.python, [work.write('train.py', TRAINER), model.url]);
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout)).toEqual(REWARDS.map((reward) => [reward, true]));
  expect(existsSync(work.path('ray-started'))).toBe(false);
});

test("gymnasium_agent gives the rollouts that upstream's gives, and step_agent its rewards", async () => {
  const impl = 'example_multi_turn_gymnasium';
  const rows = exampleRows(impl);
  const model = await mock(
    ({ text }) =>
      rows.filter((row, at) => at % 2 === 0 && text.includes(row.responses_create_params.input.at(-1).content))[0]
        ?.expected_answer ?? 'I forget.',
  );
  const seat = {
    resources_server: { type: 'resources_servers', name: impl },
    model_server: { type: 'responses_api_models', name: 'policy_model' },
  };
  const agents = {
    ours: { gymnasium_agent: seat },
    theirs: { gymnasium_agent: { ...seat, runtime: 'python' } },
    stepping: { step_agent: seat },
    brief: { gymnasium_agent: { ...seat, max_steps: 1 } },
  };
  const blocks = Object.entries(agents).map(([name, block]) => [name, { responses_api_agents: block }]);
  const work = await gymWork({
    'c.yaml': { config_paths: [upstreamConfig(impl)], ...Object.fromEntries(blocks) },
    'rows.jsonl': Object.keys(agents).flatMap((name) => rows.map((row) => ({ ...row, agent_ref: { name } }))),
  });
  const { code, stderr } = await ng(
    ['run', 'c.yaml', '-i', 'rows.jsonl', '-o', 'out.jsonl', ...model.flags],
    work.options,
  );
  expect(code, stderr).toBe(0);
  const of = (agent) =>
    inOrder(work.rows('out.jsonl'))
      .filter(({ agent_ref }) => agent_ref.name === agent)
      .map(({ reward, terminated, truncated, info, response }) => ({
        reward,
        terminated,
        truncated,
        info,
        turns: response.output.map(({ role, content }) => [role, content[0].text ?? content]),
      }));
  expect([of('ours'), of('stepping')]).toEqual([of('theirs'), of('theirs')]);
  expect(new Set(of('ours').map(({ reward }) => reward))).toEqual(new Set([0, 1]));
  expect(of('brief')[0]).toMatchObject({ reward: 0, terminated: false, truncated: true });
});

test("a stored tool call is scored again under upstream's own pivot server and agent", async () => {
  const impl = 'single_step_tool_use_with_argument_comparison';
  const [row] = exampleRows(impl);
  const call = { ...row.expected_action, call_id: 'c' };
  const response = {
    id: 'r',
    object: 'response',
    created_at: 0,
    model: 'm',
    output: [call],
    parallel_tool_calls: true,
    tool_choice: 'auto',
    tools: [],
  };
  const work = await gymWork({ 'stored.jsonl': [{ ...row, response }] });
  const inPython = [
    `${impl}_resources_server.resources_servers.${impl}.runtime=python`,
    `${impl}_agent.responses_api_agents.tool_simulation_agent.runtime=python`,
  ];
  for (const keys of [[], inPython]) {
    const { code, stderr } = await ng(
      ['reverify', upstreamConfig(impl), ...keys, '-i', 'stored.jsonl', '-o', 'out.jsonl', '--overwrite'],
      work.options,
    );
    expect([code, work.rows('out.jsonl')[0]?.reward], stderr).toEqual([0, 1]);
  }
});

test.each(['local', 'python'])(
  "genrm_compare as %s code ranks a run's repeats, /group and NeMo RL's rows",
  async (runtime) => {
    const model = await mock((_request, nth) => `Answer ${nth % 2 ? 'good' : 'poor'} ${nth}`);
    const judge = await mock(({ body: { messages } }) => {
      const [score_1, score_2] = ['response_1', 'response_2'].map((role) =>
        messages.find((each) => each.role === role).content.includes('good') ? 5 : 1,
      );
      return JSON.stringify({ score_1, score_2, ranking: 3.5 });
    });
    const [row] = exampleRows('genrm_compare');
    const work = await withoutRay({ 'rows.jsonl': [row] });
    const args = [
      ...[
        'run',
        upstreamConfig('genrm_compare'),
        'genrm_model_name=judge',
        'policy_model_reasoning_off._copy=policy_model',
        ...model.flags,
      ],
      `genrm_model.responses_api_models.genrm_model.base_url=${judge.url}`,
      `genrm_compare_resources_server.resources_servers.genrm_compare={runtime:${runtime},num_rollouts_per_prompt:4}`,
    ];
    const collect = (...flags) =>
      ng([...args, '-a', 'genrm_simple_agent', '-i', 'rows.jsonl', '-o', 'out.jsonl', ...flags], work.options);
    const sorted = (lines) => lines.map(({ reward }) => reward).sort();
    expect(await collect()).toMatchObject({ code: 2, stderr: expect.stringContaining('pass --num-repeats') });
    const { code, stderr } = await collect('--num-repeats', '4', '--concurrency', '2');
    expect([code, sorted(work.rows('out.jsonl'))], stderr).toEqual([0, [1, 1, 5, 5]]);

    // Older runs on the Python server have no group sizes. Here one is also torn.
    work.write(
      'out.jsonl',
      work
        .rows('out.jsonl')
        .slice(1)
        .map(({ _ng_group_size, ...line }) => line),
    );
    const resumed = await collect('--num-repeats', '4', '--resume');
    expect([resumed.code, work.rows('out.jsonl').length], resumed.stderr).toEqual(
      runtime === 'python' ? [0, 4] : [2, 3],
    );

    const { servers } = await startNg([...args, '--port', '0', '--json'], work.options).ready();
    const group = await post(`${servers.genrm_simple_agent}/group`, { ...row, n: 4 });
    expect(sorted(group.body.episodes.map(({ traces }) => traces[0]))).toEqual([1, 1, 5, 5]);
    const posted = [0, 1, 2, 3].map((_rowidx) =>
      post(`${servers.genrm_simple_agent}/run`, { ...row, _ng_task_index: 7, _rowidx }),
    );
    expect(sorted((await Promise.all(posted)).map(({ body }) => body))).toEqual([1, 1, 5, 5]);
    expect(existsSync(work.path('ray-started'))).toBe(false);
  },
);
