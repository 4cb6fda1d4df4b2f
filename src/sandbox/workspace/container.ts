/** One running container. It needs only `/bin/sh` and the usual small tools of its image. */
import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { sandboxFailure } from '../box.ts';
import type { SandboxSettings } from '../config.ts';
import { Engine } from './engine.ts';
import { KEEP_BYTES, outputOf, type Ran, type RunOptions, type Variables } from './workspace.ts';

/** Its input is a pipe from this process, so it ends when this process does. */
const HOLD = 'echo ready; while read -r line; do :; done';
const START_S = 120;
const OUTPUTS = '/dev/ng';

/** The output goes through a file, so that a service neither keeps the call open nor dies of its end. */
const RUN = `echo begun; echo $$ > "$0.pid"; shell=/bin/bash; [ -x $shell ] || shell=/bin/sh
($shell -c "$1" "\${shell##*/}") > "$0" 2>&1 < /dev/null; status=$?; cat "$0"; : > "$0"; exit $status`;
/** Ends a command's session, but for its leader, which still has to hand over the output. That is held still meanwhile. */
const STOP = `read -r leader < "$0.pid"; kill -STOP "$leader"; for round in 1 2 3; do for stat in /proc/[0-9]*/stat; do
read -r line < "$stat" || continue; set -- \${line##*") "}; pid=\${line%% *}
if [ "$4" = "$leader" ] && [ "$pid" != "$leader" ]; then kill -9 "$pid"; fi
done; done 2> /dev/null; kill -CONT "$leader"`;
const BEGUN = 'begun\n';
const STOP_GRACE_S = 10;

export interface ExecOptions {
  readonly env?: Variables;
  readonly user?: string;
}

export class Container {
  readonly name = Engine.newName();
  #commands = 0;

  constructor(
    private readonly engine: Engine,
    private readonly settings: SandboxSettings,
    private readonly workdir: string,
  ) {}

  /** With `bare`, the image's entry point is passed over. */
  async create(image: string, flags: readonly string[], bare: boolean): Promise<void> {
    await this.engine.call([
      ...['create', '--name', this.name, '--rm', '--interactive', '--log-driver', 'none'],
      ...['--tmpfs', `${OUTPUTS}:rw,mode=1777,size=${this.settings.output_mb}m`, ...flags],
      ...(bare ? ['--entrypoint', '/bin/sh', image] : [image, '/bin/sh']),
      ...['-c', HOLD],
    ]);
  }

  async start(): Promise<void> {
    const holder = this.engine.spawn(['start', '--attach', '--interactive', this.name]);
    let [said, isReady] = ['', false];
    holder.stderr.on('data', (text) => (said = (said + text).slice(-600)));
    const ready = new Promise<void>((resolve) =>
      holder.stdout.on('data', (text) => {
        isReady ||= String(text).includes('ready\n');
        if (isReady) resolve();
      }),
    );
    const ended = once(holder, 'close').catch(() => {});
    for (let waited = 0; waited < START_S && holder.exitCode === null; waited += 5) {
      await Promise.race([ready, ended, delay(5000, undefined, { ref: false })]);
      // An entry point need not run the command that it is given.
      if (isReady || (await this.#isRunning())) return;
    }
    throw sandboxFailure(`a container did not start: ${said.trim() || 'its entry point ended'}`);
  }

  /** The engine's arguments for a script of sh. */
  exec(script: string, args: readonly string[], { env = {}, user }: ExecOptions): string[] {
    return [
      ...['exec', '--interactive', ...(user ? ['--user', user] : [])],
      ...Object.entries(env).flatMap(([name, value]) => ['--env', `${name}=${value}`]),
      ...[
        '--workdir',
        '/',
        this.name,
        '/bin/sh',
        '-c',
        `cd "$1" 2> /dev/null; shift\n${script}`,
        args[0] ?? 'sh',
        this.workdir,
      ],
      ...args.slice(1),
    ];
  }

  /** Runs a script of ours as root, and gives its output. */
  asRoot(script: string, args: readonly string[] = [], input?: string): Promise<Uint8Array> {
    return this.engine.call(this.exec(script, ['sh', ...args], { user: '0' }), { input });
  }

  async run(line: string, options: RunOptions & ExecOptions): Promise<Ran> {
    const { timeoutS, keepBytes = KEEP_BYTES } = options;
    const file = `${OUTPUTS}/${++this.#commands}`;
    const child = this.engine.spawn(this.exec(RUN, [file, line], options));
    child.stdin.end();
    const half = keepBytes >> 1;
    let [head, tail, size, said] = [Buffer.alloc(0), Buffer.alloc(0), 0, ''];
    let limit: Ran['limit'] = null;
    let timer: NodeJS.Timeout | undefined;
    const stop = async (): Promise<void> => {
      limit = 'time';
      // Killing the engine's client would leave the command running.
      await this.engine.call(this.exec(STOP, [file], { user: '0' }), { timeoutS: STOP_GRACE_S }).catch(() => {});
      timer = setTimeout(() => child.kill('SIGKILL'), STOP_GRACE_S * 1000).unref();
    };
    child.stderr.on('data', (text) => (said = (said + text).slice(-600)));
    child.stdout.on('data', (chunk: Buffer) => {
      // The deadline starts when the command does, however long the engine took.
      timer ??= setTimeout(stop, timeoutS * 1000);
      const room = BEGUN.length + half - head.length;
      head = Buffer.concat([head, chunk.subarray(0, room)]);
      tail = Buffer.concat([tail, chunk.subarray(room)]).subarray(-half);
      size += chunk.length;
    });
    const [code] = await once(child, 'close');
    clearTimeout(timer);
    // In a container that still runs, it is the policy that broke its own shell.
    if (size === 0 || (!limit && code >= 125)) await this.demandRunning();
    const written = size - BEGUN.length;
    limit ??= written >= (this.settings.output_mb << 20) - (1 << 16) ? 'output' : null;
    return { exitCode: code ?? 137, limit, output: size ? outputOf(head.subarray(BEGUN.length), tail, written) : said };
  }

  async demandRunning(): Promise<void> {
    if (!(await this.#isRunning()))
      throw sandboxFailure(`the container is gone, or ${this.engine.name} does not answer`);
  }

  remove(): Promise<void> {
    return this.engine.remove(this.name);
  }

  #isRunning(): Promise<boolean> {
    return this.engine.call(['inspect', '--format', '{{.State.Running}}', this.name]).then(
      (state) => String(state).trim() === 'true',
      () => false,
    );
  }
}
