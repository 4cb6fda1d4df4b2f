/** `ng prime-rl`: a config's episodes on prime-rl's wire. */
import type { Graph } from '../../config/graph.ts';
import { UsageError } from '../../contract/failure.ts';
import { Runtime } from '../../runtime/runtime.ts';
import { templateKwargsOf } from '../policy.ts';
import { ChatTokenizer } from '../tokenizer.ts';
import { metricsPath, Trackers } from '../trackers/trackers.ts';
import { Episodes, servedAgent } from './episodes.ts';
import { Policies } from './policies.ts';
import type { Framing } from './requests.ts';
import { EnvServer } from './server.ts';
import { bindRouter, checkAddress } from './socket.ts';

export interface PrimeRlOptions {
  /** Such as `tcp://127.0.0.1:5000`. */
  readonly address: string;
  readonly framing: Framing;
  readonly noAuth?: boolean;
  readonly retokenize?: boolean;
  readonly tokenizer?: string;
  /** `VARIABLE=URL`, for each key that a request may name. */
  readonly clientKeys?: readonly string[];
  readonly metricsFile?: string;
  readonly wandb?: boolean;
  readonly mlflow?: string;
  readonly signal: AbortSignal;
}

const REPORT_EVERY_MS = 30_000;

/** Serves until the signal aborts. */
export async function servePrimeRl(
  graph: Graph,
  options: PrimeRlOptions,
  onReady: (ready: { env: string; address: string; metrics_file: string }) => void,
): Promise<void> {
  const { address, framing, retokenize, signal } = options;
  const { no_auth, results_dir, num_samples_in_parallel } = graph.settings;
  if (Boolean(retokenize) !== Boolean(options.tokenizer)) {
    throw new UsageError('--retokenize and --tokenizer NAME go together: they send tokens made here, with no logprobs');
  }
  checkAddress(address, options.noAuth || no_auth);
  const agent = servedAgent(graph);
  const policies = new Policies(graph, options.clientKeys ?? [], !retokenize);
  const tokenizer = options.tokenizer ? await ChatTokenizer.load(options.tokenizer) : undefined;
  const socket = await bindRouter(address);
  const file = options.metricsFile ?? metricsPath(results_dir, `prime-rl-${agent.name}`);
  const trackers = new Trackers({ ...options, file });
  const runtime = await Runtime.start(graph, { use: [agent.name] });
  const episodes = new Episodes(runtime, policies, { tokenizer, templateKwargs: templateKwargsOf(graph) }, trackers);
  const reporting = setInterval(() => episodes.report(), REPORT_EVERY_MS);
  try {
    const config = { configs: graph.source.files, framing };
    await trackers.start({ name: episodes.name, project: 'prime-rl', config });
    onReady({ env: episodes.name, address: socket.lastEndpoint, metrics_file: trackers.file });
    // The orchestrator limits its own requests, so there is a limit here only if one is asked for.
    const concurrency = num_samples_in_parallel ?? Number.POSITIVE_INFINITY;
    await new EnvServer(socket, episodes, { framing, concurrency, signal }).serve();
  } finally {
    clearInterval(reporting);
    episodes.report();
    await Promise.all([trackers.close(true), policies.close(), runtime.close()]);
  }
}
