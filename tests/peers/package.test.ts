import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { PACKAGE_ROOT } from '../../src/support/paths.ts';
import { calling, counterConfig, counterFiles, counterTask, playScript } from '../helpers/counter.ts';
import { folder, mock } from '../helpers/harness.ts';

const run = async (cwd, command, ...args) => (await promisify(execFile)(command, args, { cwd })).stdout;

/** The working tree as a repository of its own, so that packing it does not rebuild the dist/ that other tests use. */
async function sourceCopy() {
  const source = folder().path();
  for (const file of (await run(PACKAGE_ROOT, 'git', 'ls-files', '-co', '--exclude-standard')).trim().split('\n')) {
    if (!existsSync(join(PACKAGE_ROOT, file))) continue;
    mkdirSync(dirname(join(source, file)), { recursive: true });
    cpSync(join(PACKAGE_ROOT, file), join(source, file));
  }
  await run(source, 'git', 'init', '-q');
  await run(source, 'git', 'add', '.');
  await run(source, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '-qm', 'copy');
  return source;
}

const SOURCES = {
  async 'a tarball'(source) {
    return join(source, (await run(source, 'npm', 'pack', '--silent')).trim().split('\n').at(-1));
  },
  'a git URL': (source) => `git+file://${source}`,
};

test.each(Object.keys(SOURCES))('installed from %s into an empty folder, ng does its jobs', async (kind) => {
  const project = folder({ 'package.json': '{"type": "module"}' });
  const here = project.path();
  await run(here, 'npm', 'install', await SOURCES[kind](await sourceCopy()));
  const [ng, alias] = ['ng', 'ng-gym'].map((name) => project.path(`node_modules/.bin/${name}`));
  expect(Number.parseInt(await run(here, 'du', '-sb', 'node_modules'), 10) / 1e6).toBeLessThanOrEqual(100);

  const judge = await mock('[[YES]]');
  const job = ['run', 'configs/multichallenge.yaml', '--input', 'dataset:example', '--json'];
  expect(JSON.parse(await run(here, ng, ...job, '-o', 'main.jsonl', '--workers', '2', ...judge.flags))).toMatchObject({
    rollouts: 12,
    failures: 0,
  });
  expect(JSON.parse(await run(here, alias, ...job, '--limit', '1', '--max-output-tokens', '8'))).toMatchObject({
    rollouts: 1,
    failures: 0,
  });

  const coder = await mock('```python\nprint(int(input()) * 2)\n```');
  const doubling = (output) => ({ prompt: `Print ${output} for 21.`, tests: [{ input: '21', output }] });
  project.write('code.jsonl', [doubling('42'), doubling('43')]);
  expect(
    JSON.parse(await run(here, ng, 'run', 'configs/code.yaml', '-i', 'code.jsonl', '--json', ...coder.flags)),
  ).toMatchObject({ rollouts: 2, failures: 0, mean_reward: 0.5 });

  const viewer = spawn(ng, ['view', 'main.jsonl', '--port', '0', '--json'], { cwd: here });
  onTestFinished(() => void viewer.kill());
  const { url } = JSON.parse(String(await once(viewer.stdout, 'data')));
  const script = /<script[^>]* src="([^"]+)"/.exec(await (await fetch(url)).text())[1];
  expect((await fetch(new URL(script, url))).status).toBe(200);

  for (const [name, content] of Object.entries({
    ...counterFiles,
    'config.yaml': counterConfig(),
    'tasks.jsonl': [counterTask(2, calling('add', { n: 2 }))],
  }))
    project.write(name, content);
  const policy = await mock(playScript);
  expect(
    JSON.parse(await run(here, ng, 'run', 'config.yaml', '-i', 'tasks.jsonl', '--json', ...policy.flags)).mean_reward,
  ).toBe(1);

  const program = `import { open } from 'ng-gym/run';
    const [math, counter] = await Promise.all([
      open({ configs: ['configs/math.yaml'] }),
      open({ configs: ['config.yaml'], overrides: ['policy_base_url=${policy.url}', 'policy_model_name=mock'] }),
    ]);
    const rewards = [(await math.score({ expected_answer: '4' }, '\\\\boxed{4}')).reward];
    for await (const line of counter.collect('tasks.jsonl', { repeats: 2 })) rewards.push(line.reward ?? null);
    await counter.close();
    rewards.push((await math.score({ expected_answer: '4' }, '\\\\boxed{5}')).reward);
    await math.close();
    console.log(rewards.join());`;
  project.write('gyms.mjs', program);
  expect(await run(here, process.execPath, 'gyms.mjs')).toBe('1,1,1,0\n');

  // The package's types stand alone: they need neither @types/node nor skipLibCheck.
  const compiler = [process.execPath, join(PACKAGE_ROOT, 'node_modules/typescript/bin/tsc')];
  const tsc = (file) => run(here, ...compiler, '--noEmit', '--strict', '--module', 'nodenext', file);
  const right = `import 'ng-gym/math';\nimport 'ng-gym/code';\nimport 'ng-gym/workspace';\nimport 'ng-gym/toolkit';\ndeclare const process: { exit(code: number): never };\n${counterFiles['counter/app.ts']}`;
  project.write('right.ts', right);
  await tsc('right.ts');
  project.write('gyms.ts', program);
  await tsc('gyms.ts');
  project.write('wrong.ts', right.replace('task.goal', 'task.goal.length'));
  await expect(tsc('wrong.ts')).rejects.toMatchObject({
    stdout: expect.stringContaining("'length' does not exist on type 'number'"),
  });
  expect(project.json('node_modules/ng-gym/dist/config.schema.json').title).toBe('An ng config');
});
