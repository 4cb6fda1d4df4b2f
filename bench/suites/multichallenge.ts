import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../src/support/paths.ts';
import {
  expectRewards,
  IN_FLIGHT,
  MULTICHALLENGE_REWARD,
  multichallengeTasks,
  REPEATS,
  startStandIn,
} from '../jobs.ts';
import { measure, median } from '../measure.ts';
import { profileOf } from '../profile.ts';
import { atLeast, atMost, figure, type Suite } from '../suite.ts';
import { type Collected, type Served, Versus } from '../versus.ts';

const ROUNDS = 5;

/** Launches several times, and leaves the last one running. The first launch, which warms caches, is not counted. */
async function launches(serve: () => Promise<Served>, counted: number): Promise<{ last: Served; readyMs: number }> {
  let last = await serve();
  const times: number[] = [];
  while (times.length < counted) {
    await last.process.stop();
    last = await serve();
    times.push(last.readyMs);
  }
  return { last, readyMs: median(times) };
}

const suite: Suite = {
  title: 'MultiChallenge: ng, the floor and NeMo Gym 0.7.0',
  method:
    `273 conversations × ${REPEATS}, three rubric items, the policy as judge, an instant endpoint, ${IN_FLIGHT} in flight, ` +
    `on NeMo Gym's multichallenge_nrl.yaml. ng and the floor take turns, ${ROUNDS} times each, and the median counts.`,
  async run({ data, scratch }) {
    const standIn = await startStandIn();
    const job = { server: 'multichallenge', config: 'multichallenge_nrl.yaml', agent: 'multichallenge_simple_agent' };
    const tasks = await multichallengeTasks(data);
    const versus = await Versus.prepare(
      { ...job, tasks, repeats: REPEATS, reward: MULTICHALLENGE_REWARD },
      standIn,
      scratch,
    );

    const [ours, floors]: [Collected[], number[]] = [[], []];
    const floorOutput = join(scratch, 'floor.jsonl');
    const floorArguments = [standIn, versus.tasksFile, `${REPEATS}`, `${IN_FLIGHT}`, floorOutput];
    for (let round = 0; round < ROUNDS; round++) {
      ours.push(await versus.collectWithNg());
      floors.push(
        (await measure([process.execPath, join(PACKAGE_ROOT, 'bench/floor.mjs'), ...floorArguments])).cpuMs /
          versus.rollouts,
      );
      await expectRewards(floorOutput, versus.rollouts, MULTICHALLENGE_REWARD);
    }
    const [cpu, floor] = [median(ours.map(({ cpuMsPerRollout }) => cpuMsPerRollout)), median(floors)];

    const ng = await launches(() => versus.serveWithNg(), ROUNDS);
    const served = await versus.drive(ng.last);
    await ng.last.process.stop();
    const servedShares = await profileOf(async (nodeFlags) => {
      const profiled = await versus.serveWithNg(nodeFlags);
      await versus.drive(profiled);
      await profiled.process.stop();
    }, scratch);
    const gym = await launches(() => versus.serveWithGym(), 1);
    const theirs = await versus.collectWithGym(gym.last);
    const theirsServed = await versus.drive(gym.last);

    return [
      figure('CPU per rollout, collecting: ng', cpu, ' ms'),
      figure('CPU per rollout, collecting: the floor', floor, ' ms'),
      figure('CPU per rollout, collecting: NeMo Gym', theirs.cpuMsPerRollout, ' ms'),
      atLeast('  below NeMo Gym', theirs.cpuMsPerRollout / cpu, '×', 20),
      figure("  with its servers' start-up counted, as ours is", (theirs.wholeMsPerRollout ?? 0) / cpu, '×'),
      atMost('  of the floor', cpu / floor, '×', 1.15),
      figure('CPU per rollout, served over HTTP: ng', served, ' ms'),
      figure('CPU per rollout, served over HTTP: NeMo Gym', theirsServed, ' ms'),
      atLeast('  below NeMo Gym', theirsServed / served, '×', 18),
      figure('  the floor, which has no server, below NeMo Gym', theirsServed / floor, '×'),
      ...servedShares,
      figure('launch to ready: ng', ng.readyMs, ' ms'),
      figure('launch to ready: NeMo Gym', gym.readyMs, ' ms'),
      atLeast('  sooner than NeMo Gym', gym.readyMs / ng.readyMs, '×', 15),
      atMost('peak memory, collecting: ng', Math.max(...ours.map(({ peakMb }) => peakMb)), ' MB', 400),
      figure('peak memory, collecting: NeMo Gym', theirs.peakMb, ' MB'),
    ];
  },
};
export default suite;
