import { join } from 'node:path';
import type { Fields } from '../../src/contract/wire.ts';
import { PACKAGE_ROOT } from '../../src/support/paths.ts';
import { expectRewards, policyFlags } from '../jobs.ts';
import { measure, median, NG, Watched } from '../measure.ts';
import { atLeast, atMost, type Figure, figure, type Suite } from '../suite.ts';
import { Versus } from '../versus.ts';

const [TURNS, TOKENS, LONG_REPLY] = [40, 400, 32_000];
/** NeMo Gym takes seconds an episode, and so gets fewer. Its servers' start-up is not counted. */
const [EPISODES, GYM_EPISODES, IN_FLIGHT, ROUNDS] = [64, 16, 16, 3];
const SERVER = 'example_session_state_mgmt';

const parameters = { type: 'object', properties: { count: { type: 'integer' } }, required: ['count'] };
const tools = [{ type: 'function', name: 'increment_counter', description: 'Adds', parameters, strict: false }];

interface Rig {
  readonly versus: Versus;
  readonly url: string;
}

async function rigOf(turns: number, tokens: number, episodes: number, scratch: string): Promise<Rig> {
  const engine = new Watched([process.execPath, join(PACKAGE_ROOT, 'bench/engine.mjs'), `${turns}`, `${tokens}`]);
  const { url } = await engine.firstLine<{ url: string }>();
  const tasks = Array.from({ length: episodes }, (_, start): Fields => {
    const input = [{ role: 'user', content: `Raise the counter from ${start} by ${turns}, one at a time.` }];
    return { responses_create_params: { input, tools }, initial_count: start, expected_count: start + turns };
  });
  const names = { server: SERVER, config: `${SERVER}.yaml`, agent: `${SERVER}_simple_agent` };
  const job = { ...names, tasks, repeats: 1, reward: 1, training: true, inFlight: IN_FLIGHT };
  return { url, versus: await Versus.prepare(job, url, join(scratch, `${turns}-${episodes}`)) };
}

async function floorMs({ versus, url }: Rig, scratch: string): Promise<number> {
  const output = join(scratch, 'floor.jsonl');
  const floor = [process.execPath, join(PACKAGE_ROOT, 'bench/training-floor.mjs')];
  const { cpuMs } = await measure([...floor, url, versus.tasksFile, output, `${IN_FLIGHT}`]);
  await expectRewards(output, versus.rollouts, 1);
  return cpuMs / versus.rollouts;
}

async function atroposMs({ versus, url }: Rig, cwd: string): Promise<number> {
  const groups = [
    '--env.group_size',
    '4',
    '--env.total_steps',
    `${versus.rollouts / 4}`,
    '--env.include_messages',
    'false',
  ];
  const flags = ['--input', versus.tasksFile, '--concurrency', `${IN_FLIGHT}`, ...groups, ...policyFlags(url)];
  const { cpuMs, stdout } = await measure([...NG, 'atropos', 'process', ...versus.configs, ...flags, '--json'], {
    cwd,
  });
  if (!stdout.includes(`"sent":${versus.rollouts / 4}`)) throw new Error(`ng atropos process gave ${stdout}`);
  return cpuMs / versus.rollouts;
}

async function compared(name: string, turns: number, tokens: number, scratch: string): Promise<Figure[]> {
  const [rig, small] = [
    await rigOf(turns, tokens, EPISODES, scratch),
    await rigOf(turns, tokens, GYM_EPISODES, scratch),
  ];
  const [own, floor]: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    own.push((await rig.versus.collectWithNg()).cpuMsPerRollout);
    floor.push(await floorMs(rig, scratch));
  }
  const { calls, prefixes, bytes } = (await (await fetch(new URL('/seen', rig.url))).json()) as Record<
    'calls' | 'prefixes' | 'bytes',
    number
  >;
  const episodes = 2 * ROUNDS * EPISODES;
  if (prefixes !== calls - episodes) throw new Error(`${prefixes} of ${calls} calls carried the turn before`);
  const served = await rig.versus.serveWithNg();
  const ownServed = await rig.versus.drive(served).finally(() => served.process.stop());
  const gym = await small.versus.serveWithGym();
  const [theirs, theirsServed] = [
    (await small.versus.collectWithGym(gym)).cpuMsPerRollout,
    await small.versus.drive(gym),
  ];
  await gym.process.stop();
  const hasTargets = turns > 0;
  return [
    figure(`CPU per episode, ${name}: ng`, median(own), ' ms'),
    figure('  NeMo Gym', theirs, ' ms'),
    (hasTargets ? atLeast : figure)('  below NeMo Gym', theirs / median(own), '×', 20),
    figure('  the floor', median(floor), ' ms'),
    (hasTargets ? atMost : figure)('  of the floor', median(own) / median(floor), '×', 1.3),
    figure('  sent to the engine', bytes / episodes / 1e6, ' MB'),
    figure('  by /run: ng', ownServed, ' ms'),
    figure('  by /run: below NeMo Gym', theirsServed / ownServed, '×'),
    figure('  ng atropos process', await atroposMs(rig, scratch), ' ms'),
  ];
}

const suite: Suite = {
  title: 'Training with token ids: ng, NeMo Gym 0.7.0 and a floor',
  method:
    `NeMo Gym's ${SERVER}.yaml and vllm_model_for_training.yaml, before a scripted engine, ${IN_FLIGHT} in flight. ng and ` +
    `the floor play ${EPISODES} episodes in turn, ${ROUNDS} times, with their start-up, and the median counts. NeMo Gym plays ` +
    `${GYM_EPISODES}, with its collector's start-up but not its servers'. By /run, only servers count. The floor makes the same calls and writes the same ids, and checks nothing.`,

  async run({ scratch }) {
    const figures = [
      ...(await compared(`${TURNS} turns of ${TOKENS} tokens`, TURNS, TOKENS, scratch)),
      ...(await compared(`one reply of ${LONG_REPLY} tokens`, 0, LONG_REPLY, scratch)),
    ];
    const cpuAt = async (turns: number): Promise<number> =>
      (await (await rigOf(turns, TOKENS, 8, scratch)).versus.collectWithNg()).cpuMsPerRollout;
    return [...figures, atMost('CPU from 100 to 200 turns', (await cpuAt(200)) / (await cpuAt(100)), '×', 4.5)];
  },
};
export default suite;
