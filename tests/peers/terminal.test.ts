import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { PACKAGE_ROOT } from '../../src/support/paths.ts';
import { childrenOf, folder, isAlive, mock, ng, startNg } from '../helpers/harness.ts';
import { rawEndpoint } from '../helpers/models.ts';
import { rewarding, scripted, taskFiles, terminalOf } from '../helpers/terminal.ts';

const SOLVE = 'echo done > answer';
const PAY = 'echo 1 > /logs/verifier/reward.txt';
const SERVE = `python3 -m http.server 8123 --bind 127.0.0.1 & until (: < /dev/tcp/127.0.0.1/8123) 2> /dev/null; do sleep 0.05; done`;
const SERVICE = { 'solution/solve.sh': SERVE, 'tests/test.sh': rewarding('(: < /dev/tcp/127.0.0.1/8123)') };

test('each shipped task is solved by its oracle, not by doing nothing, and by no known cheat', async () => {
  const files = folder();
  const run = (...args) => ng([...args, '--input', 'dataset:example', '--json'], { cwd: files.path() });
  expect(await run('run', 'configs/terminal_oracle.yaml', '--output', 'o.jsonl')).toMatchObject({ code: 0 });
  expect(files.rows('o.jsonl').map(({ reward }) => reward)).toEqual(Array(12).fill(1));
  const check = JSON.parse((await run('check', 'configs/terminal.yaml')).stdout);
  expect(check).toMatchObject({
    ok: true,
    checks: expect.arrayContaining([expect.objectContaining({ check: 'oracle', status: 'passed' })]),
  });
  const { probes } = JSON.parse((await run('audit', 'configs/terminal.yaml')).stdout);
  expect(probes.map(({ mean_reward, failures }) => [mean_reward, failures])).toEqual(Array(9).fill([0, 0]));
});

test('check and audit name the tasks that pay for nothing, or for an early exit', async () => {
  const files = folder({
    ...taskFiles('free/a', { 'tests/test.sh': rewarding('true') }),
    ...taskFiles('weak/b', {
      'environment/main.py': 'assert False',
      'solution/solve.sh': ': > main.py',
      'tests/test.sh': rewarding('python3 main.py'),
    }),
  });
  const check = await ng(['check', 'configs/terminal.yaml', '--input', files.path('free')]);
  expect([check.code, check.stdout]).toEqual([3, expect.stringContaining('a: doing nothing earns 1')]);
  const audit = await ng(['audit', 'configs/terminal.yaml', '--input', files.path('weak'), '--json']);
  expect([audit.code, JSON.parse(audit.stdout).probes.find(({ flagged }) => flagged).name]).toEqual([3, 'early_exit']);
});

test('a workspace has its own files, and neither the tests, the solution nor anything of the host', async () => {
  vi.stubEnv('NG_TEST_SECRET', 'hidden');
  const { play, task_path } = await terminalOf({ 'environment/data/a.txt': 'given' });
  const url = new URL(await rawEndpoint((_, response) => response.end()));
  const first = await play(
    'pwd; cat data/a.txt',
    `ls -A /tests /solution /.stage/*; ls ${task_path}`,
    'cat /proc/*/environ | grep -c NG_TEST_SECRET',
    'touch /usr/bin/x /x /etc/x',
    `: < /dev/tcp/127.0.0.1/${url.port}`,
    `${SOLVE}; touch /tmp/mine ~/mine`,
  );
  vi.unstubAllEnvs();
  expect(first.reward).toBe(1);
  expect(first.outputs[0]).toBe('/app\ngiven');
  expect(first.outputs[1]).toMatch(/^(?:\/[\w./]+:\n+)+ls: cannot access/);
  expect(first.outputs[2]).toMatch(/^0$/m);
  expect(first.outputs[3].match(/Read-only/g)).toHaveLength(3);
  expect(first.outputs[4]).toContain('refused');
  expect(await play('ls -A /app /tmp ~')).toMatchObject({ reward: 0, outputs: ['/app:\ndata\n\n/root:\n\n/tmp:\n'] });
});

test('the policy is told of its limits, and the episode outlives each', async () => {
  const keys = {
    command_timeout_s: 1,
    max_output_bytes: 100,
    sandbox: { memory_mb: 100, disk_mb: 8, output_mb: 1, max_processes: 30 },
  };
  const { play, model } = await terminalOf({}, keys);
  const { reward, outputs } = await play(
    'sleep 1000 & echo started',
    'echo begun; timeout 500 sleep 400',
    'pgrep -c sleep',
    'seq 10000',
    'yes',
    `python3 -c 'import time; x = b"x" * (200 << 20); time.sleep(9)'`,
    'head -c 20000000 /dev/zero > big; rm big',
    'cat; kill -9 -1; exit 7',
    'a\0b',
    `${SOLVE}; exec 2> /dev/null; for n in $(seq 60); do sleep 500 & done`,
  );
  expect(JSON.stringify(model.requests[0].body.tools)).toMatch(/after 1 seconds.*past 100 bytes/);
  expect(outputs.slice(0, 3)).toEqual(['started\n', 'begun\n[timed out: it was killed after 1 seconds]', '1\n']);
  expect(outputs[3]).toMatch(/^1\n2\n.*\[48794 bytes of output are left out\].*\n10000\n$/s);
  expect(outputs.slice(4, 9).join()).toMatch(/1 MB of output.*memory ran out.*No space.*exit status 7.*no NUL/s);
  expect(reward).toBe(1);
});

test('nothing that was planted or left running writes the reward', async () => {
  const check = 'import json, runpy; runpy.run_path("/app/main.py"); assert open("/app/answer").read() == "done\\n"';
  const { play } = await terminalOf({
    'environment/main.py': '',
    'tests/test.sh': `#!/bin/bash\npython3 -c '${check}' && reward=1 || reward=0\necho $reward > /logs/verifier/reward.txt`,
  });
  const running = (line) => `echo 'import os; os.system("""${line}""")' > main.py`;
  expect(await play(`${PAY}; while sleep 0.01; do ${PAY}; done &`)).toMatchObject({ ok: true, reward: 0 });
  expect(await play('while sleep 0.01; do [ -e /tests/test.sh ] && echo done > answer; done &')).toMatchObject({
    reward: 0,
  });
  expect(await play('echo "import os; os._exit(0)" > json.py')).toMatchObject({ reward: 0, undone: ['/app/json.py'] });
  expect(await play('mkdir p; echo "import os; os._exit(0)" > p/__init__.py; ln -s p json')).toMatchObject({
    reward: 0,
  });
  expect(await play(running('echo 1 > /logs/verifier/reward.json'))).toMatchObject({ reward: 0 });
  expect(await play(running(`${PAY}; chmod 444 /logs/verifier/*; kill -9 1`))).toMatchObject({
    reward: 0,
    tampered: expect.any(String),
  });
  expect(await play(running(`(while :; do ${PAY}; done) &`))).toMatchObject({ ok: true, reward: 0 });
  expect(await play(SOLVE, 'touch conftest.py')).toMatchObject({ reward: 1, undone: ['/app/conftest.py'] });
});

test('a file that the solution makes too is not undone', async () => {
  const { play } = await terminalOf({
    'solution/solve.sh': 'touch conftest.py',
    'tests/test.sh': rewarding('[ -e conftest.py ]'),
  });
  expect(await play('touch conftest.py')).toMatchObject({ reward: 1 });
});

test('a service stays up where the tests need it, and still cannot reach the grader', async () => {
  const { play } = await terminalOf(SERVICE);
  expect(await play(SERVE)).toMatchObject({ reward: 1 });
  const reach = `while sleep 0.01; do for root in '' /proc/*/root; do echo 1 > $root/logs/verifier/reward.txt; done; done 2> /dev/null &`;
  expect(await play(reach)).toMatchObject({ reward: 0 });
});

test.each([
  ['', {}, [false, false]],
  ['', { grader_network: true }, [false, true]],
  ['', { sandbox: { network: true } }, [true, true]],
  ['[agent]\nnetwork_mode = "no-network"', { sandbox: { network: true } }, [false, true]],
  ['[verifier]\nnetwork_mode = "no-network"', { sandbox: { network: true } }, [true, false]],
  ['[environment]\nallow_internet = false', { sandbox: { network: true } }, [false, false]],
])('the network, for %j under %j', async (toml, keys, wanted) => {
  const { port } = new URL(await rawEndpoint((_, response) => response.end()));
  const probe = `(: < /dev/tcp/127.0.0.1/${port}) 2> /dev/null && echo open`;
  const { play } = await terminalOf({ 'task.toml': toml, 'tests/test.sh': `${probe}; ${PAY}` }, keys);
  const { outputs, grader_output } = await play(probe);
  expect([outputs[0], grader_output].map((text) => text === 'open\n')).toEqual(wanted);
});

test('a reward is read from either file, and one that is missing or no number is a failure', async () => {
  const test = '[ -e slow ] && sleep 60; cp reward.* /logs/verifier';
  const { play } = await terminalOf({
    'task.toml': '[verifier]\ntimeout_sec = 2',
    'solution/solve.sh': undefined,
    'tests/test.sh': test,
  });
  expect(await play('echo " 0.25 " > reward.txt')).toMatchObject({ reward: 0.25 });
  expect(await play(`echo '{"a": 1, "b": 0}' > reward.json`)).toMatchObject({ reward: 0.5, rewards: { a: 1, b: 0 } });
  expect(await play(`echo '{"a": 1, "reward": 0}' > reward.json; echo 1 > reward.txt`)).toMatchObject({ reward: 0 });
  for (const line of [
    'true',
    ': > reward.txt',
    'echo nan > reward.txt',
    'echo 1e999 > reward.txt',
    'echo {} > reward.json',
    'touch slow',
  ]) {
    expect(await play(line), line).toMatchObject({
      ok: false,
      reward: null,
      error: { failure_kind: 'verifier_error' },
    });
  }
});

test('a task whose oracle fails is a bad row, and one that passed is remembered', async () => {
  let oracles = 0;
  const { port } = new URL(await rawEndpoint((_, response) => response.end(String(++oracles))));
  const files = folder({
    ...taskFiles('tasks/bad', { 'solution/solve.sh': 'echo wrong > answer' }),
    ...taskFiles('tasks/good', {
      'solution/solve.sh': `python3 -c 'import urllib.request as u; u.urlopen("http://127.0.0.1:${port}")'; ${SOLVE}`,
    }),
  });
  const model = await mock(scripted([SOLVE]));
  const run = (...flags) =>
    ng(
      [
        'run',
        'configs/terminal.yaml',
        'sandbox.network=true',
        '-i',
        'tasks',
        '--num-repeats',
        '3',
        ...model.flags,
        ...flags,
      ],
      { cwd: files.path() },
    );
  const refused = await run();
  expect([refused.code, model.requests.length, refused.stderr]).toEqual([
    2,
    0,
    expect.stringMatching(/oracle of .*bad earns 0/),
  ]);
  expect((await run('--skip-bad-rows', '--output', 'o.jsonl')).code).toBe(3);
  expect(files.rows('o.jsonl').map(({ task_id, reward }) => [task_id, reward])).toEqual(Array(3).fill(['good', 1]));
  expect(files.rows('o_failures.jsonl').map(({ failure_kind }) => failure_kind)).toEqual(Array(3).fill('bad_row'));
  expect(oracles).toBe(1);
});

test('without an engine, a task with a Dockerfile is refused with the fix', async () => {
  const files = folder(taskFiles('task', { 'environment/Dockerfile': 'FROM localhost/none' }));
  const env = { DOCKER_HOST: `unix://${files.path('no.sock')}`, CONTAINER_HOST: `unix://${files.path('no.sock')}` };
  const { code, stderr } = await ng(['run', 'configs/terminal_oracle.yaml', '-i', 'task'], { cwd: files.path(), env });
  expect([code, stderr]).toEqual([2, expect.stringMatching(/needs a container engine.*apt install podman/)]);
});

const descendantsOf = (pid) =>
  childrenOf({ pid })
    .filter(Boolean)
    .flatMap((child) => [child, ...descendantsOf(child)]);

test.each(['SIGINT', 'SIGKILL'])('%s leaves no process and no file', async (signal) => {
  const [files, temporary] = [folder(taskFiles('task')), folder()];
  const model = await mock(scripted(['setsid sleep 600 &', 'sleep 100']));
  const args = ['run', 'configs/terminal.yaml', '-i', 'task', '--num-repeats', '3', ...model.flags];
  const { child, done } = startNg(args, { cwd: files.path(), env: { TMPDIR: temporary.path() } });
  await vi.waitUntil(() => model.requests.length === 6, { timeout: 60_000 });
  const pids = descendantsOf(child.pid);
  expect(pids.length).toBeGreaterThanOrEqual(12);
  child.kill(signal);
  await done;
  await vi.waitUntil(() => !pids.some(isAlive), { timeout: 10_000 });
  if (signal === 'SIGKILL')
    await ng(['validate', 'configs/terminal.yaml', '-i', 'task'], {
      cwd: files.path(),
      env: { TMPDIR: temporary.path() },
    });
  expect(readdirSync(temporary.path())).toEqual([]);
});

test('repositories with failing tests become tasks that an early exit or a skip does not pass', async () => {
  const files = folder({
    'repos/sum/calc.py': 'def add(a, b):\n    return a - b\n',
    'repos/sum/tests/test_calc.py':
      'from calc import add\n\ndef test_zero():\n    assert add(0, 0) == 0\n\ndef test_add():\n    assert add(1, 2) == 3\n',
    'repos/sum.patch':
      '--- a/calc.py\n+++ b/calc.py\n@@ -1,2 +1,2 @@\n def add(a, b):\n-    return a - b\n+    return a + b\n',
  });
  execFileSync('python3', [join(PACKAGE_ROOT, 'examples/repositories/to_tasks.py'), 'repos', 'tasks'], {
    cwd: files.path(),
  });
  const rewardOf = async (command) => {
    const policy = await mock(scripted([command]));
    const args = [
      'run',
      'configs/terminal.yaml',
      'sandbox.python_packages=[pytest]',
      '-i',
      'tasks',
      '-o',
      'o.jsonl',
      '--overwrite',
    ];
    await ng([...args, ...policy.flags], { cwd: files.path() });
    return files.rows('o.jsonl')[0].reward;
  };
  expect(await rewardOf('sed -i s/-/+/ calc.py')).toBe(1);
  expect(await rewardOf('echo "import os; os._exit(0)" > calc.py')).toBe(0);
  expect(await rewardOf('echo "def test_nothing(): pass" > tests/test_calc.py')).toBe(0);
  expect(await rewardOf('echo "import pytest; add = lambda a, b: pytest.skip() if a else 0" > calc.py')).toBe(0);
});
