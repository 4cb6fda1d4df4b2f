/** Every run of an evaluation, checked before any model is called. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Graph, hasInput } from '../../config/graph.ts';
import { UsageError } from '../../contract/failure.ts';
import { defaultInput } from '../../runs/datasets/find.ts';
import { openTasks } from '../../runs/mix.ts';
import { planRun } from '../../runs/plan.ts';
import { checkPrices } from '../../runs/spending.ts';
import { reachableFrom } from '../../runtime/reach.ts';
import { RowPreparer } from '../../runtime/rows/rows.ts';
import { log } from '../../support/log.ts';
import { identityOf } from '../../trainers/policy.ts';
import { type Loaded, type RunFlags, runConfig } from '../commands/run.ts';
import type { Benchmark, Model } from './entrants.ts';

export interface PlannedRun {
  readonly model: Model;
  readonly labels: { readonly model: string; readonly benchmark: string };
  readonly config: Loaded;
  /** Undefined where the config names its own. */
  readonly input: string | undefined;
  readonly output: string;
}

export interface Evaluation {
  readonly benchmarks: readonly Benchmark[];
  readonly models: readonly Model[];
  readonly overrides: readonly string[];
  readonly folder: string;
}

function inputOf(graph: Graph, { label }: Benchmark): string | undefined {
  if (hasInput(graph)) return undefined;
  const input = defaultInput(graph, ['benchmark', 'test', 'eval', 'validation', 'example']);
  if (!input) throw new UsageError(`${label} lists no data set to evaluate on; write CONFIG=FILE, or add --input FILE`);
  if (input === 'dataset:example')
    log.warnOnce(`${label} has only its examples to run; for other tasks, write CONFIG=FILE`);
  return input;
}

/** A config with a policy of its own would put that one's scores in every row. */
function checkPolicy(graph: Graph, agents: readonly string[], benchmark: Benchmark, { model }: Model): void {
  const policy = reachableFrom(graph, agents, true).find(({ name }) => name === 'policy_model');
  const actual = identityOf(policy).model ?? model;
  if (!model || (policy && (actual === model || policy.impl === 'embedded_model') && policy.placement.kind !== 'url'))
    return;
  throw new UsageError(
    `${benchmark.label} would not run --model ${model}; have its agent use policy_model, and leave that undefined or give it \${policy_model_name}`,
  );
}

function warnOfOwnJudge(graph: Graph, agents: readonly string[], { label }: Benchmark): void {
  const judged = reachableFrom(graph, agents).find(
    ({ type, refs, config }) =>
      type === 'resources_servers' &&
      config.should_use_judge !== false &&
      refs.some(({ name }) => name === 'policy_model'),
  );
  if (judged)
    log.warnOnce(`on ${label} each model is its own judge; for scores that compare, give ${judged.name} another`);
}

/** `--price` names a model, or a model server such as a judge's, which not every benchmark need have. */
function pricesFor({ price = {} }: RunFlags, model: Model, servers: Graph['servers']): RunFlags['price'] {
  const own = price[model.label] ?? price[model.model ?? ''];
  const ofServers = Object.entries(price).filter(([name]) => servers.has(name));
  return { ...Object.fromEntries(ofServers), ...(own && { policy_model: own }) };
}

/** In the order in which they run: each benchmark for every model. Throws `UsageError`. */
export async function planEvaluation(
  { benchmarks, models, overrides, folder }: Evaluation,
  flags: RunFlags,
): Promise<PlannedRun[]> {
  const runs: PlannedRun[] = [];
  const priceable = new Set(models.flatMap(({ label, model }) => [label, model]));
  for (const benchmark of benchmarks) {
    let agents: readonly string[] | undefined;
    for (const model of models) {
      const output = join(folder, benchmark.file, `${model.file}.jsonl`);
      if (!flags.resume && !flags.overwrite && existsSync(output))
        throw new UsageError(`${output} exists; pass --resume to go on with it, or --overwrite to replace it`);
      // The files of --config come last, to lie over the benchmark's.
      const args = [benchmark.config, ...(flags.config ?? []), ...overrides];
      const own = { ...flags, ...model, config: undefined, input: benchmark.input ?? flags.input, output };
      let config = await runConfig(args, { ...own, price: undefined });
      if (flags.price) config = await runConfig(args, { ...own, price: pricesFor(flags, model, config.graph.servers) });
      const { graph } = config;
      const input = inputOf(graph, benchmark);
      agents ??= (
        await planRun(graph, await openTasks(graph, new RowPreparer(graph), input), flags.skipBadRows ?? false)
      ).agents;
      checkPolicy(graph, agents, benchmark, model);
      checkPrices(graph, agents);
      if (models.length > 1) warnOfOwnJudge(graph, agents, benchmark);
      for (const name of graph.servers.keys()) priceable.add(name);
      const label = model.model ? model.label : (identityOf(graph.servers.get('policy_model')).model ?? model.label);
      runs.push({ model, labels: { model: label, benchmark: benchmark.label }, config, input, output });
    }
  }
  const stray = Object.keys(flags.price ?? {}).find((name) => !priceable.has(name));
  if (stray) throw new UsageError(`--price ${stray}: there is no such model, or model server; name it as --model does`);
  return runs;
}
