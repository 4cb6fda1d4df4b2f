/** Several runs as one table of models by benchmarks. */
import { basename } from 'node:path';
import type { Estimate } from '../rewards/metrics/statistics.ts';
import { agentOf } from '../runs/summary.ts';
import { shownPath } from '../support/paths.ts';
import { compareScores } from './compare.ts';
import { shownInterval } from './intervals.ts';
import { scoresByGroup, type TaskScores } from './match.ts';
import type { Report, RunReport } from './report.ts';
import type { Run } from './run.ts';

/** One model on one benchmark. */
export interface Cell extends Pick<Report, 'mean_reward' | 'stderr' | 'tasks' | 'rollouts' | 'failures' | 'not_run'> {
  readonly model: string;
  readonly benchmark: string;
  readonly file: string;
  /** Tells apart the cells of a mix, which share a file. */
  readonly agent: string;
  readonly ci95: Estimate['ci95'];
  /** That interval as people are shown it. */
  readonly shown_ci95: Estimate['ci95'];
  /** No model has a higher mean on this benchmark. */
  readonly best: boolean;
  /** A paired test shows it to be worse than the best, whatever the rollouts that are missing would have earned. */
  readonly below_best: boolean;
  /** Of that test. */
  readonly p_value: number | null;
}

export interface Scoreboard {
  readonly models: readonly string[];
  readonly benchmarks: readonly string[];
  readonly cells: readonly Cell[];
}

/** One environment of one run. */
interface Entry {
  readonly run: Run;
  readonly agent: string;
  readonly report: Report;
  readonly scores: readonly TaskScores[];
  readonly benchmark: string;
}

const stemOf = (path: string): string => basename(path).replace(/(?:\.[a-z]+)?(?:\.gz)?$/i, '');

function modelOf({ manifest, path }: Run): string {
  const [only, ...others] = Object.values(manifest?.models ?? {});
  const policy = manifest?.models?.policy_model ?? (others.length === 0 ? only : undefined);
  return String(manifest?.labels?.model ?? policy?.model ?? stemOf(path));
}

async function entriesOf(run: Run, whole: RunReport): Promise<Entry[]> {
  const agents = Object.entries(whole.by_agent);
  const scores = await scoresByGroup(run, (row) => (agents.length > 1 ? agentOf(row) : ''));
  const label = run.manifest?.labels?.benchmark;
  const parts = agents.length > 1 ? agents : [[agents[0]?.[0] ?? '', { ...agents[0]?.[1], ...whole }] as const];
  return parts.map(([agent, report]) => {
    const twins = agents.filter(([, other]) => other.environment === report.environment).length > 1;
    const own = (twins ? agent : report.environment) ?? 'reward';
    const name = !label ? own : agents.length > 1 ? `${label}/${own}` : label;
    // The reward of a multi-agent episode is that of one seat.
    const benchmark = report.lead_seat ? `${name} (${report.lead_seat})` : name;
    return { run, agent, report, benchmark, scores: scores.get(agents.length > 1 ? agent : '') ?? [] };
  });
}

/** Whether two entries are of one benchmark: `ng eval` says so, or one environment gave them mostly the same tasks. */
function isSameBenchmark(a: Entry, b: Entry): boolean {
  const labelled = [a, b].filter(({ run }) => run.manifest?.labels).length;
  const named = [a, b].every(({ report }) => report.environment);
  if (a.run === b.run || labelled === 2) return a.benchmark === b.benchmark;
  if (named && a.report.environment !== b.report.environment && a.agent !== b.agent) return false;
  const ways = ['content', 'prompt without system messages'].filter((way) =>
    [a, b].every(({ scores }) => scores.some(({ keys }) => keys[way])),
  );
  const overlaps = (way: string): boolean => {
    const known = new Set(a.scores.map(({ keys }) => keys[way]));
    return 2 * b.scores.filter(({ keys }) => known.has(keys[way])).length >= Math.min(a.scores.length, b.scores.length);
  };
  return ways.length === 0 || ways.some(overlaps);
}

/** Each name as it is, unless another has it too: then with the first detail that tells them apart. */
function distinct<T>(items: readonly T[], nameOf: (item: T) => string, ...details: ((item: T) => string)[]): string[] {
  return items.map((item) => {
    const twins = items.filter((other) => nameOf(other) === nameOf(item));
    if (twins.length === 1) return nameOf(item);
    const detail = details.find((each) => new Set(twins.map(each)).size === twins.length);
    return `${nameOf(item)} (${detail?.(item) ?? twins.indexOf(item) + 1})`;
  });
}

function cellsOf(column: readonly Entry[]): Omit<Cell, 'model' | 'benchmark'>[] {
  const meanOf = ({ report }: Entry): number => report.mean_reward ?? Number.NEGATIVE_INFINITY;
  const best = column.reduce((leader, entry) => (meanOf(entry) > meanOf(leader) ? entry : leader));
  return column.map((entry) => {
    const { mean_reward, stderr, ci95, reward_range, tasks, rollouts, failures, not_run } = entry.report;
    const test = entry === best ? undefined : compareScores(best.scores, entry.scores, new Set());
    return {
      ...{
        file: entry.run.path,
        agent: entry.agent,
        mean_reward,
        stderr,
        ci95,
        shown_ci95: shownInterval(ci95, reward_range),
      },
      ...{ tasks, rollouts, failures, not_run },
      best: mean_reward !== null && meanOf(best) - mean_reward < 1e-12,
      below_best: typeof test === 'object' && test.verdict === 'worse',
      p_value: typeof test === 'object' ? test.p_value : null,
    };
  });
}

/** `reports` are those of the runs, in their order. */
export async function scoreboardOf(runs: readonly Run[], reports: readonly RunReport[]): Promise<Scoreboard> {
  const columns: Entry[][] = [];
  for (const [at, run] of runs.entries()) {
    for (const entry of await entriesOf(run, reports[at] as RunReport)) {
      const fitting = columns.filter((column) => column.every((other) => isSameBenchmark(other, entry)));
      const column = fitting.find(([first]) => first?.benchmark === entry.benchmark) ?? fitting[0];
      if (column) column.push(entry);
      else columns.push([entry]);
    }
  }
  const inputOf = ([first]: Entry[]): string => first?.run.manifest?.input.path ?? '';
  const benchmarks = distinct(
    columns,
    ([first]) => (first as Entry).benchmark,
    (column) => basename(inputOf(column)),
    (column) => shownPath(inputOf(column)),
  );
  const cells = columns.flatMap((column, at) => {
    // Checkpoints are often served under one name.
    const models = distinct(
      column,
      ({ run }) => modelOf(run),
      ({ run }) => stemOf(run.path),
      ({ run }) => shownPath(run.path),
    );
    const benchmark = benchmarks[at] as string;
    return cellsOf(column).map((cell, row) => ({ model: models[row] as string, benchmark, ...cell }));
  });
  const order = (cell: Cell): number => runs.findIndex(({ path }) => path === cell.file);
  return {
    models: [...new Set(cells.toSorted((a, b) => order(a) - order(b)).map(({ model }) => model))],
    benchmarks,
    cells,
  };
}
