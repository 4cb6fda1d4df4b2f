import { type Command, Option } from 'commander';
import { type Graph, hasInput } from '../../config/graph.ts';
import { UsageError } from '../../contract/failure.ts';
import type { Fields } from '../../contract/wire.ts';
import type { RunOptions, RunResult } from '../../runs/collect.ts';
import type { Prices } from '../../runs/cost.ts';
import type { Gym } from '../../runs/gym.ts';
import type { Reload } from '../../runs/store/resume.ts';
import { log } from '../../support/log.ts';
import { table } from '../format.ts';
import { ProgressBar } from '../progress.ts';
import { reportRun } from '../run-report.ts';
import {
  addConfigCommand,
  type ConfigFlags,
  catchInterrupts,
  graphFrom,
  type InputFlags,
  type Interruption,
  numberFlag,
  priceFlag,
  print,
  textFlag,
  withInputFlags,
} from '../shared.ts';
import { START_UP_MS, tuneV8 } from '../v8.ts';

export interface ScaleFlags {
  readonly workers?: number;
  readonly queue?: string;
  readonly queueName?: string;
}

export function withScaleFlags(command: Command): Command {
  return command
    .option('--workers <n>', 'processes on this machine', numberFlag(1, 1024))
    .option('--queue <url>', 'a Valkey or Redis URL that ng run and each ng worker share', textFlag)
    .option('--queue-name <name>', 'keeps runs on one Valkey apart');
}

export interface BudgetFlags {
  readonly budgetTokens?: number;
  readonly budgetCost?: number;
  readonly price?: Readonly<Record<string, Prices>>;
}

export function withBudgetFlags(command: Command): Command {
  return command
    .option('--budget-tokens <n>', "start no rollout once all models' calls have used this many", numberFlag(1))
    .option('--budget-cost <x>', 'start no rollout once they have cost this much', numberFlag(1e-9, undefined, false))
    .option('--price <model=input,output>', 'of a million tokens, where the config has none', priceFlag);
}

export const budgetValues = (flags: BudgetFlags): Fields => ({
  budget_tokens: flags.budgetTokens,
  budget_cost: flags.budgetCost,
  model_prices: flags.price,
});

export interface RunFlags extends ConfigFlags, InputFlags, ScaleFlags, BudgetFlags {
  readonly compact?: boolean;
  readonly output?: string;
  readonly numRepeats?: number;
  readonly resume?: boolean;
  readonly overwrite?: boolean;
  readonly temperature?: number;
  readonly topP?: number;
  readonly maxOutputTokens?: number;
  readonly promptConfig?: string;
  readonly host?: string;
  readonly port?: number;
  readonly authToken?: string;
  /** False under `--no-auth`. */
  readonly auth: boolean;
}

export function withOutputFlags(command: Command): Command {
  return withBudgetFlags(withScaleFlags(withInputFlags(command)))
    .option('-o, --output <file>', 'rollouts, as JSON Lines (default: a new file under results/)', textFlag)
    .addOption(
      new Option('--resume', 'go on with an output that exists, and retry its failures').conflicts('overwrite'),
    )
    .option('--overwrite', 'replace an output that exists');
}

export const promptConfigOption = (): Option =>
  new Option('--prompt-config <file>', 'a YAML file with the templates that make a prompt from a row').argParser(
    textFlag,
  );

export function withSamplingFlags(command: Command): Command {
  return command
    .option('--num-repeats <n>', 'rollouts per task', numberFlag(1))
    .option('--compact', "leave the judges' prompts, which repeat the conversation, out of the output")
    .option('--temperature <t>', "laid over each row's request", numberFlag(0, 100, false))
    .option('--top-p <p>', "laid over each row's request", numberFlag(0, 1, false))
    .option('--max-output-tokens <n>', "laid over each row's request", numberFlag(1));
}

export function withRunFlags(command: Command): Command {
  return withSamplingFlags(withOutputFlags(command))
    .addOption(promptConfigOption())
    .option('--host <host>', 'the address to serve on (default: 127.0.0.1)', textFlag)
    .option('--port <port>', "the head server's port; 0 picks a free one (default: 11000)", numberFlag(0, 65_535))
    .option('--auth-token <token>', 'the bearer token that callers must send (or set NG_AUTH_TOKEN)')
    .option('--no-auth', 'serve beyond loopback without a token');
}

/** A command's config, and the way to load it again. */
export interface Loaded {
  readonly graph: Graph;
  readonly reload: Reload;
}

export async function runConfig(args: readonly string[], flags: RunFlags, servers: object = {}): Promise<Loaded> {
  const sampling = { temperature: flags.temperature, top_p: flags.topP, max_output_tokens: flags.maxOutputTokens };
  const head = { host: flags.host, port: flags.port };
  const ifAny = (fields: object): object | undefined =>
    Object.values(fields).some((value) => value !== undefined) ? fields : undefined;
  const values = {
    ...servers,
    ...budgetValues(flags),
    output_jsonl_fpath: flags.output,
    num_repeats: flags.numRepeats,
    compact_output: flags.compact,
    workers: flags.workers,
    queue_url: flags.queue,
    queue_name: flags.queueName,
    prompt_config: flags.promptConfig,
    responses_create_params: ifAny(sampling),
    head_server: ifAny(head),
    default_host: flags.host,
    auth_token: flags.authToken,
    no_auth: flags.auth ? undefined : true,
  };
  const { loadWithUpstream } = await import('../../config/upstream/on-demand.ts');
  const reload: Reload = (source) => loadWithUpstream(() => graphFrom(args, flags, values, source));
  return { graph: await reload({}), reload };
}

async function gymOf({ graph, reload }: Loaded): Promise<Gym> {
  return new (await import('../../runs/gym.ts')).Gym(graph, reload);
}

/** The flags that shape a collected run. A caller of a server sends whole requests. */
const COLLECTING_ONLY = [
  'temperature',
  'topP',
  'maxOutputTokens',
  'promptConfig',
  'compact',
  'skipBadRows',
  'budgetTokens',
  'budgetCost',
] as const;

export async function serve(config: Loaded, flags: RunFlags): Promise<number> {
  for (const flag of COLLECTING_ONLY.filter((each) => flags[each] !== undefined)) {
    const name = flag.replace(/[A-Z]/g, '-$&').toLowerCase();
    log.warn(`--${name} has no effect when serving; it applies to the tasks of --input`);
  }
  const gym = await gymOf(config);
  const { head = '', servers } = await gym.start({ serve: 'all' });
  tuneV8();
  const interruption = catchInterrupts();
  // A program that starts us sets this and holds our input open, so that we stop even if it is killed.
  if (process.env.NG_STOP_WITH_STDIN) process.stdin.once('close', () => process.emit('SIGHUP')).resume();
  const rows = [['head server', head], ...Object.entries(servers)];
  print(flags, { event: 'ready', head, servers }, () => `Ready. Press Ctrl+C to stop.\n${table(rows, '  ')}`);
  await interruption.happened;
  await gym.close();
  return interruption.exitCode;
}

/** One run, with its progress shown. Undefined if it was interrupted before it began. */
export async function collectWithProgress(
  config: Loaded,
  input: string | undefined,
  flags: RunFlags,
  interruption: Interruption,
  options: RunOptions,
  onEnd?: (result: RunResult) => void,
): Promise<RunResult | undefined> {
  const resume = flags.resume || (config.graph.settings.resume_from_cache && !flags.overwrite);
  const [gym, bar] = [await gymOf(config), new ProgressBar()];
  let begun = false;
  // Checking a large input takes more memory than running it.
  setTimeout(tuneV8, START_UP_MS).unref();
  const collecting = gym.run(input, {
    ...options,
    mode: resume ? 'resume' : flags.overwrite ? 'overwrite' : 'new',
    skipBadRows: flags.skipBadRows,
    signal: interruption.signal,
    onProgress(progress) {
      if (!begun) tuneV8();
      begun = true;
      bar.update(progress);
    },
  });
  try {
    const result = await collecting.finally(() => bar.end());
    onEnd?.(result);
    return result;
  } catch (error) {
    if (!interruption.signal.aborted || error !== interruption.signal.reason) throw error;
    log.info('Interrupted before the run began; no output was written or changed');
    return undefined;
  } finally {
    // Servers that are still starting may take minutes, and end with this process.
    if (begun || !interruption.signal.aborted) await gym.close();
  }
}

export async function collectRollouts(
  config: Loaded,
  input: string | undefined,
  flags: RunFlags,
  tasksFrom?: RunOptions['tasksFrom'],
): Promise<number> {
  const interruption = catchInterrupts();
  let code: number | undefined;
  // The report does not wait for the servers to stop.
  await collectWithProgress(config, input, flags, interruption, { tasksFrom }, (result) => {
    code = reportRun(result, flags, interruption);
  });
  return code ?? interruption.exitCode;
}

export function register(program: Command): void {
  const description = 'serve a config; or, given tasks, collect rollouts and report on them';
  withRunFlags(addConfigCommand(program, 'run', description)).action(async (args: string[], flags: RunFlags) => {
    const config = await runConfig(args, flags);
    const input = hasInput(config.graph);
    const needsInput = (['output', 'resume', 'overwrite', 'limit', 'numRepeats', 'queue'] as const).some(
      (flag) => flags[flag],
    );
    if (!input && needsInput)
      throw new UsageError('there are no tasks to collect on; add --input FILE, or --input dataset:example');
    process.exitCode = await (input ? collectRollouts(config, undefined, flags) : serve(config, flags));
  });
}
