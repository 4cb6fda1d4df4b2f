/** How a run's figures read, in its closing report and in `ng report` alike. */
import { shownInterval, withShownIntervals } from '../analysis/intervals.ts';
import type { RangedEstimate, TaskEstimate } from '../rewards/metrics/breakdown.ts';
import type { Estimate } from '../rewards/metrics/statistics.ts';
import type { Cost } from '../runs/cost.ts';
import type { Summary } from '../runs/summary.ts';
import { count, plural } from './format.ts';
import { clipped, type Section, titledBy } from './sections.ts';

export const fixed = (value: number | null): string => (value === null ? 'n/a' : value.toFixed(3));
export const signed = (value: number): string => (value > 0 ? '+' : '') + fixed(value);
export const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;

const interval = (ci95: Estimate['ci95']): string =>
  ci95 ? `95% interval ${fixed(ci95[0])} to ${fixed(ci95[1])}` : '';

export const money = (amount: number): string => amount.toFixed(amount < 1 ? 4 : 2);

/** An environment's name, and its agent's. */
export const environmentLabel = (agent: string, environment = agent): string =>
  environment === agent ? agent : `${environment} (${agent})`;

type Figures = Summary & { readonly cost: Cost | null; readonly environment?: string };
export type RunFigures<T extends Figures = Figures> = Figures & { readonly by_agent: Readonly<Record<string, T>> };

/** The environments of a run that has several, by their labels. */
export function mixed<T extends Figures>({ by_agent }: RunFigures<T>): [string, T][] {
  const all = Object.entries(by_agent);
  return all.length > 1 ? all.map(([agent, own]) => [environmentLabel(agent, own.environment), own]) : [];
}

/** A run's mean, or that of each seat of a multi-agent one. */
function meansOf(
  summary: Summary,
): [string, Pick<RangedEstimate, 'ci95' | 'reward_range'> & { mean: number | null }][] {
  return summary.lead_seat ? Object.entries(summary.by_seat) : [['', { ...summary, mean: summary.mean_reward }]];
}

export function headline(run: RunFigures, when = ''): string[] {
  const { rollouts, tasks, failures, not_run, mean_reward, cost } = run;
  const rest = not_run > 0 ? `, ${count(not_run)} not run` : '';
  const environments = mixed(run);
  const whole = environments.length > 0 ? { ...run, lead_seat: null } : run;
  const means = meansOf(whole).map(([seat, { mean, ci95, reward_range }]) => {
    const of = environments.length > 0 ? ' of all environments' : seat && ` of ${seat}`;
    return `Mean reward${of} ${fixed(mean)}  ${interval(shownInterval(ci95, reward_range))}`.trimEnd();
  });
  const notices = (environments.length > 0 ? environments : [['', run] as const]).flatMap(
    ([name, { no_answer_notice: notice }]) => (notice ? [name ? `${name}: ${notice}` : notice] : []),
  );
  const parts = Object.entries(cost?.by_model ?? {}).map(([model, amount]) => `${model} ${money(amount)}`);
  const unpriced = cost?.unpriced.map((model) => `${model} has no prices`) ?? [];
  return [
    `${plural(rollouts, 'rollout')} of ${plural(tasks, 'task')} scored${when}; ${count(failures)} failed${rest}`,
    ...(mean_reward === null ? ['No mean reward: nothing was scored'] : means),
    ...notices,
    ...(cost ? [`Cost ${money(cost.total)} (${[...parts, ...unpriced].join(', ')})`] : []),
  ];
}

/** A line for each environment of a mix, or for each of its seats. */
function environmentSection(run: RunFigures): Section {
  const rows = mixed(run).flatMap(([name, own]) =>
    meansOf(own).map(([seat, { mean, ci95, reward_range }]) => [
      seat ? `${name}: ${seat}` : name,
      fixed(mean),
      plural(own.tasks, 'task'),
      interval(shownInterval(ci95, reward_range)),
      `${count(own.failures)} failed`,
    ]),
  );
  return { title: 'By environment', head: ['', 'mean', 'tasks', 'interval', 'failures'], rows };
}

/** The sections of a run. A mix has them for each environment, and then the tokens of all. */
export function sectionsOf<T extends Figures>(
  run: T & RunFigures<T>,
  own: (figures: T, agent?: string) => Section[],
): Section[] {
  const environments = mixed(run);
  if (environments.length === 0) return own(run, Object.keys(run.by_agent)[0]);
  const agents = Object.keys(run.by_agent);
  const owned = environments.reduce((sum, [, { failures }]) => sum + failures, 0);
  return [
    environmentSection(run),
    ...environments.flatMap(([name, figures], at) => titledBy(name, own(figures, agents[at]))),
    // A row that names no agent of the config fails in no environment.
    ...accountSections({ ...run, stop_conditions: {}, ...(owned === run.failures && { failures_by_kind: {} }) }),
  ];
}

export function breakdownSection(
  title: string,
  groups: Readonly<Record<string, TaskEstimate>>,
  run?: Pick<Summary, 'reward_range'>,
): Section {
  const rows = Object.entries(withShownIntervals(groups, run?.reward_range)).map(([name, { mean, tasks, ci95 }]) => [
    clipped(name, 80),
    fixed(mean),
    plural(tasks, 'task'),
    interval(ci95),
  ]);
  return { title, head: ['', 'mean', 'tasks', 'interval'], rows };
}

/** Failures by kind, each with one reason, unless that was `alreadySaid`. */
function failureSection(kinds: Summary['failures_by_kind'], alreadySaid?: string): Section {
  const rows = Object.entries(kinds).map(([kind, own]) => [
    kind,
    count(own.count),
    own.example === alreadySaid ? '' : clipped(own.example, 400),
  ]);
  return { title: 'Failures, which enter no score', head: ['kind', 'count', 'example'], rows };
}

/** What ended early, what was spent, and what failed. */
export function accountSections(
  summary: Pick<Summary, 'stop_conditions' | 'tokens' | 'failures_by_kind'>,
  { alreadySaid }: { readonly alreadySaid?: string } = {},
): Section[] {
  const stops = Object.entries(summary.stop_conditions).map(([why, times]) => [why, count(times)]);
  const tokens = Object.entries(summary.tokens).map(([model, used]) => [
    model,
    `${count(used.input_tokens)} in`,
    `${count(used.output_tokens)} out`,
    plural(used.calls, 'call'),
  ]);
  return [
    { title: 'Ended early, and scored', head: ['why', 'rollouts'], rows: stops },
    { title: 'Tokens', head: ['model', 'input', 'output', 'calls'], rows: tokens },
    failureSection(summary.failures_by_kind, alreadySaid),
  ];
}
