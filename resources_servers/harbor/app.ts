import {
  BadRow,
  type CallContext,
  defineResourcesServer,
  type Fields,
  ToolError,
  Type,
  tool,
  toolText,
  withRequest,
} from 'ng-gym';
import { Door, DoorCall, type Ran, type Workspace, Workspaces } from 'ng-gym/workspace';
import { Config } from './config.ts';
import { rowsIn } from './folder.ts';
import { Harbor, oracleProblem, solve } from './harbor.ts';
import { type HarborTask, readTask } from './task.ts';

/** Linux takes no longer word. */
const COMMAND_BYTES = 120_000;
const Bash = Type.Object({ command: Type.String({ description: 'The command line' }) });

type Context = CallContext<Config, Harbor>;

interface Terminal {
  readonly task: HarborTask;
  readonly workspace: Workspace;
  readonly door: Door;
  /** It is graded once, since that ends it. */
  verdict?: ReturnType<Harbor['grade']>;
}

const describeBash = ({ commandS }: HarborTask, { max_output_bytes }: Config): string =>
  'Runs a command in bash, with no input, and gives its output. Each call starts a new shell in the working folder; ' +
  `files and background processes last. A command is killed after ${commandS} seconds. ` +
  `Output past ${max_output_bytes} bytes is cut from the middle.`;

function shown({ output, exitCode, limit }: Ran, seconds: number, { sandbox }: Config): string {
  const ends = {
    time: `timed out: it was killed after ${seconds} seconds`,
    memory: 'a process was killed, as the memory ran out',
    output: `it was stopped after ${sandbox.output_mb} MB of output`,
  };
  const note = limit ? ends[limit] : exitCode !== 0 ? `exit status ${exitCode}` : output ? '' : 'no output';
  return note ? `${output}${output && !output.endsWith('\n') ? '\n' : ''}[${note}]` : output;
}

export default defineResourcesServer({
  description: "Terminal tasks in Harbor's format: a shell in a workspace, and tests that it cannot reach",
  config: Config,
  task: Type.Object({ task_path: Type.String({ description: "The task's folder" }) }),
  readFolder: rowsIn,
  rescore: 'never',

  prepare(record, { config, resolvePath }) {
    if (typeof record.task_path !== 'string')
      throw new BadRow('task_path is missing; give a folder of Harbor tasks as the input');
    const task_path = resolvePath(record.task_path);
    const task = readTask(task_path, config);
    const params = (withRequest(record).responses_create_params ?? {}) as Fields;
    const bash = {
      type: 'function',
      name: 'bash',
      description: describeBash(task, config),
      parameters: JSON.parse(JSON.stringify(Bash)),
      strict: false,
    };
    const responses_create_params = { input: [{ role: 'user', content: task.instruction }], tools: [bash], ...params };
    return { task_metadata: task.metadata, ...record, task_path, responses_create_params };
  },

  setup: async (context) => new Harbor(await Workspaces.start(context, context.config.grader_network), context.config),
  teardown: (harbor) => harbor.close(),
  maxSessions: ({ max_workspaces }) => max_workspaces,

  async tryTask({ task_path }, { state, config, log }) {
    const task = readTask(task_path, config);
    if (!task.solution) log.warnOnce('some tasks have no solution/solve.sh, so nothing shows that they can be solved');
    await state.precedentOf(task);
  },

  async session({ task_path }, { state, config }): Promise<Terminal> {
    const task = readTask(task_path, config);
    await state.precedentOf(task);
    const workspace = await state.open(task);
    return { task, workspace, door: new Door(workspace) };
  },
  seeded: ({ task, workspace }) => ({ workspace: { workdir: workspace.workdir, time_limit_s: task.timeLimitS } }),
  closeSession: ({ workspace }) => workspace.close(),

  tools: {
    bash: tool(
      Bash,
      async ({ command }, { task, workspace, verdict }: Terminal, { config }: Context) => {
        if (verdict) throw new ToolError('the task has been graded');
        if (command.includes('\0') || Buffer.byteLength(command) > COMMAND_BYTES) {
          throw new ToolError(`a command takes at most ${COMMAND_BYTES} bytes, and no NUL; write a long file in parts`);
        }
        const limits = { timeoutS: task.commandS, keepBytes: config.max_output_bytes };
        return toolText(shown(await workspace.run(command.toWellFormed(), limits), task.commandS, config));
      },
      'Runs a command in bash, and gives its output',
    ),
  },

  routes: {
    door: tool(DoorCall, (call, { door }: Terminal) => door.serve(call)),
    solve: tool(Type.Object({}), async (_, { task, workspace }: Terminal, { config, name }: Context) => {
      if (!config.allow_oracle) throw new ToolError(`set allow_oracle: true on ${name}`);
      return toolText(shown(await solve(workspace, task), task.timeLimitS, config));
    }),
  },

  verify({ session, state, call }) {
    session.verdict ??= state.grade(session.workspace, session.task, call.signal);
    return session.verdict;
  },

  async oracle({ task_path }, { state, config }) {
    const task = readTask(task_path, config);
    const verdict = task.solution && (await state.runOracle(task)).verdict;
    if (verdict && !(verdict.reward >= 1)) throw new BadRow(oracleProblem(task, verdict));
    return verdict;
  },
});
