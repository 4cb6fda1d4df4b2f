import { type Command, Option } from 'commander';
import { type PageFlags, withPageFlags } from '../analysis-shared.ts';
import { addCommand, repeatable, textFlag, withInputFlags, withRuntimeFlags } from '../shared.ts';
import { type RunFlags, withBudgetFlags, withSamplingFlags, withScaleFlags } from './run.ts';

export interface EvalFlags extends Omit<RunFlags, 'model' | 'modelApiKey'>, PageFlags {
  readonly model?: readonly string[];
  readonly modelApiKey?: readonly string[];
}

export function register(program: Command): void {
  const command = addCommand(program, 'eval', 'run each model on each benchmark, and print one table')
    .argument('<benchmark...>', "one of NeMo Gym's by name, a config, or ENVIRONMENT=FILE; and KEY=VALUE overrides")
    .option('--model <name>', 'a model, or NAME=URL; repeat it for more', repeatable)
    .option('--model-url <url>', 'once for all the models, or once for each, in their order', repeatable)
    .option('--model-api-key <key>', 'likewise', (key, earlier: string[] = []) => [...earlier, key])
    .option('--config <file>', "a file to lay over every benchmark's, such as a judge's", repeatable)
    .option('-o, --output <folder>', 'for the runs (default: a new one under results/)', textFlag)
    .addOption(new Option('--resume', 'go on with the runs there, and retry their failures').conflicts('overwrite'))
    .option('--overwrite', 'replace the runs there');
  const adders = [withInputFlags, withSamplingFlags, withBudgetFlags, withRuntimeFlags, withScaleFlags, withPageFlags];
  for (const add of adders) add(command);
  command.action(async (args: string[], flags: EvalFlags) => {
    process.exitCode = await (await import('../eval/evaluate.ts')).evaluate(args, { ...flags, auth: true });
  });
}
