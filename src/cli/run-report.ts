import type { AgentSummary, RunResult } from '../runs/collect.ts';
import { log } from '../support/log.ts';
import { shownPath } from '../support/paths.ts';
import { accountSections, breakdownSection, fixed, headline, sectionsOf } from './figures.ts';
import { duration } from './format.ts';
import { asText } from './sections.ts';
import { type CommonFlags, EXIT, type Interruption, print } from './shared.ts';

function reportText(result: RunResult): string {
  const { failures, files } = result;
  const written = [files.rollouts, ...(failures > 0 ? [files.failures] : []), files.metrics, files.manifest];
  const sections = sectionsOf<Omit<AgentSummary, 'environment'>>(result, (own, agent = '') => {
    const metrics = Object.entries(result.key_metrics[agent] ?? {})
      .filter(([key, value]) => typeof value === 'number' && !/^(?:mean|coverage)\//.test(key))
      .map(([key, value]) => [key, fixed(Number(value))]);
    return [
      breakdownSection('By axis', own.by_axis, own),
      { title: own === result ? `The metrics of ${result.by_agent[agent]?.environment}` : 'Metrics', rows: metrics },
      ...accountSections(own, { alreadySaid: result.reason }),
    ];
  });
  const where = { title: 'Files', rows: written.map((path) => [shownPath(path)]) };
  return asText(headline(result, ` in ${duration(result.seconds)}`), [...sections, where]);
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
