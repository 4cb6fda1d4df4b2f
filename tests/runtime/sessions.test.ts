import { expect, test } from 'vitest';
import { calling, playScript } from '../helpers/counter.ts';
import { gymOf } from '../helpers/gym.ts';
import {
  agentBlock,
  folder,
  mock,
  modelRef,
  newCall,
  policy,
  resourcesRef,
  runtimeOf,
  startNg,
} from '../helpers/harness.ts';
import { liveConfig, livesIn, liveTask, mostOpenAtOnce } from '../helpers/hooks.ts';

const own = (members, before = '') => ({
  'own/app.ts': `import { defineResourcesServer, Type, tool } from 'ng-gym';
    ${before}
    export default defineResourcesServer({ verify: () => ({ reward: 1 }), ${members} });`,
});
const OWN = { own: { resources_servers: { own: { entrypoint: 'app.ts' } } } };

test.each([
  ['public', 'moves = []; get solved() { return this.moves.length > 0 } move() { this.moves.push(1) }'],
  ['#private', '#moves = 0; get solved() { return this.#moves > 0 } move() { this.#moves++ }'],
])('a session keeps its class, with %s fields', async (_name, body) => {
  const members = `session: () => new Puzzle(), tools: { move: tool(Type.Object({}), (_, puzzle) => puzzle.move()) },
    verify: ({ session }) => ({ reward: Number(session.solved) })`;
  const files = own(members, `class Puzzle { ${body} }`);
  const gym = await gymOf({ ...OWN, agent: agentBlock('own') }, { files, values: policy(await mock(playScript)) });
  const rewardOf = async (...replies) => (await gym.episode({ prompt: JSON.stringify(replies) })).traces[0].reward;
  expect([await rewardOf(calling('move')), await rewardOf()]).toEqual([1, 0]);
});

test('a fork that could not be faithful is refused, with the fix', async () => {
  const files = own('session: () => new Box()', 'class Box { #n = 1; get n() { return this.#n } }');
  const session = await (await runtimeOf(OWN, { files })).link(resourcesRef('own')).open({ prompt: 'a' }, newCall());
  await expect(session.fork(newCall())).rejects.toThrow(/#private fields; give the server a forkSession/);
});

test.each([
  ['session: () => ({}), closeSession() {}', /forks the sessions of own, which has closeSession and no forkSession/],
  ['verifyGroup: () => []', /both verify and verifyGroup/],
  ['closeSession() {}', /makes none/],
])('%s is refused when the config loads', async (members, message) => {
  const keys = { resources_server: resourcesRef('own'), model_server: modelRef() };
  const routes = 'routes: { step: tool(Type.Object({}), () => ({})), observe: tool(Type.Object({}), () => ({})) }';
  const config = { ...OWN, agent: { responses_api_agents: { best_of_g_agent: keys } } };
  await expect(gymOf(config, { files: own(`${members}, ${routes}`) })).rejects.toThrow(message);
});

test('a closeSession that throws changes no reward, and is reported', async () => {
  const gym = await gymOf(OWN, { files: own("session: () => ({}), closeSession() { throw new Error('stuck') }") });
  expect([await gym.score({}, 'a'), gym.said]).toEqual([{ reward: 1 }, [expect.stringContaining('stuck')]]);
});

test.for([
  ['SIGINT', {}, []],
  ['SIGTERM', {}, ['--workers', '2']],
  ['SIGKILL', { runtime: 'process' }, []],
  ['SIGINT', { max_sessions: 2 }, ['--workers', '2']],
])('after %s of a run with %j %j, each session has been closed once', async ([signal, server, flags]) => {
  const endpoint = await mock({ fault: 'hang' });
  const files = folder({ 'tasks.jsonl': [0, 1, 2, 3].map((goal) => liveTask('a', goal)) });
  const [ledger, open] = [files.path('ledger'), server.max_sessions ?? 4];
  files.write('config.yaml', liveConfig(ledger, server));
  const { child, done } = startNg(['run', 'config.yaml', '-i', 'tasks.jsonl', ...endpoint.flags, ...flags], {
    cwd: files.path(),
  });
  await expect.poll(() => endpoint.requests.length, { timeout: 30_000 }).toBe(open);
  child.kill(signal);
  await done;
  if (signal === 'SIGKILL')
    await expect.poll(() => livesIn(ledger).join(), { timeout: 10_000 }).toMatch(/^(?:open,close,?)+$/);
  expect([livesIn(ledger), mostOpenAtOnce(ledger)]).toEqual([Array(open).fill('open,close'), open]);
});
