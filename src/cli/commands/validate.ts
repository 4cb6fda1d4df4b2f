import type { Command } from 'commander';
import { plural, table } from '../format.ts';
import { addConfigCommand, type ConfigFlags, graphFrom, type InputFlags, print, withInputFlags } from '../shared.ts';
import { inputOf, promptConfigOption, type RunFlags } from './run.ts';

async function validate(
  args: string[],
  flags: ConfigFlags & InputFlags & Pick<RunFlags, 'promptConfig'>,
): Promise<void> {
  const graph = await graphFrom(args, flags, { prompt_config: flags.promptConfig });
  const servers = [...graph.servers.values()].map(({ name, type, impl, placement }) => ({
    name,
    type,
    impl,
    runs: placement.kind,
  }));
  const input = inputOf(graph);
  let data: { rows: number; tasks: number; bad_rows: number } | undefined;
  if (input) {
    const [{ RowPreparer }, { TaskSource }, { planRun }] = await Promise.all([
      import('../../runtime/rows/rows.ts'),
      import('../../runs/tasks.ts'),
      import('../../runs/plan.ts'),
    ]);
    const plan = await planRun(
      graph,
      await TaskSource.open(graph, new RowPreparer(graph), input),
      flags.skipBadRows ?? false,
    );
    data = { rows: plan.rows, tasks: plan.tasks.size, bad_rows: plan.badRows };
  }
  print(flags, { ok: true, servers, ...data, warnings: graph.warnings }, () =>
    [
      'The config is valid.',
      table(
        servers.map(({ name, type, impl, runs }) => [name, `${type}/${impl}`, runs]),
        '  ',
      ),
      ...(data ? [`${input} has ${plural(data.rows, 'row')}, ${data.bad_rows || 'none'} of them bad.`] : []),
    ].join('\n'),
  );
}

export function register(program: Command): void {
  withInputFlags(addConfigCommand(program, 'validate', 'check a config and its data, and call nothing'))
    .addOption(promptConfigOption())
    .action(validate);
}
