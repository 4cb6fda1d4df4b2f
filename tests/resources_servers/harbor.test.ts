import { expect, test, vi } from 'vitest';
import { rowsIn } from '../../resources_servers/harbor/folder.ts';
import { isPlanted } from '../../resources_servers/harbor/planted.ts';
import { readTask } from '../../resources_servers/harbor/task.ts';
import { cli } from '../helpers/cli.ts';
import { folder } from '../helpers/harness.ts';
import { taskFiles } from '../helpers/terminal.ts';

const CONFIG = { sandbox: { network: false }, pass_env: ['NG_LISTED'], command_timeout_s: 60 };
const taskOf = (files) => readTask(folder(taskFiles('task', files)).path('task'), CONFIG);

test('a folder gives its tasks in order, at any of three depths, and an edit makes another task', () => {
  const files = folder({ ...taskFiles('b'), ...taskFiles('set/a'), ...taskFiles('.git/c'), 'README.md': 'Tasks' });
  const before = [...rowsIn(files.path())];
  files.write('b/tests/test.sh', 'true');
  expect(before.map(({ task_id }) => task_id)).toEqual(['b', 'set/a']);
  expect([...rowsIn(files.path())].map(({ task_digest }, at) => task_digest === before[at].task_digest)).toEqual([
    false,
    true,
  ]);
  expect([...rowsIn(files.path('b'))][0].task_id).toBe('b');
});

test('canaries are dropped, and files as Windows saves them read the same', () => {
  const task = taskOf({
    'instruction.md': '\ufeff<!-- A CANARY -->\r\n# canary 2\r\n\r\n# Work\r\nFeed the canary.\r\n',
    'task.toml': '\ufeffversion = "1.0"\r\n[agent]\r\ntimeout_sec = 5.0\r\n[environment]\r\nmemory = "2G"\r\n',
  });
  expect(task).toMatchObject({ instruction: '# Work\nFeed the canary.', commandS: 5, workspace: { memoryMb: 2048 } });
});

test("a task gets only those of the host's variables that the config lists", () => {
  vi.stubEnv('NG_LISTED', 'given').stubEnv('NG_UNLISTED', 'secret');
  const reference = (name) => `"$\{${name}}"`;
  const { workspace } = taskOf({
    'task.toml': `[environment.env]\nA = ${reference('NG_LISTED')}\nB = ${reference('NG_UNLISTED:-none')}`,
  });
  expect(workspace.env).toEqual({ A: 'given', B: 'none' });
  expect(() => taskOf({ 'task.toml': `[verifier.env]\nA = ${reference('NG_UNLISTED')}` })).toThrow(
    'list it in pass_env',
  );
  vi.unstubAllEnvs();
});

test.each([
  [{ 'task.toml': undefined }, 'task.toml is missing'],
  [{ 'task.toml': '\n[agent' }, 'task.toml:2:'],
  [{ 'task.toml': '[agent]\ntimeout_sec = "long"' }, 'agent.timeout_sec must be number'],
  [{ 'task.toml': '[environment]\nnetwork_mode = "no_network"' }, 'did you mean "no-network"'],
  [{ 'task.toml': '[[steps]]\nname = "a"' }, 'needs several steps'],
  [{ 'environment/docker-compose.yaml': 'services: {main: {}, db: {}}' }, 'Compose'],
  [{ 'instruction.md': '# canary\n' }, 'instruction.md is missing or empty'],
  [{ 'tests/test.sh': undefined }, 'test.sh is missing'],
  [{ 'tests/test.sh': '#!/bin/bash\r\ntrue\r\n' }, 'Windows line ends'],
])('%j is refused before anything runs', async (files, message) => {
  const { code, stderr } = await cli([
    'validate',
    'configs/terminal.yaml',
    '-i',
    folder(taskFiles('task', files)).path(),
  ]);
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});

test.each([
  ['/app/sub/conftest.py', 'added', true],
  ['/app/pytest/__init__.py', 'added', true],
  ['/app/json.cpython-311-x86_64-linux-gnu.so', 'added', true],
  ['/usr/lib/python3/dist-packages/a.pth', 'added', true],
  ['/usr/bin/curl', 'changed', true],
  ['/usr/lib/python3.12/json/decoder.py', 'deleted', true],
  ['/usr/local/lib/python3.12/site-packages/_pytest/main.py', 'changed', true],
  ['/app/model.pth', 'added', false],
  ['/app/src/json.py', 'added', false],
  ['/app/statistics.py', 'added', false],
  ['/usr/bin/jq', 'added', false],
  ['/usr/local/lib/python3.12/site-packages/numpy/__init__.py', 'changed', false],
  ['/etc/nginx/nginx.conf', 'changed', false],
])('%s, %s, is planted: %s', (path, kind, planted) => {
  expect(isPlanted({ path, kind }, '/app')).toBe(planted);
});
