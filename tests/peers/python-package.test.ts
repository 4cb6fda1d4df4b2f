import { execFile } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { builtFile, PACKAGE_ROOT } from '../../src/support/paths.ts';
import { pythonEnvironment } from '../../src/support/python-environment.ts';
import { folder } from '../helpers/harness.ts';

const run = (program, args, options = {}) =>
  promisify(execFile)(program, args, options).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });

test('the Python package installs with pip, and its tests pass against ng', async () => {
  const python = await pythonEnvironment({ name: 'pytest', python: '3.13', requirements: ['pip', 'pytest==9.*'] });
  const here = folder();
  const base = ['-m', 'pip', 'install', '--quiet', '--target', here.path('site'), join(PACKAGE_ROOT, 'python')];
  await run(python, base);
  expect(here.text('site/ng_gym/client.py')).toContain('class Client');

  // Away from the checkout, so that only what was installed can be imported.
  cpSync(join(PACKAGE_ROOT, 'python/tests'), here.path('tests'), { recursive: true });
  const NG_COMMAND = [process.execPath, builtFile('src/cli/main.ts')].map((word) => JSON.stringify(word)).join(' ');
  const env = { ...process.env, NG_COMMAND, PYTHONPATH: here.path('site') };
  const { stdout } = await run(python, ['-m', 'pytest', '-q', '--color=no', 'tests'], { cwd: here.path(), env });
  expect(stdout).toMatch(/^\d+ passed/m);
});
