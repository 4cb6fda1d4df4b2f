/** Samples as Atropos's scored groups. */
import type { ChatMessage, Fields } from '../../contract/wire.ts';
import { present } from '../../models/dialects/fields.ts';
import { groupBy } from '../../rewards/metrics/statistics.ts';
import { logprobsOf, perToken, type Sample } from '../samples.ts';

/** Atropos's `ScoredDataGroup`. */
export interface ScoredGroup {
  readonly tokens: readonly (readonly number[])[];
  /** The token's id where it is trained, and -100 elsewhere. */
  readonly masks: readonly (readonly number[])[];
  readonly scores: readonly number[];
  /** 1 where a token is not trained. Absent unless the engine gave them. */
  readonly inference_logprobs?: readonly (readonly number[])[];
  readonly messages?: readonly (readonly ChatMessage[])[];
  readonly overrides?: readonly Fields[];
  readonly generation_params?: Fields;
  readonly seed?: unknown;
  readonly parsed_actions?: readonly unknown[];
}

/** A group's samples. One that is `repeated` was in an earlier group, and is here only for the baseline. */
export type Members = readonly (Sample & { readonly repeated?: boolean })[];

/** Traces that were split by turn make a group a turn, so that every group has the same scores. */
function byTurn(traces: readonly (readonly Sample[])[]): Members[] {
  return Array.from({ length: Math.max(...traces.map(({ length }) => length)) }, (_, turn) =>
    traces.map((samples) => samples[turn] ?? { ...(samples.at(-1) as Sample), repeated: true }),
  );
}

/** Sorts one task's samples into groups: a turn's alternatives, or `size` traces of one seat. The last may be short. */
export function groupsOf(samples: readonly Sample[], size: number): Members[] {
  const turns = groupBy(samples, ({ group }) => group);
  const seats = groupBy(turns.get(undefined) ?? [], ({ trace }) => trace.agent.name);
  turns.delete(undefined);
  const groups: Members[] = [...turns.values()];
  for (const seat of seats.values()) {
    // All the conversations of one run of a harness take one place, as the turns of one trace do.
    const traces = [...groupBy(seat, ({ trace: { id, info } }) => (info.conversation ? info.episode_id : id)).values()];
    for (let from = 0; from < traces.length; from += size) groups.push(...byTurn(traces.slice(from, from + size)));
  }
  return groups;
}

/** The trajectory API checks types alone, so a group that would harm training has to be stopped here. */
export function flawOf(
  members: Members,
  rules: { readonly size: number; readonly distinct: boolean; readonly maxTokens: number },
): 'wrong_size' | 'equal_scores' | 'too_long' | undefined {
  if (members.length !== rules.size) return 'wrong_size';
  if (rules.distinct && members.every(({ reward }) => reward === members[0]?.reward)) return 'equal_scores';
  return rules.maxTokens > 0 && members.some(({ tokens }) => tokens.length >= rules.maxTokens) ? 'too_long' : undefined;
}

export function scoredGroup(members: Members, row: Fields, withMessages: boolean): ScoredGroup {
  const { trace, group } = members[0] as Sample;
  const { temperature, top_p } = trace.responses_create_params;
  const logprobs = members.map((sample) => logprobsOf(sample, 1));
  const overrides = members.map(({ repeated }) => (repeated ? { set_advantage_to_zero: true } : {}));
  return {
    tokens: members.map(({ tokens }) => tokens),
    masks: members.map((sample) => perToken(sample, -100, (at) => sample.tokens[at] as number)),
    scores: members.map(({ reward }) => reward),
    ...(logprobs.every((each) => each !== undefined) && { inference_logprobs: logprobs }),
    ...(withMessages && { messages: members.map(({ messages }) => messages) }),
    ...(members.some(({ repeated }) => repeated) && { overrides }),
    ...((temperature ?? top_p ?? null) !== null && { generation_params: present({ temperature, top_p }) }),
    ...(group && { seed: row.seed ?? null, parsed_actions: group.alternatives.map(({ action }) => action) }),
  };
}
