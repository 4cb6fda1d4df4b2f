import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { PACKAGE_ROOT } from '../../src/support/paths.ts';
import { pythonEnvironment } from '../../src/support/python-environment.ts';
import { folder, mock, startNg } from '../helpers/harness.ts';
import { SUMS } from '../trainers/support.ts';

const REPLIES = {
  math: '\\boxed{4}',
  eval: '\\boxed{5}',
  broken: { fault: 400 },
  hang: { fault: 'hang' },
  cube: { tool_calls: [{ name: 'apply_move', arguments: { move: 'U' } }] },
};

test.each([
  ['0.3.1', '0.4.0'],
  ['0.4.0', '0.3.1'],
])('the EnvClient of verifiers %s gets valid episodes', async (version, other) => {
  const spec = { name: `verifiers-${version}`, python: '3.13', requirements: [`verifiers==${version}`] };
  const python = await pythonEnvironment(spec);
  const model = await mock(({ body }) => REPLIES[body.model]);
  const files = folder({ 'sums.jsonl': SUMS, 'cube.jsonl': [{ scramble: 'U2' }] });
  const start = async (config, framing) => {
    const args = ['prime-rl', `configs/${config}.yaml`, ...model.flags, '--port', '0', '--framing', framing, '--json'];
    const run = startNg(args, { cwd: files.path() });
    return { run, ...(await run.ready()) };
  };
  const [math, cube, wrong] = [
    await start('math', version),
    await start('rubiks_cube', version),
    await start('math', other),
  ];
  const sums = { address: math.address, dataset: files.path('sums.jsonl') };
  const jobs = {
    math: sums,
    eval: { ...sums, eval: true },
    broken: sums,
    hang: sums,
    cube: { address: cube.address, dataset: files.path('cube.jsonl') },
    mismatch: { ...sums, address: wrong.address },
  };
  const env = { ...process.env, PYTHONPATH: join(PACKAGE_ROOT, 'python', 'src'), PYTHONDONTWRITEBYTECODE: '1' };
  const script = join(import.meta.dirname, 'prime_rl_client.py');
  const { stdout } = await promisify(execFile)(python, [script, model.url, JSON.stringify(jobs)], { env });
  const seen = JSON.parse(stdout);

  const branches = [{ trained: '\\boxed{4}\n', logprobs: 10 }];
  expect(seen.math).toEqual({ ok: true, errors: [], traces: [{ ok: true, reward: 1, turns: 1, branches }] });
  expect(seen.eval.traces).toEqual([{ ok: true, reward: 0, turns: 1, branches: [{ trained: '', logprobs: 0 }] }]);
  expect(seen.broken).toMatchObject({ ok: false, errors: ['ProviderError'], traces: [{ ok: false }] });
  const move = `${JSON.stringify({ name: 'apply_move', arguments: '{"move":"U"}' })}\n`;
  expect(seen.cube.traces).toMatchObject([
    { turns: 2, branches: [{ trained: move + move, logprobs: 2 * move.length }] },
  ]);
  expect(seen.mismatch).toContain(`--framing ${version}`);
  expect(model.requests.find(({ body }) => body.model === 'hang').signal.aborted).toBe(true);

  math.run.child.kill('SIGTERM');
  expect((await math.run.done).code).toBe(143);
  const { metrics } = files.rows(math.metrics_file.slice(math.metrics_file.indexOf('results')))[0];
  expect(metrics).toMatchObject({ 'train/percent_correct': 1, 'train/math/all/failed_episodes': 1 });
});
