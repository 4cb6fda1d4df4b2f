/** The batch routes, in the shapes of NeMo RL's MathEnvironment. */
import {
  AnyObject,
  type CallContext,
  type ContentPart,
  Failure,
  type Fields,
  groupBy,
  Misshapen,
  mean,
  Nullable,
  type Static,
  stringifyJson,
  Type,
  textOf,
} from 'ng-gym';
import type { Verdict } from 'ng-gym/math';
import type { Config } from './config.ts';
import { demandReadable, goldOf } from './gold.ts';
import type { Graders } from './graders.ts';

const Content = Type.Unsafe<string | number | ContentPart[] | null>({
  type: ['string', 'number', 'array', 'null'],
  items: { type: 'object' },
});
const Message = Type.Object({ role: Type.String(), content: Type.Optional(Content) });

export const Step = Type.Object({
  message_log_batch: Type.Array(Type.Array(Message)),
  metadata: Type.Array(Type.Union([AnyObject(), Type.Null()])),
  return_extracted_answer: Nullable(Type.Boolean()),
});

export const Batch = Type.Object({
  rewards: Type.Array(Type.Union([Type.Number(), Type.Null()])),
  is_end: Type.Array(Type.Unsafe<boolean | 0 | 1>({ enum: [true, false, 0, 1] })),
  generation_lengths: Type.Array(Type.Number()),
  prompt_lengths: Type.Array(Type.Number()),
  text: Type.Array(Type.Unknown()),
});

function demandEqualLengths(lists: Readonly<Record<string, readonly unknown[]>>): void {
  const entries = Object.entries(lists);
  const expected = entries[0]?.[1].length;
  const odd = entries.find(([, list]) => list.length !== expected);
  if (!odd) return;
  const lengths = entries.map(([name, list]) => `${name} has ${list.length}`).join(', ');
  throw new Misshapen([{ type: 'length', loc: [odd[0]], msg: `must be as long as the other lists: ${lengths}` }]);
}

function saidBy(speaker: string, messages: readonly Static<typeof Message>[]): string[] {
  const said = messages.filter(({ role }) => role === speaker);
  return said.map(({ content }) => (typeof content === 'number' ? String(content) : textOf(content)));
}

/** Grades each conversation. An item that cannot be graded has a null reward and an entry in `failures`. */
export async function step(
  body: Static<typeof Step>,
  { state: graders, config, log }: CallContext<Config, Graders>,
): Promise<Fields> {
  const { message_log_batch, metadata } = body;
  demandEqualLengths({ message_log_batch, metadata });
  const readable = new Set<string>();
  const results = await Promise.all(
    message_log_batch.map(async (messages, index): Promise<Verdict | Failure> => {
      try {
        const gold = goldOf(metadata[index] ?? {});
        if (!readable.has(gold)) demandReadable(metadata[index] ?? {}, config, log);
        readable.add(gold);
        const question = saidBy('user', messages).at(-1);
        return await graders.grade({ response: saidBy('assistant', messages).join(''), gold, question });
      } catch (error) {
        return Failure.from(error, 'verifier_error');
      }
    }),
  );
  const verdicts = results.map((result) => (result instanceof Failure ? undefined : result));
  return {
    observations: verdicts.map((verdict) => ({
      role: 'environment',
      content: `Environment: ${verdict ? (verdict.reward ? 'correct' : 'incorrect') : 'not graded'}`,
    })),
    metadata,
    next_stop_strings: verdicts.map(() => config.stop_strings ?? null),
    rewards: verdicts.map((verdict) => verdict?.reward ?? null),
    terminateds: verdicts.map(() => true),
    answers: verdicts.map((verdict) => verdict?.extracted_answer ?? null),
    failures: results.map((result) =>
      result instanceof Failure ? { failure_kind: result.kind, failure_reason: result.message } : null,
    ),
  };
}

const meanOrNull = (values: readonly number[]): number | null => (values.length > 0 ? mean(values) : null);

/** NeMo RL's seven metrics. A null reward stays null, and enters no figure that depends on rewards. */
export function batchMetrics(batch: Static<typeof Batch>): Fields {
  const { is_end, generation_lengths, prompt_lengths, text } = batch;
  demandEqualLengths({ rewards: batch.rewards, is_end, generation_lengths, prompt_lengths, text });
  const rewards = batch.rewards.map((reward, index) => (reward === null || is_end[index] ? reward : 0));
  const scored = rewards.flatMap((reward, index) => (reward === null ? [] : { reward, index }));
  const prompts = [...groupBy(scored, ({ index }) => stringifyJson(text[index])).values()];
  const solutionLengths = scored
    .filter(({ reward }) => reward === 1)
    .map(({ index }) => (generation_lengths[index] as number) - (prompt_lengths[index] as number));
  return {
    rewards,
    metrics: {
      accuracy: meanOrNull(scored.map(({ reward }) => reward)),
      'pass@samples_per_prompt': meanOrNull(prompts.map((samples) => Number(samples.some(({ reward }) => reward > 0)))),
      fraction_of_samples_properly_ended: meanOrNull(is_end.map(Number)),
      num_problems_in_batch: is_end.length,
      generation_lengths: meanOrNull(generation_lengths),
      prompt_lengths: meanOrNull(prompt_lengths),
      correct_solution_generation_lengths: meanOrNull(solutionLengths) ?? 0,
    },
  };
}
