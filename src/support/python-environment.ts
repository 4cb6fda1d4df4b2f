import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { UsageError } from '../contract/failure.ts';
import { log } from './log.ts';
import { cachePath } from './paths.ts';

export interface EnvironmentSpec {
  /** The folder's name in the cache. */
  readonly name: string;
  /** The minor version, such as `3.13`. Give a patch (`3.13.14`) to ask for that one or a later patch. */
  readonly python: string;
  /** Lines of a requirements file. */
  readonly requirements: readonly string[];
  /** What messages call the requirements. */
  readonly label?: string;
  /** Further arguments of `uv pip install`. */
  readonly flags?: readonly string[];
  /** Where the relative paths in the requirements start. */
  readonly folder?: string;
}

/** NeMo Gym, in the version that this package is compatible with. */
export const GYM: EnvironmentSpec = { name: 'nemo-gym', python: '3.13.14', requirements: ['nemo-gym==0.7.0'] };

const STAMP = 'ng-stamp.json';
const WINDOWS = process.platform === 'win32';
/** The holder of a lock touches it this often, and a lock untouched for `STALE_MS` was left by a killed process. */
const HEARTBEAT_MS = 1000;
const STALE_MS = 20_000;

const interpreterIn = (folder: string): string => join(folder, WINDOWS ? 'Scripts/python.exe' : 'bin/python');
const stampOf = ({ python, requirements }: EnvironmentSpec): string =>
  JSON.stringify([python, requirements.toSorted()]);

/** The path of a program on PATH. */
export function onPath(program: string): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, WINDOWS ? `${program}.exe` : program)).find(existsSync);
}

/** Runs a program to its end. Gives the last of its complaints if it failed. */
function attempt(program: string, args: readonly string[], cwd?: string): Promise<string | undefined> {
  return new Promise((done) => {
    execFile(program, args, { cwd, maxBuffer: 1 << 26 }, (error, _stdout, stderr) =>
      done(error ? stderr.trim().split('\n').slice(-12).join('\n') || error.message : undefined),
    );
  });
}

/** Runs `work` while no other process does, for one folder. */
async function exclusively<T>(folder: string, work: () => Promise<T>): Promise<T> {
  const lock = `${folder}.lock`;
  mkdirSync(dirname(lock), { recursive: true });
  for (;;) {
    try {
      mkdirSync(lock);
      break;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    }
    const touched = statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - touched > STALE_MS) rmSync(lock, { recursive: true, force: true });
    else await sleep(100 + Math.random() * 100);
  }
  const heartbeat = setInterval(() => existsSync(lock) && utimesSync(lock, new Date(), new Date()), HEARTBEAT_MS);
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    rmSync(lock, { recursive: true, force: true });
  }
}

/** Makes an empty environment: on `NG_PYTHON_BASE`, else on a Python that uv has or can fetch, else on conda-forge's. */
async function makeVenv(uv: string, folder: string, version: string): Promise<void> {
  const [major, minor] = version.split('.');
  const range = `>=${version},<${major}.${Number(minor) + 1}`;
  const venv = (python: string, ...flags: string[]): Promise<string | undefined> => {
    rmSync(folder, { recursive: true, force: true });
    return attempt(uv, ['venv', '--quiet', '--no-project', '--python', python, ...flags, folder]);
  };
  const chosen = process.env.NG_PYTHON_BASE;
  const micromamba = chosen ? undefined : onPath('micromamba');
  // With micromamba at hand uv need not download, which spares a long wait where only registries can be reached.
  let trouble = await venv(chosen || range, ...(micromamba ? ['--no-python-downloads'] : []));
  if (trouble && micromamba) {
    const base = cachePath('python', `base-${version}`);
    trouble = await exclusively(base, async () => {
      if (existsSync(join(base, STAMP))) return undefined;
      rmSync(base, { recursive: true, force: true });
      const flags = ['--yes', '--quiet', '--prefix', base, '--override-channels', '--channel', 'conda-forge'];
      const failure = await attempt(micromamba, ['create', ...flags, `python${range}`]);
      if (!failure) writeFileSync(join(base, STAMP), JSON.stringify(range));
      return failure;
    });
    trouble = await venv(trouble ? range : join(base, WINDOWS ? 'python.exe' : 'bin/python'));
  }
  if (trouble) {
    throw new UsageError(
      `no Python ${range} could be had; install one, and put it on PATH or in NG_PYTHON_BASE\n${trouble}`,
    );
  }
}

/** The interpreter of an environment, if it has been made already. */
export function existingEnvironment(spec: EnvironmentSpec): string | undefined {
  const folder = cachePath('python', spec.name);
  const [stamp, interpreter] = [join(folder, STAMP), interpreterIn(folder)];
  const ready = existsSync(stamp) && existsSync(interpreter) && readFileSync(stamp, 'utf8') === stampOf(spec);
  return ready ? interpreter : undefined;
}

/**
 * The interpreter of a cached virtual environment, which is made with uv on first use and when its requirements change.
 * @example await pythonEnvironment({ name: 'sympy', python: '3.13', requirements: ['sympy==1.14.0'] })
 */
export async function pythonEnvironment(spec: EnvironmentSpec): Promise<string> {
  const ready = existingEnvironment(spec);
  if (ready) return ready;
  const wanted = spec.label ?? (spec.requirements.join(', ') || 'Python');
  const uv = onPath('uv');
  if (!uv) throw new UsageError(`uv is needed to install ${wanted}, and is not on PATH; get it with "pip install uv"`);
  const folder = cachePath('python', spec.name);
  return exclusively(folder, async () => {
    const interpreter = interpreterIn(folder);
    if (existingEnvironment(spec)) return interpreter;
    log.info(`Installing ${wanted} in ${folder}. This happens once.`);
    await makeVenv(uv, folder, spec.python);
    const list = join(folder, 'requirements.txt');
    writeFileSync(list, spec.requirements.join('\n'));
    // A folder's own list may hold options, which only a file can carry.
    const wants = spec.folder ? ['-r', list] : spec.requirements;
    const install = ['pip', 'install', '--quiet', '--python', interpreter, ...(spec.flags ?? []), ...wants];
    const trouble = spec.requirements.length > 0 ? await attempt(uv, install, spec.folder) : undefined;
    if (trouble) throw new UsageError(`uv could not install ${wanted}:\n${trouble}`);
    // Last, so that an interrupted install is made again.
    writeFileSync(join(folder, STAMP), stampOf(spec));
    return interpreter;
  });
}

/** The interpreter of the cached environment that holds NeMo Gym. */
export const gymEnvironment = (): Promise<string> => pythonEnvironment(GYM);

const locate = (program: string): string | undefined => (/[/\\]/.test(program) ? resolve(program) : onPath(program));

/** The interpreter that the user named with the `python` key or `NG_PYTHON`, if any. Throws if there is no such file. */
export function namedInterpreter(python?: string | null): string | undefined {
  const named = python || process.env.NG_PYTHON;
  if (!named) return undefined;
  const path = locate(named);
  if (path && statSync(path, { throwIfNoEntry: false })?.isFile()) return path;
  const source = python ? 'the key python' : 'NG_PYTHON';
  throw new UsageError(`${source} names ${named}, which is no program; give an interpreter, such as .venv/bin/python`);
}

/**
 * The folder that holds an installed NeMo Gym's servers and configs: that of the given interpreter, of `NG_PYTHON`, or
 * of the cached environment. It installs nothing and starts no Python, so it is quick enough for every launch.
 */
export function gymPackageFolder(python?: string): string | undefined {
  const named = python || process.env.NG_PYTHON;
  const interpreter = named ? locate(named) : existingEnvironment(GYM);
  if (!interpreter) return undefined;
  const prefix = dirname(dirname(interpreter));
  const versions = existsSync(join(prefix, 'lib')) ? readdirSync(join(prefix, 'lib')) : [];
  const sites = [
    ...versions.map((each) => join(prefix, 'lib', each, 'site-packages')),
    join(prefix, 'Lib', 'site-packages'),
  ];
  // A checkout keeps its environment in a folder of its own, and is installed there as a link.
  return [...sites, dirname(prefix)].find((folder) => existsSync(join(folder, 'nemo_gym', 'global_config.py')));
}
