/** Python packages for sandboxes that run on the host's own system folders. */
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { messageOf } from '../contract/failure.ts';
import type { Log } from '../contract/links.ts';
import { makeOnce } from '../support/once.ts';
import { cachePath } from '../support/paths.ts';
import { onPath } from '../support/python-environment.ts';
import { sandboxFailure } from './box.ts';

/** What NeMo Gym's programs can import. Right code must not score 0 for the lack of one. */
export const USUAL_PACKAGES: readonly string[] = ['numpy', 'scipy', 'pandas'];

export const PACKAGES_MOUNT = '/packages';

/** Where they are kept, if there is such a place. Root's sandboxes run as another user, who cannot enter its home. */
export function packagesHome(): string | undefined {
  const isRoot = process.getuid?.() === 0;
  const folder = isRoot ? '/var/cache/ng-gym/sandbox' : cachePath('sandbox');
  try {
    mkdirSync(folder, { recursive: true });
    // Whatever the umask.
    if (isRoot) for (const each of [folder, dirname(folder)]) chmodSync(each, 0o755);
    return folder;
  } catch {
    return undefined;
  }
}

/** Their folder within `packagesHome`. */
export const folderOf = (packages: readonly string[], python: string): string =>
  `${python}-${createHash('sha1').update(packages.toSorted().join('\n')).digest('hex').slice(0, 12)}`;

/** Installs the packages for a version of Python, unless they are there. */
export async function installPackages(packages: readonly string[], python: string, log: Log): Promise<void> {
  const uv = onPath('uv');
  const [program = '', ...install] = uv ? [uv, 'pip', 'install'] : ['python3', '-m', 'pip', 'install'];
  try {
    const home = packagesHome();
    if (!home) throw new Error('the cache cannot be written');
    await makeOnce(join(home, folderOf(packages, python)), async (target) => {
      log.info(`Installing ${packages.join(', ')} for sandboxes in ${home}. This happens once.`);
      const flags = ['--quiet', '--target', target, '--python-version', python, '--only-binary', ':all:'];
      await promisify(execFile)(program, [...install, ...flags, '--', ...packages]);
      await promisify(execFile)('chmod', ['-R', 'a+rX', target]);
    });
  } catch (error) {
    const fix =
      "install uv or pip, or the packages themselves for the system's Python; sandbox.python_packages: [] runs without";
    throw sandboxFailure(
      `${packages.join(', ')} could not be installed for the sandbox: ${messageOf(error).slice(-600)}; ${fix}`,
    );
  }
}
