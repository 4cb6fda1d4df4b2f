import { type Command, Option } from 'commander';
import type { Preview } from '../../analysis/preview.ts';
import { type Graph, hasInput } from '../../config/graph.ts';
import { UsageError } from '../../contract/failure.ts';
import type { Fields } from '../../contract/wire.ts';
import { plural, table } from '../format.ts';
import { previewText } from '../preview.ts';
import {
  addConfigCommand,
  type ConfigFlags,
  graphFrom,
  type InputFlags,
  numberFlag,
  print,
  withInputFlags,
} from '../shared.ts';
import { promptConfigOption, type RunFlags } from './run.ts';

interface ValidateFlags extends ConfigFlags, InputFlags, Pick<RunFlags, 'promptConfig'> {
  readonly show?: number;
}

interface Checked extends Fields {
  readonly rows: number;
  readonly bad_rows: number;
  readonly shown?: readonly Preview[];
}

async function checkTasks(graph: Graph, { skipBadRows = false, show = 0 }: ValidateFlags): Promise<Checked> {
  const [{ RowPreparer }, { openTasks }, { planRun }] = await Promise.all([
    import('../../runtime/rows/rows.ts'),
    import('../../runs/mix.ts'),
    import('../../runs/plan.ts'),
  ]);
  const tasks = await openTasks(graph, new RowPreparer(graph));
  const plan = await planRun(graph, tasks, skipBadRows);
  const columns = 'columns' in tasks ? tasks.columns : undefined;
  const checked = { rows: plan.rows, tasks: plan.tasks.size, bad_rows: plan.badRows, columns };
  if (show === 0) return checked;
  const [{ previewOf }, shown] = [await import('../../analysis/preview.ts'), [] as Preview[]];
  for await (const task of tasks)
    if (task.problem === undefined && shown.push(await previewOf(graph, task)) === show) break;
  return { ...checked, shown };
}

async function validate(args: string[], flags: ValidateFlags): Promise<void> {
  const values = { prompt_config: flags.promptConfig };
  const graph = await graphFrom(args, flags, values).catch((error) => {
    // Stand-ins show the tasks, so a policy need not have been chosen yet.
    if (flags.show && error.message.includes('--model embedded'))
      return graphFrom(args, { ...flags, model: 'embedded' }, values);
    throw error;
  });
  const servers = [...graph.servers.values()].map(({ name, type, impl, placement }) => ({
    name,
    type,
    impl,
    runs: placement.kind,
  }));
  if (flags.show && !hasInput(graph))
    throw new UsageError('there are no tasks to show; add --input FILE, or --input dataset:example');
  const data = hasInput(graph) ? await checkTasks(graph, flags) : undefined;
  const { input_jsonl_fpath, mix, split } = graph.settings;
  const input = input_jsonl_fpath ?? (mix ? 'The mix' : `dataset:${split}`);
  print(flags, { ok: true, servers, ...data, warnings: graph.warnings }, () =>
    [
      'The config is valid.',
      table(
        servers.map(({ name, type, impl, runs }) => [name, `${type}/${impl}`, runs]),
        '  ',
      ),
      ...(data ? [`${input} has ${plural(data.rows, 'row')}, ${data.bad_rows || 'none'} of them bad.`] : []),
      ...(data?.shown ?? []).map((preview) => `\n${previewText(preview)}`),
    ].join('\n'),
  );
}

export function register(program: Command): void {
  const show = new Option('--show [n]', 'print the first tasks as the policy and the judge will see them');
  withInputFlags(addConfigCommand(program, 'validate', 'check a config and its data, and call nothing'))
    .addOption(promptConfigOption())
    .addOption(show.preset('3').argParser(numberFlag(1)))
    .action(validate);
}
