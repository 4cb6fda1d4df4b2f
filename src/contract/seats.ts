import { type TSchemaOptions, Type } from 'typebox';
import { AnyObject, ModelRef, Nullable, type Ref } from './refs.ts';
import type { Turn, TurnGroup } from './turns.ts';
import type { Fields, Item, ModelResponse, ResponseParams, Usage, Verdict } from './wire.ts';

/** One role in an episode: who plays it, how it samples, whether it trains, and its caps. */
export interface SeatConfig {
  readonly model_server: Ref<'responses_api_models'>;
  readonly trainable: boolean;
  /** Responses API fields, laid over each request. */
  readonly sampling?: Fields | null;
  /** Seconds for one whole trace. Passing it is a failure, whereas reaching a cap below only ends the trace. */
  readonly timeout_s?: number | null;
  readonly max_turns?: number | null;
  readonly max_input_tokens?: number | null;
  readonly max_output_tokens?: number | null;
  readonly max_total_tokens?: number | null;
}

/**
 * The schema of a config key that describes a seat.
 * @example config: Type.Object({ proposer: Seat(), solver: Seat() })
 */
export function Seat(options?: TSchemaOptions & { readonly trainable?: boolean }): Type.TUnsafe<SeatConfig> {
  const { trainable = true, ...rest } = options ?? {};
  const cap = (description: string): Type.TSchema => Nullable(Type.Integer({ minimum: 1, description }));
  const keys = {
    model_server: ModelRef(),
    trainable: Type.Boolean({ default: trainable }),
    sampling: Nullable(AnyObject({ description: 'Responses API fields, laid over each request' })),
    timeout_s: Nullable(Type.Number({ exclusiveMinimum: 0, description: 'Seconds for one whole trace' })),
    max_turns: cap('Model replies in one trace'),
    max_input_tokens: cap('Input tokens, summed over the turns of one trace'),
    max_output_tokens: cap('Output tokens, summed over the turns of one trace'),
    max_total_tokens: cap('Input and output tokens together'),
  };
  return Type.Unsafe<SeatConfig>(Type.Object(keys, { additionalProperties: false, ...rest }));
}

/** The cap that so many turns and tokens have reached. Caps are checked before a turn, so the one that crosses completes. */
export function reachedCap(seat: SeatConfig, turns: number, usage: Usage | null): string | null {
  const { max_turns, max_input_tokens, max_output_tokens, max_total_tokens } = seat;
  if (max_turns && turns >= max_turns) return 'max_turns';
  if (!usage) return null;
  if (max_input_tokens && usage.input_tokens >= max_input_tokens) return 'max_input_tokens';
  if (max_output_tokens && usage.output_tokens >= max_output_tokens) return 'max_output_tokens';
  return max_total_tokens && usage.total_tokens >= max_total_tokens ? 'max_total_tokens' : null;
}

/** A trace in the making: one seat's conversation with its model. */
export interface Conversation {
  /** The model's replies so far. */
  readonly turns: number;
  /** Why it ended early, once it has. */
  readonly stopCondition: string | null;
  /** Everything after the prompt as one Response, with summed usage. Throws before the first reply. */
  readonly response: ModelResponse;
  /** Asks the model for its next turn, and appends it. Undefined once a cap is reached or the context is full. */
  reply(): Promise<ModelResponse | undefined>;
  /** Asks for several candidates for the next turn at once, and appends none. Empty where `reply` gives undefined. */
  sample(count: number, prefill?: string): Promise<ModelResponse[]>;
  /** Appends one of `sample`'s candidates as the next turn. Only its tokens count toward the caps. */
  accept(reply: ModelResponse): void;
  /** Records what came of the last reply, and the candidates that it was chosen from. */
  record(turn: Omit<Turn, 'start' | 'end'>, group?: Omit<TurnGroup, 'turn'>): void;
  /** Adds fields to the trace's `info`. */
  annotate(info: Fields): void;
  /** Appends what the model sees next: tool results, or a user's message as plain text. */
  add(...items: readonly (Item | string)[]): void;
  /** Gives the trace another role than its seat's, for an outside loop whose roles are known only afterwards. */
  recast(name: string, trainable?: boolean): void;
  /** Ends it early, for a reason that the trace records. */
  stop(condition: string): void;
  /** Gives `response`, and marks it as whole: if the episode fails from here on, the answer is kept for `rescore`. */
  finish(): ModelResponse;
  /** Gives the trace its reward. Each trainable trace needs one. */
  score(verdict: Verdict | number): void;
}

export interface SeatHandle {
  /** Starts a new trace for this seat, from a request or from one user message. */
  start(prompt: ResponseParams | string): Conversation;
}
