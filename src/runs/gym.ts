import { randomUUID } from 'node:crypto';
import { allAgents, type Graph } from '../config/graph.ts';
import type { Settings } from '../config/settings.ts';
import type { Episode } from '../contract/episode.ts';
import { Failure, UsageError } from '../contract/failure.ts';
import type { Call } from '../contract/links.ts';
import type { Fields, ModelResponse, Row } from '../contract/wire.ts';
import { type AdvantageOptions, Advantages } from '../rewards/advantages.ts';
import { Gatherer } from '../runtime/groups/gatherer.ts';
import { LARGEST_GROUP } from '../runtime/groups/place.ts';
import { type Group, runGroup } from '../runtime/groups/scored.ts';
import { reachableFrom } from '../runtime/reach.ts';
import { RowPreparer } from '../runtime/rows/rows.ts';
import type { RuntimeOptions } from '../runtime/runtime.ts';
import { onAbort, Scope, sharedController } from '../support/abort.ts';
import { suggest } from '../support/nearest.ts';
import { Pending } from '../support/pending.ts';
import { type RunOptions, type RunResult, runToFiles } from './collect.ts';
import { type Started, startExecutor } from './executors/start.ts';
import { copyOfRow, inputOfRows, type Rows } from './given-rows.ts';
import { type Score, scoreAnswers, scorerOf } from './score.ts';
import { asItBegan, type Reload } from './store/resume.ts';
import { type RolloutLine, streamRollouts } from './stream.ts';
import { TaskSource } from './tasks.ts';

export interface CallOptions {
  /** Needed only with several agents, and rows without `agent_ref`. */
  readonly agent?: string;
  readonly signal?: AbortSignal;
}

export interface CollectOptions extends CallOptions {
  /** Rollouts per task. */
  readonly repeats?: number;
  /** Rollouts in flight. */
  readonly concurrency?: number;
  /** Tasks taken. */
  readonly limit?: number;
}

type Answer = string | ModelResponse;

const CLOSED = new Failure('cancelled', 'the gym was closed');

function checkCount(name: string, value: number | undefined, most = Number.MAX_SAFE_INTEGER): void {
  if (value === undefined || (Number.isInteger(value) && value >= 1 && value <= most)) return;
  const range = most === Number.MAX_SAFE_INTEGER ? 'of at least 1' : `from 1 to ${most}`;
  throw new UsageError(`${name} cannot be ${value}; give a whole number ${range}`);
}

/** A config's servers, for a program to call. `open` makes one. */
export class Gym {
  readonly #rows: RowPreparer;
  readonly #closing = sharedController();
  readonly #pending = new Pending();
  readonly #gatherers = new Map<string, Gatherer>();
  readonly #averages = new Map<string, number>();
  #starting: Promise<Started> | undefined;
  #source: Promise<TaskSource> | undefined;
  #closed: Promise<void> | undefined;

  /** @internal `noPolicy` says why the config has none, if a stand-in has its place. */
  constructor(
    private readonly graph: Graph,
    private readonly reload: Reload,
    private readonly noPolicy?: UsageError,
  ) {
    this.#rows = new RowPreparer(graph);
  }

  /** The names of the config's agents. */
  get agents(): string[] {
    return allAgents(this.graph).map(({ name }) => name);
  }

  /** @internal Starts the servers, unless they have been started. Gives their URLs, if they are served. */
  async start(options: Pick<RuntimeOptions, 'serve' | 'lazyModels'> = {}): Promise<Served> {
    if (options.serve) this.#demandPolicy([...this.graph.servers.keys()]);
    const { head, urls } = (await this.#start(options)).runtime;
    return { head, servers: urls };
  }

  /** Plays one episode, as `POST /episode` does. A failure is an episode that is not ok. */
  episode(row: Fields, options: CallOptions = {}): Promise<Episode> {
    return this.#call(options, async ({ runtime }, call) => {
      const agent = await this.#player(row, options);
      const gatherer = this.#gatherers.get(agent) ?? new Gatherer(runtime.agent(agent), runtime);
      this.#gatherers.set(agent, gatherer);
      return gatherer.episode(this.#prepared(agent, row), call);
    });
  }

  /** Plays `n` episodes of one task and gives their advantages, as `POST /group` does. */
  group(row: Fields, n: number, options: CallOptions & AdvantageOptions = {}): Promise<Group> {
    return this.#call(options, async ({ runtime }, call) => {
      checkCount("a group's size", n ?? 0, LARGEST_GROUP);
      const agent = await this.#player(row, options);
      const advantages = new Advantages(options, this.#averages);
      return runGroup(runtime.agent(agent), this.#prepared(agent, row), n, call, advantages);
    });
  }

  /** Scores an answer with no policy call. Several are one group, where the server scores whole groups. */
  score(row: Fields, answer: Answer, options?: CallOptions): Promise<Score>;
  score(row: Fields, answers: readonly Answer[], options?: CallOptions): Promise<Score[]>;
  score(row: Fields, given: Answer | readonly Answer[], options: CallOptions = {}): Promise<Score | Score[]> {
    return this.#call(options, async ({ runtime }, call) => {
      const scorer = scorerOf(this.graph, this.agents.length > 0 ? await this.#agentFor(row, options) : options.agent);
      this.#demandPolicy(scorer.needs);
      const scores = await scoreAnswers(runtime, scorer, copyOfRow(row), [given].flat(), call);
      return Array.isArray(given) ? scores : (scores[0] as Score);
    });
  }

  /** Gives each rollout as it ends, as its line in a run's output or in its failures. Leaving the loop stops the rest. */
  async *collect(rows?: Rows, options: CollectOptions = {}): AsyncGenerator<RolloutLine, void> {
    const graph = this.#graphFor(options);
    this.#demandPolicy(options.agent ? [options.agent] : this.agents);
    const { executor } = await this.#start();
    const scope = this.#scope(options.signal);
    try {
      yield* streamRollouts(graph, this.#rows, rows, executor, scope.signal, this.#pending);
    } finally {
      scope.end();
    }
  }

  /** Collects into a run's files, as `ng run --input` does. Without an input, it takes the config's own, or its mix. */
  async run(input?: string, options: CollectOptions & RunOptions = {}): Promise<RunResult> {
    const output = options.output ?? this.graph.settings.output_jsonl_fpath;
    if (options.mode === 'resume' && !output)
      throw new UsageError('--resume needs --output, to name the run to go on with');
    const former = options.mode === 'resume' && output ? await asItBegan(this.graph, output, this.reload) : this.graph;
    const gym = former === this.graph ? this : new Gym(former, this.reload, this.noPolicy);
    const scope = this.#scope(options.signal);
    const start = (use: readonly string[], alone: boolean): Promise<Started> => {
      gym.#demandPolicy(use);
      return gym.#start({ use }, alone);
    };
    try {
      const own = { ...options, output: output ?? undefined, signal: scope.signal };
      return await this.#pending.track(runToFiles(gym.#graphFor(options), gym.#rows, input, start, own));
    } finally {
      scope.end();
      if (gym !== this) await gym.close();
    }
  }

  /** Cancels the calls in flight, closes every session, and stops the servers. */
  close(): Promise<void> {
    this.#closed ??= (async () => {
      this.#closing.abort(CLOSED);
      await this.#pending.drain();
      await (await this.#starting?.catch(() => {}))?.runtime.close();
    })();
    return this.#closed;
  }

  /** `alone` is for the coordinator of a queue, which needs no workers of its own. */
  #start(options: RuntimeOptions = {}, alone = false): Promise<Started> {
    if (this.#closed) throw new UsageError('the gym is closed; open another');
    const graph = alone ? { ...this.graph, settings: { ...this.graph.settings, workers: 1 } } : this.graph;
    this.#starting ??= startExecutor(graph, { ...options, rows: this.#rows });
    return this.#starting;
  }

  #scope(signal: AbortSignal | undefined): Pick<Scope, 'signal' | 'end'> {
    const scope = new Scope(this.#closing.signal);
    const unwatch = signal && onAbort(signal, (reason) => scope.abort(reason));
    return { signal: scope.signal, end: () => [unwatch?.(), scope.end()] };
  }

  async #call<T>({ signal }: CallOptions, work: (started: Started, call: Call) => Promise<T>): Promise<T> {
    const starting = this.#start();
    const scope = this.#scope(signal);
    const call = { id: randomUUID(), signal: scope.signal, usage: {} };
    return this.#pending.track(starting.then((started) => work(started, call))).finally(scope.end);
  }

  /** The config with one call's options laid over it. */
  #graphFor({ agent, repeats, concurrency, limit }: CollectOptions): Graph {
    for (const [name, value] of Object.entries({ repeats, concurrency, limit })) checkCount(name, value);
    const given = { agent_name: agent, num_repeats: repeats, num_samples_in_parallel: concurrency, limit };
    const own: Partial<Settings> = JSON.parse(JSON.stringify(given));
    return { ...this.graph, settings: { ...this.graph.settings, ...own } };
  }

  async #agentFor(row: Fields, options: CallOptions): Promise<string> {
    const [only, ...others] = this.agents;
    if (only && others.length === 0 && !options.agent) return only;
    this.#source ??= TaskSource.open(this.graph, this.#rows, inputOfRows([]));
    const source = await this.#source;
    if (!options.agent) return source.agentFor(Object(row));
    if (this.agents.includes(options.agent)) return options.agent;
    throw new UsageError(`there is no agent "${options.agent}"; ${suggest(options.agent, this.agents)}`);
  }

  async #player(row: Fields, options: CallOptions): Promise<string> {
    const agent = await this.#agentFor(row, options);
    this.#demandPolicy([agent]);
    return agent;
  }

  /** A row that cannot be scored goes on as it is, to fail as an episode. */
  #prepared(agent: string, given: Fields): Row {
    const row = copyOfRow(given);
    try {
      return this.#rows.prepare(agent, row);
    } catch {
      return row as Row;
    }
  }

  #demandPolicy(servers: readonly string[]): void {
    if (this.noPolicy && reachableFrom(this.graph, servers).some(({ name }) => name === 'policy_model'))
      throw this.noPolicy;
  }
}

export interface Served {
  /** The head server's URL. */
  readonly head: string | undefined;
  /** By name. */
  readonly servers: Readonly<Record<string, string>>;
}
