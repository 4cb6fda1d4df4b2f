import { AGGREGATION_MODES, type ConfigProblem, compileTemplate, messageOf, Nullable, type Static, Type } from 'ng-gym';
import { checkLabels, JudgeKeys } from 'ng-gym/toolkit';

export const PLACEHOLDERS = ['context', 'response', 'question', 'pass_criteria'];

export const Config = Type.Object({
  ...JudgeKeys.properties,
  judge_prompt_template: Nullable(Type.String({ description: `With ${PLACEHOLDERS.map((name) => `{${name}}`)}` })),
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
  const message = typeof config.judge_prompt_template === 'string' && templateProblem(config.judge_prompt_template);
  return [
    ...(message ? [{ key: 'judge_prompt_template', message }] : []),
    ...checkLabels(config, 'yes_label', 'no_label'),
  ];
}
