import {
  AGGREGATION_MODES,
  AnyObject,
  type ConfigProblem,
  compileTemplate,
  ModelRef,
  messageOf,
  Nullable,
  OnNoVerdict,
  type Static,
  Type,
  VerdictRule,
} from 'ng-gym';
import { checkRequestFields } from 'ng-gym/toolkit';

export const PLACEHOLDERS = ['context', 'response', 'question', 'pass_criteria'];

export const Config = Type.Object({
  judge_model_server: Nullable(ModelRef()),
  judge_panel: Nullable(Type.Array(ModelRef(), { minItems: 1, description: 'Judges that vote, in place of the one' })),
  judge_votes: Type.Integer({ minimum: 1, maximum: 99, default: 1, description: 'How often each judge is asked' }),
  on_tie: Type.Enum(['fail', 'zero'], { default: 'fail', description: 'Fail the rollout, or score the item 0' }),
  judge_responses_create_params: AnyObject({ default: {}, description: "The judge's request fields" }),
  judge_prompt_template: Nullable(Type.String({ description: `With ${PLACEHOLDERS.map((name) => `{${name}}`)}` })),
  judge_system_message: Nullable(Type.String({ description: 'Null or empty for none' })),
  aggregation_mode: Nullable(
    Type.Enum(AGGREGATION_MODES, { description: 'By default mean; weighted for a rubric with points or a penalty' }),
  ),
  parallel_evaluation: Type.Boolean({ default: true, description: "Judge a rubric's items at the same time" }),
  warm_prefix_cache: Type.Boolean({
    default: false,
    description: "Judge the first item before the others, which then find their prefix in the endpoint's cache",
  }),
  yes_label: Type.String({ default: '[[YES]]', minLength: 1 }),
  no_label: Type.String({ default: '[[NO]]', minLength: 1 }),
  protocol: Type.Enum(['gym', 'original'], { default: 'gym', description: "Upstream's way, or the paper's" }),
  verdict_retries: Type.Integer({ minimum: 0, default: 2, description: 'Further tries when a reply has no verdict' }),
  verdict_rule: VerdictRule(),
  on_no_verdict: OnNoVerdict(),
  on_empty_response: Type.Enum(['zero', 'judge'], { default: 'zero' }),
});
export type Config = Static<typeof Config>;

function templateProblem(template: string): string | undefined {
  try {
    const { names } = compileTemplate(template, PLACEHOLDERS);
    const missing = ['response', 'question'].find((name) => !names.has(name));
    return missing && `has no {${missing}}, so the judge would not see it; add it`;
  } catch (error) {
    return messageOf(error);
  }
}

export function checkConfig({ config }: { readonly config: Config }): ConfigProblem[] {
  const problems = checkRequestFields('judge_responses_create_params', config.judge_responses_create_params);
  const { judge_panel: panel, judge_model_server } = config;
  if (!panel && !judge_model_server) {
    problems.push({ key: 'judge_model_server', message: 'is missing; add it, or a judge_panel' });
  }
  if (panel && new Set(panel.map(({ name }) => name)).size < panel.length) {
    problems.push({ key: 'judge_panel', message: 'names a judge twice; use judge_votes to ask each more often' });
  }
  const message = typeof config.judge_prompt_template === 'string' && templateProblem(config.judge_prompt_template);
  if (message) problems.push({ key: 'judge_prompt_template', message });
  if (config.yes_label.trim().toLowerCase() === config.no_label.trim().toLowerCase()) {
    problems.push({ key: 'no_label', message: 'must differ from yes_label by more than case' });
  }
  return problems;
}
