/** What the three modes share: the running servers, the tokens, the trackers. */
import { allAgents } from '../../config/graph.ts';
import { UsageError } from '../../contract/failure.ts';
import type { ModelLink } from '../../contract/links.ts';
import type { Fields } from '../../contract/wire.ts';
import { present } from '../../models/dialects/fields.ts';
import { defaultInput } from '../../runs/datasets/find.ts';
import { environmentsOf } from '../../runs/routing.ts';
import { Runtime } from '../../runtime/runtime.ts';
import { log } from '../../support/log.ts';
import { withoutSecrets } from '../../support/secrets.ts';
import { givesTokenIds, identityOf, policiesOf, templateKwargsOf } from '../policy.ts';
import type { SampleOptions } from '../samples.ts';
import { ChatTokenizer } from '../tokenizer.ts';
import { metricsPath, Trackers } from '../trackers/trackers.ts';
import type { Configured } from './configure.ts';
import type { AtroposArguments } from './flags.ts';
import { DEFAULT_MAX_TOKEN_LENGTH, type Env, type Mode, type OpenAi } from './settings.ts';
import { TaskPool } from './tasks.ts';

export interface EnvironmentOptions {
  readonly evalInput?: string;
  readonly skipBadRows?: boolean;
  /** Lets a live trainer have tokens that were made here, without logprobs. */
  readonly retokenize?: boolean;
  readonly metricsFile?: string;
  readonly mlflow?: string;
  readonly wandb?: boolean;
  readonly signal: AbortSignal;
}

export interface Environment extends Configured {
  /** The environment's name; in a mix, the first one's. */
  readonly name: string;
  /** Each agent's environment. */
  readonly names: Readonly<Record<string, string>>;
  readonly model: string | undefined;
  readonly env: Env;
  readonly openai: OpenAi;
  readonly runtime: Runtime;
  readonly tasks: TaskPool;
  /** What `serve` evaluates on. */
  readonly evalTasks: TaskPool | undefined;
  readonly samples: SampleOptions;
  /** Tasks in flight. */
  readonly workers: number;
  readonly trackers: Trackers;
  readonly signal: AbortSignal;
}

const SPLITS = { train: ['train', 'example'], eval: ['eval', 'validation', 'example'] };

const USE_ENGINE = 'pass --openai.server_type vllm (or sglang) to get them from the engine';

/** A batch is cut from whole groups, so with any other size the trainer would wait for ever. */
export function checkBatchSize(batchSize: number, groupSize: number, whose: string): void {
  if (batchSize <= 0 || batchSize % groupSize === 0) return;
  let fits = Math.min(groupSize, batchSize);
  while (batchSize % fits !== 0) fits--;
  const multiple = Math.ceil(batchSize / groupSize) * groupSize;
  const fix = `make the batch size a multiple of it, such as ${multiple}${fits > 1 ? `, or pass --env.group_size ${fits}` : ''}`;
  throw new UsageError(`${whose} is ${batchSize}, which group_size ${groupSize} does not divide; ${fix}`);
}

/** The settings, for files and trackers. */
export function shownSettings({ env, openai, groupSize, model, graph }: Environment): Fields {
  const { api_key, ...endpoint } = openai;
  const settings = { env: { ...env, group_size: groupSize }, openai: { ...endpoint, model_name: model } };
  return withoutSecrets({ ...settings, configs: graph.source.files }) as Fields;
}

/** The policy under Atropos's sampling settings. A `limit` that the user did not give yields to a row's own. */
export function steered(
  { env }: Environment,
  limit?: number,
  timed?: (seconds: number) => void,
): (model: ModelLink) => ModelLink {
  const reasoning = env.reasoning_effort && { effort: env.reasoning_effort };
  return (model) => ({
    name: model.name,
    async respond(params, call) {
      const began = performance.now();
      const max_output_tokens = env.max_token_length ?? params.max_output_tokens ?? limit;
      const reply = await model.respond({ ...params, ...present({ max_output_tokens, reasoning }) }, call);
      timed?.((performance.now() - began) / 1000);
      return reply;
    },
  });
}

async function tokenizerFor(
  environment: Pick<Environment, 'runtime' | 'graph' | 'model'>,
  named: ChatTokenizer | undefined,
  allowed: boolean,
): Promise<ChatTokenizer | undefined> {
  if (named && allowed) return named;
  if (await givesTokenIds(environment.runtime, policiesOf(environment.graph))) return undefined;
  if (!allowed) {
    const other = 'or pass --retokenize with --env.tokenizer_name, to send tokens made here and no logprobs';
    throw new UsageError(`the policy gives no token ids, which a live trainer needs; ${USE_ENGINE}; ${other}`);
  }
  if (environment.model?.includes('/')) return ChatTokenizer.load(environment.model);
  throw new UsageError(`the policy gives no token ids; name its tokenizer with --env.tokenizer_name, or ${USE_ENGINE}`);
}

/** Checks everything that can be checked, and then starts the servers. Close `runtime` and `trackers` afterwards. */
export async function openEnvironment(
  mode: Mode,
  configured: Configured,
  { env, openai }: AtroposArguments,
  options: EnvironmentOptions,
): Promise<Environment> {
  const { graph, running, casts, groupSize } = configured;
  const { settings } = graph;
  if (mode !== 'evaluate') checkBatchSize(env.batch_size, groupSize, '--env.batch_size');
  if (mode === 'serve' && groupSize === 1 && env.ensure_scores_are_not_same !== false) {
    const fix = 'raise it, or pass --env.ensure_scores_are_not_same false';
    throw new UsageError(`with group_size 1 every group has equal scores, and would be dropped; ${fix}`);
  }
  const tokenizerName = env.tokenizer_name ?? (openai.tokenizer_name === 'none' ? null : openai.tokenizer_name);
  const named = tokenizerName ? await ChatTokenizer.load(tokenizerName) : undefined;
  if (settings.budget_tokens ?? settings.budget_cost)
    log.warn('a budget holds only for ng run, ng eval and ng reverify');
  const isGiven = Boolean(settings.input_jsonl_fpath ?? settings.mix);
  const input = isGiven ? undefined : defaultInput(graph, SPLITS[mode === 'evaluate' ? 'eval' : 'train']);
  if (!isGiven && !input) throw new UsageError('the config lists no data set to take tasks from; add --input FILE');
  const open = (source: string | undefined): Promise<TaskPool> =>
    TaskPool.open(graph, source, options.skipBadRows ?? false);
  const tasks = await open(input);
  const evaluates = mode === 'serve' && env.steps_per_eval > 0;
  const evalInput = evaluates ? (options.evalInput ?? defaultInput(graph, SPLITS.eval)) : undefined;
  const evalTasks = evalInput ? await open(evalInput) : undefined;
  if (evaluates && !evalTasks) log.warn('there are no tasks to evaluate on; add --eval-input FILE to have some');

  const names = environmentsOf(
    graph,
    allAgents(graph).map((agent) => agent.name),
  );
  const name = Object.values(environmentsOf(graph, tasks.agents))[0] as string;
  const { model, urls } = identityOf(policiesOf(graph)[0]);
  const inFlight = settings.num_samples_in_parallel;
  const usual = inFlight ? Math.ceil(inFlight / groupSize) : env.max_num_workers_per_node * (urls?.length ?? 1);
  const workers = env.max_num_workers > 0 ? env.max_num_workers : usual;
  const use = [...casts.values()].flatMap(({ train, evaluate }) => [train, evaluate]);
  const runtime = await Runtime.start(running, { use });
  try {
    const allowed = mode === 'process' || options.retokenize === true;
    const tokenizer = mode === 'evaluate' ? undefined : await tokenizerFor({ runtime, graph, model }, named, allowed);
    const file = options.metricsFile ?? metricsPath(settings.results_dir, `atropos-${mode}-${name}`);
    const trackers = new Trackers({ file, wandb: env.use_wandb || options.wandb, mlflow: options.mlflow });
    const samples = { tokenizer, templateKwargs: templateKwargsOf(graph) };
    const { signal } = options;
    return {
      ...configured,
      name,
      names,
      model,
      env,
      openai,
      runtime,
      tasks,
      evalTasks,
      samples,
      workers,
      trackers,
      signal,
    };
  } catch (error) {
    await runtime.close();
    throw error;
  }
}

/** The limit on a reply in training. */
export const generationLimit = ({ env }: Environment): number => env.max_token_length ?? DEFAULT_MAX_TOKEN_LENGTH;
