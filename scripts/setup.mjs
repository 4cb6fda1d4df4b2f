// Makes a checkout ready to run: installs the dependencies if they are missing or stale, then builds.
import { execFileSync, execSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const cwd = fileURLToPath(new URL('..', import.meta.url));

/**
 * @param {string} path
 * @returns {number}
 */
const changedAt = (path) => statSync(`${cwd}/${path}`, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  execSync('npm ci --include=dev --ignore-scripts --no-audit --no-fund', { cwd, stdio: ['ignore', 2, 2] });
}
execFileSync(process.execPath, ['scripts/build.mjs'], { cwd, stdio: 'inherit' });
