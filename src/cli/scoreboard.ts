/** The table of models by benchmarks, as `ng eval` and `ng report` print it. */
import type { ReportOptions, RunReport } from '../analysis/report.ts';
import type { Cell, Scoreboard } from '../analysis/scoreboard.ts';
import type { Fields } from '../contract/wire.ts';
import { tokensIn } from '../runs/cost.ts';
import { log } from '../support/log.ts';
import type { PageFlags } from './analysis-shared.ts';
import { fixed, money } from './figures.ts';
import { count } from './format.ts';
import { asGrid, asMarkdownTable, escaped, inert } from './sections.ts';
import { print } from './shared.ts';

const isPartial = ({ failures, not_run }: Cell): boolean => failures + not_run > 0;

function textOf(cell: Cell | undefined): string {
  if (!cell) return '-';
  const interval = cell.shown_ci95 ? ` (${cell.shown_ci95.map(fixed).join(' to ')})` : '';
  return `${fixed(cell.mean_reward)}${interval}${cell.below_best ? ' *' : ''}${isPartial(cell) ? ' !' : ''}`;
}

function rowsOf({ models, benchmarks, cells }: Scoreboard): string[][] {
  const cellAt = (model: string, benchmark: string): Cell | undefined =>
    cells.find((cell) => cell.model === model && cell.benchmark === benchmark);
  const rows = models.map((model) => [model, ...benchmarks.map((benchmark) => textOf(cellAt(model, benchmark)))]);
  return [['model', ...benchmarks], ...rows];
}

function legendOf({ models, cells }: Scoreboard): string[] {
  const mark = models.length > 1 ? '; * marks a model that a paired test shows to be below the best' : '';
  const missing = cells
    .filter(isPartial)
    .map(
      ({ model, benchmark, rollouts, failures, not_run }) =>
        `! ${model} on ${benchmark}: ${count(rollouts)} rollouts scored, ${count(failures)} failed, ${count(not_run)} not run`,
    );
  return [`Mean reward (95% interval)${mark}`, ...missing];
}

/** Prints the table of some runs. Under `--json` it has each one's report too, and the `more` fields. */
export async function printScoreboard(
  files: readonly string[],
  flags: PageFlags,
  options: ReportOptions = {},
  more: Fields = {},
): Promise<void> {
  const [{ Run }, { reportOn }, { scoreboardOf }] = await Promise.all([
    import('../analysis/run.ts'),
    import('../analysis/report.ts'),
    import('../analysis/scoreboard.ts'),
  ]);
  const runs = await Promise.all(files.map((file) => Run.open(file)));
  const reports: RunReport[] = [];
  for (const run of runs) reports.push(await reportOn(run, options));
  const table = await scoreboardOf(runs, reports);
  const notices = reports.flatMap(({ notices: own, by_agent }, at) => [
    ...own,
    ...Object.values(by_agent).flatMap(({ environment, no_answer_notice }) =>
      no_answer_notice ? `${files[at]}, ${environment}: ${no_answer_notice}` : [],
    ),
  ]);
  for (const notice of notices) log.warn(notice);
  const tokens = reports.reduce((sum, report) => sum + tokensIn(report.tokens), 0);
  const cost = reports.reduce((sum, report) => sum + (report.cost?.total ?? 0), 0);
  const unpriced = reports.some((report) => report.cost?.unpriced.length !== 0) ? ' where there are prices' : '';
  const spent =
    tokens > 0 ? [`${count(tokens)} tokens in all${cost > 0 ? `, costing ${money(cost)}${unpriced}` : ''}`] : [];
  const lines = [...legendOf(table), ...spent];
  print(flags, { ...more, runs: reports.map((report, at) => ({ file: files[at], ...report })), table }, () =>
    flags.markdown
      ? [
          asMarkdownTable(rowsOf(table)),
          ...[...lines, ...notices.map((notice) => `Note: ${notice}`)].map(escaped),
        ].join('\n\n')
      : [asGrid(rowsOf(table)), '', ...lines.map(inert)].join('\n'),
  );
}
