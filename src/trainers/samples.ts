/** Episodes as training samples, for every trainer. */
import type { Episode, Trace } from '../contract/episode.ts';
import { Failure } from '../contract/failure.ts';
import type { TurnGroup } from '../contract/turns.ts';
import type { ChatMessage, Fields, ResponseParams } from '../contract/wire.ts';
import { present } from '../models/dialects/fields.ts';
import { trainableTraces } from '../rewards/advantages.ts';
import { extendsTurn } from '../support/token-run.ts';
import { alternativesOf, type Reply, repliesOf } from './replies.ts';
import { retokenize } from './retokenize.ts';
import type { ChatTokenizer } from './tokenizer.ts';

/** The tokens of one reply: `tokens.slice(start, end)`. Nothing outside a span is trained. */
export interface Span {
  readonly start: number;
  readonly end: number;
  /** The reply's index in `messages`. */
  readonly message: number;
  readonly truncated: boolean;
  /** The engine's own, one a token. Absent when the text was tokenised here. */
  readonly logprobs?: readonly number[];
}

/** A conversation that ends at a reply of the policy. */
export interface Sequence {
  readonly tokens: readonly number[];
  readonly spans: readonly Span[];
  readonly messages: readonly ChatMessage[];
}

export interface Sample extends Sequence {
  readonly trace: Trace;
  readonly reward: number;
  /** For one of a turn's scored alternatives: its group. */
  readonly group?: TurnGroup;
}

export interface SampleOptions {
  /** For replies without ids. Without it, such a reply throws `token_ids_missing`. */
  readonly tokenizer?: ChatTokenizer;
  /** The `chat_template_kwargs` of the policy's config. */
  readonly templateKwargs?: Fields | null;
}

/** A value for each token: `trained` within the replies, and `filler` elsewhere. */
export function perToken<T>({ tokens, spans }: Sequence, filler: T, trained: (at: number, span: Span) => T): T[] {
  const values = new Array<T>(tokens.length).fill(filler);
  for (const span of spans) for (let at = span.start; at < span.end; at++) values[at] = trained(at, span);
  return values;
}

/** The sampled logprob of each trained token, with `filler` elsewhere. Undefined unless the engine gave them. */
export function logprobsOf(sequence: Sequence, filler: number): number[] | undefined {
  if (!sequence.spans.every(({ logprobs }) => logprobs)) return undefined;
  return perToken(sequence, filler, (at, { start, logprobs }) => logprobs?.[at - start] as number);
}

/** The number of trained tokens. */
export const trainedLength = ({ spans }: Sequence): number =>
  spans.reduce((total, { start, end }) => total + end - start, 0);

type Ids = NonNullable<Reply['ids']>;

function spanOf({ prompt, truncated, ids }: Reply): Span {
  const { prompt_token_ids, generation_token_ids, generation_log_probs: logprobs } = ids as Ids;
  const start = prompt_token_ids.length;
  return { start, end: start + generation_token_ids.length, message: prompt.length, truncated, logprobs };
}

/** A sequence that ends at the last of some replies, and trains them all. */
function fromIds(replies: readonly Reply[]): Sequence {
  const { prompt, message, ids } = replies.at(-1) as Reply;
  const { prompt_token_ids, generation_token_ids } = ids as Ids;
  return {
    tokens: prompt_token_ids.concat(generation_token_ids),
    spans: replies.map(spanOf),
    messages: [...prompt, message],
  };
}

function isChained(replies: readonly Reply[]): boolean {
  return replies.slice(1).every(({ ids }, at) => {
    const { prompt_token_ids, generation_token_ids } = (replies[at] as Reply).ids as Ids;
    return extendsTurn((ids as Ids).prompt_token_ids, prompt_token_ids, generation_token_ids);
  });
}

export function templateVariables({ tools, metadata }: ResponseParams, { templateKwargs }: SampleOptions): Fields {
  const specs = tools?.map(({ type, name, description, parameters }) => {
    return { type, function: present({ name, description, parameters }) };
  });
  const own = metadata?.chat_template_kwargs;
  return { ...templateKwargs, ...(own && JSON.parse(own)), ...(specs?.length && { tools: specs }) };
}

function sequencesFor(trace: Trace, replies: readonly Reply[], options: SampleOptions): Sequence[] {
  if (replies.length === 0) throw new Failure('empty_trajectory', `a trace of ${trace.agent.name} has no reply`);
  if (replies.every(({ ids }) => ids)) {
    const whole = !trace.result.token_prefix_broken && isChained(replies);
    return whole ? [fromIds(replies)] : replies.map((reply) => fromIds([reply]));
  }
  if (!options.tokenizer) {
    throw new Failure('token_ids_missing', `the model of ${trace.agent.name} gave no token ids`, { fatal: true });
  }
  return retokenize(options.tokenizer, replies, templateVariables(trace.responses_create_params, options));
}

/** A trace as one sequence; or as one a turn, if a prompt did not extend the turn before. Ids are never patched. */
export const sequencesOf = (trace: Trace, options: SampleOptions): Sequence[] =>
  sequencesFor(trace, repliesOf(trace), options);

/**
 * A sequence for each alternative of one turn, within the trace's `max_trajectory_tokens`. The oldest messages after
 * the first go, an observation and a reply at a time, and the last observation stays. What is trimmed is tokenised
 * again and has no logprobs. Undefined if the turn cannot be made to fit.
 */
function turnSequences(trace: Trace, group: TurnGroup, options: SampleOptions): Sequence[] | undefined {
  const limit = Number(trace.info.max_trajectory_tokens ?? Number.POSITIVE_INFINITY);
  let replies = alternativesOf(trace, group);
  for (;;) {
    const sequences = replies.flatMap((reply) => sequencesFor(trace, [reply], options));
    if (sequences.every(({ tokens }) => tokens.length <= limit)) return sequences;
    const whole = (replies[0] as Reply).prompt;
    if (!options.tokenizer || whole.length <= 2) return undefined;
    const prompt = whole.toSpliced(1, Math.min(2, whole.length - 2));
    replies = replies.map(({ message, truncated }) => ({ prompt, message, truncated }));
  }
}

function turnSamples(trace: Trace, group: TurnGroup, options: SampleOptions): Sample[] {
  const scores = group.alternatives.map(({ score }) => score);
  const sequences = turnSequences(trace, group, options) ?? [];
  return sequences.map((sequence, index) => ({ ...sequence, trace, group, reward: scores[index] as number }));
}

/**
 * The samples in the episodes of one task. Failed episodes and frozen seats give none. A trace with a scored group for
 * each turn gives those in its own place.
 */
export function samplesOf(episodes: readonly Episode[], options: SampleOptions = {}): Sample[] {
  return trainableTraces(episodes).flatMap((trace) => {
    if (trace.groups) return trace.groups.flatMap((group) => turnSamples(trace, group, options));
    return sequencesOf(trace, options).map((sequence) => ({ ...sequence, trace, reward: trace.reward }));
  });
}
