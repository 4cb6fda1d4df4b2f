import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { condaProgram } from '../../../bench/conda.ts';

export const IMAGE = 'localhost/ng-test';
const PROGRAMS = [
  ...'python3 sh bash sleep cat wc env mkdir chmod rm tar tail diff'.split(' ').map((name) => `/usr/bin/${name}`),
];

/** This machine's Python and shell, with the libraries that they load. */
function filesOfImage() {
  const library = execFileSync('/usr/bin/python3', ['-c', 'import os; print(os.path.dirname(os.__file__))'])
    .toString()
    .trim();
  const modules = readdirSync(`${library}/lib-dynload`).map((name) => `${library}/lib-dynload/${name}`);
  const programs = PROGRAMS.flatMap((path) => [path, realpathSync(path)]);
  // Node itself is not in it, but a harness's door needs its libraries.
  const loaded = execFileSync('ldd', [...programs, ...modules, process.execPath])
    .toString()
    .match(/(?<=\s)\/\S+(?= \()/g);
  return [...new Set([library, ...programs, ...loaded])];
}

/** A Podman with a store of its own, and an image made on this machine. `env` makes it the one that ng finds. */
export async function startPodman() {
  const [podman, runc] = [await condaProgram('podman=5.8', 'podman'), await condaProgram('runc=1.4', 'runc')];
  const home = mkdtempSync(join(tmpdir(), 'ng-podman-'));
  const write = (name, text) => {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), text);
    return join(home, name);
  };
  const engine = `cgroup_manager = "cgroupfs"\nevents_logger = "none"\nruntime = "${runc}"\ntmp_dir = "${home}/tmp"`;
  const env = {
    PATH: [dirname(podman), process.env.PATH].join(delimiter),
    // Where Podman looks for its policy.json.
    HOME: home,
    PODMAN_IGNORE_CGROUPSV1_WARNING: '1',
    CONTAINERS_CONF: write(
      'containers.conf',
      `[containers]\ndefault_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]\n[engine]\n${engine}\n`,
    ),
    CONTAINERS_STORAGE_CONF: write(
      'storage.conf',
      `[storage]\ndriver = "vfs"\nrunroot = "${home}/run"\ngraphroot = "${home}/store"\n`,
    ),
  };
  const run = (...args) => execFileSync(podman, args, { env: { ...process.env, ...env }, encoding: 'utf8' });
  const policy = write(
    '.config/containers/policy.json',
    JSON.stringify({ default: [{ type: 'insecureAcceptAnything' }] }),
  );
  execFileSync('tar', ['-chf', join(home, 'image.tar'), '-C', '/', ...filesOfImage().map((path) => path.slice(1))]);
  symlinkSync('usr/bin', join(home, 'bin'));
  execFileSync('tar', ['-rf', join(home, 'image.tar'), '-C', home, 'bin']);
  run(
    'import',
    '--quiet',
    '--signature-policy',
    policy,
    '--change',
    'ENV PATH=/usr/local/bin:/usr/bin',
    join(home, 'image.tar'),
    IMAGE,
  );
  return {
    env,
    run,
    containers: () => run('ps', '--all', '--quiet').split('\n').filter(Boolean),
    stop() {
      run('rm', '--all', '--force', '--time', '0');
      rmSync(home, { recursive: true, force: true });
    },
  };
}
