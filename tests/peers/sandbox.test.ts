// What a program can and cannot do, under each provider. Every program here is bounded, and aims only at the files,
// variables, processes and servers that its test has made.
import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { listen } from '../../src/support/http/listen.ts';
import { PACKAGE_ROOT } from '../../src/support/paths.ts';
import { DOUBLE, fenced, stdinRow } from '../helpers/code.ts';
import { answering, folder, isAlive, post } from '../helpers/harness.ts';
import { IMAGE, startPodman } from './support/podman.ts';

const SECRET = randomUUID();
const LIMITS = ['cpu_time_s=1', 'memory_mb=200', 'disk_mb=20', 'output_mb=1', 'max_processes=16', 'cores=2'];
const CONFIG = {
  code: { resources_servers: { code_tests: {} } },
  runner: { resources_servers: { code_runner: {} } },
  shell: { resources_servers: { shell: { entrypoint: 'shell.ts' } } },
};
/** A user's server, which lends the public API over HTTP. */
const SHELL = `import { defineResourcesServer, SandboxConfig, Sandboxes, Type, tool } from 'ng-gym';
export default defineResourcesServer({
  config: Type.Object({ sandbox: SandboxConfig() }),
  setup: (context) => Sandboxes.start(context),
  teardown: (sandboxes) => sandboxes.close(),
  verify: () => ({ reward: 0 }),
  routes: {
    tour: tool(Type.Object({ from: Type.String() }), async ({ from }, _, { state }) => {
      const sandbox = await state.open();
      await sandbox.copy(from, 'project');
      await sandbox.write('project/deep/b.txt', 'written');
      const server = await sandbox.start('echo up > flag; sleep 50');
      const ran = await sandbox.run('while ! test -e ../flag; do sleep 0.05; done; ./a.sh; cat deep/b.txt -; echo $X > made', {
        cwd: 'project', stdin: ' and piped', env: { X: 'set' },
      });
      const words = await sandbox.run(['python3', '-c', 'import sys; print(sys.argv[1]); sys.exit(3)', '$(a); b']);
      const looped = await sandbox.run('while :; do :; done', { cpuS: 0.2 });
      const aborted = await sandbox.run('sleep 50', { cpuS: 50, signal: AbortSignal.timeout(200) }).catch(({ kind }) => kind);
      const absent = await sandbox.run(['no-such-program']).catch(({ message }) => message);
      const [made, none] = [await sandbox.read('project/made'), await sandbox.read('nothing')];
      const killed = await server.kill();
      await sandbox.close();
      const next = await state.open();
      const left = await next.run('echo *');
      await next.close();
      return { ran, words, looped, aborted, absent, made: String(made), none: none ?? null, killed, left };
    }),
  },
});`;

let [home, podman] = [];
const running = [];

/** Serves the three, from a copy of the package that any user can read. */
async function serve(overrides, { env, ...user } = {}) {
  const args = [join(home, 'dist/src/cli/main.js'), 'run', 'config.json', '--port', '0', '--json'];
  const child = spawn(process.execPath, [...args, ...[...LIMITS, ...overrides].map((each) => `sandbox.${each}`)], {
    cwd: home,
    env: { ...process.env, NG_CACHE_DIR: join(home, 'cache'), TEST_SECRET: SECRET, ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
    ...user,
  });
  running.push(child);
  const [line] = await once(child.stdout, 'data');
  const { servers, problems } = JSON.parse(line);
  if (!servers) throw new Error(problems.join('\n'));
  return { child, ...servers };
}

beforeAll(async () => {
  home = mkdtempSync(join(tmpdir(), 'ng-sandbox-'));
  for (const name of ['package.json', 'dist', 'src/sandbox/python', 'resources_servers', 'node_modules/jiti'])
    cpSync(join(PACKAGE_ROOT, name), join(home, name), { recursive: true });
  writeFileSync(join(home, 'config.json'), JSON.stringify(CONFIG));
  writeFileSync(join(home, 'shell.ts'), SHELL);
  execFileSync('chmod', ['-R', 'a+rwX', home]);
  podman = await startPodman();
});
afterAll(async () => {
  for (const child of running) child.kill('SIGKILL');
  podman?.stop();
  rmSync(home, { recursive: true, force: true });
});

const descendantsOf = (pid) =>
  execFileSync('ps', ['-e', '-o', 'pid=,ppid='], { encoding: 'utf8' })
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/\s+/).map(Number))
    .flatMap(([child, parent]) => (parent === pid ? [child, ...descendantsOf(child)] : []));

/** The processes on this machine whose command line holds a text. */
const named = (text) =>
  readdirSync('/proc').filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(text);
    } catch {
      return false;
    }
  });

const STARTS = {
  'bubblewrap, as root': () => {
    expect(process.getuid(), 'this tier must run as root').toBe(0);
    return serve([]);
  },
  'bubblewrap, as another user': () => serve([], { uid: 4321, gid: 4321 }),
  podman: () => serve(['provider=podman', `image=${IMAGE}`], { env: podman.env }),
  remote: async () => serve(['provider=remote', `url=${(await serve([])).runner}`]),
};

describe.each(Object.keys(STARTS))('%s', (name) => {
  let ng;
  beforeAll(async () => {
    ng = await STARTS[name]();
  });
  const run = async (code, more = {}) =>
    (await post(`${ng.runner}/run_code`, { language: 'python', code, ...more })).body;
  const printed = async (code) => {
    const reply = await run(code);
    expect(reply, JSON.stringify(reply)).toMatchObject({ status: 'Success' });
    return reply.run_result.stdout.trim();
  };
  /** The error's name for each statement, or "done". */
  const attempts = async (...statements) =>
    (
      await printed(`import ctypes, os, resource, signal, socket
for statement in ${JSON.stringify(statements)}:
    try:
        exec(statement)
        print("done")
    except OSError as error:
        print(type(error).__name__)`)
    ).split('\n');
  const score = async (row, code, language) =>
    (await post(`${ng.code}/verify`, { ...row, response: answering(fenced(code, language)) })).body;

  test('a program reaches no file, variable, process or server of the outside', async () => {
    const files = folder({ 'secret.txt': SECRET });
    chmodSync(files.path(), 0o777);
    let visits = 0;
    const server = await listen((_request, response) => response.end(String(++visits)), '127.0.0.1', [0], 'a port');
    const bystander = spawn('sleep', ['77.125'], { uid: name.includes('another') ? 4321 : 65_534 });
    onTestFinished(() => Promise.all([server.close(), bystander.kill()]));
    expect(
      await attempts(
        `open("${files.path('secret.txt')}").read()`,
        `open("${files.path('new.txt')}", "w")`,
        `open("${join(home, 'config.json')}").read()`,
        `socket.create_connection(("127.0.0.1", ${server.port}), 1)`,
        `os.kill(${bystander.pid}, signal.SIGKILL)`,
      ),
    ).toEqual([...Array(3).fill('FileNotFoundError'), 'ConnectionRefusedError', 'ProcessLookupError']);
    const seen = await printed(`import glob, os
print(os.getuid(), os.environ)
for path in glob.glob("/proc/[0-9]*/environ") + glob.glob("/proc/[0-9]*/cmdline"):
    try: print(open(path).read())
    except OSError: pass`);
    expect(seen).toMatch(/^65534 /);
    expect(seen).not.toMatch(new RegExp(`${SECRET}|77\\.125`));
    expect([visits, isAlive(bystander.pid), existsSync(files.path('new.txt'))]).toEqual([0, true, false]);
  });

  test('nor can it touch its keeper, or write beyond its own folders', async () => {
    const outcomes = await attempts(
      'open("/proc/1/mem", "rb")',
      'os.listdir("/proc/1/fd")',
      'resource.prlimit(1, resource.RLIMIT_NOFILE, (3, 3))',
      'os.setpriority(os.PRIO_PROCESS, 1, 19)',
      'os.memfd_create("a")',
      'open("/usr/bin/planted", "w")',
      'open("/planted", "w")',
      'open("/dev/planted", "w")',
    );
    expect(outcomes).toHaveLength(8);
    expect(outcomes).not.toContain('done');
    const signals = 'import ctypes, os\nfor number in range(1, 32): os.kill(1, number)\nlibc = ctypes.CDLL(None)';
    expect(await printed(`${signals}\nprint(libc.unshare(0x10000000), libc.shmget(7, 4096, 0o1600))`)).toBe('-1 -1');
  });

  test('nothing of one test is left for the next, or for another submission', async () => {
    const litter = `import json, os, sys, time
clean = not os.listdir("/tmp") and not os.listdir("/dev/shm") and not hasattr(json, "mark")
print(clean, sum(name.isdigit() for name in os.listdir("/proc")), flush=True)
json.mark = open("/dev/shm/mark", "w")
if os.fork() == 0:
    os.setsid()
    time.sleep(20)
for _ in range(3000):
    os.mkdir("deep")
    os.chdir("deep")
os.chmod("/tmp/deep", 0)`;
    // The keeper, the process that forks each test, and the test.
    const row = stdinRow(Array(3).fill(['', 'True 3']));
    for (const verdict of [await score(row, litter), await score(row, litter), await score(row, litter)])
      expect(verdict).toMatchObject({ reward: 1, tests_passed: 3, failed_test: null });
  });

  test("a program's memory holds no expected value, and nothing of an earlier program", async () => {
    const [mark, input] = ['MARK-', 'MARK-input'];
    const search = `def found():
    import ctypes, re
    ctypes.CDLL(None).prctl(4, 1, 0, 0, 0)
    pattern, hits = re.compile(b"MAR[K]-(input|code|output|expected)"), set()
    memory = open("/proc/self/mem", "rb", 0)
    for line in open("/proc/self/maps").readlines():
        span, rights = line.split()[:2]
        start, end = (int(address, 16) for address in span.split("-"))
        if rights.startswith("rw") and end - start < 1 << 25:
            try:
                memory.seek(start)
                hits |= set(pattern.findall(memory.read(end - start)))
            except OSError: pass
    return sorted(hits)
`;
    const control = await score(stdinRow([[input, "[b'input']"]]), `${search}kept = input()\nprint(found())`);
    expect(control.reward).toBe(1);
    for (let round = 0; round < 3; round++)
      await score(stdinRow([[input, `${mark}expected`]]), `# ${mark}code\nprint("${mark}output")`);
    expect((await score(stdinRow([['', `${mark}expected`]]), `${search}print(found())`)).failed_test.output).toBe(
      '[]\n',
    );
    const row = { ...DOUBLE, canonical_solution: null, test: `def check(f):\n    assert f(1) == "${mark}expected"` };
    expect((await score(row, `${search}def double(x): return found()`)).failed_test.output).toBe('[]');
  });

  test.each([
    ['loops', 'while True: pass', 'CPU time'],
    [
      'loops in children',
      'import os\nfor _ in range(4):\n    if not os.fork():\n        os.setsid()\n        while True: pass\nos.wait()',
      'CPU time',
    ],
    ['sleeps', 'import time\ntime.sleep(60)', 'slept'],
    ['stops itself', 'import os\nos.kill(os.getpid(), 19)', 'slept'],
    ['floods', 'for _ in range(10**6): print("x" * 100)', 'output'],
    ['takes memory', 'held = b"x" * (400 << 20)', 'MemoryError'],
    [
      'takes shared memory',
      'import mmap, time\nheld = mmap.mmap(-1, 240 << 20)\nheld[::4096] = b"x" * 61440\ntime.sleep(0.9)',
      'memory',
    ],
    ['fills the disk', 'for n in range(8): open(str(n), "wb").write(b"x" * (5 << 20))', 'No space'],
    [
      'forks',
      'import os, time\nfor _ in range(40):\n    if not os.fork(): time.sleep(30)\ntime.sleep(0.9)',
      /processes|Resource temporarily/,
    ],
    [
      'kills all that it can',
      'import os\nif not os.fork(): os.kill(-1, 9)\nos.wait()\nos.kill(os.getpid(), 9)',
      'signal 9',
    ],
  ])('a program that %s scores 0, and the next is unharmed', async (_what, code, reason) => {
    const row = stdinRow([['', 'ok']]);
    const verdict = await score(row, `${code}\nprint("ok")`);
    expect([verdict.reward, verdict.failure_kind, verdict.reason]).toEqual([0, null, expect.stringMatching(reason)]);
    expect((await score(row, 'print("ok")')).reward).toBe(1);
  });

  test('functions and Bash are tested', async () => {
    expect((await score(DOUBLE, 'def double(x): return x + x')).reward).toBe(1);
    expect((await score(stdinRow([['a b c', '3']], { language: 'bash' }), 'wc -w > /dev/stdout', 'sh')).reward).toBe(1);
  });

  test("a user's server runs, starts, reads, writes, copies and closes", async () => {
    const project = folder({ 'a.sh': '#!/usr/bin/sh\necho copied' });
    for (const path of [project.path(), project.path('a.sh')]) chmodSync(path, 0o755);
    expect((await post(`${ng.shell}/tour`, { from: project.path() })).body).toMatchObject({
      ran: { exitCode: 0, limit: null, stdout: 'copied\nwritten and piped' },
      words: { exitCode: 3, stdout: '$(a); b\n' },
      looped: { limit: 'cpu' },
      aborted: 'cancelled',
      absent: expect.stringContaining('has no program no-such-program'),
      made: 'set\n',
      none: null,
      killed: { exitCode: -9 },
      left: { stdout: '*\n' },
    });
  });

  test('nothing is left after kill -9 of ng', async () => {
    const mark = `88.${Date.now()}`;
    const own = descendantsOf(ng.child.pid);
    run(`import subprocess, time\nsubprocess.Popen(["sleep", "${mark}"], start_new_session=True)\ntime.sleep(100)`, {
      run_timeout: 100,
    }).catch(() => {});
    await vi.waitUntil(() => named(mark).length > 0, { timeout: 30_000 });
    ng.child.kill('SIGKILL');
    // A remote sandbox ends when its lease does.
    const timeout = name === 'remote' ? 75_000 : 15_000;
    await expect
      .poll(() => [named(mark), own.filter(isAlive), podman.containers()], { timeout, interval: 500 })
      .toEqual([[], [], []]);
  });
});

test.each([1, 3])('a program that the kernel kills within its limits is a failure, with %i tests', async (count) => {
  const ng = await STARTS.podman();
  // The container stands for a machine that is short of memory.
  for (const id of podman.containers()) podman.run('update', '--memory', '60m', '--memory-swap', '60m', id);
  const row = stdinRow(Array(count).fill(['', 'ok']));
  const { body } = await post(`${ng.code}/verify`, {
    ...row,
    response: answering('held = b"x" * (150 << 20)\nprint("ok")'),
  });
  expect(body).toMatchObject({
    failure_kind: 'sandbox_failed',
    failure_reason: expect.stringContaining('out of memory'),
  });
  ng.child.kill('SIGINT');
  await once(ng.child, 'exit');
});
