import { expect, test } from 'vitest';
import { readScript } from '../../src/cli/mock-script.ts';
import { cli } from '../helpers/cli.ts';
import { folder, mock, startNg } from '../helpers/harness.ts';

const MATH = 'configs/math.yaml';

test.each(['--input', '--output', '--model-url', '--model'])('%s with an empty value is refused', async (flag) => {
  const { code, stderr } = await cli(['run', MATH, flag, ''], { cwd: folder().path() });
  expect([code, stderr]).toEqual([2, expect.stringContaining('It is empty')]);
});

test('--model-url alone calls nothing, and its advice leads to the name', async () => {
  const [{ url, requests }, cwd] = [await mock('Hi'), folder().path()];
  const { code, stderr } = await cli(['run', MATH, '-i', 'dataset:example', '--model-url', url], { cwd });
  expect([code, requests, stderr]).toEqual([2, [], expect.stringMatching(/--model NAME.*ng doctor --model-url URL/)]);
  expect((await cli(['doctor', '--model-url', url], { cwd })).stdout).toContain('mock is listed, and no other');
});

test('each command that ng list shows is a config, with or without a model', async () => {
  const { servers, configs } = JSON.parse((await cli(['list', '--json'])).stdout);
  const names = servers.flatMap(({ run }) => run?.split(' ').at(-1) ?? []);
  expect(names).toEqual(expect.arrayContaining(['mcqa', 'math', 'proposer_solver', 'code_tests']));
  expect(
    servers.filter((server) => server.configs.length > 0 && !server.run && !server.type.endsWith('models')),
  ).toEqual([]);
  expect((await cli(['list'])).stdout).toMatch(
    new RegExp(`ng run mcqa .*ng run code +${configs.find((path) => /code.yaml/.test(path))}`, 's'),
  );
  // A folder of data may have the name too.
  const cwd = folder({ 'mcqa/tasks.jsonl': '' }).path();
  for (const name of ['mcqa', 'math', 'proposer_solver'])
    expect(await cli(['validate', name], { cwd })).toMatchObject({ code: 0 });
  expect((await cli(['validate', 'maths'], { cwd })).stderr).toContain('did you mean "math"?');
  expect((await cli(['validate', 'mcqa', '--model', 'a', '--model', 'embedded'], { cwd })).stderr).toMatch(
    /only embedded is used; ng eval/,
  );
});

test('validate reads the tasks that run would', async () => {
  const cwd = folder({ 'p.yaml': { user: '{text}' }, 't.jsonl': [{ text: '1+1', expected_answer: '2' }] }).path();
  const validate = async (...args) => JSON.parse((await cli(['validate', MATH, '--json', ...args], { cwd })).stdout);
  expect(await validate('split=absent')).toMatchObject({ ok: false });
  expect(await validate('-i', 't.jsonl', '--prompt-config', 'p.yaml')).toMatchObject({ ok: true, rows: 1 });
});

test('a flag that a server cannot honour gets a warning', async () => {
  const args = ['run', MATH, 'default_policy=none', '--port', '0', '--json', '--top-p', '0'];
  const server = startNg(args, { cwd: folder().path() });
  await server.ready();
  await expect.poll(() => server.output.stderr).toContain('--top-p has no effect when serving');
});

test('the shipped mock script is found from any folder', async () => {
  const server = startNg(['mock', '--json', '--script', 'data/mock_script.yaml'], { cwd: folder().path() });
  expect(await server.ready()).toMatchObject({ event: 'ready' });
});

test('a mock script keeps a reply as it was written, and names the line of a typo', () => {
  const { path } = folder({ 'a.yaml': '- {match: 17, text: 1.10}\n- {text: no}', 'b.yaml': '- {text: a}\n- {txt: b}' });
  expect(readScript(path('a.yaml'))).toEqual([{ match: '17', text: '1.10' }, { text: 'no' }]);
  expect(() => readScript(path('b.yaml'))).toThrow(/b.yaml:2: .*did you mean "text"/);
});

test('decimal commas in a table with semicolons get one warning, and such a gold is refused', async () => {
  const cwd = folder({ 't.csv': 'question;expected_answer\nHalf of 5?;2,5\nHalf of 7?;3,5\n' }).path();
  const { code, stderr } = await cli(['validate', MATH, '-i', 't.csv'], { cwd });
  expect([code, stderr.includes('decimal_mark: comma'), stderr.match(/"\w+" seems to hold decimal commas/g)]).toEqual([
    2,
    true,
    ['"expected_answer" seems to hold decimal commas'],
  ]);
});
