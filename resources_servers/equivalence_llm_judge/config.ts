import {
  AnyObject,
  type ConfigProblem,
  ModelRef,
  messageOf,
  Nullable,
  OnNoVerdict,
  type Static,
  type StaticContext,
  Type,
  VerdictRule,
} from 'ng-gym';
import { checkRequestFields, patternProblem } from 'ng-gym/toolkit';
import { promptOf } from './prompt.ts';

const OrNull = (minimum: number, fallback: number, description: string): Type.TUnsafe<number | null> =>
  Type.Unsafe<number | null>({ type: ['integer', 'null'], minimum, default: fallback, description });

export const Config = Type.Object({
  judge_model_server: ModelRef(),
  judge_responses_create_params: AnyObject({ default: {}, description: "The judge's request fields" }),
  judge_endpoint_max_concurrency: OrNull(1, 64, 'Judge calls in flight'),
  judge_system_message: Nullable(Type.String()),
  judge_prompt_template: Nullable(
    Type.String({ description: 'With {question}, {expected_answer}, {generated_answer}' }),
  ),
  judge_prompt_template_fpath: Nullable(Type.String({ description: 'A file that holds the template' })),
  judge_equal_label: Type.String({ default: '[[A=B]]', minLength: 1 }),
  judge_not_equal_label: Type.String({ default: '[[A!=B]]', minLength: 1 }),
  verdict_retries: Type.Integer({ minimum: 0, default: 2, description: 'Further tries when a reply has no verdict' }),
  verdict_rule: VerdictRule(),
  on_no_verdict: OnNoVerdict(),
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
  const problems = checkRequestFields('judge_responses_create_params', config.judge_responses_create_params);
  for (const key of ['question_extract_regex', 'response_extract_regex'] as const) {
    const message = patternProblem(config[key] ?? '', 'ms');
    if (message) problems.push({ key, message });
  }
  if (config.judge_equal_label.trim().toLowerCase() === config.judge_not_equal_label.trim().toLowerCase()) {
    problems.push({ key: 'judge_not_equal_label', message: 'must differ from judge_equal_label by more than case' });
  }
  try {
    promptOf(context);
  } catch (error) {
    const key = config.judge_prompt_template ? 'judge_prompt_template' : 'judge_prompt_template_fpath';
    problems.push({ key, message: messageOf(error) });
  }
  return problems;
}
