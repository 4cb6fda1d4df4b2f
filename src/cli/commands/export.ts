import { type Command, Option } from 'commander';
import type { ExportOptions } from '../../analysis/export/export.ts';
import { UsageError } from '../../contract/failure.ts';
import { log } from '../../support/log.ts';
import { listFlag, rewardFlag } from '../analysis-shared.ts';
import { plural } from '../format.ts';
import { addCommand, type CommonFlags, numberFlag, print } from '../shared.ts';

type Format = ExportOptions['format'];
type ExportFlags = CommonFlags & Omit<ExportOptions, 'format'> & { readonly format?: Format | 'dpo' };

/** Each format's own flags, and why it may come out empty. */
const FORMATS: Readonly<Record<Format, { readonly flags: readonly (keyof ExportFlags)[]; readonly empty: string }>> = {
  sft: {
    flags: ['minReward', 'perTask', 'keepThinking'],
    empty: 'no whole answer to a prompt earned --min-reward (default: 1); lower it',
  },
  preference: {
    flags: ['minReward', 'perTask', 'keepThinking', 'minGap'],
    empty: 'no prompt has two answers whose rewards differ enough; collect with --num-repeats',
  },
  tasks: {
    flags: ['minMean', 'maxMean'],
    empty: 'no task is in the range, or with none given has rewards that differ; set --min-mean and --max-mean',
  },
  csv: { flags: ['columns'], empty: 'the run has no rollouts' },
};

function formatOf(flags: ExportFlags): Format {
  const format =
    flags.format === 'dpo' ? 'preference' : (flags.format ?? (/\.csv$/i.test(flags.output ?? '') && 'csv'));
  if (!format) throw new UsageError(`say what to export; add --format with one of ${Object.keys(FORMATS).join(', ')}`);
  const stray = Object.values(FORMATS)
    .flatMap((own) => own.flags)
    .find((flag) => flags[flag] !== undefined && !FORMATS[format].flags.includes(flag));
  if (stray) {
    throw new UsageError(
      `--${stray.replace(/[A-Z]/g, '-$&').toLowerCase()} does nothing for --format ${format}; remove it`,
    );
  }
  if (format === 'csv' && flags.json && !flags.output)
    throw new UsageError('CSV under --json needs a file; add --output');
  return format;
}

async function run(file: string, flags: ExportFlags): Promise<void> {
  const format = formatOf(flags);
  const [{ Run }, { exportRun }] = await Promise.all([
    import('../../analysis/run.ts'),
    import('../../analysis/export/export.ts'),
  ]);
  const source = await Run.open(file);
  const rows = await exportRun(source, { ...flags, format });
  const notices = [...source.notices, ...(rows === 0 ? [`nothing was exported: ${FORMATS[format].empty}`] : [])];
  for (const notice of notices) log.warn(notice);
  const { output } = flags;
  if (output) print(flags, { format, rows, output, notices }, () => `Wrote ${plural(rows, 'row')} to ${output}`);
}

export function register(program: Command): void {
  addCommand(program, 'export', 'write a run as SFT data, preference pairs, a filtered task file or CSV')
    .argument('<file>', "a run's rollouts")
    .addOption(new Option('-f, --format <format>', 'what to write').choices([...Object.keys(FORMATS), 'dpo']))
    .option('-o, --output <file>', 'where to write (default: standard output)')
    .option('--overwrite', 'replace an output that exists')
    .option('--min-reward <reward>', 'sft, preference: the least for a good answer (default for sft: 1)', rewardFlag)
    .option('--per-task <n>', 'sft, preference: the most rows from one prompt (default: 1)', numberFlag(1))
    .option('--keep-thinking', 'sft, preference: keep the thinking, in think tags')
    .option('--min-gap <reward>', 'preference: the least gap within a pair', numberFlag(0, undefined, false))
    .option('--min-mean <reward>', "tasks: the lowest of a task's mean reward", rewardFlag)
    .option('--max-mean <reward>', "tasks: the highest of a task's mean reward", rewardFlag)
    .option('--columns <list>', 'csv: dotted fields, such as id,reward,response', listFlag(String))
    .action(run);
}
