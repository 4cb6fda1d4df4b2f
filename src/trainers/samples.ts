/** Episodes as training samples, for every trainer. */
import type { Episode, Trace } from '../contract/episode.ts';
import { Failure } from '../contract/failure.ts';
import type { TurnGroup } from '../contract/turns.ts';
import type { ChatMessage, Fields, ResponseParams } from '../contract/wire.ts';
import { present } from '../models/dialects/fields.ts';
import { trainableTraces } from '../rewards/advantages.ts';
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

function fromIds({ prompt, message, truncated, ids }: Reply): Sequence {
  const { prompt_token_ids, generation_token_ids, generation_log_probs } = ids as NonNullable<Reply['ids']>;
  const tokens = prompt_token_ids.concat(generation_token_ids);
  const place = { start: prompt_token_ids.length, end: tokens.length, message: prompt.length };
  return { tokens, spans: [{ ...place, truncated, logprobs: generation_log_probs }], messages: [...prompt, message] };
}

function extendsPrevious({ tokens, spans }: Sequence, previous: Sequence | undefined): boolean {
  if (!previous) return true;
  return previous.tokens.length <= (spans[0] as Span).start && previous.tokens.every((id, at) => id === tokens[at]);
}

function templateVariables({ tools, metadata }: ResponseParams, { templateKwargs }: SampleOptions): Fields {
  const specs = tools?.map(({ type, name, description, parameters }) => {
    return { type, function: present({ name, description, parameters }) };
  });
  const own = metadata?.chat_template_kwargs;
  return { ...templateKwargs, ...(own && JSON.parse(own)), ...(specs?.length && { tools: specs }) };
}

function sequencesFor(trace: Trace, replies: readonly Reply[], options: SampleOptions): Sequence[] {
  if (replies.length === 0) throw new Failure('empty_trajectory', `a trace of ${trace.agent.name} has no reply`);
  if (replies.every(({ ids }) => ids)) {
    const turns = replies.map(fromIds);
    const whole = !trace.result.token_prefix_broken && turns.every((turn, at) => extendsPrevious(turn, turns[at - 1]));
    return whole ? [{ ...(turns.at(-1) as Sequence), spans: turns.flatMap(({ spans }) => spans) }] : turns;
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
