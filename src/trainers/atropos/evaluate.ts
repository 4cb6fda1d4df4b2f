/** Evaluation: once, for `ng atropos evaluate`, and at intervals while serving. */

import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { stringify } from 'yaml';
import { type Episode, failureOf, leadTrace } from '../../contract/episode.ts';
import { type Failure, messageOf, UsageError } from '../../contract/failure.ts';
import type { Fields } from '../../contract/wire.ts';
import { present } from '../../models/dialects/fields.ts';
import { playGroup } from '../../runtime/groups/play.ts';
import { Scope } from '../../support/abort.ts';
import { redact } from '../../support/secrets.ts';
import { environmentFigures, type Played, prefixed, rewardFigures, summarize, transcript } from '../figures.ts';
import { chatOf } from '../replies.ts';
import { redactedJson } from '../trackers/redacted.ts';
import type { Entry, Figures } from '../trackers/tracker.ts';
import { digestFor, ownFigures } from './collector.ts';
import type { Cast } from './configure.ts';
import { type Environment, shownSettings, steered } from './environment.ts';
import type { GoodTask, TaskPool } from './tasks.ts';

export interface Evaluation {
  readonly entry: Entry;
  readonly episodes: number;
  readonly failed_episodes: number;
  /** The last failure of each kind. */
  readonly failures: Fields;
  /** The failure that ended it early. */
  readonly fatal?: Failure;
}

/** A failed episode has no `score`, so that nothing can take it for one. */
function sampleOf({ index, row, agent }: GoodTask, episode: Episode): Fields {
  const { responses_create_params, ...task } = row;
  const trace = episode.ok ? leadTrace(episode) : undefined;
  if (trace) return { ...trace.result, task_index: index, agent, task, messages: chatOf(trace), score: trace.reward };
  const { kind, message } = failureOf(episode);
  return { task_index: index, agent, task, failure_kind: kind, failure_reason: message };
}

/** Writes `evaluate_config.yaml` and an empty `samples.jsonl`. */
function openFolder(environment: Environment, folder: string): void {
  try {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, 'evaluate_config.yaml'), redact(stringify(shownSettings(environment))));
    writeFileSync(join(folder, 'samples.jsonl'), '');
  } catch (error) {
    throw new UsageError(`${folder} cannot be written (${messageOf(error)}); change --env.data_dir_to_save_evals`);
  }
}

function writeMetrics(
  environment: Environment,
  folder: string,
  metrics: Figures,
  seconds: number,
  sampling: Fields,
): void {
  const config_general = {
    model_name: environment.model ?? null,
    total_evaluation_time_seconds: String(seconds),
    generation_parameters: sampling,
  };
  const ownOf = (name: string): Figures => {
    const own = Object.entries(metrics).filter(([key]) => key.startsWith(`eval/${name}/`));
    return Object.fromEntries(own.map(([key, value]) => [key.replace(`/${name}/`, '/'), value]));
  };
  const played = [...new Set(Object.values(environment.names))].filter((name) => Object.keys(ownOf(name)).length > 0);
  const each =
    played.length > 1 ? played.map((name) => [name, ownOf(name)] as const) : [[environment.name, metrics] as const];
  const results = { ...Object.fromEntries(each.map(([name, own]) => [`atropos|${name}_eval|0`, own])), all: metrics };
  writeFileSync(join(folder, 'metrics.json'), `${redactedJson({ config_general, results }, 2)}\n`);
}

/** Where a server scores whole groups, a task is played as a group of the size that it has in training. */
async function* jobsOf(environment: Environment, { source }: TaskPool): AsyncGenerator<[GoodTask, number[]]> {
  for await (const task of source) {
    if (task.problem !== undefined) continue;
    const { scoresGroups } = environment.runtime.agent((environment.casts.get(task.agent) as Cast).evaluate);
    const length = scoresGroups && task.repeats === 1 ? environment.groupSize : task.repeats;
    const indexes = Array.from({ length }, (_, repeat) => task.firstRollout + repeat);
    if (scoresGroups) yield [task, indexes];
    else for (const index of indexes) yield [task, [index]];
  }
}

/** Plays each task, one reply a turn. With `step`, the files go to a folder of that step's own. */
export async function evaluate(environment: Environment, tasks: TaskPool, step?: number): Promise<Evaluation> {
  const { env, openai, casts, runtime, names } = environment;
  const [began, scope, policy] = [performance.now(), new Scope(environment.signal), steered(environment)];
  const root = env.data_dir_to_save_evals;
  const folder = root && resolve(root, step === undefined ? '' : `step-${step}`);
  if (folder) openFolder(environment, folder);
  const [byTask, failures] = [new Map<string, Played>(), new Map<string, string>()];
  const [digests, rows]: [Fields[], (string | number)[][]] = [[], []];
  let fatal: Failure | undefined;
  let sampling: Fields = {};

  const record = (task: GoodTask, episode: Episode, rolloutIndex: number): void => {
    const key = `${task.agent}/${task.index}`;
    byTask.set(key, { agent: task.agent, episodes: [...(byTask.get(key)?.episodes ?? []), summarize(episode)] });
    if (folder) appendFileSync(join(folder, 'samples.jsonl'), `${redactedJson(sampleOf(task, episode))}\n`);
    const trace = episode.ok ? leadTrace(episode) : undefined;
    if (trace) {
      digests.push(digestFor(task, episode, rolloutIndex));
      if (rows.length < env.num_rollouts_to_keep) rows.push([transcript(chatOf(trace)), trace.reward as number]);
      const { temperature, top_p, max_output_tokens } = trace.responses_create_params;
      sampling = present({ max_new_tokens: env.max_token_length ?? max_output_tokens, temperature, top_p });
      return;
    }
    const failure = failureOf(episode);
    failures.set(failure.kind, failure.message);
    if (failure.fatal) fatal = failure;
    if (fatal) scope.abort(fatal);
  };
  const jobs = jobsOf(environment, tasks);
  const work = async (): Promise<void> => {
    for await (const [task, indexes] of jobs) {
      const members = indexes.map((rolloutIndex) => ({
        row: task.row,
        call: { id: `eval.${task.index}:${rolloutIndex}`, taskIndex: task.index, rolloutIndex, policy },
      }));
      const episodes = await playGroup(runtime.agent((casts.get(task.agent) as Cast).evaluate), members, scope);
      if (scope.signal.aborted) return;
      for (const [at, episode] of episodes.entries()) record(task, episode, indexes[at] as number);
    }
  };
  const asked = step === undefined ? environment.graph.settings.num_samples_in_parallel : undefined;
  const workers = asked ?? Math.min(env.max_eval_workers, openai.num_requests_for_eval);
  await Promise.all(Array.from({ length: workers }, work)).finally(() => scope.end());

  const summaries = [...byTask.values()].map((played) => played.episodes);
  const episodes = summaries.flat().length;
  const failed_episodes = episodes - digests.length;
  // Where two environments have a figure of one name, the first one's stands without an environment's name.
  const own = (await ownFigures(environment, 'evaluate', digests))
    .toReversed()
    .flatMap(({ name, figures }) =>
      Object.entries(figures).flatMap(([key, value]) =>
        ['eval/', `eval/${name}/`].map((prefix) => [prefix + key.replace(/^eval\//, ''), value]),
      ),
    );
  const metrics = {
    ...Object.fromEntries(own),
    ...prefixed('eval/', { ...rewardFigures(summaries), episodes, failed_episodes }),
    ...environmentFigures('eval', names, [...byTask.values()]),
  };
  if (folder) writeMetrics(environment, folder, metrics, (performance.now() - began) / 1000, sampling);
  const entry = { step: step ?? 0, metrics, tables: { 'eval/rollouts': { columns: ['text', 'score'], rows } } };
  return { entry, episodes, failed_episodes, failures: Object.fromEntries(failures), fatal };
}

/** `ng atropos evaluate`. Gives the metrics and the counts. */
export async function evaluateOnce(environment: Environment): Promise<Fields> {
  const { env, name, trackers } = environment;
  await trackers.start({ name: env.wandb_name ?? name, project: 'atropos', config: shownSettings(environment) });
  const { entry, fatal, ...counts } = await evaluate(environment, environment.tasks);
  trackers.log(entry);
  if (fatal) throw fatal;
  return {
    ...counts,
    metrics: entry.metrics,
    output: env.data_dir_to_save_evals && resolve(env.data_dir_to_save_evals),
  };
}
