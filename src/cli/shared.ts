/** The arguments, flags and exit codes that commands have in common. */

import { type Command, InvalidArgumentError, Option } from 'commander';
import type { ConfigSource, Graph } from '../config/graph.ts';
import { Failure } from '../contract/failure.ts';
import { stringifyJson } from '../contract/json.ts';
import type { Fields } from '../contract/wire.ts';
import type { Prices } from '../runs/cost.ts';
import { describeStall, STALL_ADVICE } from '../runtime/watchdog/stall.ts';
import { configureLog, LOG_LEVELS, type LogLevel, log } from '../support/log.ts';
import { exit } from './exit.ts';

export const EXIT = { ok: 0, stopped: 1, usage: 2, someFailed: 3, SIGINT: 130, SIGTERM: 143, SIGHUP: 129 } as const;

export interface CommonFlags {
  readonly json?: boolean;
  readonly logLevel: LogLevel;
  readonly logFormat?: 'text' | 'json';
}

export interface ConfigFlags extends CommonFlags {
  readonly config?: readonly string[];
  readonly modelUrl?: readonly string[];
  readonly model?: string;
  readonly modelApiKey?: string;
  readonly concurrency?: number;
  readonly judgeCache?: string;
}

export interface InputFlags {
  readonly input?: string | readonly string[];
  readonly agent?: string;
  readonly limit?: number;
  readonly skipBadRows?: boolean;
}

/** Parses a flag's value as a number in a range. */
export function numberFlag(
  least: number,
  most: number = Number.MAX_SAFE_INTEGER,
  whole = true,
): (text: string) => number {
  return (text) => {
    const value = text.trim() === '' ? Number.NaN : Number(text);
    if (value >= least && value <= most && (!whole || Number.isInteger(value))) return value;
    const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
    throw new InvalidArgumentError(`Give a ${whole ? 'whole ' : ''}number ${range}.`);
  };
}

/** Refuses what an unset shell variable leaves, which would pass for a flag that was not given. */
export function textFlag(text: string): string {
  if (text.trim() !== '') return text;
  throw new InvalidArgumentError('It is empty; give a value, or leave the flag out.');
}

export function priceFlag(text: string, earlier: Readonly<Record<string, Prices>> = {}): Record<string, Prices> {
  const [, model, input, output] = /^(.+)=(\d*\.?\d+),(\d*\.?\d+)$/.exec(text) ?? [];
  if (!model) throw new InvalidArgumentError('Write MODEL=INPUT,OUTPUT, such as policy_model=2.5,10.');
  return { ...earlier, [model]: { input: Number(input), output: Number(output) } };
}

export const repeatable = (value: string, earlier: readonly string[] = []): string[] => [...earlier, textFlag(value)];

/** Adds a command with the flags that every command takes. */
export function addCommand(program: Command, name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .option('--json', 'print JSON lines only')
    .addOption(
      new Option('--log-level <level>', 'how much to log').choices(LOG_LEVELS).default('info').env('NG_LOG_LEVEL'),
    )
    .addOption(
      new Option('--log-format <format>', 'of the log on standard error')
        .choices(['text', 'json'])
        .env('NG_LOG_FORMAT'),
    )
    .hook('preAction', (command) => {
      const { logLevel, logFormat } = command.opts<CommonFlags>();
      return configureLog(logLevel, logFormat ?? 'text');
    });
}

/** Adds a command that takes `CONFIG... [KEY=VALUE...]`, the model flags and `--concurrency`. */
export function addConfigCommand(program: Command, name: string, description: string): Command {
  const models = new Set<string>();
  const command: Command = addCommand(program, name, description)
    .on('option:model', (model: string) => models.add(model))
    .hook('preAction', () => {
      if (models.size < 2) return;
      const { model } = command.opts<ConfigFlags>();
      log.warn(`--model is given ${models.size} times, and only ${model} is used; ng eval runs several, for one table`);
    })
    .argument('[config...]', 'YAML files, and KEY=VALUE overrides of dotted keys')
    .addOption(new Option('--config <file>', "NeMo Gym's way to name a file").argParser(repeatable).hideHelp())
    .option('--model-url <url>', "the policy's base URL; repeat it to share the load", repeatable)
    .option('--model <name>', 'the policy\'s name, or "embedded" for the small local model', textFlag)
    .option('--model-api-key <key>', "the policy's API key");
  return withRuntimeFlags(command);
}

export function withRuntimeFlags(command: Command): Command {
  return command
    .option('--judge-cache <folder>', "keep judges' verdicts there, so that none is paid for twice")
    .option('--concurrency <n>', 'rollouts in flight (default: 256)', numberFlag(1));
}

export function withInputFlags(command: Command): Command {
  return command
    .option(
      '-i, --input <file>',
      'tasks: [AGENT=]FILE, dataset:NAME or hf:OWNER/REPO/FILE; repeat it to mix',
      repeatable,
    )
    .option('-a, --agent <name>', 'the agent that runs the tasks', textFlag)
    .option('--limit <n>', 'tasks taken', numberFlag(1))
    .option('--skip-bad-rows', 'count a bad row as a failure, instead of refusing the run');
}

export const isOverride = (argument: string): boolean => /^~[\w]|^\+|^[^=/\\]+=/.test(argument);

/** Whether a command's arguments name any config file. */
export const namesConfig = (args: readonly string[], flags: ConfigFlags): boolean =>
  Boolean(flags.config) || args.some((argument) => !isOverride(argument) || /^\+*config_paths=/.test(argument));

/** Several inputs are a mix of all their tasks. */
function inputValues(inputs: readonly string[]): Fields {
  if (inputs.length < 2) return { input_jsonl_fpath: inputs[0] };
  return { input_jsonl_fpath: null, mix: inputs.map((input) => ({ input, weight: 'rows' })) };
}

/** Loads the config that a command's arguments and flags describe, and logs its warnings. */
export async function graphFrom(
  args: readonly string[],
  flags: ConfigFlags & InputFlags,
  values: Fields = {},
  source: Partial<ConfigSource> = {},
): Promise<Graph> {
  const { loadGraph } = await import('../config/load.ts');
  const all = {
    policy_base_url: flags.modelUrl?.length === 1 ? flags.modelUrl[0] : flags.modelUrl,
    policy_model_name: flags.model,
    policy_api_key: flags.modelApiKey,
    num_samples_in_parallel: flags.concurrency,
    judge_cache: flags.judgeCache,
    ...inputValues([flags.input ?? []].flat()),
    agent_name: flags.agent,
    limit: flags.limit,
    ...values,
  };
  const graph = await loadGraph({
    files: [...(flags.config ?? []), ...args.filter((argument) => !isOverride(argument))],
    overrides: args.filter(isOverride),
    // Through JSON, to drop the flags that were not given, at any depth.
    values: JSON.parse(JSON.stringify(all)),
    ...source,
  });
  for (const warning of graph.warnings) log.warnOnce(warning);
  if (![...graph.servers.values()].some(({ file }) => file)) return graph;
  const { watched } = await import('../runtime/watchdog/watchdog.ts');
  return watched(graph, (stall) => {
    log.error(`${describeStall(stall)}, so ng cannot go on. ${STALL_ADVICE}. What was scored is kept`);
    exit(EXIT.stopped);
  });
}

/** Prints a command's result: as one JSON line under `--json`, else as text. */
export function print(flags: Pick<CommonFlags, 'json'>, value: unknown, text: () => string): void {
  process.stdout.write(`${flags.json ? stringifyJson(value) : text()}\n`);
}

export interface Interruption {
  readonly signal: AbortSignal;
  /** Resolves on the first signal. */
  readonly happened: Promise<void>;
  readonly exitCode: number;
}

/** Turns Ctrl+C and the like into an abort. If the command has not wound up soon after, the process exits anyway. */
export function catchInterrupts(): Interruption {
  const controller = new AbortController();
  const happened = new Promise<void>((resolve) => controller.signal.addEventListener('abort', () => resolve()));
  const state = { signal: controller.signal, happened, exitCode: EXIT.ok as number };
  let first = 0;
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(name, () => {
      // npm passes on the Ctrl+C that the terminal has already sent, so a quick second one is no second press.
      if (first > 0 && performance.now() - first > 500) exit(state.exitCode);
      if (first > 0) return;
      first = performance.now();
      state.exitCode = EXIT[name];
      controller.abort(new Failure('cancelled', 'the run was interrupted before this rollout was scored'));
      setTimeout(() => exit(state.exitCode), 10_000).unref();
    });
  }
  return state;
}
