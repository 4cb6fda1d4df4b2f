import type { Command } from 'commander';
import type { Graph } from '../../config/graph.ts';
import { UsageError } from '../../contract/failure.ts';
import { table } from '../format.ts';
import {
  addConfigCommand,
  type ConfigFlags,
  catchInterrupts,
  EXIT,
  graphFrom,
  type InputFlags,
  numberFlag,
  print,
} from '../shared.ts';

interface CheckFlags extends ConfigFlags, InputFlags {
  readonly server?: string;
  readonly timeout: number;
}

/** No policy is called, so a config that lacks one gets the embedded model, which the stand-in then replaces. */
async function graphWithAnyPolicy(args: string[], flags: CheckFlags): Promise<Graph> {
  try {
    return await graphFrom(args, flags);
  } catch (error) {
    if (!(error instanceof UsageError) || flags.model || flags.modelUrl) throw error;
    return graphFrom(args, { ...flags, model: 'embedded' });
  }
}

async function check(args: string[], flags: CheckFlags): Promise<void> {
  const [graph, { checkGraph }] = await Promise.all([graphWithAnyPolicy(args, flags), import('../authoring/check.ts')]);
  const interruption = catchInterrupts();
  const { signal } = interruption;
  const report = await checkGraph(graph, { server: flags.server, timeoutSeconds: flags.timeout, signal });
  if (signal.aborted) {
    process.exitCode = interruption.exitCode;
    return;
  }
  print(flags, report, () => {
    const { checks, notes, passed, failed, skipped } = report;
    const sections = [...new Set(checks.map(({ server }) => server))].flatMap((name) => {
      const own = checks.filter(({ server }) => server === name);
      const lines = own.map(({ status, check, detail }) => [status === 'failed' ? 'FAILED' : status, check, detail]);
      return [name, table(lines, '  ')];
    });
    return [...sections, ...notes, `${passed} passed, ${failed} failed, ${skipped} skipped.`].join('\n');
  });
  process.exitCode = report.ok ? EXIT.ok : EXIT.someFailed;
}

export function register(program: Command): void {
  addConfigCommand(program, 'check', "test a config's resources servers against the contract, with no policy")
    .option('-i, --input <file>', 'tasks to test with (default: dataset:example)')
    .option('-a, --agent <name>', "check this agent's servers only")
    .option('--server <name>', 'check this server only')
    .option('--limit <n>', 'tasks taken (default: 20)', numberFlag(1))
    .option('--timeout <seconds>', 'for one session, from seeding to its reward', numberFlag(0.01, 86_400, false), 120)
    .action(check);
}
