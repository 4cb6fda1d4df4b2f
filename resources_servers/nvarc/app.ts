import { isDeepStrictEqual } from 'node:util';
import { BadRow, defineResourcesServer, Nullable, SandboxConfig, Sandboxes, Type } from 'ng-gym';
import { asGrid, gridIn } from './grid.ts';
import { programIn, transformed } from './program.ts';

const MODES = ['transductive', 'inductive'] as const;
const Grid = Type.Array(Type.Array(Type.Integer()));

export default defineResourcesServer({
  description: 'ARC puzzles, answered with the grid itself or with a program that makes it',
  config: Type.Object({
    agent_mode: Type.Enum(MODES, { default: 'transductive', description: "A row's own comes first" }),
    python_timeout_seconds: Type.Number({ exclusiveMinimum: 0, default: 30, description: 'CPU time of one program' }),
    sandbox: SandboxConfig(),
  }),
  task: Type.Object({ expected_output: Grid, test_input: Nullable(Grid), agent_mode: Nullable(Type.Enum(MODES)) }),

  checkTask(task, { config }) {
    const needed =
      (task.agent_mode ?? config.agent_mode) === 'inductive' ? ['expected_output', 'test_input'] : ['expected_output'];
    const bad = needed.find((field) => !asGrid(task[field]));
    if (bad) throw new BadRow(`${bad} is not a grid; give rows of numbers, all of one length`);
  },

  /** Grids need no sandbox, so one is started only when the config or a row asks for programs. */
  async setup(context) {
    let starting: Promise<Sandboxes> | undefined;
    const sandboxes = (): Promise<Sandboxes> => (starting ??= Sandboxes.start(context, { upstream: true }));
    if (context.config.agent_mode === 'inductive') await sandboxes();
    return {
      sandboxes,
      close: () =>
        starting?.then(
          (started) => started.close(),
          () => {},
        ),
    };
  },
  teardown: (state) => state.close(),

  async verify({ task, answer, config, state, call }) {
    const agent_mode = task.agent_mode ?? config.agent_mode;
    const program = agent_mode === 'inductive' ? programIn(answer) : undefined;
    const made =
      program &&
      (await transformed(await state.sandboxes(), program, task.test_input ?? [], config.python_timeout_seconds, call));
    const predicted_output = (agent_mode === 'inductive' ? made : gridIn(answer)) || null;
    const exact_match = isDeepStrictEqual(predicted_output, task.expected_output);
    return {
      reward: Number(exact_match),
      predicted_output,
      extraction_successful: predicted_output !== null,
      exact_match,
      agent_mode,
    };
  },

  goldAnswer({ expected_output: grid, agent_mode }, config) {
    if ((agent_mode ?? config.agent_mode) === 'transductive')
      return `\\boxed{${grid.map((row) => row.join(' ')).join('\n')}}`;
    return `\`\`\`python\ndef transform(grid):\n    return ${JSON.stringify(grid)}\n\`\`\``;
  },
});
