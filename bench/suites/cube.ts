import { loadGraph } from '../../src/config/load.ts';
import type { Trace } from '../../src/contract/episode.ts';
import { promptAt } from '../../src/contract/turns.ts';
import type { LocalResources } from '../../src/runtime/local/resources.ts';
import { Runtime } from '../../src/runtime/runtime.ts';
import { sharedController } from '../../src/support/abort.ts';
import { expectRewards, policyFlags, startStandIn, writeTasks } from '../jobs.ts';
import { measure, median, NG } from '../measure.ts';
import { atMost, figure, type Suite } from '../suite.ts';

const CONFIG = 'configs/rubiks_cube.yaml';
const AGENT = 'rubiks_cube_step_agent';
const [TURNS, EPISODES, PER_ROUND] = [20, 1000, 100];

async function cpuPerTurn(episode: (seed: number) => Promise<unknown>): Promise<number> {
  const before = process.cpuUsage();
  await Promise.all(Array.from({ length: PER_ROUND }, (_, seed) => episode(seed)));
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000 / PER_ROUND / TURNS;
}

export default {
  title: "The Rubik's cube",
  method:
    'An instant endpoint turns one face for all 20 turns. CPU is the median of 11 warm rounds of 100 episodes in ' +
    'one process, against the same requests sent straight through the model server. Memory is the peak of ' +
    '`ng run` with 1,000 episodes in flight.',
  async run({ scratch }) {
    const url = await startStandIn();
    const values = { policy_base_url: url, policy_model_name: 'stand-in' };
    const runtime = await Runtime.start(await loadGraph({ files: [CONFIG], overrides: [], values }));
    const call = { id: 'bench', signal: sharedController().signal };
    const play = async (seed: number): Promise<Trace> => {
      const [trace] = (await runtime.agent(AGENT).episode(runtime.rows.prepare(AGENT, { seed }), call)).traces;
      if (!trace?.ok || trace.num_turns !== TURNS) throw new Error(`an episode did not last ${TURNS} turns`);
      return trace;
    };
    // Each episode has requests of its own: one list shared by all would stay in the processor's cache.
    const traces = await Promise.all(Array.from({ length: PER_ROUND }, (_, seed) => play(seed)));
    const requests = traces.map((trace) =>
      Array.from({ length: TURNS }, (_, turn) => ({ ...trace.responses_create_params, input: promptAt(trace, turn) })),
    );
    const model = runtime.link({ type: 'responses_api_models', name: 'policy_model' });
    const bare = async (seed: number): Promise<void> => {
      for (const request of requests[seed] ?? []) await model.respond(request, call);
    };
    const rounds: [number, number][] = [];
    for (let round = 0; round < 15; round++) rounds.push([await cpuPerTurn(play), await cpuPerTurn(bare)]);
    const [turnMs, bareMs] = [
      median(rounds.slice(4).map(([own]) => own)),
      median(rounds.slice(4).map(([, own]) => own)),
    ];
    const left = (runtime.instances.get('rubiks_cube') as LocalResources).sessions.size;
    await runtime.close();

    const input = writeTasks(
      `${scratch}/cube.jsonl`,
      Array.from({ length: EPISODES }, (_, seed) => ({ seed })),
    );
    const output = `${scratch}/cube-out.jsonl`;
    const flags = ['--input', input, '--output', output, '--concurrency', String(EPISODES), ...policyFlags(url)];
    const { peakMb } = await measure([...NG, 'run', CONFIG, ...flags]);
    // Twenty quarter turns of one face end where they began.
    await expectRewards(output, EPISODES, 0);
    return [
      figure('CPU per turn', turnMs, ' ms'),
      atMost('CPU per turn, over its bare model call', turnMs / bareMs, '×', 1.5),
      atMost('Memory, 1,000 episodes of 20 turns at once', peakMb, ' MB', 500),
      atMost('Sessions left after 1,600 episodes', left, '', 0),
    ];
  },
} satisfies Suite;
