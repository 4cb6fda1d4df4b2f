import { readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { describe, expect, it, onTestFinished } from 'vitest';
import { checkGraph } from '../../../src/cli/authoring/check.ts';
import { listBuiltIns } from '../../../src/config/catalog.ts';
import { loadGraph } from '../../../src/config/load.ts';
import { cli } from '../../helpers/cli.ts';
import { SANDBOXED } from '../../helpers/code.ts';
import { agentBlock, folder, mock, ng, policy } from '../../helpers/harness.ts';
import { configOf, READ_UPSTREAM } from '../../helpers/shipped.ts';

async function check(file, values = { policy_model_name: 'embedded' }, timeoutSeconds = 30) {
  const graph = await loadGraph({ files: [file], values });
  const report = await checkGraph(graph, { timeoutSeconds, signal: new AbortController().signal });
  const named = (wanted) => report.checks.filter(({ status }) => status === wanted).map(({ check }) => check);
  return { ...report, named };
}

const ROWS = [
  { question: 'Count to 3', expected_answer: '3', goal: 3, tags: ['b', 'a'] },
  { question: 'Count to 5', expected_answer: '5', goal: 5, tags: ['b', 'a'] },
];

/** A config for a server that is sound but for the given properties. */
function project(properties = '', keys = {}, rows = ROWS) {
  const files = folder({
    'own/app.ts': `import { askJudge, defineResourcesServer, Labels, ModelRef, tool, Type } from 'ng-gym';
      let shared = 0;
      const Count = Type.Object({ count: Type.Integer() });
      export default defineResourcesServer({
        task: Type.Object({ expected_answer: Type.String() }),
        verify: ({ task, answer }) => ({ reward: Number(answer === task.expected_answer) }),
        ...{ ${properties} },
      });`,
    'rows.jsonl': rows,
    'config.yaml': {
      own: { resources_servers: { own: keys } },
      agent: agentBlock('own', { datasets: [{ name: 'example', jsonl_fpath: 'rows.jsonl' }] }),
    },
  });
  return files.path('config.yaml');
}

const COUNTER = `session: () => ({ n: 0 }), tools: { add: tool(Count, ({ count }, session) => (session.n += count)) }`;
const JUDGED = `config: Type.Object({ judge: ModelRef() }), async verify({ answer, config, link, call }) {
  const judge = { model: link(config.judge), labels: new Labels(['[[YES]]', '[[NO]]']), retries: 0 };
  return { reward: 1 - (await askJudge(judge, 'Grade <' + answer + '>', call)).label };
}`;

describe('every shipped environment passes', () => {
  const configs = listBuiltIns()
    .filter(({ impl }) => ![...SANDBOXED, ...READ_UPSTREAM].includes(impl))
    .filter(({ type }) => type === 'resources_servers')
    .map(({ impl }) => [impl, configOf(impl)]);
  it.each(configs)('%s', async (_impl, config) => {
    const report = await check(config);
    expect(report.checks.filter(({ status }) => status === 'failed')).toEqual([]);
    expect(report.named('passed')).toEqual(expect.arrayContaining(['schemas', 'finite_rewards', 'frozen_inputs']));
  });
});

it.each([
  ['schemas', 'task: Type.Object({ missing: Type.String() })'],
  ['schemas', "prepare: (row) => ({ ...row, expected_answer: row.expected_answer + '!' })"],
  ['schemas', 'tools: { echo: tool(Type.String(), (text) => text) }'],
  ['finite_rewards', 'verify: ({ answer }) => ({ reward: 1 / answer.length })'],
  ['finite_rewards', 'verify: ({ answer }) => ({ reward: JSON.parse(answer) })'],
  ['finite_rewards', 'verify: () => ({ score: 1 })'],
  ['same_reward', 'verify: () => ({ reward: Math.random() })'],
  ['same_reward', 'verify: () => ({ reward: shared++ % 2 })'],
  ['gold_beats_empty', 'verify: () => ({ reward: 1 })'],
  ['gold_beats_empty', 'verify: ({ task, answer }) => ({ reward: Number(task.expected_answer.includes(answer)) })'],
  ['gold_beats_empty', "goldAnswer: () => 'another'"],
  ['frozen_inputs', 'verify: ({ task }) => ({ reward: task.tags.sort().length })'],
  ['frozen_inputs', 'verify({ response }) { response.seen = true; return { reward: 0 }; }'],
  [
    'tool_calls',
    'tools: { add: tool(Type.Object({ list: Type.Optional(Type.Array(Count)) }), ({ list }) => list.length) }',
  ],
  ['session_isolation', 'tools: { add: tool(Count, ({ count }) => (shared += count)) }'],
  ['session_isolation', 'session: (task) => (shared = task.goal), verify: () => ({ reward: shared })'],
  [
    'session_isolation',
    `session: () => (shared = 0), tools: { add: tool(Count, ({ count }) => { shared += count; return 'ok'; }) },
     verify: ({ task }) => ({ reward: Number(shared === task.goal) })`,
  ],
  [
    'forks',
    `setup: () => new Map(), session: () => ({ id: shared++ }),
     tools: { add: tool(Count, ({ count }, { id }, { state }) => state.set(id, (state.get(id) ?? 0) + count).get(id)) }`,
  ],
  ['starts', "setup() { throw new Error('no sandbox'); }"],
])('%s fails on %s', async (name, properties) => {
  const report = await check(project(properties));
  expect(report.named('failed')).toContain(name);
  expect(report.ok).toBe(false);
});

// What is left open is counted for the whole process, so each has one to itself.
it.each([
  "session: () => ({}), closeSession() { throw new Error('stuck'); }",
  'session: () => ({ timer: setTimeout(() => {}, 3000) })',
  'session: () => ({ timer: setTimeout(() => {}, 3000) }), closeSession() {}',
])('sessions_closed fails on %s', async (properties) => {
  const { code, stdout } = await ng(['check', project(properties), '--json']);
  expect(JSON.parse(stdout).checks).toContainEqual(
    expect.objectContaining({ check: 'sessions_closed', status: 'failed' }),
  );
  expect(code).toBe(3);
});

it("takes the examples in a server's folder when no dataset is listed", async () => {
  const config = folder({ 'config.yaml': { sums: { resources_servers: { math: {} } } } }).path('config.yaml');
  expect((await check(config)).named('passed')).toContain('gold_beats_empty');
});

it('fails a verifier that never answers', async () => {
  const report = await check(project('verify: () => new Promise(() => {})'), undefined, 0.5);
  expect(report.checks).toContainEqual(
    expect.objectContaining({ status: 'failed', detail: expect.stringContaining('no reply') }),
  );
});

it.each([
  'session: () => ({ timer: setTimeout(() => {}, 3000) }), closeSession: ({ timer }) => clearTimeout(timer), maxSessions: () => 1',
  'session: () => ({}), verify: undefined, verifyGroup: ({ task, members }) => members.map(({ answer }) => ({ reward: Number(answer === task.expected_answer) }))',
  'session: () => ({ n: 0 }), findTools: () => ({ add: tool(Count, ({ count }, session) => (session.n += count)) })',
])('passes %s', async (properties) => {
  const { named } = await check(project(properties));
  expect([named('failed'), named('passed')]).toEqual([
    [],
    expect.arrayContaining(['gold_beats_empty', 'sessions_closed']),
  ]);
  expect(named('passed').includes('tool_calls')).toBe(properties.includes('findTools'));
});

it('skips what cannot apply, and passes it where it can', async () => {
  expect((await check(project())).named('skipped')).toEqual([
    'tool_calls',
    'session_isolation',
    'forks',
    'sessions_closed',
  ]);
  expect((await check(project(COUNTER))).passed).toBe(10);
  const unlabelled = project('task: undefined', {}, [{ question: 'Why?' }]);
  expect((await check(unlabelled)).named('skipped')).toContain('gold_beats_empty');
});

it('says when a stand-in judged, and does not blame a server for a real judge that wavers', async () => {
  const config = project(JUDGED, { judge: { type: 'responses_api_models', name: 'policy_model' } });
  const rehearsed = await check(config);
  expect([rehearsed.ok, rehearsed.notes]).toEqual([true, [expect.stringContaining('stand-in')]]);
  expect(rehearsed.named('skipped')).toContain('gold_beats_empty');
  const judge = await mock((request, n) => {
    const text = JSON.stringify(request);
    return /<\d>/.test(text) || (!text.includes('<>') && n % 2) ? '[[YES]]' : '[[NO]]';
  });
  const real = await check(config, policy(judge));
  expect([real.ok, real.notes]).toEqual([true, []]);
  expect(real.named('passed')).toContain('gold_beats_empty');
});

it('lets a server ask a real judge again after a reply with no verdict', async () => {
  const config = project(JUDGED.replace(/retries: \d/, 'retries: 1'), {
    judge: { type: 'responses_api_models', name: 'policy_model' },
  });
  const judge = await mock(({ text }, n) => (n % 2 ? 'Hard to say.' : /<\d>/.test(text) ? '[[YES]]' : '[[NO]]'));
  expect((await check(config, policy(judge))).named('failed')).toEqual([]);
});

it('takes its rows from a generated dataset', async () => {
  const config = project("generate: { made: () => [{ question: 'Say 1', expected_answer: '1' }] }");
  const { checks } = await check(config, { policy_model_name: 'embedded', input_jsonl_fpath: 'dataset:made' });
  expect(checks[0]).toMatchObject({ status: 'passed', detail: '1 rows fit' });
});

it('fails a server at a URL that scores malformed bodies', async () => {
  const server = createServer((_request, response) => response.end('{"reward": 0}'));
  await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
  onTestFinished(() => void server.close());
  const report = await check(project('', { url: `http://127.0.0.1:${server.address().port}` }));
  expect(report.named('failed')).toEqual(['bad_bodies', 'gold_beats_empty']);
});

it('exits 0 or 3 with no policy, in another process too, and downloads nothing', async () => {
  const cache = folder();
  const env = { NG_CACHE_DIR: cache.path() };
  const sound = await cli(['check', project(COUNTER, { runtime: 'process' }), '--json'], { env });
  expect([sound.code, JSON.parse(sound.stdout)]).toMatchObject([0, { ok: true, passed: 8, skipped: 2 }]);
  const broken = await cli(['check', project('verify: () => ({ reward: NaN })')], { env });
  expect(broken).toMatchObject({ code: 3, stdout: expect.stringMatching(/FAILED +finite_rewards .*rows.jsonl:1/) });
  expect(await cli(['check', 'configs/multichallenge.yaml'], { env })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('stand-in'),
  });
  expect(readdirSync(cache.path())).toEqual([]);
});
