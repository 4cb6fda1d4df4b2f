import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { listBenchmarks, NAMED_AS_SERVERS } from '../../src/config/benchmarks.ts';
import { UPSTREAM_SERVERS } from '../../src/config/upstream/catalog.ts';
import { gymEnvironment, gymPackageFolder } from '../../src/support/python-environment.ts';
import { folder, mock, ng, startNg } from '../helpers/harness.ts';
import { pairs } from '../helpers/runs.ts';
import { standInHub } from './support/hub.ts';

const python = await gymEnvironment();
const sums = Array.from({ length: 10 }, (_, n) => ({ question: `${n} * 0?`, expected_answer: '0' }));
const knows = ({ text }) => (text.includes('* 0') ? '\\boxed{0}' : `Answer: ${/^([A-D])[:.] Plum/m.exec(text)[1]}`);

test("two models on three benchmarks, one from NeMo Gym's own script, give a table after a kill and a resume", async () => {
  const questions = Array.from({ length: 12 }, (_, n) => `Which is fruit ${n}?,Plum,Leek,Kale,Oat\n`);
  const csv = `Question,Correct Answer,Incorrect Answer 1,Incorrect Answer 2,Incorrect Answer 3\n${questions.join('')}`;
  const hub = await standInHub('Idavidrein/gpqa', {
    'README.md': '---\nconfigs:\n- config_name: gpqa_diamond\n  data_files: gpqa_diamond.csv\n---\n',
    'gpqa_diamond.csv': csv,
  });
  let hanging = true;
  const good = await mock(knows);
  const poor = await mock((_request, nth) => (hanging && nth > 40 ? new Promise(() => {}) : 'Answer: A'));
  const files = folder({
    'sums.jsonl': sums,
    'fruit.csv': csv,
    'mine.yaml': { config_paths: ['configs/math.yaml'], input_jsonl_fpath: 'sums.jsonl' },
  });
  const options = { cwd: files.path(), env: { ...hub.env, NG_PYTHON: python, NG_CACHE_DIR: files.path('cache') } };
  const models = ['--model', `good=${good.url}`, '--model', `poor=${poor.url}`];
  const args = ['eval', 'gpqa', 'mine.yaml', 'mcqa=fruit.csv', ...models, '-o', 'out'];

  const first = startNg(args, options);
  const ended = first.done.then(({ stderr }) => Promise.reject(new Error(stderr)));
  await Promise.race([
    ended,
    vi.waitUntil(() => files.text('out/gpqa/poor.jsonl').split('\n').length > 40, { timeout: 120_000 }),
  ]);
  first.child.kill('SIGKILL');
  await first.done;
  hanging = false;
  const { code, stdout, stderr } = await ng([...args, '--resume'], options);

  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(
    /^model +gpqa +mine +fruit\ngood( +1\.000 \(1\.000 to 1\.000\)){3}\npoor( +0\.[0-5]\d\d \(.{14}\) \*){3}\n/,
  );
  // The benchmark has eight repeats.
  expect([new Set(pairs(files.rows('out/gpqa/poor.jsonl'))).size, good.requests.length]).toEqual([96, 96 + 10 + 12]);
  expect(good.requests[0].text).toContain('Answer: A/B/C/D');
  expect(hub.downloads.filter((name) => name.endsWith('.csv'))).toHaveLength(1);
  expect(readdirSync(files.path('cache/benchmarks'))).toEqual([expect.stringMatching(/^gpqa-/)]);
  expect(existsSync(join(gymPackageFolder(), 'benchmarks/gpqa/data/gpqa_diamond_benchmark.jsonl'))).toBe(false);
});

test("a user's prepare script gets its arguments, and half of a file is never taken for the whole", async () => {
  const script = `import json, os, pathlib
def prepare(size):
    with open("made.jsonl", "w") as file:
        for n in range(size):
            if n == 2 and "BREAK" in os.environ:
                raise RuntimeError("the source went away")
            print(json.dumps({"question": f"{n} * 0?", "answer": 0}), file=file)
    return pathlib.Path("made.jsonl")
`;
  const datasets = [{ name: 'made', type: 'benchmark', jsonl_fpath: 'made.jsonl', prepare_script: 'make.py' }];
  const config = {
    config_paths: ['configs/math.yaml'],
    math_simple_agent: { responses_api_agents: { simple_agent: { datasets } } },
  };
  const files = folder({ 'make.py': script, 'mine.yaml': config });
  const args = ['eval', 'mine.yaml', 'prepare_script_args.size=5', ...(await mock(knows)).flags, '--json'];
  const broken = await ng(args, { cwd: files.path(), env: { BREAK: '1' } });
  expect([broken.code, broken.stderr, files.rows('made.jsonl').length]).toEqual([
    2,
    expect.stringContaining('the source went away'),
    2,
  ]);
  expect(JSON.parse((await ng(args, { cwd: files.path() })).stdout).table.cells).toMatchObject([
    { tasks: 5, mean_reward: 1 },
  ]);
});

test("NeMo Gym's benchmarks are listed, and found by name", async () => {
  const names = await listBenchmarks();
  expect(names.filter((name) => UPSTREAM_SERVERS.resources_servers.includes(name))).toEqual(
    NAMED_AS_SERVERS.toSorted(),
  );
  const cwd = folder().path();
  expect((await ng(['list', '--benchmarks'], { cwd })).stdout).toMatch(
    /ng eval NAME.*\n {2}gsm8k\n.*\n {2}hle\/config_vision\n/s,
  );
  expect(await ng(['eval', 'gsm8', '--model', 'embedded'], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('did you mean "gsm8k"?'),
  });
});
