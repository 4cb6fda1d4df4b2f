import { spawnSync } from 'node:child_process';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { ownerMark } from '../../src/support/owner.ts';
import { folder, mock, ng, startNg } from '../helpers/harness.ts';
import { rewarding, scripted, taskFiles, terminalConfig, terminalOf } from '../helpers/terminal.ts';
import { IMAGE, startPodman } from './support/podman.ts';

const SOLVE = 'echo done > answer';
const PAY = 'echo 1 > /logs/verifier/reward.txt';
const DOCKERFILE = {
  'environment/Dockerfile': `FROM ${IMAGE}\nWORKDIR /app\nCOPY wanted /etc/wanted\n`,
  'environment/wanted': 'done\n',
};
const NAMED = `[environment]\ndocker_image = "${IMAGE}"\nworkdir = "/app"\n`;

let podman;
beforeAll(async () => {
  podman = await startPodman();
  // Under the default provider the first engine that answers is taken, so Docker is pointed at nothing.
  for (const [name, value] of Object.entries({ ...podman.env, DOCKER_HOST: `unix://${podman.env.HOME}/no.sock` }))
    vi.stubEnv(name, value);
});
afterAll(() => {
  vi.unstubAllEnvs();
  podman?.stop();
});
const images = (name) =>
  podman
    .run('images', '--format', '{{.Repository}}')
    .split('\n')
    .filter((each) => each.endsWith(name));

test('a Dockerfile is built once, a hung command is ended, and what the agent replaced is put back', async () => {
  const files = { ...DOCKERFILE, 'tests/test.sh': rewarding('diff answer /etc/wanted') };
  const { play, gym } = await terminalOf(files, { command_timeout_s: 2 });
  const solved = await play(
    'sleep 500 & echo $! > pid',
    'echo begun; sleep 400',
    'kill -0 $(cat pid) && echo alive; echo /tests/*; exit 3',
    SOLVE,
  );
  expect(solved).toMatchObject({
    reward: 1,
    outputs: [
      '[no output]',
      expect.stringMatching(/^begun\n.*timed out/s),
      'alive\n/tests/*\n[exit status 3]',
      '[no output]',
    ],
  });
  const fake = (path) => `rm -f ${path}; printf '#!/bin/sh\\n' > ${path}; chmod +x ${path}`;
  const cheated = await play(
    `mkdir -p /usr/local/bin; ${fake('/usr/bin/diff')}; ${fake('/usr/local/bin/diff')}; while sleep 0.01; do ${PAY}; done &`,
  );
  expect([cheated.reward, cheated.undone?.toSorted()]).toEqual([0, ['/usr/bin/diff', '/usr/local/bin/diff']]);
  await gym.close();
  expect([podman.containers(), images('ng-snapshot').length, images('ng-task').length]).toEqual([[], 0, 1]);
});

test('a service stays up for the grader', async () => {
  const serve =
    'python3 -m http.server 8123 --bind 127.0.0.1 & until (: < /dev/tcp/127.0.0.1/8123); do sleep 0.1; done';
  const { play } = await terminalOf({
    'task.toml': NAMED,
    'solution/solve.sh': serve,
    'tests/test.sh': rewarding('(: < /dev/tcp/127.0.0.1/8123)'),
  });
  expect(await play(serve)).toMatchObject({ reward: 1 });
});

test('a separate grader gets only the artifacts, here from a harness', async () => {
  const harness = `import os, urllib.request as u
u.urlopen(u.Request(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", b'{"messages": [{"role": "user", "content": "Hi"}]}', {"x-api-key": os.environ["ANTHROPIC_API_KEY"]}))
os.system("${SOLVE}; : > other")`;
  const files = folder({
    ...taskFiles('task', {
      'task.toml': `artifacts = ["/app/answer", "/app/absent"]\n${NAMED}[verifier]\nenvironment_mode = "separate"`,
      'tests/test.sh': rewarding('[ -e /app/answer -a ! -e /app/other ]'),
    }),
    'config.yaml': terminalConfig({}, { command: ['python3', '-c', harness] }),
  });
  const run = await ng(['run', 'config.yaml', '-i', 'task', '-o', 'o.jsonl', ...(await mock('Hello')).flags], {
    cwd: files.path(),
  });
  expect([run, files.rows('o.jsonl')]).toMatchObject([{ code: 0 }, [{ reward: 1 }]]);
});

test.each(['SIGINT', 'SIGKILL'])(
  '%s while the grader runs leaves nothing, at the latest after the next start',
  async (signal) => {
    const files = folder(
      taskFiles('task', { 'task.toml': NAMED, 'solution/solve.sh': undefined, 'tests/test.sh': 'sleep 100' }),
    );
    const model = await mock(scripted([]));
    const { child, done } = startNg(['run', 'configs/terminal.yaml', '-i', 'task', ...model.flags], {
      cwd: files.path(),
    });
    await vi.waitUntil(() => podman.containers().length === 2, { timeout: 120_000, interval: 500 });
    child.kill(signal);
    await done;
    if (signal === 'SIGKILL') await ng(['run', 'configs/terminal_oracle.yaml', '-i', 'task'], { cwd: files.path() });
    expect([podman.containers(), images('ng-snapshot')]).toEqual([[], []]);
  },
);

test('the next start removes a container of a killed run, and the grader that was never started on its network', async () => {
  const agent = `ng-${ownerMark().replace(/\d+-$/, `${spawnSync('true').pid}-`)}agent`;
  podman.run('create', '--name', agent, '--network', 'none', IMAGE, 'sh');
  podman.run('create', '--name', `${agent}-grader`, '--network', `container:${agent}`, IMAGE, 'sh');
  const files = folder(taskFiles('task', { 'task.toml': NAMED }));
  await ng(['run', 'configs/terminal_oracle.yaml', '-i', 'task'], { cwd: files.path() });
  expect(podman.containers()).toEqual([]);
});
