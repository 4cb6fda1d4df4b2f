import { IN_FLIGHT, startStandIn } from '../jobs.ts';
import { median } from '../measure.ts';
import { atLeast, figure, type Suite } from '../suite.ts';
import { Versus } from '../versus.ts';

const [TASKS, REPEATS] = [200, 10];
/** The stand-in adds 1 this many times. */
const TOOL_TURNS = 5;

const parameters = {
  type: 'object',
  properties: { count: { type: 'integer' } },
  required: ['count'],
  additionalProperties: false,
};
const tools = [
  { type: 'function', name: 'increment_counter', description: 'Adds to the counter', parameters, strict: true },
];

const suite: Suite = {
  title: 'A multi-turn tool job: ng and NeMo Gym 0.7.0',
  method:
    `${TASKS} tasks × ${REPEATS} on NeMo Gym's example_session_state_mgmt.yaml: a session, ${TOOL_TURNS} tool calls and a last ` +
    `reply each, an instant endpoint, ${IN_FLIGHT} in flight. The median of three runs of ng counts.`,
  async run({ scratch }) {
    const tasks = Array.from({ length: TASKS }, (_, start) => ({
      responses_create_params: {
        input: [{ role: 'user', content: `Raise the counter from ${start} by ${TOOL_TURNS}, one at a time.` }],
        tools,
      },
      initial_count: start,
      expected_count: start + TOOL_TURNS,
    }));
    const server = 'example_session_state_mgmt';
    const job = {
      server,
      config: `${server}.yaml`,
      agent: `${server}_simple_agent`,
      tasks,
      repeats: REPEATS,
      reward: 1,
    };
    const versus = await Versus.prepare(job, await startStandIn(), scratch);
    const runs = [await versus.collectWithNg(), await versus.collectWithNg(), await versus.collectWithNg()];
    const cpu = median(runs.map(({ cpuMsPerRollout }) => cpuMsPerRollout));
    const theirs = await versus.collectWithGym(await versus.serveWithGym());
    return [
      figure('CPU per rollout: ng', cpu, ' ms'),
      figure('CPU per rollout: NeMo Gym', theirs.cpuMsPerRollout, ' ms'),
      atLeast('  below NeMo Gym', theirs.cpuMsPerRollout / cpu, '×', 10),
    ];
  },
};
export default suite;
