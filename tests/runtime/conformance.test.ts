import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { loadGraph } from '../../src/config/load.ts';
import { failureOf } from '../../src/contract/episode.ts';
import { startMock } from '../../src/models/mock/server.ts';
import { Runtime } from '../../src/runtime/runtime.ts';
import { calling, counterConfig, counterFiles, counterTask, playScript } from '../helpers/counter.ts';
import { agentBlock, answering, modelBlock, modelRef, newCall, resourcesRef } from '../helpers/harness.ts';

const root = mkdtempSync(join(tmpdir(), 'ng-test-'));
let endpoint;
beforeAll(async () => {
  mkdirSync(join(root, 'counter'));
  writeFileSync(join(root, 'counter/app.ts'), counterFiles['counter/app.ts']);
  const judge = ({ text }) =>
    text.includes('fail me') ? { fault: 400 } : text.includes('good') ? '[[YES]]' : '[[NO]]';
  endpoint = await startMock({
    reply: (request) => (request.text.includes('[[YES]]') ? judge(request) : playScript(request)),
  });
});
afterAll(async () => {
  await endpoint.close();
  rmSync(root, { recursive: true });
});

/** `place` gives the keys that say where each server runs. */
async function start(label, place, options = {}) {
  const config = {
    ...counterConfig(place('counter'), { ...place('agent'), max_steps: 4 }),
    rubric: { resources_servers: { multichallenge: { judge_model_server: modelRef(), ...place('rubric') } } },
    rubric_agent: agentBlock('rubric', place('rubric_agent')),
    policy_model: modelBlock(endpoint, { max_retries: 0, ...place('policy_model') }),
    tool_timeout_s: 1,
    head_server: { port: 0 },
  };
  writeFileSync(join(root, `${label}.yaml`), stringify(config));
  return Runtime.start(await loadGraph({ files: [join(root, `${label}.yaml`)] }), options);
}

async function overHttp(label, names) {
  const served = await start(`${label}-served`, () => ({}), { serve: 'all' });
  return [await start(label, (name) => (names.includes(name) ? { url: served.urls[name] } : {})), served];
}

const LINKS = {
  'in this process': async () => [await start('local', () => ({}))],
  'over HTTP, below the agent': () => overHttp('below', ['counter', 'rubric', 'policy_model']),
  'over HTTP, the agent too': () => overHttp('all', ['agent', 'rubric_agent', 'counter', 'rubric', 'policy_model']),
  'in processes of their own': async () => [
    await start('own', (name) => (['counter', 'rubric', 'rubric_agent'].includes(name) ? { runtime: 'process' } : {})),
  ],
};

// Every kind of link must meet the same expectations, to the letter.
describe.each(Object.keys(LINKS))('servers %s', (kind) => {
  let runtimes = [];
  beforeAll(async () => {
    runtimes = await LINKS[kind]();
  }, 60_000);
  afterAll(async () => {
    for (const runtime of runtimes) await runtime.close();
  });
  const play = (task, agent = 'agent', call = newCall()) =>
    runtimes[0].agent(agent).episode(runtimes[0].rows.prepare(agent, task), call);
  const counter = () => runtimes[0].link(resourcesRef('counter'));
  const told = ({ traces }) =>
    traces[0].response.output.filter(({ type }) => type === 'function_call_output').map(({ output }) => output);

  test('a tool loop is scored on its session, with every item and summed usage', async () => {
    const call = newCall();
    const episode = await play(counterTask(5, calling('add', { n: 2 }), calling('add', { n: 3 })), 'agent', call);
    const [trace] = episode.traces;
    expect(episode).toMatchObject({ ok: true, env: 'agent', errors: [] });
    expect(trace).toMatchObject({ ok: true, reward: 1, num_turns: 3, info: { episode_id: episode.id } });
    expect(trace.result).toEqual({ count: 5 });
    expect(told(episode)).toEqual(['{"count":2}', '{"count":5}']);
    expect(trace.response.output.map(({ type }) => type).join()).toBe(
      'function_call,function_call_output,function_call,function_call_output,message',
    );
    expect(call.usage.policy_model).toEqual({
      calls: 3,
      input_tokens: trace.response.usage.input_tokens,
      output_tokens: 3,
    });
  });

  test.each([
    ['unparsable arguments', calling('add', '{"a":'), /^\{"error":"Invalid tool call arguments: /],
    ['arguments that are a list', calling('add', '[1]'), /must be a JSON object/],
    [
      'a wrong type',
      calling('add', { n: 'x' }),
      '{"detail":[{"type":"type","loc":["body","n"],"msg":"must be integer, not \\"x\\""}]}',
    ],
    ['a call that the tool refuses', calling('add', { n: -1 }), '{"error":"n must not be negative"}'],
    ...['verify', 'seed_session', 'close_session', 'peek', '../verify', 'constructor'].map((name) => [
      `a call to ${name}`,
      calling(name),
      /^\{"error":"Unknown tool .* add, roll/,
    ]),
  ])('the model is told of %s, and goes on', async (_name, bad, text) => {
    const episode = await play(counterTask(1, bad, calling('add', { n: 1 })));
    expect(told(episode)[0]).toMatch(text);
    expect(episode.traces[0].reward).toBe(1);
  });

  test('a row cannot declare verify as a tool, and can withhold a real one', async () => {
    const { prompt, ...task } = counterTask(0, calling('verify'), calling('add', { n: 1 }));
    const episode = await play({
      ...task,
      responses_create_params: {
        input: [{ role: 'user', content: prompt }],
        tools: [{ type: 'function', name: 'verify' }],
      },
    });
    expect(told(episode)).toEqual([expect.stringContaining('Unknown tool'), expect.stringContaining('Unknown tool')]);
    expect(episode.traces[0].result.count).toBe(0);
  });

  test.each([
    ['a tool that crashes', calling('crash'), 'tool_failed', 'crash of counter threw: boom'],
    ['a tool that never returns', calling('hang'), 'agent_timeout', 'hang of counter did not return in 1 s'],
    ['a verifier that crashes', 'crash the verifier', 'verifier_error', 'verify of counter threw: bang'],
    ['a reward that is no number', 'no number', 'verifier_error', 'finite number'],
    ['an endpoint error', { fault: 500 }, 'provider_unavailable', 'answered 500'],
    ['an overflow on the first turn', { fault: 'overflow' }, 'context_overflow', 'maximum context length'],
  ])('%s is a failure, never a score', async (_name, reply, failureKind, message) => {
    const episode = await play(counterTask(0, reply));
    expect(episode.ok).toBe(false);
    expect(episode.traces).toMatchObject([{ ok: false, reward: null }]);
    expect(failureOf(episode)).toMatchObject({
      kind: failureKind,
      fatal: false,
      message: expect.stringContaining(message),
    });
  });

  test('a refused key is fatal, and names the server, its URL and the status', async () => {
    const { fatal, message } = failureOf(await play(counterTask(0, { fault: 401 })));
    expect(fatal).toBe(true);
    expect(message).toContain(`policy_model (${endpoint.url}/responses) answered 401`);
  });

  test('an overflow on turn 3 keeps and scores turns 1 and 2', async () => {
    const [trace] = (
      await play(counterTask(2, calling('add', { n: 1 }), calling('add', { n: 1 }), { fault: 'overflow' }))
    ).traces;
    expect(trace).toMatchObject({ reward: 1, num_turns: 2, stop_condition: 'context_overflow' });
    expect(trace.response).toMatchObject({
      status: 'incomplete',
      metadata: { ng_termination_reason: 'context_overflow' },
    });
  });

  test.each([
    ['max_steps', Array(9).fill(calling('add', { n: 1 })), 4],
    ['truncated', [{ ...calling('add', { n: 1 }), truncated: true }], 0],
    ['incomplete_reasoning', [{ reasoning: 'hmm' }], 0],
  ])('the loop stops on %s', async (stop_condition, replies, count) => {
    expect((await play(counterTask(99, ...replies))).traces[0]).toMatchObject({
      ok: true,
      stop_condition,
      result: { count },
    });
  });

  test('sessions are apart, a fork is independent, and a closed one is gone', async () => {
    const call = newCall();
    const [a, b] = await Promise.all([3, 10].map((start) => counter().open({ ...counterTask(4), start }, call)));
    const fork = await a.fork(call);
    await fork.callTool('add', { n: 1 }, call);
    expect([a.seeded, await a.request('peek', {}, call), await b.request('peek', {}, call)]).toEqual([
      { count: 3 },
      { count: 3 },
      { count: 10 },
    ]);
    expect(await fork.verify(answering('done'), call)).toEqual({ reward: 1, count: 4 });
    await Promise.all([a, b, fork].map((session) => session.close()));
    await expect(a.verify(answering('done'), call)).rejects.toMatchObject({ kind: 'session_lost' });
    await expect(a.callTool('add', { n: 1 }, call)).rejects.toMatchObject({ kind: 'session_lost' });
  });

  test('a stored answer is scored by replaying its calls, unless they come out otherwise', async () => {
    const again = async (task) => {
      const { response } = (await play(task)).traces[0];
      return runtimes[0].agent('agent').rescore(runtimes[0].rows.prepare('agent', task), response, newCall());
    };
    expect((await again(counterTask(2, calling('add', { n: 2 })))).traces[0]).toMatchObject({
      reward: 1,
      result: { count: 2 },
    });
    expect(await again(counterTask(0, calling('roll')))).toBeUndefined();
  });

  test('a judged rollout has its verdicts, and a failed judge keeps the answer', async () => {
    const rubric = (...questions) => ({ prompt: '["an answer"]', rubric: questions.map((question) => ({ question })) });
    const call = newCall();
    const [trace] = (await play(rubric('good?', 'bad?'), 'rubric_agent', call)).traces;
    expect(trace).toMatchObject({
      reward: 0.5,
      result: { generated_response: 'an answer', num_passed: 1, num_total: 2 },
    });
    expect(call.usage.policy_model.calls).toBe(3);
    const failure = failureOf(await play(rubric('good?', 'fail me'), 'rubric_agent'));
    expect(failure.kind).toBe('judge_failed');
    expect(failure.response.output[0].content[0].text).toBe('an answer');
  });

  test('metrics leave out masked rollouts', async () => {
    const rows = [{ reward: 1 }, { reward: 0, mask_sample: true }].map((row, _ng_task_index) => ({
      ...row,
      _ng_task_index,
    }));
    const { key_metrics } = await runtimes[0].agent('agent').aggregate(rows, newCall());
    expect(key_metrics).toMatchObject({ 'mean/reward': 1, 'coverage/masked_rollouts': 1 });
  });

  test('no session outlives its rollout, failed ones included', async () => {
    const holder = runtimes.at(-1);
    const open = async () => {
      const local = holder.instances.get('counter');
      if (local) return local.sessions.size;
      return Number(/ng_open_sessions\S* (\d+)/.exec(await (await fetch(`${holder.urls.counter}/metrics`)).text())[1]);
    };
    await play(counterTask(0, calling('crash')));
    await expect.poll(open).toBe(0);
  });
});
