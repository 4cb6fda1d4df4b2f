import { chmodSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { existingEnvironment, pythonEnvironment } from '../../src/support/python-environment.ts';
import { inEmptyFolders, write } from '../config/project.ts';

inEmptyFolders();

const spec = (...requirements) => ({ name: 'sample', python: '3.13', requirements });

/** Stands in for uv: it notes each install, and knows no package called "absent". */
const UV = `#!/bin/sh
for last; do :; done
if [ "$1" = venv ]; then mkdir -p "$last/bin" && touch "$last/bin/python"; exit; fi
if [ "$last" = absent ]; then echo "no such package" >&2; exit 1; fi
echo "$last" >> installs
`;

test('an environment is made once, and again when its requirements change or its install failed', async () => {
  write({ 'bin/uv': UV });
  chmodSync('bin/uv', 0o755);
  vi.stubEnv('PATH', join(process.cwd(), 'bin') + delimiter + process.env.PATH);
  const [first, second] = await Promise.all([pythonEnvironment(spec('a')), pythonEnvironment(spec('a'))]);
  expect([second, existingEnvironment(spec('a'))]).toEqual([first, first]);
  await pythonEnvironment(spec('b'));
  expect(readFileSync('installs', 'utf8')).toBe('a\nb\n');
  await expect(pythonEnvironment(spec('absent'))).rejects.toThrow('no such package');
  expect(existingEnvironment(spec('absent'))).toBeUndefined();
});

test('without uv, the error says how to get it', async () => {
  vi.stubEnv('PATH', process.cwd());
  await expect(pythonEnvironment(spec('a'))).rejects.toThrow(/uv is needed.*pip install uv/);
});
