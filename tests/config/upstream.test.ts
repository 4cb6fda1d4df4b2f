import { readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { loadGraph } from '../../src/config/load.ts';
import { findInput } from '../../src/runs/datasets/find.ts';
import { PACKAGE_ROOT } from '../../src/support/paths.ts';
import { cli } from '../helpers/cli.ts';
import { mock } from '../helpers/harness.ts';
import { AGENT, block, grader, inEmptyFolders, load, POLICY, problems, write } from './project.ts';

inEmptyFolders();

const UNPACKED = 'cache/nemo-gym-0.7.0/site-packages';
const MCQA = 'resources_servers/mcqa/configs/mcqa.yaml';
const EXAMPLE = 'resources_servers/mcqa/data/example.jsonl';

/** A small copy of NeMo Gym where its wheel would be unpacked. Its mcqa config differs from ours. */
function unpack() {
  const files = {
    'nemo_gym/global_config.py': '',
    [MCQA]: `${block('mcqa', 'resources_servers', 'mcqa', 'entrypoint: app.py', 'grading_mode: lenient_boxed')}theirs: {n: 1}`,
    [EXAMPLE]: '{}',
    'benchmarks/quiz/config.yaml': `config_paths: [${MCQA}]\nheir: {_inherit_from: theirs}`,
  };
  write(Object.fromEntries(Object.entries(files).map(([path, text]) => [join(UNPACKED, path), text])));
  return join(process.cwd(), UNPACKED);
}

const modeOf = (graph) => graph.servers.get('mcqa').config.grading_mode;

test.each(['elsewhere', 'a checkout'])(
  "once one file is NeMo Gym's, all that both have are, from %s",
  async (where) => {
    const [upstream, home] = [unpack(), process.cwd()];
    if (where === 'a checkout') process.chdir(PACKAGE_ROOT);
    try {
      const ours = await loadGraph({ files: [MCQA], values: POLICY });
      expect([modeOf(ours), ours.upstream]).toEqual([undefined, undefined]);
      expect((await findInput(ours, EXAMPLE, [])).path).toBe(join(PACKAGE_ROOT, EXAMPLE));
      const quiz = 'benchmarks/quiz/config.yaml';
      for (const files of [[quiz], [MCQA, quiz], ['configs/math.yaml', join(upstream, quiz)]]) {
        const graph = await loadGraph({ files, values: POLICY });
        expect([modeOf(graph), graph.values.heir]).toEqual(['lenient_boxed', { n: 1 }]);
        expect((await findInput(graph, EXAMPLE, [])).path).toBe(join(upstream, EXAMPLE));
      }
    } finally {
      process.chdir(home);
    }
  },
);

test("a run that read our example rows keeps them, once NeMo Gym's would come first", async () => {
  const { flags } = await mock('\\boxed{A}');
  const run = (...more) =>
    cli(['run', MCQA, 'benchmarks/quiz/config.yaml', '-i', 'dataset:example', '-o', 'out.jsonl', ...flags, ...more]);
  write({ 'benchmarks/quiz/config.yaml': `config_paths: [${MCQA}]` });
  expect((await run()).code).toBe(0);
  rmSync('benchmarks', { recursive: true });
  unpack();
  write({ [join(UNPACKED, MCQA)]: `${readFileSync(join(PACKAGE_ROOT, MCQA), 'utf8')}theirs: {}` });
  expect(await run('--resume')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('mcqa_simple_agent.datasets'),
  });
});

test("the user's own file of that path still comes first", async () => {
  unpack();
  write({ [MCQA]: `${block('mcqa', 'resources_servers', 'mcqa', 'grading_mode: lenient_answer_colon')}theirs: {}` });
  expect(modeOf(await loadGraph({ files: ['benchmarks/quiz/config.yaml'] }))).toBe('lenient_answer_colon');
});

test.each([
  ['resources_servers/wordle/configs/wordle.yaml', 2, /not on this machine.* wrong hash.*PIP_INDEX_URL/],
  ['resources_servers/structured_outputs/configs/structured_outputs_v3.yaml', 2, /wrong hash/],
  ['resources_servers/multichallenge/configs/multichalenge.yaml', 0, /did you mean/],
  ['resources_servers/all_my_own_work/configs/a.yaml', 0, /was not found/],
  ['mine.yaml', 0, /was not found/],
])('the missing %s makes %i requests to the index, whose wheel must be the real one', async (path, count, message) => {
  const asked = [];
  const index = createServer(({ url }, response) => {
    asked.push(url);
    response.end('<a href="../../files/nemo_gym-0.7.0-py3-none-any.whl#sha256=0">');
  });
  await new Promise((resolve) => index.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => index.close());
  vi.stubEnv('UV_DEFAULT_INDEX', `http://127.0.0.1:${index.address().port}/simple/`);
  await expect(loadGraph({ files: [path] })).rejects.toThrow(message);
  expect(asked).toEqual(['/simple/nemo-gym/', '/files/nemo_gym-0.7.0-py3-none-any.whl'].slice(0, count));
});

test('a block that only tunes a server which no file defines is left out, with a warning', async () => {
  const strays =
    block('gone', 'resources_servers', 'reasoning_gym', 'n: 1') +
    block('gone_agent', 'responses_api_agents', 'proof_refinement_agent', 'max_correction_turns: 2');
  const graph = await load(grader() + AGENT + strays, { values: POLICY });
  expect([...graph.servers.keys()].filter((name) => name.startsWith('gone'))).toEqual([]);
  expect(graph.warnings).toEqual([expect.stringMatching(/gone\..* is left out/), expect.stringMatching(/gone_agent/)]);

  expect(await problems(block('env', 'resources_servers', 'reasoning_gym') + AGENT, { values: POLICY })).toEqual([
    expect.stringContaining('is not a known implementation'),
  ]);
  expect(await problems(grader() + block('other', 'resources_servers', 'gradr'))).toEqual([
    expect.stringContaining('did you mean "grader"'),
  ]);
});

test('so is a fragment of a built-in server, but not one that could serve by itself', async () => {
  unpack();
  const fragments =
    block('a', 'resources_servers', 'abstention', 'abstention_reward: 0.9') +
    block('b', 'resources_servers', 'math_with_judge', 'judge_model_server: {name: policy_model}') +
    block('c', 'resources_servers', 'calendar', 'domain: agent');
  const kept = async (more) => {
    write({ 'c.yaml': `config_paths: [benchmarks/quiz/config.yaml, configs/math.yaml]\n${fragments}${more}` });
    const { servers } = await loadGraph({ files: ['c.yaml'], values: POLICY });
    return [...'abc'].filter((name) => servers.has(name));
  };
  expect(await kept('')).toEqual(['c']);
  expect(await kept(block('d', 'resources_servers', 'mcqa', 'entrypoint: app.py'))).toEqual([]);
});

test('single_agent_turn before a native agent is a relay to it', async () => {
  const typed = (server) =>
    block(
      'typed',
      'environment_servers',
      'single_agent_turn',
      'entrypoint: app.py',
      `resources_server: {type: resources_servers, name: ${server}}`,
      'agent_server: {type: responses_api_agents, name: env_simple_agent}',
      'resources_tool_transports: [direct_http]',
    );
  const graph = await load(grader() + AGENT + typed('env'), { values: POLICY });
  expect(graph.servers.get('typed')).toMatchObject({ impl: 'legacy_agent', refs: [{ name: 'env_simple_agent' }] });
  expect(await problems(grader() + AGENT + typed('other'), { values: POLICY })).toEqual([
    expect.stringContaining('give both the same'),
  ]);
  const inPython = `${grader() + AGENT}      runtime: python\n${typed('env')}`;
  expect(await problems(inPython, { values: POLICY })).toEqual([expect.stringContaining('typed environment server')]);
});

test.each([
  [['base_url: http://127.0.0.1:9/v1'], 'local'],
  [['base_url: []'], 'python'],
  [[], 'python'],
])('local_vllm_model with %j runs as %s', async (keys, kind) => {
  const common = ['entrypoint: app.py', 'model: m', 'vllm_serve_kwargs: {tensor_parallel_size: 4}'];
  write({ 'c.yaml': block('judge', 'responses_api_models', 'local_vllm_model', ...common, ...keys) });
  const graph = await loadGraph({ files: ['c.yaml'] });
  expect([graph.servers.get('judge').placement.kind, graph.warnings]).toEqual([kind, []]);
});
