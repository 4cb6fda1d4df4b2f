import { type ConfigProblem, messageOf, Nullable, type Static, type StaticContext, Type } from 'ng-gym';
import { checkLabels, JudgeKeys, patternProblem } from 'ng-gym/toolkit';
import { promptOf } from './prompt.ts';

const OrNull = (minimum: number, fallback: number, description: string): Type.TUnsafe<number | null> =>
  Type.Unsafe<number | null>({ type: ['integer', 'null'], minimum, default: fallback, description });

export const Config = Type.Object({
  ...JudgeKeys.properties,
  judge_endpoint_max_concurrency: OrNull(1, 64, 'Judge calls in flight'),
  judge_prompt_template: Nullable(
    Type.String({ description: 'With {question}, {expected_answer}, {generated_answer}' }),
  ),
  judge_prompt_template_fpath: Nullable(Type.String({ description: 'A file that holds the template' })),
  judge_equal_label: Type.String({ default: '[[A=B]]', minLength: 1 }),
  judge_not_equal_label: Type.String({ default: '[[A!=B]]', minLength: 1 }),
  question_extract_regex: Nullable(Type.String()),
  response_extract_regex: Nullable(Type.String()),
  msg_extraction_failure: Nullable(Type.String({ description: 'Never sent: an empty answer is not judged' })),
  max_answer_chars: Nullable(Type.Integer({ minimum: 1, description: 'A longer answer scores 0' })),
  check_twice_swap: Type.Boolean({ default: false, description: 'Judge a match again, with the answers swapped' }),
  reward_if_swap_fails: Type.Number({ default: 0 }),
  use_per_record_regex: Type.Boolean({ default: true, description: "Use a row's template_metadata.output_regex" }),
  extraction_length_threshold: OrNull(0, 120, "With a longer gold, a row's regex is not used"),
  check_full_generation_on_fail: Type.Boolean({ default: true }),
  reward_if_full_generation_succeeds: Type.Number({ default: 0.5 }),
});
export type Config = Static<typeof Config>;

export function checkConfig(context: StaticContext<Config>): ConfigProblem[] {
  const { config } = context;
  const problems = checkLabels(config, 'judge_equal_label', 'judge_not_equal_label');
  for (const key of ['question_extract_regex', 'response_extract_regex'] as const) {
    const message = patternProblem(config[key] ?? '', 'ms');
    if (message) problems.push({ key, message });
  }
  try {
    promptOf(context);
  } catch (error) {
    const key = config.judge_prompt_template ? 'judge_prompt_template' : 'judge_prompt_template_fpath';
    problems.push({ key, message: messageOf(error) });
  }
  return problems;
}
