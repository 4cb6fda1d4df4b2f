// The analysis commands on NeMo Gym's own servers and output files.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { reportOn } from '../../src/analysis/report.ts';
import { Run } from '../../src/analysis/run.ts';
import { gymEnvironment, gymPackageFolder } from '../../src/support/python-environment.ts';
import { mock, ng } from '../helpers/harness.ts';
import { exampleRows, gymWork, upstreamConfig } from './support/gym.ts';

const rolloutsOf = (impl) => join(gymPackageFolder(), 'resources_servers', impl, 'data', 'example_rollouts.jsonl');
const asPython = (impl) => [upstreamConfig(impl), `${impl}.resources_servers.${impl}.runtime=python`];

test('every row of the example rollouts that NeMo Gym ships is a score or a failure', async () => {
  await gymEnvironment();
  const files = readdirSync(join(gymPackageFolder(), 'resources_servers')).map(rolloutsOf).filter(existsSync);
  const scored = files.filter((file) => readFileSync(file, 'utf8').includes('"reward"'));
  expect(scored.length).toBeGreaterThan(100);
  for (const file of scored) {
    const { rollouts, failures } = await reportOn(await Run.open(file));
    expect(rollouts + failures, file).toBe(readFileSync(file, 'utf8').split('\n').filter(Boolean).length);
  }
});

test("upstream's Python mcqa is audited, and scores its stored rollouts again, with no policy", async () => {
  const work = await gymWork();
  const json = async (...args) => JSON.parse((await ng([...args, '--json'], work.options)).stdout);
  const audit = await json('audit', ...asPython('mcqa'), '--input', 'dataset:example');
  expect(audit).toMatchObject({ tasks: 5, failures: 0 });
  expect(audit.probes.find(({ name }) => name === 'empty')).toMatchObject({ mean_reward: 0, tasks: 5 });

  // These rollouts have neither their tasks' options nor an id, so they find their tasks by prompt.
  const files = ['--input', rolloutsOf('mcqa'), '--tasks', join(rolloutsOf('mcqa'), '../example.jsonl')];
  const again = await json('reverify', ...asPython('mcqa'), ...files, '--output', 'b.jsonl');
  expect(again).toMatchObject({ rollouts: 5, failures: 0 });
  await json('reverify', upstreamConfig('mcqa'), ...files, '--output', 'ours.jsonl');
  expect(await json('compare', 'ours.jsonl', 'b.jsonl')).toMatchObject({ tasks: 5, difference: 0, stderr: 0 });
  expect(await json('compare', rolloutsOf('mcqa'), 'b.jsonl')).toMatchObject({ tasks: 5, unmatched: { a: 0, b: 0 } });
});

test("upstream's Python servers score stored tool calls again: unasked if they have no such route, else by the key rescore", async () => {
  const work = await gymWork();
  const again = async (impl, tool_calls, ...keys) => {
    const model = await mock(({ turn }) => (turn === 1 ? { tool_calls } : 'Done'));
    const config = [...asPython(impl), '--json', '--overwrite'];
    await ng(
      ['run', ...config, '-i', 'dataset:example', '--limit', '1', '-o', `${impl}.jsonl`, ...model.flags],
      work.options,
    );
    const results = [];
    for (const more of [[], ...keys.map((key) => [key])]) {
      const { stdout } = await ng(
        ['reverify', ...config, ...more, '-i', `${impl}.jsonl`, '-o', 'again.jsonl'],
        work.options,
      );
      results.push(JSON.parse(stdout).mean_reward);
    }
    return results;
  };
  const [{ expected_answers: wanted }] = exampleRows('xlam_fc');
  const impl = 'example_single_tool_call';
  expect(await again('xlam_fc', wanted)).toEqual([1]);
  const weather = { name: 'get_weather', arguments: { city: 'Oslo' } };
  expect(await again(impl, [weather], `${impl}.resources_servers.${impl}.rescore=replay`)).toEqual([null, 1]);
});
