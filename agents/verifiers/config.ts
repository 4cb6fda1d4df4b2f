import { AnyObject, ModelRef, Nullable, type Static, Type } from 'ng-gym';

export const Config = Type.Object({
  model_server: ModelRef(),
  vf_env_name: Type.String({
    minLength: 1,
    description: "An environment's id, an Environments Hub id such as will/wordle, or a local folder or .py file",
  }),
  env_args: AnyObject({ default: {}, description: "The arguments of load_environment, or a v1 taskset's config" }),
  normalize_weights: Type.Boolean({ default: true, description: 'Divide the weights by their sum' }),
  install: Type.Unsafe<boolean | string | string[]>({
    anyOf: [{ type: 'boolean' }, { type: 'string' }, { type: 'array', items: { type: 'string' } }],
    default: false,
    description: 'true installs vf_env_name; or name the packages, folders or Hub ids that provide it',
  }),
  api: Type.Enum(['auto', 'classic', 'v1'], { default: 'auto' }),
  python: Nullable(Type.String({ description: 'An interpreter that has verifiers and the environment already' })),
  env_config: AnyObject({ default: {}, description: "v1: the rest of the env's config, such as agent.harness" }),
  max_tasks: Nullable(Type.Integer({ minimum: 1, description: 'Tasks taken from a data set or an endless taskset' })),
  max_episodes: Type.Integer({ minimum: 1, default: 32, description: 'v1: episodes at once, each with its processes' }),
  group_rubrics: Type.Enum(['refuse', 'alone'], {
    default: 'refuse',
    description: 'For reward functions over whole groups: refuse, or give them one rollout at a time',
  }),
  judge_model_server: Type.Optional(ModelRef({ description: "Answers for the environment's own judge" })),
  allow_hosted: Type.Boolean({ default: false, description: "Let the environment's judge call OpenAI or Prime" }),
  stall_timeout_s: Type.Number({
    exclusiveMinimum: 0,
    default: 300,
    description: 'The sidecar is restarted when Python code blocks it for this long',
  }),
});
export type Config = Static<typeof Config>;

export type Api = 'classic' | 'v1';
