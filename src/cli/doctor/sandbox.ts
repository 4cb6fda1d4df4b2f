import { messageOf } from '../../contract/failure.ts';
import type { Log } from '../../contract/links.ts';
import type { Provider, SandboxSettings } from '../../sandbox/config.ts';
import { engineTrouble } from '../../sandbox/providers.ts';
import { providerFix, Sandboxes } from '../../sandbox/sandboxes.ts';
import { absent, type Check, failed, passed, warned } from './finding.ts';

const ISOLATING = ['bubblewrap', 'docker', 'podman'] as const;
/** What the built-in languages need. Python is the sandbox's own. */
const PROGRAMS = { cpp: ['g++', 'g++'], javascript: ['node', 'nodejs'], bash: ['bash', 'bash'] };

const firstLine = (error: unknown): string => messageOf(error).trim().split('\n').at(-1) ?? '';

async function languageChecks(sandboxes: Sandboxes): Promise<Check[]> {
  const sandbox = await sandboxes.open();
  const checks = Object.entries(PROGRAMS).map(async ([language, [program, debian]]) => {
    const { exitCode, stdout } = await sandbox.run(['sh', '-c', 'command -v "$0"', program as string]);
    const fix = `apt install ${debian}, add its folder to sandbox.mounts, or use an image that has it`;
    return exitCode === 0
      ? passed(language, stdout.trim())
      : { ...absent(language, `the sandbox has no ${program}`), fix };
  });
  return Promise.all(checks);
}

async function checkChosen(sandbox: SandboxSettings, log: Log): Promise<Check[]> {
  const { provider } = sandbox;
  try {
    const sandboxes = await Sandboxes.probe({ config: { sandbox }, log });
    const works =
      provider === 'none'
        ? warned(provider, 'code runs with no isolation', 'choose another provider')
        : passed(provider, 'works, and is in use');
    return [works, ...(await languageChecks(sandboxes).finally(() => sandboxes.close()))];
  } catch (error) {
    return [failed(provider, firstLine(error), providerFix(sandbox, messageOf(error)))];
  }
}

/** An engine that is not in use is only asked whether it is up, since a trial would pull an image. */
async function checkOther(provider: Provider, settings: SandboxSettings, log: Log): Promise<Check> {
  const sandbox = { ...settings, provider };
  const trouble =
    provider === 'docker' || provider === 'podman'
      ? await engineTrouble(provider)
      : await Sandboxes.probe({ config: { sandbox }, log }).then((sandboxes) => sandboxes.close(), firstLine);
  return trouble ? { ...absent(provider, trouble), fix: providerFix(sandbox, trouble) } : passed(provider, 'is there');
}

/** The provider that a server uses, with its languages, and the others that it could. */
export async function checkSandbox(settings: SandboxSettings, log: Log): Promise<Check[]> {
  const others = ISOLATING.filter((provider) => provider !== settings.provider);
  const checks = await Promise.all([
    checkChosen(settings, log),
    ...others.map((each) => checkOther(each, settings, log)),
  ]);
  return checks.flat();
}
