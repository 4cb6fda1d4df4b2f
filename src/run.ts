/** `ng-gym/run`: opens a config in a program. Nothing here prints, exits, or changes the process's settings. */
import type { ConfigSource, Graph } from './config/graph.ts';
import { loadGraph } from './config/load.ts';
import { loadWithUpstream } from './config/upstream/on-demand.ts';
import { UsageError } from './contract/failure.ts';
import type { Fields } from './contract/wire.ts';
import { Gym } from './runs/gym.ts';
import { createLog, type LogSink } from './support/log.ts';
import { redact } from './support/secrets.ts';

export type { Episode, EpisodeError, Trace } from './contract/episode.ts';
export { Failure, type FailureKind, UsageError } from './contract/failure.ts';
export type { ModelResponse } from './contract/wire.ts';
export type { AgentSummary, Progress, RunOptions, RunResult } from './runs/collect.ts';
export type { Rows } from './runs/given-rows.ts';
export type { CallOptions, CollectOptions, Gym } from './runs/gym.ts';
export type { Score } from './runs/score.ts';
export type { RolloutLine } from './runs/stream.ts';
export type { Group } from './runtime/groups/scored.ts';
export type { LogSink } from './support/log.ts';

export interface OpenOptions {
  /** YAML files, found as `ng run` finds them. */
  readonly configs: readonly string[];
  /** `KEY=VALUE`, as on the command line. */
  readonly overrides?: readonly string[];
  /** Top-level keys as data, such as `policy_base_url`. They win over all else, and are never interpolated. */
  readonly values?: Fields;
  /** Is given warnings and notices, with secrets hidden. */
  readonly log?: LogSink;
}

/**
 * Checks a config, and starts its servers. A model server starts when it is first called, and a config without a
 * policy opens too, so that scoring needs none. Throws a `UsageError` with every problem in the config.
 * @example
 * const gym = await open({ configs: ['configs/math.yaml'] });
 * const { reward } = await gym.score({ expected_answer: '4' }, '\\boxed{4}');
 * await gym.close();
 */
export async function open({ configs, overrides, values, log: sink }: OpenOptions): Promise<Gym> {
  const log = createLog((level, message, fields) => sink?.(level, redact(message), fields));
  const loader =
    (standIn?: Fields) =>
    (source?: Partial<ConfigSource>): Promise<Graph> => {
      const own = { files: [configs ?? []].flat(), overrides, values: { ...values, ...standIn }, ...source };
      return loadWithUpstream(() => loadGraph(own, undefined, log));
    };
  let [load, noPolicy]: [ReturnType<typeof loader>, UsageError?] = [loader()];
  const graph = await load().catch((error) => {
    if (!(error instanceof UsageError && error.message.includes('--model embedded'))) throw error;
    // The embedded model needs no endpoint, so it fills the place of a policy that will never be started.
    [load, noPolicy] = [loader({ policy_model_name: 'embedded' }), error];
    return load();
  });
  for (const warning of graph.warnings) log.warnOnce(warning);
  const gym = new Gym(graph, load, noPolicy);
  await gym.start({ lazyModels: true });
  return gym;
}
