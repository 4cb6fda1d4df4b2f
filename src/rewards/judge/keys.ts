/** The keys that every judged server takes. */
import { type Static, Type } from 'typebox';
import type { ConfigProblem } from '../../contract/define.ts';
import { AnyObject, ModelRef, Nullable } from '../../contract/refs.ts';
import { checkRequestFields } from '../../support/request-fields.ts';
import { OnNoVerdict, VerdictRule } from './labels.ts';

/** @example config: Type.Object({ ...JudgeKeys.properties, reward_if_polite: Type.Number({ default: 1 }) }) */
export const JudgeKeys = Type.Object({
  judge_model_server: Nullable(ModelRef()),
  judge_panel: Nullable(Type.Array(ModelRef(), { minItems: 1, description: 'Judges that vote, in place of the one' })),
  judge_votes: Type.Integer({ minimum: 1, maximum: 99, default: 1, description: 'How often each judge is asked' }),
  on_tie: Type.Enum(['fail', 'zero'], { default: 'fail', description: 'Fail the rollout, or pay nothing for it' }),
  judge_responses_create_params: AnyObject({ default: {}, description: "The judge's request fields" }),
  judge_system_message: Nullable(Type.String({ description: 'Null or empty for none' })),
  judge_endpoint_max_concurrency: Nullable(Type.Integer({ minimum: 1, description: 'Judge calls in flight' })),
  verdict_retries: Type.Integer({ minimum: 0, default: 2, description: 'Further tries when a reply has no verdict' }),
  verdict_rule: VerdictRule(),
  on_no_verdict: OnNoVerdict(),
});
export type JudgeKeys = Static<typeof JudgeKeys>;

/** The keys of NeMo Gym's servers whose prompt is a YAML file. */
export const PromptFileKeys = Type.Object({
  ...JudgeKeys.properties,
  judge_prompt_path: Nullable(Type.String({ description: "A YAML file with user and system; by default NeMo Gym's" })),
  use_chat_completions_for_judge: Nullable(Type.Boolean({ description: "Has no effect; see the model server's api" })),
});
export type PromptFileKeys = Static<typeof PromptFileKeys>;

export function checkJudgeKeys({ config }: { readonly config: JudgeKeys }): ConfigProblem[] {
  const problems = checkRequestFields('judge_responses_create_params', config.judge_responses_create_params);
  const { judge_panel: panel, judge_model_server } = config;
  if (!panel && !judge_model_server) {
    problems.push({ key: 'judge_model_server', message: 'is missing; add it, or a judge_panel' });
  }
  if (panel && new Set(panel.map(({ name }) => name)).size < panel.length) {
    problems.push({ key: 'judge_panel', message: 'names a judge twice; use judge_votes to ask each more often' });
  }
  return problems;
}

/** Reports the second of two labels if a judge's reply could not tell them apart. */
export function checkLabels<K extends string>(config: Readonly<Record<K, string>>, first: K, key: K): ConfigProblem[] {
  const same = config[first].trim().toLowerCase() === config[key].trim().toLowerCase();
  return same ? [{ key, message: `must differ from ${first} by more than case` }] : [];
}
