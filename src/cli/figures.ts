/** How a run's figures read, in its closing report and in `ng report` alike. */
import { shownInterval, withShownIntervals } from '../analysis/intervals.ts';
import type { TaskEstimate } from '../rewards/metrics/breakdown.ts';
import type { Estimate } from '../rewards/metrics/statistics.ts';
import type { Summary } from '../runs/summary.ts';
import { count, plural } from './format.ts';
import { clipped, type Section } from './sections.ts';

export const fixed = (value: number | null): string => (value === null ? 'n/a' : value.toFixed(3));
export const signed = (value: number): string => (value > 0 ? '+' : '') + fixed(value);
export const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;

const interval = (ci95: Estimate['ci95']): string =>
  ci95 ? `95% interval ${fixed(ci95[0])} to ${fixed(ci95[1])}` : '';

export function headline(summary: Summary, when = ''): string[] {
  const { rollouts, tasks, failures, not_run, mean_reward, ci95, reward_range, no_answer_notice } = summary;
  const rest = not_run > 0 ? `, ${count(not_run)} not run` : '';
  return [
    `${plural(rollouts, 'rollout')} of ${plural(tasks, 'task')} scored${when}; ${count(failures)} failed${rest}`,
    mean_reward === null
      ? 'No mean reward: nothing was scored'
      : `Mean reward ${fixed(mean_reward)}  ${interval(shownInterval(ci95, reward_range))}`.trimEnd(),
    ...(no_answer_notice ? [no_answer_notice] : []),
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
