import type { Command } from 'commander';
import { log } from '../../support/log.ts';
import { plural } from '../format.ts';
import { addCommand, type CommonFlags, catchInterrupts, numberFlag, print } from '../shared.ts';

async function view(paths: readonly string[], flags: CommonFlags & { readonly port?: number }): Promise<void> {
  const { startViewer } = await import('../../analysis/viewer/server.ts');
  const { url, runs, close } = await startViewer(paths, flags.port);
  const interruption = catchInterrupts();
  if (runs === 0) log.warn(`there is no run in ${paths.join(', ')} yet; one that appears there will be shown`);
  print(
    flags,
    { event: 'ready', url },
    () => `The viewer is at ${url}, with ${plural(runs, 'run')}. Press Ctrl+C to stop.`,
  );
  await interruption.happened;
  await close();
  process.exitCode = interruption.exitCode;
}

export function register(program: Command): void {
  addCommand(program, 'view', 'look through runs in a browser: rewards, transcripts, verdicts and comparisons')
    .argument('<path...>', "runs' rollouts, or folders of them")
    .option('--port <port>', '0 picks any free one (default: the first free one from 11500)', numberFlag(0, 65_535))
    .action(view);
}
