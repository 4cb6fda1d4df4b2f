import type { Estimate } from '../metrics/statistics.ts';
import type { RunResult } from '../rollouts/collect.ts';
import { log } from '../support/log.ts';
import { count, duration, plural, shortPath, table } from './format.ts';
import { type CommonFlags, EXIT, type Interruption, print } from './shared.ts';

const interval = (ci95: Estimate['ci95']): string =>
  ci95 ? `95% interval ${ci95[0].toFixed(3)} to ${ci95[1].toFixed(3)}` : '';

const section = (title: string, rows: readonly (readonly string[])[]): string[] =>
  rows.length > 0 ? ['', title, table(rows, '  ')] : [];

function reportText(result: RunResult): string {
  const { rollouts, tasks, failures, not_run, mean_reward, files } = result;
  const ownMetrics = Object.values(result.key_metrics)
    .flatMap((metrics) => Object.entries(metrics))
    .filter(([key, value]) => typeof value === 'number' && !/^(?:mean|coverage)\//.test(key));
  const rest = not_run > 0 ? `, ${count(not_run)} not run` : '';
  return [
    `${plural(rollouts, 'rollout')} of ${plural(tasks, 'task')} scored in ${duration(result.seconds)}; ${count(failures)} failed${rest}`,
    mean_reward === null
      ? 'No mean reward: nothing was scored'
      : `Mean reward ${mean_reward.toFixed(3)}  ${interval(result.ci95)}`.trimEnd(),
    ...section(
      'By axis',
      Object.entries(result.by_axis).map(([axis, own]) => [
        axis,
        own.mean.toFixed(3),
        plural(own.tasks, 'task'),
        interval(own.ci95),
      ]),
    ),
    ...section(
      "The environment's metrics",
      ownMetrics.map(([key, value]) => [key, Number(value).toFixed(3)]),
    ),
    ...section(
      'Ended early, and scored',
      Object.entries(result.stop_conditions).map(([why, times]) => [why, count(times)]),
    ),
    ...section(
      'Tokens',
      Object.entries(result.tokens).map(([model, used]) => [
        model,
        `${count(used.input_tokens)} in`,
        `${count(used.output_tokens)} out`,
        plural(used.calls, 'call'),
      ]),
    ),
    ...section(
      'Failures, which enter no score',
      Object.entries(result.failures_by_kind).map(([kind, own]) => [
        kind,
        count(own.count),
        result.reason === own.example ? '' : own.example.slice(0, 400),
      ]),
    ),
    ...section(
      'Files',
      [files.rollouts, ...(failures > 0 ? [files.failures] : []), files.metrics, files.manifest].map((path) => [
        shortPath(path),
      ]),
    ),
  ].join('\n');
}

/** Prints a run's closing report and what to do next, and gives the exit code. */
export function reportRun(result: RunResult, flags: CommonFlags, interruption: Interruption): number {
  const { lock, ...files } = result.files;
  print(flags, { event: 'done', ...result, files, output: files.rollouts }, () => reportText(result));
  const resume = `run the same command with --output ${shortPath(files.rollouts)} --resume`;
  if (result.status === 'stopped') {
    log.error(`${result.reason}\nThe run stopped, and what was scored is kept. To go on, ${resume}`);
    return EXIT.stopped;
  }
  if (result.status === 'interrupted') {
    log.info(`Interrupted; what was scored is kept. To go on, ${resume}`);
    return interruption.exitCode;
  }
  if (result.failures === 0) return EXIT.ok;
  log.info(`To retry the failures, ${resume}`);
  return EXIT.someFailed;
}
