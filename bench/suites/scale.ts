import { join } from 'node:path';
import {
  expectRewards,
  IN_FLIGHT,
  MULTICHALLENGE_REWARD,
  multichallengeTasks,
  policyFlags,
  REPEATS,
  startStandIn,
  writeTasks,
} from '../jobs.ts';
import { type Cost, freePort, measure, NG, ngUnder, Watched } from '../measure.ts';
import { profileOf } from '../profile.ts';
import { atLeast, atMost, type Figure, figure, type Suite } from '../suite.ts';
import { startValkey } from '../valkey.ts';

const CONFIG = 'configs/multichallenge.yaml';
const [SLOW_MS, SLOW_IN_FLIGHT, FEWER_IN_FLIGHT, SLOW_WAVES] = [2000, 4096, 1024, 8];
const [QUEUE_MS, PER_WORKER, QUEUE_ROLLOUTS] = [500, 16, 640];

const SPREAD_TASKS = 1000;

const suite: Suite = {
  title: 'Scale: more tasks, a slow endpoint, and more processes',
  method:
    `The MultiChallenge job. Ten times the tasks is 2,730 distinct conversations × ${REPEATS}. The slow endpoint takes ` +
    `${SLOW_MS} ms a call, so a rollout takes two calls' time at best; ${SLOW_WAVES} × ${SLOW_IN_FLIGHT} rollouts run with --compact, ` +
    `and again under V8's profiler. The ideal has no ramp at either end. ` +
    `Queue workers take ${PER_WORKER} rollouts each from a real Valkey, on a ${QUEUE_MS} ms endpoint. ` +
    `Each process's CPU per rollout is over ${SPREAD_TASKS} tasks × ${REPEATS} on the instant endpoint, start-up included.`,
  async run({ data, scratch }) {
    const tasks = await multichallengeTasks(data);
    const copies = (count: number): string =>
      writeTasks(
        join(scratch, 'tasks.jsonl'),
        Array.from({ length: count }, (_, id) => {
          const task = tasks[id % tasks.length];
          return { ...task, id, context: `${id}. ${task?.context}` };
        }),
      );
    const collect = async (
      url: string,
      count: number,
      repeats: number,
      flags: readonly string[] = [],
      nodeFlags: readonly string[] = [],
    ): Promise<Cost & { seconds: number }> => {
      const output = join(scratch, 'out.jsonl');
      const files = ['-i', copies(count), '-o', output, '--overwrite', '--num-repeats', `${repeats}`, '--json'];
      const cost = await measure([...ngUnder(nodeFlags), 'run', CONFIG, ...files, ...policyFlags(url), ...flags]);
      await expectRewards(output, count * repeats, MULTICHALLENGE_REWARD);
      return { ...cost, seconds: JSON.parse(cost.stdout).seconds };
    };

    const instant = await startStandIn();
    const [once, tenfold] = [
      await collect(instant, tasks.length, REPEATS),
      await collect(instant, tasks.length * 10, REPEATS),
    ];

    const slowUrl = await startStandIn(SLOW_MS);
    const slowly = (inFlight: number, nodeFlags?: readonly string[]): ReturnType<typeof collect> =>
      collect(slowUrl, inFlight, SLOW_WAVES, ['--concurrency', `${inFlight}`, '--compact'], nodeFlags);
    const [slow, fewer] = [await slowly(SLOW_IN_FLIGHT), await slowly(FEWER_IN_FLIGHT)];
    const shares = await profileOf((nodeFlags) => slowly(SLOW_IN_FLIGHT, nodeFlags), scratch);
    const idealSeconds = (SLOW_WAVES * 2 * SLOW_MS) / 1000;

    const spread = await collect(instant, SPREAD_TASKS, REPEATS, ['--workers', '2']);

    const [latent, port] = [await startStandIn(QUEUE_MS), await freePort()];
    const valkey = await startValkey(port);
    const queue = ['--queue', `redis://127.0.0.1:${port}`];
    const addWorker = async (url: string, inFlight: number): Promise<Watched> => {
      const flags = [...queue, ...policyFlags(url), '--concurrency', `${inFlight}`, '--json'];
      const worker = new Watched([...NG, 'worker', CONFIG, ...flags]);
      await worker.firstLine();
      return worker;
    };
    const worker = await addWorker(instant, IN_FLIGHT);
    const coordinator = await collect(instant, SPREAD_TASKS, REPEATS, queue);
    const [workerMs, valkeyMs] = [worker.cpuMs(), valkey.cpuMs()];
    await worker.stop();

    await addWorker(latent, PER_WORKER);
    const one = await collect(latent, QUEUE_ROLLOUTS, 1, queue);
    await Promise.all(Array.from({ length: 3 }, () => addWorker(latent, PER_WORKER)));
    const four = await collect(latent, QUEUE_ROLLOUTS, 1, queue);

    const perRollout = (measure: string, ms: number): Figure => figure(measure, ms / (SPREAD_TASKS * REPEATS), ' ms');
    return [
      atMost('ten times the tasks: CPU', tenfold.cpuMs / once.cpuMs, '×', 10),
      atMost('ten times the tasks: peak memory', tenfold.peakMb / once.peakMb, '×', 1.5),
      figure('  CPU per rollout at that size', tenfold.cpuMs / (tasks.length * 10 * REPEATS), ' ms'),
      atLeast('a 2 s endpoint, 4,096 in flight: of the ideal rate', (100 * idealSeconds) / slow.seconds, '%', 90),
      figure('  CPU in use meanwhile, where one core is 100%', (100 * slow.cpuMs) / slow.wallMs, '%'),
      figure('  CPU per rollout', slow.cpuMs / (SLOW_IN_FLIGHT * SLOW_WAVES), ' ms'),
      figure('  peak memory', slow.peakMb, ' MB'),
      ...shares,
      figure('the same with 1,024 in flight: of the ideal rate', (100 * idealSeconds) / fewer.seconds, '%'),
      atLeast('four queue workers against one', one.seconds / four.seconds, '×', 3.5),
      perRollout('CPU per rollout on two --workers: the main process', spread.ownCpuMs),
      perRollout('  the workers', spread.cpuMs - spread.ownCpuMs),
      perRollout('CPU per rollout on a queue: the coordinator', coordinator.cpuMs),
      perRollout('  Valkey', valkeyMs),
      perRollout('  the worker', workerMs),
    ];
  },
};
export default suite;
