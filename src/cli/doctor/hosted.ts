/** Checks of the servers that are no model endpoint: those at a URL, and those in Python. */
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import type { Placement } from '../../config/graph.ts';
import { messageOf } from '../../contract/failure.ts';
import { environmentFor } from '../../runtime/python/requirements.ts';
import { folderOf } from '../../runtime/python/server.ts';
import { Transport } from '../../support/http/transport.ts';
import { existingEnvironment, GYM, namedInterpreter, onPath } from '../../support/python-environment.ts';
import { type Check, failed, passed, warned } from './finding.ts';

const WAIT_MS = 7000;
const VERSIONS = `import importlib.metadata as m, platform
print(platform.python_version(), *[d.version for d in m.distributions(name="nemo-gym")][:1])`;

export async function checkUrl({ url, token }: Extract<Placement, { kind: 'url' }>): Promise<Check[]> {
  const { origin, pathname } = new URL(url);
  const transport = new Transport(origin, true);
  const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
  const statusOf = async (route: string): Promise<number> => {
    const path = `${pathname.replace(/\/$/, '')}/${route}`;
    const { signal } = new AbortController();
    return (await transport.send({ method: 'GET', path, headers, signal, timeoutMs: WAIT_MS })).status;
  };
  try {
    const health = await statusOf('health');
    // Health routes need no token, so another one shows whether it is right.
    const guarded = await statusOf('reverify_mode');
    if (guarded === 401 || guarded === 403) {
      return [failed('health', `it answered ${guarded}`, 'set auth_token beside url, and check its allowed_hosts')];
    }
    if (health === 200) return [passed('health', 'it answers')];
    const detail = `/health answered ${health}`;
    return [
      health === 404
        ? warned('health', detail, 'check that url names the server')
        : failed('health', detail, 'wait for it to start, or read its log'),
    ];
  } catch (error) {
    return [failed('health', messageOf(error), 'start the server, or correct url')];
  } finally {
    await transport.close();
  }
}

/** Installs nothing. */
export async function checkPython(
  { file, entrypoint }: Extract<Placement, { kind: 'python' }>,
  python?: string | null,
): Promise<Check[]> {
  const spec = file ? environmentFor(folderOf(file, entrypoint)) : GYM;
  try {
    const interpreter = namedInterpreter(python) ?? existingEnvironment(spec);
    if (!interpreter) {
      const uv = onPath('uv');
      if (!uv)
        return [failed('uv', 'it is not on PATH', 'get it with "pip install uv", or name an interpreter in NG_PYTHON')];
      return [
        passed('uv', uv),
        warned('Python', 'its environment is not made yet', 'the first run makes it, and needs the network'),
      ];
    }
    const { stdout } = await promisify(execFile)(interpreter, ['-c', VERSIONS], { timeout: 30_000 });
    const [version, gym] = stdout.trim().split(' ');
    const found = passed('Python', `${version}, at ${interpreter}`);
    const fix = `uv pip install --python ${interpreter} ${GYM.requirements[0]}`;
    if (!gym)
      return !file || readFileSync(file, 'utf8').includes('nemo_gym')
        ? [found, failed('nemo-gym', 'it is not installed', fix)]
        : [found];
    const tested = GYM.requirements.includes(`nemo-gym==${gym}`);
    return [found, tested ? passed('nemo-gym', gym) : warned('nemo-gym', `${gym} is untested with ng`, fix)];
  } catch (error) {
    return [failed('Python', messageOf(error), 'name a working interpreter with the key python, or NG_PYTHON')];
  }
}
