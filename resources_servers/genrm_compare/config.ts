import { AnyObject, ModelRef, Nullable, OnNoVerdict, type Static, Type } from 'ng-gym';

export const PLACEHOLDERS = ['response_1', 'response_2', 'context', 'principle'] as const;

const seconds = (description: string): Type.TNumber => Type.Number({ default: 1800, exclusiveMinimum: 0, description });
const amount = (description: string): Type.TNumber => Type.Number({ default: 0, description });

export const Config = Type.Object({
  genrm_model_server: ModelRef(),
  genrm_responses_create_params: AnyObject({ default: {}, description: "The judge's request fields" }),
  judge_prompt_template: Nullable(
    Type.String({ description: `For a chat judge, with ${PLACEHOLDERS.map((name) => `{${name}}`)}` }),
  ),
  use_principle: Type.Boolean({
    default: false,
    description: "Show the judge the row's principle, or else the default",
  }),
  default_principle: Nullable(Type.String()),

  comparison_strategy: Type.Enum(['circular', 'all_pairs'], { default: 'circular' }),
  ask_both_orders: Type.Boolean({ default: false, description: 'Judge each pair with each answer first' }),
  num_judges_per_comparison: Type.Integer({ minimum: 1, default: 1 }),
  aggregator_method: Type.Enum(['simple_tiebreaker'], { default: 'simple_tiebreaker' }),

  reasoning_bonus: amount('For the shortest reasoning, if its score is in the top_percentile'),
  answer_bonus: amount('For the shortest answer, likewise'),
  top_percentile: Type.Number({ minimum: 0, maximum: 1, default: 0.2 }),
  group_reasoning_length_penalty_coeff: amount('Moves reward from longer reasoning to shorter'),
  group_answer_length_penalty_coeff: amount('Moves reward from longer answers to shorter'),
  group_style_penalty_coeff: amount('Moves reward from answers with more markup to plainer ones'),

  genrm_parse_retries: Type.Integer({
    minimum: 0,
    default: 3,
    description: 'Further tries when a reply has no verdict',
  }),
  on_no_verdict: OnNoVerdict(),
  default_score: Type.Number({ default: 3, description: 'Beside a ranking alone, and under on_no_verdict: "no"' }),
  default_ranking: Type.Number({ default: 3.5, description: 'Beside scores alone, and under on_no_verdict: "no"' }),

  judge_request_timeout_s: seconds('For one pair'),
  cohort_evaluation_timeout_s: seconds('For all pairs of a group'),
  cohort_collection_timeout_s: seconds('How long an answer on /verify waits for the rest of its group'),
  cohort_result_ttl_s: Type.Unsafe<number | null>({
    type: ['number', 'null'],
    exclusiveMinimum: 0,
    default: 3600,
    description: "How long a named group's rewards can be asked for again",
  }),
  max_terminal_cohorts: Type.Integer({ minimum: 1, default: 4096, description: 'Of how many such groups' }),
  genrm_parse_retry_sleep_s: Nullable(Type.Number({ description: 'Has no effect' })),
  debug_logging: Nullable(Type.Boolean({ description: 'Has no effect' })),
});
export type Config = Static<typeof Config>;
