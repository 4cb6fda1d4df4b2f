import { describe, expect, test } from 'vitest';
import { calling, counterConfig, counterFiles, counterTask, playScript } from '../../helpers/counter.ts';
import { answering, childrenOf, folder, isAlive, mock, ng, post, startNg } from '../../helpers/harness.ts';
import { evenPasses, job, pairs, rubricTasks } from '../../helpers/runs.ts';

const eventually = { timeout: 30_000 };

describe('collecting with --workers', () => {
  test('a killed worker is replaced, and each rollout is scored once', async () => {
    const run = await job(40, () => ({ fault: 'hang' }));
    const { child, done } = run.start('--workers', '2', '--num-repeats', '2', '--concurrency', '10');
    await expect.poll(() => run.endpoint.requests.length, eventually).toBe(10);
    const workers = childrenOf(child);
    expect(workers).toHaveLength(2);
    run.state.reply = evenPasses;
    for (const pid of workers) process.kill(pid, 'SIGKILL');
    expect((await done).code).toBe(0);
    expect(new Set(pairs(run.scored())).size).toBe(80);
    expect(run.scored().filter(({ id, reward }) => reward === 1 - (id % 2))).toHaveLength(80);
  });

  test('a task that kills every worker fails alone', async () => {
    const endpoint = await mock(playScript);
    const tasks = [
      counterTask(0, calling('die')),
      ...[1, 2, 3, 4, 5].map((n) => counterTask(n, calling('add', { n }))),
    ];
    const files = folder({ ...counterFiles, 'config.yaml': counterConfig(), 'tasks.jsonl': tasks });
    const { code } = await ng(
      ['run', 'config.yaml', '-i', 'tasks.jsonl', '-o', 'out.jsonl', '--workers', '2', ...endpoint.flags],
      { cwd: files.path() },
    );
    expect([code, files.rows('out.jsonl').map(({ reward }) => reward)]).toEqual([3, [1, 1, 1, 1, 1]]);
    expect(files.rows('out_failures.jsonl')).toMatchObject([{ _ng_task_index: 0, failure_kind: 'worker_died' }]);
  });

  test('a limit on requests holds across workers', async () => {
    let [busy, most] = [0, 0];
    const slow = async (request) => {
      most = Math.max(most, ++busy);
      await new Promise((resolve) => setTimeout(resolve, 30));
      busy--;
      return evenPasses(request);
    };
    const run = await job(20, slow, { max_concurrent_requests: 2 });
    expect([(await run.run('--workers', '3')).code, most]).toEqual([0, 2]);
  });

  test('no worker outlives a kill -9', async () => {
    const run = await job(4, () => ({ fault: 'hang' }));
    const { child } = run.start('--workers', '2');
    await expect.poll(() => run.endpoint.requests.length, eventually).toBe(4);
    const workers = childrenOf(child);
    child.kill('SIGKILL');
    await expect.poll(() => workers.filter(isAlive), eventually).toEqual([]);
  });
});

describe('serving', () => {
  async function served(reply, ...flags) {
    const endpoint = await mock(reply);
    const files = folder({ ...counterFiles, 'config.yaml': counterConfig() });
    const server = startNg(['run', 'config.yaml', '--port', '0', '--json', ...endpoint.flags, ...flags], {
      cwd: files.path(),
    });
    return { endpoint, child: server.child, ...(await server.ready()).servers };
  }

  test('with --workers, a session stays with its worker, and metrics are summed', async () => {
    const { counter, agent } = await served(playScript, '--workers', '2');
    const session = async (_, start) => {
      const { cookie } = await post(`${counter}/seed_session`, { start, goal: start + 3 });
      for (let turn = 0; turn < 3; turn++) await post(`${counter}/add`, { n: 1 }, { cookie });
      const { body } = await post(`${counter}/verify`, { response: answering('done') }, { cookie });
      return [/=(w\d+)\./.exec(cookie)[1], body.reward];
    };
    const results = await Promise.all(Array.from({ length: 20 }, session));
    expect([new Set(results.map(([worker]) => worker)).size, results.every(([, reward]) => reward === 1)]).toEqual([
      2,
      true,
    ]);
    await Promise.all(Array.from({ length: 6 }, () => post(`${agent}/run`, counterTask(0))));
    expect(await (await fetch(`${agent}/metrics`)).text()).toMatch(/ng_rollouts_total\{[^}]*"ok"[^}]*\} 6\n/);
  });

  test('when workers die, a /run is made again, and a session is lost rather than scored', async () => {
    const { counter, agent, child, endpoint } = await served(
      (request, count) => (count === 1 ? { fault: 'hang' } : playScript(request)),
      '--workers',
      '2',
    );
    const { cookie } = await post(`${counter}/seed_session`, { start: 0, goal: 0 });
    const running = post(`${agent}/run`, counterTask(1, calling('add', { n: 1 })));
    await expect.poll(() => endpoint.requests.length, eventually).toBe(1);
    for (const pid of childrenOf(child)) process.kill(pid, 'SIGKILL');
    expect((await running).body).toMatchObject({ reward: 1, mask_sample: false });
    const { body } = await post(`${counter}/verify`, { ...counterTask(0), response: answering('done') }, { cookie });
    expect(body).toMatchObject({ mask_sample: true, failure_kind: 'session_lost' });
  });

  test('past max_in_flight it answers 503 with Retry-After, and health checks still pass', async () => {
    const { agent, endpoint } = await served({ fault: 'hang' }, 'max_in_flight=3');
    const leaving = new AbortController();
    for (let held = 0; held < 3; held++)
      fetch(`${agent}/run`, { method: 'POST', body: JSON.stringify(counterTask(0)), signal: leaving.signal }).catch(
        () => {},
      );
    await expect.poll(() => endpoint.requests.length, eventually).toBe(3);
    const { status, headers } = await post(`${agent}/run`, counterTask(0));
    expect([status, headers.get('retry-after'), (await fetch(`${agent}/health`)).status]).toEqual([503, '1', 200]);
    leaving.abort();
    await expect.poll(async () => (await post(`${agent}/run`, {})).status, eventually).toBe(422);
  });

  test('each server describes routes that it really has', async () => {
    const { endpoint, child, ...servers } = await served(playScript);
    for (const url of Object.values(servers)) {
      const { paths } = await (await fetch(`${url}/openapi.json`)).json();
      for (const [path, methods] of Object.entries(paths)) {
        expect([path, (await fetch(url + path, methods.post && { method: 'POST', body: '{}' })).status]).not.toEqual([
          path,
          404,
        ]);
      }
    }
    const { paths } = await (await fetch(`${servers.counter}/openapi.json`)).json();
    expect(paths['/add'].post.requestBody.content['application/json'].schema.required).toEqual(['n']);
  });
});

test("--compact leaves out the judges' prompts, and nothing else", async () => {
  const run = await job(rubricTasks(1));
  await run.run('--compact');
  expect(run.scored()[0].rubric_evaluations).toEqual([
    { question: 'Good?', pass_criteria: 'YES', judge_response: '[[YES]]', verdict: 'YES', score: 1, weight: 1 },
  ]);
});
