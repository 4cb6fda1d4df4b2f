/** Workspaces in containers. The grader gets a container of its own, from a snapshot of the agent's files. */
import { posix } from 'node:path';
import { sandboxFailure } from '../box.ts';
import type { SandboxSettings } from '../config.ts';
import { PACKAGES_MOUNT, packagesHome } from '../packages.ts';
import { mountsOf, PROXIES } from '../providers.ts';
import { Container } from './container.ts';
import { Engine, type ImageFacts, linesOf } from './engine.ts';
import {
  type Attached,
  type Change,
  type Copy,
  type Graded,
  type Grading,
  type Ran,
  type RunOptions,
  UNATTENDED,
  type Workspace,
  type WorkspaceSpec,
} from './workspace.ts';

const KINDS: Readonly<Record<string, Change['kind']>> = { A: 'added', C: 'changed', D: 'deleted' };
const PROGRAM = /\/s?bin\/([^/]+)$/;
const PRELOAD = '/etc/ld.so.preload';
const LOGS = '/logs/agent /logs/artifacts /logs/verifier';
const REWARD_FILES = ['reward.json', 'reward.txt'];
/** Whatever the script started ends with it, before it can write. */
const GRADE = '/tests/test.sh; status=$?; kill -9 -1 2> /dev/null; exit $status';

export class ContainerWorkspace implements Workspace {
  readonly workdir: string;
  readonly #agent: Container;
  /** What `close` undoes, last first. */
  readonly #cleanUps: (() => Promise<void>)[] = [];
  #making: Promise<unknown> = Promise.resolve();
  #closed: Promise<void> | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly image: ImageFacts,
    private readonly spec: WorkspaceSpec,
    private readonly settings: SandboxSettings,
  ) {
    this.workdir = posix.resolve(spec.image ? image.workdir : '/app', spec.workdir ?? '.');
    this.#agent = new Container(engine, settings, this.workdir);
  }

  async start(): Promise<void> {
    const home = packagesHome();
    const packages = home ? ['--volume', `${home}:${PACKAGES_MOUNT}:ro`] : [];
    await this.#create(this.#agent, this.image.id, [...packages, ...this.#network(this.spec.network)], false);
    await this.#agent.start();
    await this.#agent.asRoot(`mkdir -p "$1" ${LOGS} && chmod 777 ${LOGS}`, [this.workdir]);
    for (const copy of this.spec.copies ?? []) await this.copy(copy);
  }

  run(line: string, options: RunOptions): Promise<Ran> {
    return this.#agent.run(line, { ...options, user: this.spec.user });
  }

  attach(line: string, onData: (bytes: Uint8Array) => void): Attached {
    const child = this.engine.spawn(this.#agent.exec(line, [], { user: this.spec.user }));
    child.stdout.on('data', onData);
    child.stderr.resume();
    const closed = new Promise<number>((resolve) => child.on('close', (code) => resolve(code ?? 137)));
    const ended = closed.then(async (code) => {
      if (code >= 125) await this.#agent.demandRunning();
      return code;
    });
    return { ended, write: (text) => void child.stdin.write(text) };
  }

  async copy({ from, to }: Copy): Promise<void> {
    await this.engine.call(['cp', `${from}/.`, `${this.#agent.name}:${posix.resolve(this.workdir, to)}`]);
  }

  async write(files: Readonly<Record<string, string>>): Promise<void> {
    for (const [path, input] of Object.entries(files)) {
      const target = posix.resolve(this.workdir, path);
      const args = this.#agent.exec('mkdir -p "${0%/*}/" && cat > "$0"', [target], { user: this.spec.user });
      await this.engine.call(args, { input });
    }
  }

  async grade(grading: Grading): Promise<Graded> {
    const { engine } = this;
    const { services, separate, tests, env, user, timeoutS } = grading;
    const agent = this.#agent.name;
    const image = separate?.image ? await engine.image(separate.image) : this.image;
    const grader = new Container(engine, this.settings, separate?.image ? image.workdir : this.workdir);
    const flags = services && !separate ? ['--network', `container:${agent}`] : this.#network(grading.network);
    await engine.call(['pause', agent]);
    const undone = separate ? [] : (await this.#changes()).filter(grading.undoes);
    if (separate) {
      await this.#create(grader, image.id, flags, true);
    } else {
      const snapshot = Engine.snapshotOf(agent);
      await this.#make(
        () => engine.call(['commit', '--pause=false', agent, snapshot]),
        () => engine.removeImage(snapshot),
      );
      await this.#create(grader, snapshot, [...flags, ...(image.hasVolumes ? ['--volumes-from', agent] : [])], true);
      await this.#restore(grader, undone);
      if (services) await engine.call(['unpause', agent]);
    }
    await grader.start();
    const planted = undone.filter(({ kind }) => kind === 'added' || kind === 'shadowing').map(({ path }) => path);
    const stale = [...planted, '/logs/verifier', ...(tests ? ['/tests'] : [])];
    await grader.asRoot(`/bin/rm -rf -- "$@"; /bin/mkdir -p ${LOGS}; /bin/chmod 777 ${LOGS}`, stale);
    for (const path of separate?.artifacts ?? []) await this.#handOver(grader, path);
    if (tests) await engine.call(['cp', `${tests}/.`, `${grader.name}:/tests`]);
    await grader.asRoot('/bin/chmod -R a+rX /tests; /bin/chmod a+x /tests/test.sh');
    const ran = await grader.run(GRADE, { timeoutS, env, user });
    const read =
      'for name; do [ ! -f "/logs/verifier/$name" ] || { echo "$name"; /bin/cat "/logs/verifier/$name"; }; printf "\\0"; done';
    const files = String(await grader.asRoot(read, REWARD_FILES))
      .split('\0')
      .filter(Boolean);
    const rewards = Object.fromEntries(
      files.map((file) => [file.split('\n', 1)[0], file.slice(file.indexOf('\n') + 1)]),
    );
    return { ...ran, rewards, undone: undone.map(({ path }) => path) };
  }

  close(): Promise<void> {
    this.#closed ??= this.#making.then(async () => {
      for (const cleanUp of this.#cleanUps.toReversed()) await cleanUp();
    });
    return this.#closed;
  }

  #network(allowed: boolean | undefined): string[] {
    return allowed ? [] : ['--network', 'none'];
  }

  /** `close` waits for it, so nothing appears after the clean-up. */
  #make(work: () => Promise<unknown>, cleanUp: () => Promise<void>): Promise<unknown> {
    if (this.#closed) throw sandboxFailure('the workspace was closed');
    this.#cleanUps.push(cleanUp);
    const making = work();
    this.#making = making.catch(() => {});
    return making;
  }

  #create(container: Container, image: string, own: readonly string[], bare: boolean): Promise<unknown> {
    const { spec, settings } = this;
    // The engine would hand on the host's proxies, whose addresses may hold passwords.
    const variables = [...PROXIES.map((name) => [name, '']), ...Object.entries({ ...UNATTENDED, ...spec.env })];
    const flags = [
      ...['--memory', `${spec.memoryMb ?? settings.memory_mb}m`, '--pids-limit', `${settings.max_processes}`],
      ...['--security-opt', 'no-new-privileges', '--cap-drop', 'NET_RAW', '--cap-drop', 'MKNOD'],
      ...variables.flatMap(([name, value]) => ['--env', `${name}=${value}`]),
      ...mountsOf(settings).flatMap((folder) => ['--volume', `${folder}:${folder}:ro`]),
    ];
    return this.#make(
      () => container.create(image, [...flags, ...own], bare),
      () => container.remove(),
    );
  }

  /** Runs a script of ours on the image as it came. */
  #pristine(script: string, args: readonly string[]): Promise<Uint8Array> {
    const flags = ['--rm', '--name', Engine.newName(), '--network', 'none', '--user', '0', '--log-driver', 'none'];
    return this.engine.call(['run', ...flags, '--entrypoint', '/bin/sh', this.image.id, '-c', script, 'sh', ...args]);
  }

  async #changes(): Promise<Change[]> {
    const all = linesOf(await this.engine.call(['diff', this.#agent.name])).map((line) => ({
      kind: KINDS[line[0] as string] ?? 'added',
      path: line.slice(2),
    }));
    const folders = new Set(all.map(({ path }) => posix.dirname(path)));
    const changes = all.filter(({ path }) => !folders.has(path));
    const programOf = ({ kind, path }: Change): string[] => (kind === 'added' && PROGRAM.exec(path)?.slice(1)) || [];
    const programs = changes.flatMap(programOf);
    if (programs.length === 0) return changes;
    // Only a folder on the PATH can shadow.
    const script =
      'IFS=:; for name; do command -v "$name" > /dev/null && for at in $PATH; do echo "$at/$name"; done; done; true';
    const shadowing = new Set(linesOf(await this.#pristine(script, programs)));
    return changes.map((change) =>
      change.kind === 'added' && shadowing.has(change.path) ? { ...change, kind: 'shadowing' } : change,
    );
  }

  /** Puts the image's own files back before any program of the snapshot runs. */
  async #restore(grader: Container, undone: readonly Change[]): Promise<void> {
    const paths = undone.filter(({ kind, path }) => kind === 'changed' || kind === 'deleted' || path === PRELOAD);
    if (paths.length === 0) return;
    const script = `: >> ${PRELOAD}; cd / && tar -cf - "$@"`;
    const input = await this.#pristine(
      script,
      paths.map(({ path }) => `.${path}`),
    );
    await this.engine.call(['cp', '-', `${grader.name}:/`], { input });
  }

  /** An artifact that the agent did not make is left out. */
  async #handOver(grader: Container, path: string): Promise<void> {
    const input = await this.engine.call(['cp', `${this.#agent.name}:${path}`, '-']).catch((error: Error) => {
      if (!/no such|not be found|could not find/i.test(error.message)) throw error;
    });
    if (!input) return;
    await grader.asRoot('mkdir -p "$1"', [posix.dirname(path)]);
    await this.engine.call(['cp', '-', `${grader.name}:${posix.dirname(path)}`], { input });
  }
}
