import { createHash, randomInt } from 'node:crypto';
import { type Call, Failure, type Log, type ModelResponse, messageOf, type ResponseParams } from 'ng-gym';
import type { Config } from './config.ts';
import { type Engine, loadEngine } from './engine.ts';
import { importEngine } from './install.ts';
import { Prompter } from './prompt.ts';
import { SlotQueue } from './queue.ts';
import { makeReply, type Plan, planReply } from './reply.ts';
import type { Slot } from './slot.ts';
import { turnsOf } from './turns.ts';
import { ggufPath } from './weights.ts';

/** No token is this long, so a text of more characters a token cannot fit, and is not worth tokenizing. */
const MOST_CHARACTERS_A_TOKEN = 128;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Answers requests with one engine: queues them, times them out and tries them again. */
export class EmbeddedModel {
  private readonly engine: Engine;
  private readonly config: Config;
  private readonly prompter: Prompter;
  private readonly queue: SlotQueue<Slot>;
  private readonly running = new Map<AbortController, Promise<unknown>>();
  private closed = false;

  constructor(
    engine: Engine,
    config: Config,
    private readonly log?: Log,
  ) {
    this.engine = engine;
    this.config = config;
    this.prompter = new Prompter(engine.vocabulary);
    this.queue = new SlotQueue(engine.slots, config.requests_per_minute ? 60_000 / config.requests_per_minute : 0);
  }

  async respond(params: ResponseParams, call: Call): Promise<ModelResponse> {
    const stop = new AbortController();
    const cancel = (): void => {
      const { reason } = call.signal;
      stop.abort(reason instanceof Failure ? reason : new Failure('cancelled', 'the call was cancelled'));
    };
    if (call.signal.aborted || this.closed) cancel();
    stop.signal.throwIfAborted();
    const reply = this.retrying(this.plan(params, call), this.seeds(params, call), stop.signal);
    call.signal.addEventListener('abort', cancel, { once: true });
    this.running.set(stop, reply);
    try {
      return await reply;
    } finally {
      call.signal.removeEventListener('abort', cancel);
      this.running.delete(stop);
    }
  }

  /** Cancels every call, and frees the engine once it is idle. */
  async close(): Promise<void> {
    this.closed = true;
    for (const stop of this.running.keys()) stop.abort(new Failure('cancelled', 'the embedded model was stopped'));
    await Promise.allSettled(this.running.values());
    await this.engine.close();
  }

  private plan(params: ResponseParams, call: Call): Plan {
    const { contextSize } = this.engine;
    if (params.metadata?.extra_body) {
      this.log?.warnOnce(
        "the embedded model takes no extra body, so a request's stop, top_k and the like are left out",
      );
    }
    const turns = turnsOf(params);
    const characters = turns.reduce((sum, { content }) => sum + content.length, 0);
    if (characters > contextSize * MOST_CHARACTERS_A_TOKEN) {
      const message = `the prompt has ${characters} characters, far past the embedded model's maximum context length of ${contextSize} tokens; shorten it`;
      throw new Failure('context_overflow', message, { status: 400 });
    }
    return planReply(params, this.prompter.encode(turns), call.labels ?? [], this.config, contextSize);
  }

  /** A fixed seed is mixed with the rollout's place and the turn, so that the repeats of a task still differ. */
  private seeds(params: ResponseParams, call: Call): (plan: Plan) => number {
    const fixed = (params as { seed?: number | null }).seed ?? this.config.seed;
    if (typeof fixed !== 'number') return () => randomInt(2 ** 31);
    const place = `${fixed} ${call.taskIndex} ${call.rolloutIndex}`;
    return ({ prompt }) => createHash('sha256').update(`${place} ${prompt.length}`).digest().readUInt32LE() >>> 1;
  }

  private async retrying(plan: Plan, seedFor: (plan: Plan) => number, signal: AbortSignal): Promise<ModelResponse> {
    const saving = (slot: Slot): number => slot.sharedPrefix(plan.prompt);
    for (let retries = 0; ; retries++) {
      try {
        return await this.queue.run((slot) => this.attempt(slot, plan, seedFor(plan), signal), signal, saving);
      } catch (error) {
        signal.throwIfAborted();
        if (retries < this.config.max_retries) continue;
        if (error instanceof Failure) throw error;
        throw new Failure('provider_unavailable', `the embedded model failed: ${messageOf(error)}`, { cause: error });
      }
    }
  }

  private async attempt(slot: Slot, plan: Plan, seed: number, signal: AbortSignal): Promise<ModelResponse> {
    const { model, timeout_s } = this.config;
    const late = new AbortController();
    const message = `the embedded model gave no reply within ${timeout_s} s; raise timeout_s, or lower max_output_tokens`;
    const timer = setTimeout(
      () => late.abort(new Failure('transport_timeout', message)),
      Math.min(timeout_s * 1000, LONGEST_TIMER_MS),
    );
    try {
      return await makeReply(slot, this.engine.vocabulary, model, plan, seed, AbortSignal.any([signal, late.signal]));
    } finally {
      clearTimeout(timer);
    }
  }
}

/** Installs the engine and fetches the model if need be, and loads it. */
export async function startModel(
  config: Config,
  log: Log,
  resolvePath: (path: string) => string,
): Promise<EmbeddedModel> {
  const path = await ggufPath(config.model, log, resolvePath);
  return new EmbeddedModel(await loadEngine(await importEngine(log), path, config, log), config, log);
}
