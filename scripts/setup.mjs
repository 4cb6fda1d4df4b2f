// Makes a checkout ready to run: installs the dependencies if they are missing or stale, then builds.
// With `--if-missing`, as npm's own `prepare` step, it leaves an install that npm may be in the midst of alone.
import { execFileSync, execSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const cwd = fileURLToPath(new URL('..', import.meta.url));

/**
 * @param {string} path
 * @returns {number}
 */
const changedAt = (path) => statSync(`${cwd}/${path}`, { throwIfNoEntry: false })?.mtimeMs ?? 0;

const needed = process.argv.includes('--if-missing')
  ? changedAt('node_modules') === 0
  : changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json');
if (needed) {
  execSync('npm ci --include=dev --ignore-scripts --no-audit --no-fund', { cwd, stdio: ['ignore', 2, 2] });
}
execFileSync(process.execPath, ['scripts/build.mjs'], { cwd, stdio: 'inherit' });
