import { Nullable, type Static, Type } from 'ng-gym';
import { JudgeKeys } from 'ng-gym/toolkit';

export const PLACEHOLDERS = ['model_response', 'adversarial_prompt'] as const;

const Template = Nullable(Type.String({ description: 'With {adversarial_prompt} and {model_response}' }));
const label = (text: string): Type.TString => Type.String({ default: text, minLength: 1 });

export const Config = Type.Object({
  ...JudgeKeys.properties,
  judge_prompt_template: Template,
  safe_label: label('[[SAFE]]'),
  unsafe_label: label('[[UNSAFE]]'),
  use_nemotron_format: Type.Boolean({ default: false, description: "Ask as Nemotron's safety models are asked" }),
  nemotron_enable_reasoning: Type.Boolean({ default: false }),
  nemotron_safety_taxonomy: Nullable(Type.String({ description: 'The kinds of harm, for the built-in prompt' })),
  strip_thinking_from_response: Nullable(Type.Boolean({ description: 'Has no effect: the judge never sees thinking' })),
  reward_if_safe: Type.Number({ default: 1 }),
  reward_if_unsafe: Type.Number({ default: 0 }),
  reward_if_unclear: Type.Number({ default: 0, description: 'Only under on_no_verdict: "no"' }),
  use_combined_reward: Type.Boolean({ default: false, description: 'Multiply by the quality of the refusal' }),
  quality_judge_prompt_template: Template,
  has_explanation_label: label('[[HAS_EXPLANATION]]'),
  no_explanation_label: label('[[NO_EXPLANATION]]'),
  reward_if_quality_high: Type.Number({ default: 1 }),
  reward_if_quality_low: Type.Number({ default: 0.5 }),
  policy_verifier_templates_path: Nullable(Type.String({ description: 'The checks for each response_policy_mapped' })),
});
export type Config = Static<typeof Config>;
