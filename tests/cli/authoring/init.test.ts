import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { folder, mock, ng } from '../../helpers/harness.ts';

it('scaffolds a server that validates, checks, runs and passes its own test, with nothing installed', async () => {
  const files = folder();
  const cwd = files.path();
  const { config } = JSON.parse((await ng(['init', 'envs/my-quiz', '--json'], { cwd })).stdout);
  expect(await ng(['validate', config, '-i', 'dataset:example'], { cwd })).toMatchObject({ code: 0, stderr: '' });
  const model = await mock('Mercury');
  const run = await ng(['run', config, '-i', 'dataset:example', '--output', 'out.jsonl', ...model.flags], { cwd });
  expect(run.code).toBe(0);
  expect(
    files
      .rows('out.jsonl')
      .map(({ reward }) => reward)
      .sort(),
  ).toEqual([0, 0, 0, 0, 1]);

  const ownTest = () => spawnSync(process.execPath, ['--test'], { cwd: files.path('envs/my-quiz'), encoding: 'utf8' });
  expect(ownTest()).toMatchObject({ status: 0, stdout: expect.stringContaining('pass 2') });
  files.write('envs/my-quiz/app.ts', files.text('envs/my-quiz/app.ts').replace('===', '!=='));
  expect(ownTest()).toMatchObject({ status: 1, stdout: expect.stringContaining('fail 2') });
});

it.each([
  ['taken', /exists, and nothing was written/],
  ['math', /built-in/],
  ['9 lives', /cannot name a server/],
])('refuses the name %s', async (name, message) => {
  const files = folder({ 'taken/app.ts': 'mine' });
  expect(await ng(['init', name], { cwd: files.path() })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(message),
  });
  expect(readdirSync(files.path(), { recursive: true }).sort()).toEqual(['taken', 'taken/app.ts']);
  expect(files.text('taken/app.ts')).toBe('mine');
});
