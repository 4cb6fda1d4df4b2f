/** `ng atropos process`: scored groups into a file, with no trainer. */

import { Failure } from '../../contract/failure.ts';
import type { Fields } from '../../contract/wire.ts';
import { Scope } from '../../support/abort.ts';
import { Collector } from './collector.ts';
import { type Environment, shownSettings } from './environment.ts';
import { GroupFiles } from './group-files.ts';

/** The run stops after this many tasks in a row have failed, or after ten times as many have given no group. */
const PATIENCE = 20;
const GROUPS_A_REPORT = 100;

/** Writes `total_steps` groups, unless the signal aborts. Gives the run's counts. */
export async function processGroups(environment: Environment, emit: (event: Fields) => void): Promise<Fields> {
  const { env, name, tasks, workers, trackers } = environment;
  const collector = new Collector(environment, {
    distinct: env.ensure_scores_are_not_same ?? false,
    withMessages: env.include_messages ?? true,
    needsLogprobs: false,
  });
  const { totals, failures } = collector.stats;
  const files = GroupFiles.open(env.data_path_to_save_groups ?? `data/${name}.jsonl`);
  await trackers.start({ name: env.wandb_name ?? name, project: 'atropos', config: shownSettings(environment) });
  emit({ event: 'started', output: files.path });

  const scope = new Scope(environment.signal);
  const running = new Set<Promise<void>>();
  let [barren, reported] = [0, 0];
  let stopped: unknown;
  const stop = (error: unknown): void => {
    stopped ??= error;
    scope.abort(new Failure('cancelled', 'the run is over'));
  };
  const start = async (): Promise<void> => {
    const work = collector
      .collect(await tasks.next(), scope.signal)
      .then((groups) => {
        for (const group of groups.slice(0, env.total_steps - totals.sent)) {
          files.add(group);
          totals.sent++;
        }
        barren = groups.length > 0 ? 0 : barren + 1;
        if (totals.sent === env.total_steps) stop(undefined);
        else if (collector.failedInARow >= PATIENCE) {
          throw new Error(`${PATIENCE} groups in a row failed: ${[...failures.values()].at(-1)}`);
        } else if (barren >= Math.max(10 * PATIENCE, tasks.size)) {
          throw new Error(`${barren} tasks in a row gave no group; dropped: ${JSON.stringify(totals.dropped)}`);
        }
      })
      .catch(stop)
      .finally(() => running.delete(work));
    running.add(work);
  };
  try {
    while (!scope.signal.aborted) {
      const wanted = Math.min(workers, Math.ceil((env.total_steps - totals.sent) / collector.groupsPerTask));
      if (running.size < wanted) await start();
      else await Promise.race(running);
      if (totals.sent - reported < GROUPS_A_REPORT) continue;
      reported = totals.sent;
      await collector.report(reported, '');
    }
    await Promise.all(running);
    if (totals.sent > reported || totals.sent === 0) await collector.report(totals.sent, '');
  } finally {
    scope.end();
    files.close();
  }
  if (stopped) throw stopped;
  return { output: files.path, html: files.page, ...totals, failures: Object.fromEntries(failures) };
}
