/** `ng atropos serve`: feeds scored groups to a trainer, through the trajectory API. */

import { Failure, messageOf, UsageError } from '../../contract/failure.ts';
import type { Fields } from '../../contract/wire.ts';
import { Scope, sleep } from '../../support/abort.ts';
import { log } from '../../support/log.ts';
import { ApiError, type Registration, type Status, TrajectoryApi } from './api.ts';
import { loadCheckpoint, saveCheckpoint } from './checkpoints.ts';
import { Collector } from './collector.ts';
import { checkBatchSize, type Environment, generationLimit, shownSettings } from './environment.ts';
import { evaluate } from './evaluate.ts';
import type { ScoredGroup } from './groups.ts';

const POLL_MS = 100;
const RETRY_MS = 1000;
const POST_TRIES = 3;
const LONGEST_REST_MS = 10_000;
const CANCELLED = new Failure('cancelled', 'the trainer has no room for this group');

/** Whether going from one step to another reaches a multiple of the interval. */
const crosses = (from: number, to: number, interval: number): boolean =>
  interval > 0 && Math.floor(to / interval) > Math.floor(from / interval);

class Server {
  readonly #api: TrajectoryApi;
  readonly collector: Collector;
  readonly #running = new Map<Scope, Promise<void>>();
  readonly #outbox: { readonly group: ScoredGroup; tries: number }[] = [];
  #registration: Registration | undefined;
  #prefix: string | undefined;
  #batchSize = -1;
  step = 0;
  #evaluation: Promise<void> | undefined;
  #fatal: unknown;
  /** After failures, no task starts before this time. */
  #restUntil = 0;
  #state = '';

  constructor(
    private readonly environment: Environment,
    private readonly emit: (event: Fields) => void,
  ) {
    const { env, samples } = environment;
    this.#api = new TrajectoryApi(env.rollout_server_url);
    this.collector = new Collector(environment, {
      distinct: env.ensure_scores_are_not_same ?? true,
      withMessages: env.include_messages ?? false,
      needsLogprobs: !samples.tokenizer,
    });
  }

  async run(): Promise<void> {
    const { signal } = this.environment;
    try {
      while (!signal.aborted) {
        if (this.#fatal) throw this.#fatal;
        const status = await this.#status();
        if (status && (await this.#turn(status))) break;
        await sleep(status ? POLL_MS : RETRY_MS, signal).catch(() => {});
      }
    } finally {
      await this.#cancel();
      const env_id = this.#registration?.env_id;
      const leaving = AbortSignal.timeout(2000);
      if (env_id !== undefined) await this.#api.call('POST', '/disconnect-env', { env_id }, leaving).catch(() => {});
    }
    await this.#evaluation;
    if (this.#prefix) await this.collector.report(this.step, this.#prefix);
  }

  #say(state: string, message: string): void {
    if (state === this.#state) return;
    this.#state = state;
    log.info(message);
    this.emit({ event: state, step: this.step });
  }

  /** The queue's state; undefined while there is no trainer. Only after this has succeeded may anything be posted. */
  async #status(): Promise<Status | undefined> {
    const { env, signal } = this.environment;
    const known = this.#registration;
    try {
      this.#registration ??= await this.#register();
      const body = this.#registration && { env_id: this.#registration.env_id };
      if (body) return await this.#api.call<Status>('GET', '/status-env', body, signal);
      this.#say('waiting', `Waiting for a trainer to start at ${env.rollout_server_url}.`);
    } catch (error) {
      if (error instanceof UsageError) throw error;
      if (signal.aborted) return undefined;
      // The API divides by the sum of the weights.
      if (error instanceof ApiError && !known && this.#registration && env.inference_weight <= 0) {
        throw new UsageError('no connected environment has a positive weight; raise --env.inference_weight');
      }
      // The API keeps everything in memory: once it has been down, or has forgotten us, our id may be another's.
      if (error instanceof ApiError ? error.status <= 500 : (error as Fields).code === 'ECONNREFUSED') {
        this.#registration = undefined;
        this.#outbox.length = 0;
        await this.#cancel();
      }
      this.#say('unreachable', `Waiting for the trajectory API at ${env.rollout_server_url} (${messageOf(error)}).`);
    }
    return undefined;
  }

  async #register(): Promise<Registration | undefined> {
    const { env, name, groupSize, signal, tasks, trackers, samples } = this.environment;
    const get = <T>(route: string): Promise<T> => this.#api.call<T>('GET', route, undefined, signal);
    const info = await get<{ batch_size: number; max_token_len: number }>('/info');
    if (info.batch_size === -1 && info.max_token_len === -1) return undefined;
    checkBatchSize(info.batch_size, groupSize, "the trainer's batch_size");
    const run = await get<{ group: string | null; project: string | null }>('/wandb_info');
    const request = {
      max_token_length: generationLimit(this.environment),
      desired_name: env.wandb_name ?? name,
      weight: env.inference_weight,
      group_size: groupSize,
      min_batch_allocation: env.min_batch_allocation,
    };
    const registration = await this.#api.call<Registration>('POST', '/register-env', request, signal);
    if (registration.status !== 'success') return undefined;
    const { env_id, wandb_name, starting_step } = registration;
    this.#batchSize = info.batch_size > 0 ? info.batch_size : env.batch_size;
    this.collector.maxTokens = info.max_token_len;
    this.step = starting_step;
    const taken = loadCheckpoint(registration);
    if (taken !== undefined) await tasks.seek(taken);
    if (!this.#prefix) {
      const config = shownSettings(this.environment);
      await trackers.start({ name: wandb_name, project: run.project || 'atropos', group: run.group, config });
      if (samples.tokenizer) log.info("A group tokenised here has no logprobs, which Atropos's example trainer needs.");
    }
    this.#prefix = `${wandb_name}_`;
    log.info(`Registered as ${wandb_name} at step ${starting_step}, with groups of ${groupSize}.`);
    this.emit({ event: 'registered', env_id, wandb_name, step: starting_step });
    return registration;
  }

  /** One pass of the loop. True once the trainer has all the steps that were asked for. */
  async #turn(status: Status): Promise<boolean> {
    const began = performance.now();
    const { env, groupSize, workers } = this.environment;
    const { stats } = this.collector;
    await this.#advance(status.current_step);
    const queued = this.#batchSize > 0 ? Math.floor((status.queue_size * groupSize) / this.#batchSize) : 0;
    if (status.current_step + queued > env.total_steps) return true;

    const allowed = (env.max_batches_offpolicy * this.#batchSize) / groupSize;
    const ownShare = Math.ceil(allowed * (env.min_batch_allocation ?? 0)) - (status.self_queue_size ?? 0);
    const limited = env.max_batches_offpolicy > 0 && this.#batchSize > 0;
    let room = limited ? Math.max(allowed - status.queue_size, ownShare) : Number.POSITIVE_INFINITY;
    if (room <= 0) {
      this.#say('paused', 'Paused until the trainer takes a batch.');
      await this.#cancel();
      return false;
    }
    this.#say('collecting', 'Collecting.');
    room -= (await this.#post(room)) + this.#outbox.length;

    const share = { STOP_TRAIN: 0, LIMIT_TRAIN: env.eval_limit_ratio, NONE: 1 }[env.eval_handling];
    const most = this.#evaluation ? Math.floor(workers * share) : workers;
    const wanted = Date.now() < this.#restUntil ? 0 : Math.min(most, Math.ceil(room / this.collector.groupsPerTask));
    const added = Math.max(0, wanted - this.#running.size);
    for (let started = 0; started < added; started++) await this.#start();
    if (added > 0) stats.observe('workers_added_per_attempt', added);
    stats.observe('mainloop_timings', (performance.now() - began) / 1000);
    return false;
  }

  /** Does what is due as the trainer's step moves on: a report, a checkpoint, an evaluation. */
  async #advance(step: number): Promise<void> {
    const { env, tasks, evalTasks, trackers } = this.environment;
    const [from, registration] = [this.step, this.#registration as Registration];
    if (step === from) return;
    this.step = step;
    if (this.collector.stats.totals.sent >= env.min_items_sent_before_logging) {
      await this.collector.report(step, this.#prefix as string);
    }
    const interval = registration.checkpoint_interval;
    if (registration.checkpoint_dir && crosses(from, step, interval)) {
      saveCheckpoint(registration, step - (step % interval), tasks.taken);
    }
    if (!evalTasks || this.#evaluation || !crosses(from, step, env.steps_per_eval)) return;
    if (env.eval_handling === 'STOP_TRAIN') await this.#cancel();
    this.#evaluation = evaluate(this.environment, evalTasks, step)
      .then(({ entry }) => {
        if (this.environment.signal.aborted) return;
        trackers.log(entry);
        this.emit({ event: 'evaluated', step, metrics: entry.metrics });
      })
      .catch((error) => log.warn(`the evaluation at step ${step} failed: ${messageOf(error)}`))
      .finally(() => {
        this.#evaluation = undefined;
      });
  }

  /** Posts as many groups as there is room for, and gives how many. After an error the next pass tries again. */
  async #post(room: number): Promise<number> {
    const { stats } = this.collector;
    const env_id = this.#registration?.env_id;
    let sent = 0;
    for (let next = this.#outbox[0]; next && sent < room; next = this.#outbox[0]) {
      try {
        await this.#api.call('POST', '/scored_data', { ...next.group, env_id }, this.environment.signal);
        stats.totals.sent++;
        sent++;
      } catch (error) {
        const refused = error instanceof ApiError && error.status < 500;
        if (!refused && ++next.tries < POST_TRIES) break;
        log.warn(`a group was lost, since the trajectory API did not take it: ${messageOf(error)}`);
        stats.dropped('not_taken');
      }
      this.#outbox.shift();
    }
    return sent;
  }

  async #start(): Promise<void> {
    const { tasks, signal } = this.environment;
    const [task, scope] = [await tasks.next(), new Scope(signal)];
    const work = this.collector
      .collect(task, scope.signal)
      .then((groups) => {
        if (scope.signal.aborted) tasks.requeue(task);
        else this.#outbox.push(...groups.map((group) => ({ group, tries: 0 })));
      })
      .catch((error: Failure) => {
        // A trainer restarts its engine to load new weights, so an endpoint that is away is waited for.
        if (error.kind?.startsWith('transport_')) log.warnOnce(`waiting for the policy: ${error.message}`);
        else this.#fatal ??= error;
      })
      .finally(() => {
        const failures = this.collector.failedInARow;
        this.#restUntil = failures > 1 ? Date.now() + Math.min(LONGEST_REST_MS, failures * POLL_MS) : 0;
        this.#running.delete(scope);
        scope.end();
      });
    this.#running.set(scope, work);
  }

  /** Stops the work in flight. Its tasks come first when there is room again. */
  async #cancel(): Promise<void> {
    for (const scope of this.#running.keys()) scope.abort(CANCELLED);
    await Promise.all(this.#running.values());
  }
}

/** Serves until `total_steps` are done or the signal aborts. Gives the run's counts. */
export async function serve(environment: Environment, emit: (event: Fields) => void): Promise<Fields> {
  const server = new Server(environment, emit);
  await server.run();
  const { totals, failures } = server.collector.stats;
  return { step: server.step, ...totals, failures: Object.fromEntries(failures) };
}
