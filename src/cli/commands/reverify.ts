import type { Command } from 'commander';
import type { StoredOptions } from '../../analysis/stored.ts';
import { scoringGraphFrom, withAnswerFlags } from '../analysis-shared.ts';
import { addConfigCommand } from '../shared.ts';
import { budgetValues, collectRollouts, type RunFlags, withOutputFlags } from './run.ts';

async function reverify(args: string[], flags: RunFlags & StoredOptions): Promise<void> {
  const { input, ...config } = await scoringGraphFrom(args, flags, {
    output_jsonl_fpath: flags.output,
    ...budgetValues(flags),
  });
  const { StoredAnswers } = await import('../../analysis/stored.ts');
  process.exitCode = await collectRollouts(config, input, flags, (graph, source) =>
    StoredAnswers.open(graph, source, flags),
  );
}

export function register(program: Command): void {
  const description = 'score the answers in --input again, with no policy call';
  withAnswerFlags(withOutputFlags(addConfigCommand(program, 'reverify', description))).action(reverify);
}
