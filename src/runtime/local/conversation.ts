import { randomUUID } from 'node:crypto';
import { type EpisodeError, episodeError, type Trace } from '../../contract/episode.ts';
import { Failure } from '../../contract/failure.ts';
import { addUsage, inputItems } from '../../contract/items.ts';
import type { Call, Log, ModelLink } from '../../contract/links.ts';
import { checkVerdict } from '../../contract/rollout.ts';
import { type Conversation, reachedCap, type SeatConfig } from '../../contract/seats.ts';
import { historyOf, type Turn, type TurnGroup } from '../../contract/turns.ts';
import type { Fields, Item, ModelResponse, ResponseParams, Usage, Verdict } from '../../contract/wire.ts';
import { Scope } from '../../support/abort.ts';
import { TokenRun } from '../../support/token-run.ts';

export interface SeatInPlay {
  readonly name: string;
  readonly config: SeatConfig;
  readonly model: ModelLink;
  readonly call: Call;
  readonly log: Log;
  /** Fails the whole episode, which cancels the other seats' calls. */
  fail(failure: Failure): void;
}

/** Stop conditions that leave the Response incomplete, under NeMo Gym's `ng_termination_reason`. */
const INCOMPLETE = new Set(['context_overflow', 'incomplete_reasoning', 'empty_output']);

export class LocalConversation implements Conversation {
  turns = 0;
  stopCondition: string | null = null;
  /** The whole answer, once the agent has said that only its scoring is left. */
  finished: ModelResponse | undefined;
  readonly #params: ResponseParams;
  readonly #items: Item[] = [];
  readonly #errors: EpisodeError[] = [];
  readonly #turns: Turn[] = [];
  readonly #groups: TurnGroup[] = [];
  readonly #began = performance.now();
  /** The seat's call, with the last prefill that was asked for. */
  #call: Call;
  #last: ModelResponse | undefined;
  #ids: TokenRun | undefined;
  #lastStart = 0;
  #info: Fields | undefined;
  #role: Trace['agent'] | undefined;
  #usage: Usage | null = null;
  #verdict: Verdict | undefined;
  /** The first turn whose prompt ids do not extend the turn before. It is flagged, never patched. */
  #brokenAt: number | undefined;

  constructor(
    private readonly seat: SeatInPlay,
    prompt: ResponseParams | string,
  ) {
    const params: ResponseParams = typeof prompt === 'string' ? { input: [{ role: 'user', content: prompt }] } : prompt;
    this.#call = seat.call;
    this.#params = seat.config.sampling ? { ...params, ...seat.config.sampling } : params;
  }

  get response(): ModelResponse {
    if (!this.#last) throw new Failure('empty_trajectory', `a trace of ${this.seat.name} has no model reply`);
    const response = { ...this.#last, output: [...this.#items], usage: this.#usage };
    if (this.#brokenAt) response.metadata = { ...response.metadata, ng_token_prefix_broken: `turn ${this.#brokenAt}` };
    if (this.stopCondition && INCOMPLETE.has(this.stopCondition)) {
      response.status = 'incomplete';
      response.metadata = { ...response.metadata, ng_termination_reason: this.stopCondition };
    }
    return response;
  }

  async reply(): Promise<ModelResponse | undefined> {
    const [turn] = await this.sample(1);
    if (turn) this.accept(turn);
    return turn;
  }

  async sample(count: number, prefill?: string): Promise<ModelResponse[]> {
    this.stopCondition ??= reachedCap(this.seat.config, this.turns, this.#usage);
    if (this.stopCondition) return [];
    const { model, call } = this.seat;
    const scope = this.#timeLeft();
    try {
      const input = this.#items.length > 0 && inputItems(this.#params).concat(historyOf(this.#items, this.#turns));
      const params = input ? { ...this.#params, input } : this.#params;
      if (this.#call.prefill !== prefill) this.#call = Object.assign({}, call, { prefill });
      const own = scope ? { ...this.#call, signal: scope.signal } : this.#call;
      const ask = (): Promise<ModelResponse> => model.respond(params, own);
      const replies = count === 1 ? [await ask()] : await Promise.all(Array.from({ length: count }, ask));
      if (replies.some((reply) => reply.incomplete_details?.reason === 'content_filter')) {
        throw new Failure('content_filter', `the content filter of ${model.name} blocked the reply`);
      }
      return replies;
    } catch (error) {
      const failure = Failure.from(error, 'agent_run_error');
      // Earlier turns are kept and scored. A prompt that is too long from the start is no fault of the policy.
      if (failure.kind === 'context_overflow' && this.turns > 0) {
        this.stop('context_overflow');
        return [];
      }
      this.#errors.push(episodeError(failure));
      this.seat.fail(failure);
      throw failure;
    } finally {
      scope?.end();
    }
  }

  accept(given: ModelResponse): void {
    const hasIds = given.output.at(-1)?.prompt_token_ids !== undefined;
    const hadIds = this.#ids !== undefined;
    if (hasIds) this.#ids ??= new TokenRun();
    const { held: reply = given, isWhole } = this.#ids?.hold(given) ?? {};
    const rewritten = this.#turns.at(-1)?.history !== undefined;
    this.turns++;
    if (hasIds && hadIds && (rewritten || !isWhole)) {
      this.#brokenAt ??= this.turns;
      const warning = `${this.seat.model.name} gave prompt ids that do not extend the turn before; see token_prefix_broken`;
      if (!rewritten) this.seat.log.warnOnce(warning);
    }
    this.#last = reply;
    this.#lastStart = this.#items.length;
    this.#usage = addUsage(this.#usage, reply.usage);
    this.#items.push(...reply.output);
  }

  record({ reward, action, info, history }: Omit<Turn, 'start' | 'end'>, group?: Omit<TurnGroup, 'turn'>): void {
    if (!this.#last) throw new Failure('agent_run_error', `${this.seat.name} has no reply to record`);
    const [start, end] = [this.#lastStart, this.#lastStart + this.#last.output.length];
    if (group) this.#groups.push({ turn: this.#turns.length, ...group });
    this.#turns.push(history ? { reward, action, info, start, end, history } : { reward, action, info, start, end });
  }

  annotate(info: Fields): void {
    this.#info = { ...this.#info, ...info };
  }

  add(...items: readonly (Item | string)[]): void {
    for (const item of items) {
      this.#items.push(typeof item === 'string' ? { type: 'message', role: 'user', content: item } : item);
    }
  }

  recast(name: string, trainable = true): void {
    this.#role = { name, trainable };
  }

  stop(condition: string): void {
    this.stopCondition ??= condition;
  }

  finish(): ModelResponse {
    this.finished = this.response;
    return this.finished;
  }

  score(verdict: Verdict | number): void {
    const given = typeof verdict === 'number' ? { reward: verdict } : verdict;
    // A reward that is no number is reported when the episode is sealed, on its own trace.
    this.#verdict = Number.isFinite(given?.reward) ? checkVerdict(this.seat.name, given) : given;
  }

  /** The trace as it stands. Sealing the episode decides whether it is ok. */
  draft(episodeId: string): Trace {
    const { reward = null, ...result } = this.#verdict ?? {};
    return {
      id: randomUUID(),
      ok: false,
      errors: this.#errors,
      reward,
      agent: this.#role ?? { name: this.seat.name, trainable: this.seat.config.trainable },
      info: { ...this.#info, episode_id: episodeId },
      num_turns: this.turns,
      stop_condition: this.stopCondition,
      responses_create_params: this.#params,
      response: this.#last ? this.response : null,
      result: this.#brokenAt ? { ...result, token_prefix_broken: true } : result,
      ...(this.#turns.length > 0 && { turns: this.#turns }),
      ...(this.#groups.length > 0 && { groups: this.#groups }),
    };
  }

  #timeLeft(): Scope | undefined {
    const { name, config, call } = this.seat;
    if (!config.timeout_s) return undefined;
    const failure = (): Failure => new Failure('agent_timeout', `${name} passed its timeout_s of ${config.timeout_s}`);
    return new Scope(call.signal, { ms: config.timeout_s * 1000 - (performance.now() - this.#began), failure });
  }
}
