/** How each provider on this machine starts a sandbox's Python. */
import { execFile, execFileSync } from 'node:child_process';
import { existsSync, lstatSync, mkdtempSync, readlinkSync } from 'node:fs';
import { release, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { PACKAGE_ROOT } from '../support/paths.ts';
import { onPath } from '../support/python-environment.ts';
import { sandboxFailure } from './box.ts';
import { mostMemoryMb, type Provider, type SandboxSettings } from './config.ts';
import { PACKAGES_MOUNT, packagesHome, USUAL_PACKAGES } from './packages.ts';

export type LocalProvider = Exclude<Provider, 'remote'>;

export interface Launch {
  /** Ends in the interpreter. */
  readonly command: readonly string[];
  readonly options: {
    readonly env?: Readonly<Record<string, string>>;
    readonly cwd?: string;
    readonly uid?: number;
    readonly gid?: number;
  };
  /** For the keeper. */
  readonly settings: object;
  readonly startS: number;
}

const NOBODY = 65_534;
export const DEFAULT_IMAGE = 'docker.io/library/python:3.13';
const SHARED_MEMORY_MB = 64;
/** The keeper's own share of a container's limits. */
const [KEEPER_MB, KEEPER_PROCESSES] = [256, 8];

const TOP_FOLDERS = ['/bin', '/sbin', '/lib', '/lib32', '/lib64'];
/** Programs and libraries. The rest of /usr, such as /usr/src, may hold the user's own files. */
const SYSTEM = [
  ...['/usr', '/usr/local'].flatMap((root) =>
    ['bin', 'sbin', 'lib', 'lib32', 'lib64', 'libexec', 'include', 'share'].map((name) => `${root}/${name}`),
  ),
  '/etc/alternatives',
  '/etc/ld.so.cache',
];
const NETWORK_FILES = ['/etc/resolv.conf', '/etc/hosts', '/etc/nsswitch.conf', '/etc/ssl/certs'];
export const PROXIES = ['http', 'https', 'ftp', 'all', 'no'].flatMap((name) => [
  `${name}_proxy`,
  `${name.toUpperCase()}_PROXY`,
]);

/** The same hashes and one thread of arithmetic, so that a result depends on neither chance nor the machine's size. */
const VARIABLES = {
  HOME: '/tmp',
  LANG: 'C.UTF-8',
  PYTHONHASHSEED: '0',
  OMP_NUM_THREADS: '1',
  OPENBLAS_NUM_THREADS: '1',
};

export const INSTALL: Readonly<Record<LocalProvider, string>> = {
  bubblewrap: 'install it with "apt install bubblewrap python3" (or dnf, or pacman)',
  docker: 'install it with "apt install docker.io" or "brew install --cask docker", and start it',
  podman: 'install it with "apt install podman" or "brew install podman"',
  none: 'it needs Linux, and "apt install python3"',
};

/** Whether a path lies in a folder that every bubblewrap sandbox sees. */
export const isSystemPath = (path: string): boolean =>
  [...TOP_FOLDERS, ...SYSTEM].some((folder) => `${path}/`.startsWith(`${folder}/`));

export const mountsOf = ({ mounts }: SandboxSettings): string[] => mounts.map((folder) => resolve(folder));
export const pathOf = (settings: SandboxSettings): string[] => [
  ...mountsOf(settings).map((folder) => join(folder, 'bin')),
  ...['/usr/local/bin', '/usr/bin', '/bin'],
];

export function programOn(name: string): string {
  const program = onPath(name);
  if (!program) throw sandboxFailure(`${name} is not on PATH`);
  return program;
}

function systemPython(settings: SandboxSettings): string {
  const found = pathOf(settings)
    .map((folder) => join(folder, 'python3'))
    .find(existsSync);
  if (!found) throw sandboxFailure(`there is no python3 in ${pathOf(settings).join(', ')}`);
  return found;
}

const keeperSettings = ({ disk_mb, max_processes }: SandboxSettings): object => ({
  isolated: true,
  scratch: ['/tmp', '/dev/shm', '/dev/mqueue'],
  disk_mb,
  processes: max_processes,
  nproc: null,
  modules: USUAL_PACKAGES,
});

/** Before Linux 5.14, the limit on processes counted all of a user's, in and out of the sandbox. */
const countsPerSandbox = (): boolean => release().localeCompare('5.14', 'en', { numeric: true }) >= 0;

/** The limit on a sandbox's processes, where the kernel can hold one. */
export const processLimit = ({ max_processes }: SandboxSettings): number | null =>
  countsPerSandbox() ? max_processes + 2 : null;

/** bubblewrap on the host's system folders. `own` is its arguments before the further mounts, and `last` those after. */
export function onSystemFolders(
  settings: SandboxSettings,
  own: readonly string[],
  last: readonly string[] = [],
): Pick<Launch, 'command' | 'options'> {
  const readOnly = (path: string): string[] => ['--ro-bind', path, path];
  const top = TOP_FOLDERS.filter(existsSync).flatMap((path) =>
    lstatSync(path).isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : readOnly(path),
  );
  const hidden = [process.cwd(), PACKAGE_ROOT].filter(isSystemPath);
  const packages = packagesHome();
  const command = [
    ...[programOn('bwrap'), '--unshare-all', '--unshare-user', ...(settings.network ? ['--share-net'] : [])],
    ...['--die-with-parent', '--new-session', '--as-pid-1', '--hostname', 'sandbox', ...top],
    ...[...SYSTEM, ...(settings.network ? NETWORK_FILES : [])].filter(existsSync).flatMap(readOnly),
    ...hidden.flatMap((folder) => ['--tmpfs', folder, '--remount-ro', folder]),
    ...['--proc', '/proc', '--dev', '/dev', ...own],
    ...mountsOf(settings).flatMap(readOnly),
    ...(packages ? ['--ro-bind', packages, PACKAGES_MOUNT] : []),
    ...[...last, systemPython(settings)],
  ];
  const options = {
    // bwrap's own variables could be read from within, so it gets none of ours.
    env: { ...VARIABLES, PATH: pathOf(settings).join(':') },
    cwd: '/',
    // Started by root, a sandbox would have no limit on processes, and could write to parts of /proc.
    ...(process.getuid?.() === 0 && { uid: NOBODY, gid: NOBODY }),
  };
  return { command, options };
}

function bubblewrap(settings: SandboxSettings): () => Launch {
  // Without --size, as in Ubuntu 22.04's version, the keeper's meter alone holds the limit on disk.
  const takesSize = execFileSync(programOn('bwrap'), ['--help'], { encoding: 'utf8' }).includes('--size');
  const tmpfs = (path: string, mb: number): string[] => [
    ...(takesSize ? ['--size', `${mb * 2 ** 20}`] : []),
    '--tmpfs',
    path,
  ];
  const user = ['--uid', `${NOBODY}`, '--gid', `${NOBODY}`];
  const launch = {
    ...onSystemFolders(
      settings,
      [...user, ...tmpfs('/dev/shm', SHARED_MEMORY_MB), ...tmpfs('/tmp', settings.disk_mb)],
      ['--remount-ro', '/dev', '--remount-ro', '/', '--chdir', '/tmp'],
    ),
    settings: { ...keeperSettings(settings), nproc: processLimit(settings) },
    startS: 120,
  };
  return () => launch;
}

function container(engine: 'docker' | 'podman', settings: SandboxSettings): () => Launch {
  const variables = [...Object.entries(VARIABLES), ...PROXIES.map((name) => [name, ''])];
  const command = [
    ...[programOn(engine), 'run', '--rm', '--interactive', '--init=false', '--log-driver', 'none'],
    ...(settings.network ? [] : ['--network', 'none']),
    ...['--user', `${NOBODY}:${NOBODY}`, '--cap-drop', 'ALL', '--security-opt', 'no-new-privileges'],
    ...['--read-only', ...(engine === 'podman' ? ['--read-only-tmpfs=false', '--http-proxy=false'] : [])],
    // With --workdir /tmp, Docker would make that folder in an image that lacks it, and the mount would take its mode.
    ...['--tmpfs', `/tmp:rw,exec,mode=1777,size=${settings.disk_mb}m`],
    ...['--tmpfs', `/dev/shm:rw,mode=1777,size=${SHARED_MEMORY_MB}m`],
    ...['--pids-limit', `${settings.max_processes + KEEPER_PROCESSES}`],
    ...['--memory', `${mostMemoryMb(settings) + settings.disk_mb + KEEPER_MB}m`],
    ...variables.flatMap(([name, value]) => ['--env', `${name}=${value}`]),
    ...mountsOf(settings).flatMap((folder) => ['--volume', `${folder}:${folder}:ro`]),
    ...['--entrypoint', 'python3', '--', settings.image ?? DEFAULT_IMAGE],
  ];
  // The first start may pull the image.
  return () => ({ command, options: {}, settings: keeperSettings(settings), startS: 900 });
}

/** Why an engine cannot be used, if it cannot. */
export function engineTrouble(engine: 'docker' | 'podman'): Promise<string | undefined> {
  const program = onPath(engine);
  return new Promise((resolve) => {
    if (!program) return resolve(`${engine} is not on PATH`);
    execFile(program, ['ps', '--quiet'], { timeout: 20_000 }, (error, _stdout, stderr) =>
      resolve(error ? stderr.trim().split('\n')[0] || 'it does not answer' : undefined),
    );
  });
}

function unconfined(settings: SandboxSettings): () => Launch {
  const python = systemPython(settings);
  return () => {
    const folder = mkdtempSync(join(tmpdir(), 'ng-code-'));
    const env = { ...VARIABLES, HOME: folder, TMPDIR: folder, PATH: [...pathOf(settings), process.env.PATH].join(':') };
    const own = { ...keeperSettings(settings), isolated: false, scratch: [folder] };
    return { command: [python], options: { env, cwd: folder }, settings: own, startS: 120 };
  };
}

/** Throws a `Failure` if a program that it needs is absent. */
export function launcherFor(provider: LocalProvider, settings: SandboxSettings): () => Launch {
  if (provider === 'bubblewrap') return bubblewrap(settings);
  return provider === 'none' ? unconfined(settings) : container(provider, settings);
}
