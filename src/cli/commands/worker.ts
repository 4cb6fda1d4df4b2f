import type { Command } from 'commander';
import { UsageError } from '../../contract/failure.ts';
import { addConfigCommand, type ConfigFlags, catchInterrupts, print } from '../shared.ts';
import { runConfig, type ScaleFlags, withScaleFlags } from './run.ts';

async function work(args: string[], flags: ConfigFlags & ScaleFlags): Promise<void> {
  const { graph } = await runConfig(args, { ...flags, auth: true });
  if (!graph.settings.queue_url) throw new UsageError('a worker needs a queue; add --queue redis://HOST:PORT');
  const { workForQueue } = await import('../../runs/executors/queue/worker.ts');
  const interruption = catchInterrupts();
  const ready = (): void => print(flags, { event: 'ready' }, () => 'Waiting for rollouts. Press Ctrl+C to leave.');
  await workForQueue(graph, interruption.signal, ready);
  process.exitCode = interruption.exitCode;
}

export function register(program: Command): void {
  withScaleFlags(addConfigCommand(program, 'worker', 'take rollouts from a queue that ng run --queue feeds')).action(
    work,
  );
}
