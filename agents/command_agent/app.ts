import {
  BadRow,
  type Call,
  defineAgent,
  isObject,
  newId,
  type Row,
  type Session,
  stringifyJson,
  toolResult,
} from 'ng-gym';
import {
  Door,
  type DoorEvent,
  type HarnessRun,
  Interceptor,
  type McpTools,
  runHarness,
  Workspaces,
  withBareToolNames,
} from 'ng-gym/workspace';
import { Config, checkConfig } from './config.ts';
import { install, instructionOf, launchOf, presetOf } from './launch.ts';

const TIME_LIMIT_S = 3600;

/** An environment's tools, for a harness. It would go on after a tool's crash, so the crash is kept in `crashes`. */
function toolsOf(
  { responses_create_params: { tools } }: Row,
  session: Session,
  call: Call,
  crashes: unknown[],
): McpTools | undefined {
  if (!tools?.length) return undefined;
  return {
    name: 'ng',
    specs: tools,
    call: (name, args) =>
      toolResult(session, { type: 'function_call', call_id: '', name, arguments: stringifyJson(args) }, call).catch(
        (error) => {
          crashes.push(error);
          throw error;
        },
      ),
  };
}

export default defineAgent({
  description: "Runs an outside harness in the task's sandbox, and makes traces of its model calls",
  config: Config,
  checkConfig,
  seats: (config) => ({ policy: config }),
  checkTask: (task) => void instructionOf(task.responses_create_params),

  async setup(context) {
    const { config, log } = context;
    const workspaces = await Workspaces.start(context);
    const preset = presetOf(config);
    try {
      // A package that cannot be had stops the run here, and does not fail each rollout.
      if (preset?.registry === 'npm') await install(preset, config, async () => [], log);
      return workspaces;
    } catch (error) {
      await workspaces.close();
      throw error;
    }
  },
  teardown: (workspaces) => workspaces.close(),

  async run({ task, seats, config, state, link, log, call }) {
    const session = await link(config.resources_server).open(task, call);
    // An environment with no workspace of its own gets an empty one, and its tools go in over MCP.
    const place = isObject(session.seeded.workspace) ? session.seeded.workspace : undefined;
    const own = place ? undefined : await state.open({ network: config.sandbox.network });
    try {
      const ownDoor = own && new Door(own);
      const door: HarnessRun['door'] = (asked) =>
        ownDoor?.serve(asked) ?? (session.request('door', asked, call) as Promise<DoorEvent[]>);
      const [preset, crashes, key] = [presetOf(config), [] as unknown[], newId('ng')];
      const tools = own && toolsOf(task, session, call, crashes);
      if (tools && preset && !preset.toolPrefix) {
        throw new BadRow(`${config.harness} cannot take the row's tools; use codex, claude-code or opencode`);
      }
      const folder = preset ? await install(preset, config, door, log) : '';
      const request = task.responses_create_params;
      const instruction = instructionOf(request);
      const model = link(config.model_server);
      const interceptor = new Interceptor({
        config,
        request,
        handle: seats.policy,
        model: (config.trainable && call.policy?.(model)) || model,
      });
      const launch = await launchOf(config, instruction, key, folder, Boolean(tools));
      const ownTimeS = config.time_limit_s ?? Number(place?.time_limit_s ?? TIME_LIMIT_S);
      const run = {
        door,
        launch,
        key,
        modelName: config.model_name,
        interceptor,
        tools,
        ownTimeS,
        timeoutS: config.timeout_s,
      };
      const end = await runHarness(run, call);
      if (crashes.length > 0) throw crashes[0];

      const [main, ...others] = interceptor.traces({ ...end, instruction, submits: preset?.submits });
      const answer = tools && preset?.toolPrefix ? withBareToolNames(main.finish(), preset.toolPrefix) : main.finish();
      const verdict = await session.verify(answer, call);
      main.score(verdict);
      for (const other of others) {
        other.score(verdict.reward);
        if (!config.train_side_traces) other.recast('side', false);
      }
    } finally {
      await Promise.all([own?.close(), session.close()]);
    }
  },
});
