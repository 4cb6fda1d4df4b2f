import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { loadGraph } from '../../src/config/load.ts';
import { failureOf } from '../../src/contract/episode.ts';
import { startMock } from '../../src/models/mock/server.ts';
import { runGroup } from '../../src/runtime/groups/scored.ts';
import { Runtime } from '../../src/runtime/runtime.ts';
import { calling, playScript } from '../helpers/counter.ts';
import { answering, modelBlock, newCall, post, resourcesRef } from '../helpers/harness.ts';
import {
  expectOneGroup,
  liveConfig,
  livesIn,
  liveTask,
  mostOpenAtOnce,
  rankedConfig,
  verdictsOf,
} from '../helpers/hooks.ts';

const root = mkdtempSync(join(tmpdir(), 'ng-test-'));
const [TTL_MS, CAP] = [900, 3];
const asked = new Map();
let endpoint;

/** `rank NAME [FAULTS]` gets another number each time, after so many faults. `noted` calls a tool first. */
function reply(request) {
  const [word, name, faults = 0] = request.items[0].content.split(' ');
  if (word !== 'rank') return playScript(request);
  if (name.startsWith('noted') && request.turn === 1) return calling('note', { n: 100 });
  const count = (asked.get(name) ?? 0) + 1;
  asked.set(name, count);
  return count <= Number(faults) ? { fault: 500 } : String(count ** 2);
}

beforeAll(async () => {
  endpoint = await startMock({ reply });
});
afterAll(async () => {
  await endpoint.close();
  rmSync(root, { recursive: true });
});

async function start(ledger, label, place) {
  const config = {
    ...liveConfig(ledger, { ...place('live'), max_sessions: CAP }, place('live_agent')),
    ...rankedConfig({ ...place('ranked'), max_sessions: 4, num_rollouts_per_prompt: 3 }, place('ranked_agent')),
    policy_model: modelBlock(endpoint, { max_retries: 0 }),
    tool_timeout_s: 0.5,
    session_ttl_s: TTL_MS / 1000,
    head_server: { port: 0 },
  };
  writeFileSync(join(root, `${label}.yaml`), stringify(config));
  return Runtime.start(await loadGraph({ files: [join(root, `${label}.yaml`)] }), { serve: 'all' });
}

const overHttp = (names) => async (ledger) => {
  const served = await start(ledger, `served${names.length}`, () => ({}));
  return [
    await start(ledger, `http${names.length}`, (name) => (names.includes(name) ? { url: served.urls[name] } : {})),
    served,
  ];
};

const LINKS = {
  'in this process': async (ledger) => [await start(ledger, 'local', () => ({}))],
  'over HTTP, below the agent': overHttp(['live', 'ranked']),
  'over HTTP, the agent too': overHttp(['live', 'ranked', 'live_agent', 'ranked_agent']),
  'in processes of their own': async (ledger) => [
    await start(ledger, 'own', (name) => (name === 'live_agent' ? {} : { runtime: 'process' })),
  ],
};

// Every kind of link must meet the same expectations, to the letter.
describe.concurrent.each(Object.keys(LINKS))('hooks of servers %s', (kind) => {
  const tag = Object.keys(LINKS).indexOf(kind);
  const ledger = join(root, `${tag}.ledger`);
  let runtimes = [];
  beforeAll(async () => {
    runtimes = await LINKS[kind](ledger);
  }, 60_000);
  afterAll(async () => {
    for (const runtime of runtimes) await runtime.close();
  });
  const play = (task, call = newCall()) => runtimes[0].agent('live_agent').episode(task, call);
  const live = () => runtimes[0].link(resourcesRef('live'));
  const told = ({ output }) => output.filter(({ type }) => type === 'function_call_output').map((item) => item.output);
  const it = test.sequential;
  const closedOnce = async ({ expect }, label, count = 1) =>
    expect.poll(() => livesIn(ledger, label), { timeout: 5000 }).toEqual(Array(count).fill('open,close'));

  it('a tool gives JSON as before, or plain text, or an image; one that was found is offered and runs', async (context) => {
    const calls = ['dime', 'read', 'quote', 'look'].map((name) => calling(name));
    const [trace] = (await play(liveTask('tools', 10, ...calls))).traces;
    expect(told(trace.response)).toEqual([
      'null',
      'total "10"\n',
      '"a \\"string\\""',
      [
        { type: 'input_text', text: 'The till:' },
        { type: 'input_image', image_url: 'data:image/png;base64,AQID', detail: 'auto' },
      ],
    ]);
    expect(trace.reward).toBe(1);
    expect(trace.responses_create_params.tools.at(-1)).toMatchObject({ name: 'dime', description: 'Adds 10' });
    await closedOnce(context, 'tools');
    const again = await runtimes[0].agent('live_agent').rescore(liveTask('again', 10), trace.response, newCall());
    expect(again.traces[0].reward).toBe(1);
    await closedOnce(context, 'again');
  });

  it.for([
    ['a crashed tool', calling('crash'), 'tool_failed'],
    ['a crashed verifier', 'crash the verifier', 'verifier_error'],
    ['an endpoint error', { fault: 500 }, 'provider_unavailable'],
    ['a deadline', calling('hang'), 'agent_timeout'],
  ])('a session is closed once after %s', async ([label, first, failure], context) => {
    expect(failureOf(await play(liveTask(label, 0, first))).kind).toBe(failure);
    await closedOnce(context, label);
  });

  it.for([
    ['while it plays', 0],
    ['while its session is being made', 300],
  ])('a session is closed once when the caller hangs up %s', async ([label, seeding_ms], context) => {
    const task = { ...liveTask(label, 0, calling('hang')), seeding_ms };
    expect((await play(task, newCall({ signal: AbortSignal.timeout(200) }))).ok).toBe(false);
    await closedOnce(context, label);
  });

  it('a fork is independent, and both are closed once', async (context) => {
    const call = newCall();
    const original = await live().open(liveTask('fork', 20), call);
    await original.callTool('dime', {}, call);
    const fork = await original.fork(call);
    await fork.callTool('dime', {}, call);
    const rewards = [await original.verify(answering(''), call), await fork.verify(answering(''), call)];
    expect(rewards).toEqual([{ reward: 0 }, { reward: 1 }]);
    await Promise.all([original.close(), original.close(), fork.close()]);
    await closedOnce(context, 'fork', 2);
  });

  it('past the cap, rollouts wait their turn', async (context) => {
    const task = { ...liveTask('cap', 10, calling('dime')), seeding_ms: 10 };
    const episodes = await Promise.all(Array.from({ length: 12 }, () => play(task)));
    expect(episodes.map(({ traces }) => traces[0].reward)).toEqual(Array(12).fill(1));
    await closedOnce(context, 'cap', 12);
    expect(mostOpenAtOnce(ledger, 'cap')).toBe(CAP);
  });

  it("an attached session is the caller's own, lives while it is used, and is closed by its verdict", async (context) => {
    const { live: server, live_agent: agent } = runtimes[0].urls;
    const task = liveTask('attached', 40);
    const { cookie } = await post(`${server}/seed_session`, task);
    const request = {
      input: [{ role: 'user', content: JSON.stringify([calling('dime')]) }],
      tools: [{ type: 'function', name: 'dime' }],
    };
    for (let step = 0; step < 4; step++) {
      await delay(TTL_MS / 3);
      expect((await post(`${agent}/v1/responses`, request, { cookie })).status).toBe(200);
    }
    expect(livesIn(ledger, 'attached')).toEqual(['open']);
    expect((await post(`${server}/verify`, { ...task, response: answering('') }, { cookie })).body.reward).toBe(1);
    await closedOnce(context, 'attached');
  });

  it('a session that is left alone lapses, and is never scored', async (context) => {
    const { live: server } = runtimes[0].urls;
    const { cookie } = await post(`${server}/seed_session`, liveTask('lapse', 0));
    await closedOnce(context, 'lapse');
    const { body } = await post(`${server}/verify`, { ...liveTask('lapse', 0), response: answering('') }, { cookie });
    expect(body).toMatchObject({ mask_sample: true, failure_kind: 'session_lost' });
  });

  const group = async (prompt, n, more = {}) =>
    (await runGroup(runtimes[0].agent('ranked_agent'), { prompt, ...more }, n, newCall({ id: prompt }))).episodes;

  it('groups are scored whole, each member with its own session, though only one fits the cap', async () => {
    for (const episodes of await Promise.all([1, 2, 3].map((each) => group(`rank noted${tag}.${each}`, 3)))) {
      expectOneGroup(verdictsOf(episodes), 3);
      expect(verdictsOf(episodes)[0].rivals).toEqual([101, 104, 109]);
    }
  });

  it('a member that fails is played again, and the others are not', async () => {
    const episodes = await group(`rank flaky${tag} 2`, 4);
    expectOneGroup(verdictsOf(episodes), 4);
    expect(asked.get(`flaky${tag}`)).toBe(6);
  });

  it.for([
    ['a member keeps failing', 99, undefined, 'answered 500'],
    ['the verifier throws', 0, 'throw', 'verifyGroup of ranked threw: bang'],
    ['a verdict is missing', 0, 'short', 'gave 2 verdicts for 3 members'],
    ['a reward is no number', 0, 'nan', 'finite number'],
  ])('a group fails whole when %s', async ([, faults, fault, message]) => {
    const episodes = await group(`rank ${fault}${tag} ${faults}`, 3, { fault });
    expect(episodes.map((episode) => failureOf(episode).message)).toEqual(
      Array(3).fill(expect.stringContaining(message)),
    );
    expect(episodes.flatMap(({ traces }) => traces).filter(({ reward }) => reward !== null)).toEqual([]);
    if (fault) expect(episodes.map(({ unscored }) => unscored?.output.length)).toEqual([1, 1, 1]);
  });

  it('rows that a trainer posts to /run together, or one after another, make their groups', async () => {
    const run = async (prompt) => (await post(`${runtimes[0].urls.ranked_agent}/run`, { prompt })).body;
    const rows = await Promise.all([0, 1, 0, 1, 0, 1].map((task) => run(`rank run${tag}.${task} 1`)));
    for (const task of [0, 1])
      expectOneGroup(
        rows.filter((_row, at) => at % 2 === task),
        3,
      );
    expectOneGroup([await run(`rank slow${tag}`), await run(`rank slow${tag}`), await run(`rank slow${tag}`)], 3);
    expect(asked.get(`slow${tag}`)).toBe(3);
  });

  it('a shutdown closes the sessions that are still open, and none was ever closed twice', async () => {
    await post(`${runtimes[0].urls.live}/seed_session`, liveTask('shutdown', 0));
    await live().open(liveTask('shutdown', 0), newCall());
    for (const runtime of runtimes.splice(0)) await runtime.close();
    expect(livesIn(ledger, 'shutdown')).toEqual(['open,close', 'open,close']);
    expect(new Set(livesIn(ledger))).toEqual(new Set(['open,close']));
  });
});
