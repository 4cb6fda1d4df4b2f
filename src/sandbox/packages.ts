/** Python packages for sandboxes that run on the host's own system folders. */
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { messageOf } from '../contract/failure.ts';
import type { Log } from '../contract/links.ts';
import { makeOnce } from '../support/once.ts';
import { cachePath } from '../support/paths.ts';
import { onPath } from '../support/python-environment.ts';
import { sandboxFailure } from './box.ts';

/** What NeMo Gym's programs can import. Right code must not score 0 for the lack of one. */
export const USUAL_PACKAGES: readonly string[] = ['numpy', 'scipy', 'pandas'];

/** Where they are kept, if there is such a place. Root's sandboxes run as another user, who cannot enter its home. */
export function packagesHome(): string | undefined {
  const folder = process.getuid?.() === 0 ? '/var/cache/ng-gym/sandbox' : cachePath('sandbox');
  try {
    mkdirSync(folder, { recursive: true });
    return folder;
  } catch {
    return undefined;
  }
}

/** Installs the packages for a version of Python, once, and gives their folder's name within `packagesHome`. */
export async function installPackages(packages: readonly string[], python: string, log: Log): Promise<string> {
  const name = `${python}-${createHash('sha1').update(packages.toSorted().join('\n')).digest('hex').slice(0, 12)}`;
  const uv = onPath('uv');
  const [program = '', ...install] = uv ? [uv, 'pip', 'install'] : ['python3', '-m', 'pip', 'install'];
  try {
    const home = packagesHome();
    if (!home) throw new Error('the cache cannot be written');
    await makeOnce(join(home, name), async (target) => {
      log.info(`Installing ${packages.join(', ')} for sandboxes in ${home}. This happens once.`);
      const flags = ['--quiet', '--target', target, '--python-version', python, '--only-binary', ':all:'];
      await promisify(execFile)(program, [...install, ...flags, '--', ...packages]);
      await promisify(execFile)('chmod', ['-R', 'a+rX', target]);
    });
    return name;
  } catch (error) {
    const fix =
      "install uv or pip, or the packages themselves for the system's Python; sandbox.python_packages: [] runs without";
    throw sandboxFailure(
      `${packages.join(', ')} could not be installed for the sandbox: ${messageOf(error).slice(-600)}; ${fix}`,
    );
  }
}
