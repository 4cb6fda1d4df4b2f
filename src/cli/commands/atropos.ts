import type { Command } from 'commander';
import type { Fields } from '../../contract/wire.ts';
import { shownPath } from '../../support/paths.ts';
import { redact } from '../../support/secrets.ts';
import type { Environment } from '../../trainers/atropos/environment.ts';
import type { Mode } from '../../trainers/atropos/settings.ts';
import { plural, table } from '../format.ts';
import {
  addConfigCommand,
  type ConfigFlags,
  catchInterrupts,
  EXIT,
  graphFrom,
  type InputFlags,
  print,
  withInputFlags,
} from '../shared.ts';
import { type TrainerFlags, withTrainerFlags } from '../trainer-shared.ts';
import { tuneV8 } from '../v8.ts';

interface Flags extends ConfigFlags, InputFlags, TrainerFlags {
  readonly evalInput?: string;
}

const MODES: Readonly<Record<Mode, string>> = {
  serve: "feed scored groups to a trainer, through Atropos's trajectory API",
  process: 'write scored groups to a file',
  evaluate: 'score the evaluation tasks once',
};

const HELP = `
Atropos's flags, as --flag value or --flag=value, or in its own YAML under --config:
  --env.group_size, --env.total_steps, --env.batch_size, --env.max_token_length, --env.max_batches_offpolicy,
  --env.max_num_workers, --env.steps_per_eval, --env.eval_handling, --env.rollout_server_url, --env.tokenizer_name,
  --env.data_path_to_save_groups, --env.data_dir_to_save_evals, --env.use_wandb, --env.wandb_name, and the rest
  --openai.base_url, --openai.api_key, --openai.model_name, --openai.server_type, --openai.timeout, and the rest
  --env.KEY for any key of the agent or its resources server, such as --env.vf_env_name or --env.scramble_moves`;

function describe({
  sent,
  dropped,
  episodes,
  failed_episodes,
  failures,
  metrics,
  output,
  metrics_file,
}: Fields): string {
  const pairs = (values: unknown): [string, unknown][] => Object.entries((values ?? {}) as Fields);
  const rows = [
    ...pairs(metrics).map(([name, value]) => [name, String(Number(Number(value).toFixed(4)))]),
    ...pairs(dropped).map(([reason, groups]) => [`dropped (${reason})`, plural(Number(groups), 'group')]),
    ...pairs(failures).map(([kind, message]) => [`failure (${kind})`, redact(String(message))]),
    ...pairs({ output, metrics: metrics_file }).flatMap(([name, path]) =>
      path ? [[name, shownPath(String(path))]] : [],
    ),
  ];
  const groups = sent === undefined ? '' : `${plural(Number(sent), 'group')} from `;
  return `${groups}${plural(Number(episodes), 'episode')}, of which ${failed_episodes} failed.\n${table(rows, '  ')}`;
}

async function play(mode: Mode, environment: Environment, flags: Flags): Promise<Fields> {
  const emit = (event: Fields): void => void (flags.json && print(flags, event, () => ''));
  if (mode === 'serve') return (await import('../../trainers/atropos/serve.ts')).serve(environment, emit);
  if (mode === 'process') return (await import('../../trainers/atropos/process.ts')).processGroups(environment, emit);
  return (await import('../../trainers/atropos/evaluate.ts')).evaluateOnce(environment);
}

async function run(mode: Mode, argv: readonly string[], flags: Flags, command: Command): Promise<number> {
  const [{ readArguments }, { configure }, { openEnvironment }, { loadWithUpstream }] = await Promise.all([
    import('../../trainers/atropos/flags.ts'),
    import('../../trainers/atropos/configure.ts'),
    import('../../trainers/atropos/environment.ts'),
    import('../../config/upstream/on-demand.ts'),
  ]);
  const ownFlags = command.options.map((option) => option.name());
  const given = readArguments([...(flags.config ?? []), ...argv], ownFlags);
  const own = { ...flags, config: undefined };
  const configured = await configure(
    (values) => loadWithUpstream(() => graphFrom(given.args, own, values, { ignoreDefaultPolicy: true })),
    given,
    mode,
  );
  const stop = new AbortController();
  const environment = await openEnvironment(mode, configured, given, { ...flags, signal: stop.signal });
  tuneV8();
  const interruption = catchInterrupts();
  void interruption.happened.then(() => stop.abort(interruption.signal.reason));
  let result: Fields | undefined;
  try {
    result = { ...(await play(mode, environment, flags)), metrics_file: environment.trackers.file };
  } finally {
    stop.abort();
    await Promise.all([environment.trackers.close(result !== undefined), environment.runtime.close()]);
  }
  print(flags, { event: 'done', ...result }, () => describe(result));
  // In training a failed episode is played again, so only one that cost a group counts.
  const failed = mode === 'evaluate' ? result.failed_episodes : mode === 'process' && (result.dropped as Fields).failed;
  return interruption.exitCode || (failed ? EXIT.someFailed : EXIT.ok);
}

export function register(program: Command): void {
  const atropos = program.command('atropos').description("Atropos's three modes, for any config");
  for (const [mode, description] of Object.entries(MODES)) {
    const command = withTrainerFlags(withInputFlags(addConfigCommand(atropos, mode, description)));
    if (mode === 'serve') command.option('--eval-input <file>', 'the tasks to evaluate on');
    command
      .allowUnknownOption()
      .addHelpText('after', HELP)
      .action(async (argv: string[], flags: Flags) => {
        process.exitCode = await run(mode as Mode, argv, flags, command);
      });
  }
}
