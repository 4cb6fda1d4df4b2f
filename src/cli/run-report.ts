import type { RunResult } from '../runs/collect.ts';
import { log } from '../support/log.ts';
import { shownPath } from '../support/paths.ts';
import { accountSections, breakdownSection, fixed, headline } from './figures.ts';
import { duration } from './format.ts';
import { asText } from './sections.ts';
import { type CommonFlags, EXIT, type Interruption, print } from './shared.ts';

function reportText(result: RunResult): string {
  const { failures, files } = result;
  const ownMetrics = Object.values(result.key_metrics)
    .flatMap((metrics) => Object.entries(metrics))
    .filter(([key, value]) => typeof value === 'number' && !/^(?:mean|coverage)\//.test(key));
  const written = [files.rollouts, ...(failures > 0 ? [files.failures] : []), files.metrics, files.manifest];
  return asText(headline(result, ` in ${duration(result.seconds)}`), [
    breakdownSection('By axis', result.by_axis, result),
    { title: "The environment's metrics", rows: ownMetrics.map(([key, value]) => [key, fixed(Number(value))]) },
    ...accountSections(result, { alreadySaid: result.reason }),
    { title: 'Files', rows: written.map((path) => [shownPath(path)]) },
  ]);
}

/** Prints a run's closing report and what to do next, and gives the exit code. */
export function reportRun(result: RunResult, flags: CommonFlags, interruption: Interruption): number {
  const { lock, ...files } = result.files;
  print(flags, { event: 'done', ...result, files, output: files.rollouts }, () => reportText(result));
  const resume = `run the same command with --output ${shownPath(files.rollouts)} --resume`;
  if (result.status === 'stopped') {
    log.error(`${result.reason}\nThe run stopped, and what was scored is kept. To go on, ${resume}`);
    return EXIT.stopped;
  }
  if (result.status === 'interrupted') {
    log.info(`Interrupted; what was scored is kept. To go on, ${resume}`);
    return interruption.exitCode;
  }
  if (result.failures === 0) return EXIT.ok;
  // A retry would give the same for these.
  if (Object.keys(result.failures_by_kind).some((kind) => kind !== 'cannot_rescore' && kind !== 'bad_row'))
    log.info(`To retry the failures, ${resume}`);
  return EXIT.someFailed;
}
