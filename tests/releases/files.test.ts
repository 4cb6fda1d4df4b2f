import { cpSync, readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { loadGraph } from '../../src/config/load.ts';
import { asItBegan } from '../../src/runs/store/resume.ts';
import { loadCheckpoint } from '../../src/trainers/atropos/checkpoints.ts';
import { cli } from '../helpers/cli.ts';
import { gymOf } from '../helpers/gym.ts';
import { folder, mock, policy } from '../helpers/harness.ts';
import { pairs } from '../helpers/runs.ts';
import { CACHED_JUDGE_URL, isJudge, JOBS, reply } from './jobs.ts';

const RELEASES = fileURLToPath(new URL('../fixtures/releases/', import.meta.url));
const OVERRIDES = { rubiks_cube: ['rubiks_cube.resources_servers.rubiks_cube.max_steps=1'] };

describe.each(readdirSync(RELEASES))('what release %s wrote', (release) => {
  function copy() {
    const files = folder();
    cpSync(RELEASES + release, files.path(), { recursive: true });
    const editManifest = (name, edit) => {
      const manifest = files.json(`${name}_manifest.json`);
      edit(manifest);
      files.write(`${name}_manifest.json`, JSON.stringify(manifest));
    };
    return { ...files, editManifest };
  }

  async function resume(files, name, { overrides = OVERRIDES[name], repeats = 2, answer = reply } = {}) {
    const endpoint = await mock(answer);
    const gym = await gymOf(`configs/${name}.yaml`, { overrides, values: policy(endpoint) });
    const result = await gym.run(files.path(`${name}_tasks.jsonl`), {
      output: files.path(`${name}.jsonl`),
      mode: 'resume',
      repeats,
    });
    return { ...result, said: gym.said.join('\n'), requests: endpoint.requests };
  }

  test.each(Object.keys(JOBS))('half a run of %s is finished with the same prompts and rewards', async (name) => {
    const files = copy();
    const before = files.text(`${name}.jsonl`);
    expect(await resume(files, name)).toMatchObject({ status: 'complete', rollouts: 6, failures: 0 });
    const rows = files.rows(`${name}.jsonl`);
    expect([files.text(`${name}.jsonl`).startsWith(before), new Set(pairs(rows)).size]).toEqual([true, 6]);
    for (const old of rows.slice(0, 2)) {
      const twin = rows.findLast((row) => row._ng_task_index === old._ng_task_index);
      expect(twin._ng_rollout_index).not.toBe(old._ng_rollout_index);
      expect([twin.responses_create_params, twin.reward]).toEqual([old.responses_create_params, old.reward]);
    }
  });

  test('a run keeps its verdict rule and its stored answer, says so, and keeps the rule when resumed again', async () => {
    const files = copy();
    const { said, requests } = await resume(files, 'multichallenge');
    expect([said, requests.filter((request) => !isJudge(request)).length]).toEqual([
      expect.stringContaining('multichallenge.verdict_rule'),
      3,
    ]);
    expect(await resume(files, 'multichallenge', { repeats: 3 })).toMatchObject({ rollouts: 9, mean_reward: 1 });
  });

  test('a default that has since changed is put back', async () => {
    const files = copy();
    files.editManifest('multichallenge', ({ reward_config }) => {
      reward_config['multichallenge.judge_prompt_template'] = 'Old words. {response} EVALUATION QUESTION: {question}';
    });
    const { requests, rollouts } = await resume(files, 'multichallenge');
    expect([rollouts, requests.filter(isJudge).map(({ text }) => text.includes('Old words.'))]).toEqual([
      6,
      Array(4).fill(true),
    ]);
  });

  test('so is a value that a shipped config has since lost', async () => {
    const files = copy();
    files.editManifest('math', ({ reward_config, config }) => {
      reward_config['math_simple_agent.max_steps'] = 7;
      config.math_simple_agent.responses_api_agents.simple_agent.max_steps = 7;
    });
    expect((await resume(files, 'math')).said).toContain('math_simple_agent.max_steps');
    expect(files.json('math_manifest.json').reward_config['math_simple_agent.max_steps']).toBe(7);
  });

  test("the user's own change is refused, a key that is new included", async () => {
    const block = 'multichallenge.resources_servers.multichallenge';
    for (const change of ['verdict_rule=given', 'aggregation_mode=all'])
      await expect(resume(copy(), 'multichallenge', { overrides: [`${block}.${change}`] })).rejects.toThrow(
        change.split('=')[0],
      );
    expect((await resume(copy(), 'multichallenge', { overrides: [`${block}.verdict_rule=last_label`] })).rollouts).toBe(
      6,
    );
  });

  test('a server that ran as Python then, and is built in now, runs as Python', async () => {
    const files = copy();
    files.editManifest('multichallenge', ({ fingerprints, config }) => {
      fingerprints.code['the code of multichallenge'] = '0123456789ab';
      config.multichallenge.resources_servers.multichallenge.entrypoint = 'app.py';
    });
    const load = (source) =>
      loadGraph({ files: ['configs/multichallenge.yaml'], values: policy({ url: CACHED_JUDGE_URL }), ...source });
    const graph = await asItBegan(await load({}), files.path('multichallenge.jsonl'), load);
    expect(graph.servers.get('multichallenge').placement.kind).toBe('python');
  });

  test('its judge cache answers, and its labels count', async () => {
    const files = copy();
    const values = { ...policy({ url: CACHED_JUDGE_URL }), judge_cache: files.path('judge-cache') };
    const gym = await gymOf('configs/multichallenge.yaml', { values });
    const signal = AbortSignal.timeout(2000);
    for (const row of JOBS.multichallenge.slice(0, 2))
      expect((await gym.score(row, 'An answer', { signal })).reward).toBe(1);
    const args = ['calibrate', 'multichallenge.jsonl', '--labels', 'multichallenge_labels.jsonl', '--json'];
    const { code, stdout } = await cli(args, { cwd: files.path() });
    expect([code, JSON.parse(stdout)]).toMatchObject([0, { items: 1, unmatched: 0, confusion: { yes_no: 1 } }]);
  });

  test("Atropos's checkpoint gives its place", () => {
    expect(loadCheckpoint({ checkpoint_dir: copy().path(), wandb_name: 'math_0', starting_step: 5 })).toBe(2);
  });
});
