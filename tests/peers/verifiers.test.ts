import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { installationOf, interpreterFor, sourceOf } from '../../agents/verifiers/source.ts';
import { PACKAGE_ROOT } from '../../src/support/paths.ts';
import { mockHub, verifiersConfig } from '../agents/verifiers/support.ts';
import { folder, mock, modelBlock, modelRef, ng, post, startNg } from '../helpers/harness.ts';

const ENVIRONMENTS = join(PACKAGE_ROOT, 'tests/agents/verifiers/environments');
const [GUESSING, ECHOES] = [join(ENVIRONMENTS, 'guessing.py'), join(ENVIRONMENTS, 'echoes.py')];
const run = promisify(execFile);
const rewards = (rows) => rows.map(({ reward }) => reward);

/** Collects with the CLI. The rows come back in the order of their tasks. */
async function collect(config, args, env = {}) {
  const here = folder(typeof config === 'string' ? {} : { 'config.yaml': config });
  const file = typeof config === 'string' ? config : 'config.yaml';
  const result = await ng(['run', file, '--output', 'out.jsonl', ...args], { cwd: here.path(), env });
  const sorted = (name) => here.rows(name).sort((a, b) => a._ng_task_index - b._ng_task_index);
  return { ...result, here, rows: sorted('out.jsonl'), failures: sorted('out_failures.jsonl') };
}

/** The rewards that Verifiers gives with no ng between it and the model. */
async function alone(api, name, keys, model, count) {
  const context = { config: keys, resolvePath: (path) => path } as never;
  const python = await interpreterFor(api, keys, await installationOf(context, sourceOf(context)));
  const args = [api, name, JSON.stringify(keys.env_args ?? {}), model.url, String(count)];
  const env = { ...process.env, PYTHONPATH: ENVIRONMENTS };
  const { stdout } = await run(python, [join(PACKAGE_ROOT, 'tests/agents/verifiers/alone.py'), ...args], { env });
  return JSON.parse(stdout.trim().split('\n').at(-1));
}

/** Serves a config. `ask` plays one episode. */
async function serve(config, model) {
  const here = folder({ 'config.yaml': config });
  const started = startNg(['run', here.path('config.yaml'), '--port', '0', '--json', ...model.flags]);
  const { servers } = await started.ready();
  return { ...started, ask: async (question) => (await post(`${servers.hosted}/episode`, { question })).body };
}

describe('classic environments', () => {
  test('the shipped config runs, with weights divided by their sum and each function by name', async () => {
    const model = await mock({ text: 'It is 3' });
    const args = ['--input', 'dataset:example', '--temperature', '0.3', ...model.flags];
    const { code, rows, here, stderr } = await collect('configs/verifiers.yaml', args);
    expect(code, stderr).toBe(0);
    expect(rewards(rows)).toEqual([1, 0.25, 0.25, 0.25, 0.25]);
    expect(rows[1]).toMatchObject({ raw_reward: 1, metrics: { correct: 0, brief: 1 } });
    expect(here.json('out_aggregate_metrics.json')[0].key_metrics['mean/metrics/correct']).toBe(0.2);
    expect(model.requests[0].body.temperature).toBe(0.3);
    expect(model.requests[0].body.metadata).toBeUndefined();
  });

  test('a third-party environment from PyPI gives the rewards that it gives on its own', async () => {
    const model = await mock({ text: '<claim>A cat sat</claim>\nCold night' });
    const name = 'stardata.envs.constraint_gym';
    const keys = { vf_env_name: name, install: 'staros-stardata==0.1.1', normalize_weights: false };
    const { code, rows, stderr } = await collect(verifiersConfig(keys), ['--input', 'dataset:eval', ...model.flags]);
    expect(code, stderr).toBe(0);
    expect(rows[0].metrics.component_metrics).toBeNull();
    expect(new Set(rewards(rows)).size).toBeGreaterThan(2);
    expect(rewards(rows)).toEqual(await alone('classic', name, keys, model, -1));
  });

  test('so does a multi-turn one, whose trace holds each turn with its token ids', async () => {
    const model = await mock(({ turn }) => ({ text: `I say ${turn}` }), { api: 'chat' });
    const keys = { vf_env_name: GUESSING, normalize_weights: false };
    const vllm_model = { return_token_id_information: true, uses_reasoning_parser: false };
    const config = verifiersConfig(keys, { policy_model: { responses_api_models: { vllm_model } } });
    const { code, rows, stderr } = await collect(config, ['--input', 'dataset:train', ...model.flags]);
    expect(code, stderr).toBe(0);
    expect(model.requests[0].body.stop).toEqual(['END']);
    expect(rewards(rows)).toEqual([3.5, 2 + 1 / 3 + 0.5, 0.75]);
    expect(rewards(rows)).toEqual(await alone('classic', 'guessing', keys, model, -1));

    const { response, traces, _ng_usage } = rows[1];
    expect(response.output.map(({ role }) => role)).toEqual(['assistant', 'user', 'assistant', 'user', 'assistant']);
    expect(response.output.filter((item) => item.generation_token_ids?.length > 0)).toHaveLength(3);
    expect([traces.length, traces[0].num_turns, _ng_usage.policy_model.calls]).toEqual([1, 3, 3]);
  });

  test('tools run, a group is weighted by its member, and group rubrics need consent', async () => {
    const call = { tool_calls: [{ name: 'double', arguments: { number: 21 } }] };
    const model = await mock(({ text, turn, items }) =>
      text.includes('Double') && turn === 1 ? call : { text: `${items.at(-1).output ?? 1}.0` },
    );
    const keys = { vf_env_name: GUESSING, env_args: { kind: 'mixed' } };
    const args = ['--input', 'dataset:train', ...model.flags];
    const refused = await collect(verifiersConfig(keys), args);
    expect([refused.code, model.requests.length]).toEqual([2, 0]);
    expect(refused.stderr).toMatch(/whole groups \(lengths\).*group_rubrics: alone/);

    const { rows, stderr } = await collect(verifiersConfig({ ...keys, group_rubrics: 'alone' }), args);
    // The first is right only if the gold 42.0 has not become 42 on its way through JSON.
    expect(rewards(rows), stderr).toEqual([1, 3]);
    expect(rows[0].raw_reward).toBe(5);
    expect(rows[0].response.output.map(({ type }) => type)).toEqual([
      'function_call',
      'function_call_output',
      'message',
    ]);
  });

  test('errors are failures, a dead or stalled sidecar is restarted, and it ends with us', async () => {
    let outages = 1;
    const model = await mock(({ text }) => {
      if (text.endsWith('outage') && outages-- > 0) return { fault: 503 };
      return text.endsWith('refuse') ? { fault: 400 } : { text: text.endsWith('empty') ? '' : 'Well' };
    });
    const judge = await mock({ text: 'yes' });
    const keys = { vf_env_name: GUESSING, env_args: { kind: 'faulty' }, stall_timeout_s: 5 };
    const config = verifiersConfig({ ...keys, judge_model_server: modelRef('judge') }, { judge: modelBlock(judge) });
    const { ask, child } = await serve(config, model);
    const outcome = async (question) => {
      const { ok, errors, traces } = await ask(question);
      return ok ? traces[0].reward : `${errors[0].failure_kind}: ${errors[0].message}`;
    };
    expect(await Promise.all(['fine', 'empty', 'outage', 'judge'].map(outcome))).toEqual([1, 0, 1, 1]);
    expect(model.requests[0].text).toMatch(/^Be brief/);
    expect(judge.requests).toHaveLength(1);
    expect(await Promise.all(['throw', 'none', 'nan', 'error', 'refuse', 'fine'].map(outcome))).toEqual([
      expect.stringMatching(/^verifier_error: the reward function fragile threw KeyError/),
      expect.stringMatching(/^verifier_error: the reward function fragile gave a NoneType/),
      'verifier_error: fragile gave no finite reward',
      expect.stringMatching(/^agent_run_error: .*the sandbox is gone/),
      expect.stringMatching(/^provider_refused/),
      1,
    ]);
    expect((await ask('aside')).traces.map(({ agent, reward }) => [agent.trainable, reward])).toEqual([
      [true, 1],
      [false, null],
    ]);

    const pids = [await outcome('pid')];
    for (const question of ['die', 'stall']) {
      expect(await outcome(question)).toMatch(/^transport_peer_drop/);
      await expect.poll(() => outcome('fine'), { timeout: 120_000 }).toBe(1);
      pids.push(await outcome('pid'));
    }
    expect(new Set(pids).size).toBe(3);
    child.kill('SIGKILL');
    const state = () => run('ps', ['-o', 'stat=', '-p', String(pids[2])]).catch(() => ({ stdout: '' }));
    await expect.poll(async () => (await state()).stdout, { timeout: 20_000 }).toMatch(/^(?:Z|$)/);
  });

  test("an environment's judge reaches no hosted service unasked", async () => {
    const [model, hosted] = [await mock({ text: 'Well' }), await mock({ text: 'yes' })];
    const input = folder({ 'in.jsonl': [{ question: 'judge' }] }).path('in.jsonl');
    const config = verifiersConfig({ vf_env_name: GUESSING, env_args: { kind: 'faulty' } });
    const { code, stderr } = await collect(config, ['--input', input, ...model.flags], { OPENAI_BASE_URL: hosted.url });
    expect([code, hosted.requests.length]).toEqual([1, 0]);
    expect(stderr).toContain('judge_model_server');
  });

  test('a Hub id is refused until it is installed on request, and then needs no Hub', async () => {
    const code = readFileSync(join(PACKAGE_ROOT, 'agents/verifiers/example/letter_count/letter_count.py'), 'utf8');
    const project = '[project]\nname = "hub-letters"\nversion = "0.1.0"\ndependencies = ["verifiers>=0.1.5"]\n';
    const source = folder({ 'pyproject.toml': project, 'hub_letters.py': code });
    await run('uv', ['build', '--wheel', '--quiet'], { cwd: source.path() });
    const wheel = 'hub_letters-0.1.0-py3-none-any.whl';
    const hub = await mockHub((url) => ({
      '/api/v1/environmentshub/acme/hub-letters/@latest': { data: { simple_index_url: `${url}/acme/simple/` } },
      '/acme/simple/hub-letters/': `<a href="${url}/${wheel}">${wheel}</a>`,
      [`/${wheel}`]: readFileSync(source.path(`dist/${wheel}`)),
    }));
    const model = await mock({ text: '3' });
    // A cache of its own, so that no earlier run has installed it.
    const NG_PYTHON_BASE = await interpreterFor('classic', {} as never);
    const env = { PRIME_API_BASE_URL: hub.url, NG_CACHE_DIR: folder().path(), NG_PYTHON_BASE };
    const args = ['vf_env_name=acme/hub-letters', '--input', 'dataset:train', '--limit', '1', ...model.flags];
    const attempt = (...more) => collect('configs/verifiers.yaml', [...args, ...more], env);

    const refused = await attempt();
    expect([refused.code, hub.requests.length]).toEqual([2, 0]);
    expect(refused.stderr).toMatch(/"acme\/hub-letters" is not installed.*vf_install=true/);
    const installed = await attempt('vf_install=true');
    expect(rewards(installed.rows), installed.stderr).toEqual([1]);
    const asked = hub.requests.length;
    expect(rewards((await attempt()).rows)).toEqual([1]);
    expect(hub.requests).toHaveLength(asked);
  });
});

describe('v1 tasksets', () => {
  test('one gives the rewards that it gives on its own, and a reward that throws is a failure', async () => {
    const model = await mock({ text: 'A ripe fig' });
    const env_args = { words: ['fig', 'plum', 'throw'] };
    const keys = { vf_env_name: ECHOES, env_args, max_tasks: 3, normalize_weights: false };
    const result = await collect(verifiersConfig(keys), ['--input', 'dataset:train', ...model.flags]);
    expect(rewards(result.rows), result.stderr).toEqual([3 + 1 / 3, 1 / 3]);
    expect(result.rows[0]).toMatchObject({ metrics: { echoed: 1 }, traces: [{ agent: { name: 'policy' } }] });
    expect([result.code, result.failures[0].failure_kind]).toEqual([3, 'verifier_error']);
    expect(rewards(result.rows)).toEqual(await alone('v1', 'echoes', keys, model, 2));
  });

  test('a simulated user has a trace of its own, which does not train', async () => {
    const model = await mock(({ text, turn }) => {
      if (!text.includes('role-playing')) return { text: 'fig' };
      return { text: turn === 1 ? 'Name a fruit.' : '###DONE###' };
    });
    const config = verifiersConfig({ vf_env_name: ECHOES, env_config: { id: 'user-sim' }, max_tasks: 1 });
    const { rows, failures, stderr } = await collect(config, ['--input', 'dataset:eval', ...model.flags]);
    expect(rewards(rows), stderr + JSON.stringify(failures)).toEqual([1]);
    expect(rows[0].traces.map(({ agent, num_turns }) => [agent.name, agent.trainable, num_turns])).toEqual([
      ['user', false, 2],
      ['assistant', true, 1],
    ]);
  });

  test('the published nemo-gym taskset scores through our resources server', async () => {
    const add = { tool_calls: [{ name: 'increment_counter', arguments: { count: 2 } }] };
    const model = await mock(({ turn }) => (turn === 1 ? add : { text: 'Done' }));
    const counter = { resources_servers: { example_session_state_mgmt: {} } };
    const parameters = { type: 'object', properties: { count: { type: 'integer' } } };
    const tools = [{ type: 'function', name: 'increment_counter', description: 'Adds', parameters, strict: false }];
    const responses_create_params = { input: [{ role: 'user', content: 'Add 2.' }], tools };
    const tasks = [3, 4].map((expected_count) => ({ responses_create_params, initial_count: 1, expected_count }));
    const here = folder({ 'counter.yaml': { counter }, 'tasks.jsonl': tasks });
    const { servers } = await startNg(['run', here.path('counter.yaml'), '--port', '0', '--json']).ready();

    const env_args = { dataset: here.path('tasks.jsonl'), task: { resources_url: servers.counter } };
    const config = verifiersConfig({ vf_env_name: 'nemo-gym', env_args });
    const { rows, failures, stderr } = await collect(config, ['--input', 'dataset:train', ...model.flags]);
    expect(rewards(rows), stderr + JSON.stringify(failures)).toEqual([1, 0]);
    expect(rows[0].traces).toMatchObject([{ num_turns: 2 }]);
  });
});
