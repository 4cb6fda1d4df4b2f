/** Atropos's settings, with its defaults. */
import { type Static, Type } from 'typebox';
import { Nullable } from '../../contract/refs.ts';

export type Mode = 'serve' | 'process' | 'evaluate';

const whole = (value: number, minimum: number): Type.TInteger => Type.Integer({ default: value, minimum });
const flag = (value: boolean): Type.TBoolean => Type.Boolean({ default: value });
const text = (): Type.TOptional<Type.TUnsafe<string | null>> => Nullable(Type.String({ minLength: 1 }));

/** A key without a default here has one that depends on the mode or the environment. */
export const Env = Type.Object({
  group_size: Nullable(Type.Integer({ minimum: 1, maximum: 4096 })),
  total_steps: whole(1000, 1),
  batch_size: whole(-1, -1),
  max_token_length: Nullable(Type.Integer({ minimum: 1 })),
  max_batches_offpolicy: whole(3, -1),
  max_num_workers: whole(-1, -1),
  max_num_workers_per_node: whole(8, 1),
  max_eval_workers: whole(16, 1),
  worker_timeout: Type.Number({ default: 600, minimum: -1 }),
  steps_per_eval: whole(100, -1),
  eval_handling: Type.Enum(['STOP_TRAIN', 'LIMIT_TRAIN', 'NONE'], { default: 'STOP_TRAIN' }),
  eval_limit_ratio: Type.Number({ default: 0.5, minimum: 0, maximum: 1 }),
  inference_weight: Type.Number({ default: 1, minimum: -1 }),
  min_batch_allocation: Nullable(Type.Number({ minimum: 0, maximum: 1 })),
  rollout_server_url: Type.String({ default: 'http://localhost:8000' }),
  tokenizer_name: text(),
  ensure_scores_are_not_same: Nullable(Type.Boolean()),
  include_messages: Nullable(Type.Boolean()),
  data_path_to_save_groups: text(),
  data_dir_to_save_evals: text(),
  use_wandb: flag(false),
  wandb_name: text(),
  num_rollouts_to_keep: whole(32, 0),
  num_rollouts_per_group_for_logging: whole(1, -1),
  min_items_sent_before_logging: Type.Integer({ default: 2 }),
  thinking_mode: flag(false),
  reasoning_effort: Nullable(Type.Enum(['none', 'minimal', 'low', 'medium', 'high', 'xhigh'])),
  max_reasoning_tokens: Nullable(Type.Integer({ minimum: 1 })),
  custom_thinking_prompt: text(),
});
export type Env = Static<typeof Env>;

export const OpenAi = Type.Object({
  base_url: Nullable(Type.Union([Type.String(), Type.Array(Type.String())])),
  api_key: Nullable(Type.String()),
  model_name: text(),
  server_type: Nullable(Type.Enum(['openai', 'vllm', 'sglang', 'trl'])),
  timeout: Nullable(Type.Number({ exclusiveMinimum: 0 })),
  num_max_requests_at_once: Nullable(Type.Integer({ minimum: 1 })),
  num_requests_for_eval: whole(64, 1),
  tokenizer_name: text(),
  // Each request asks for one reply, and the client watches the endpoint's health itself, so these change nothing.
  n_kwarg_is_ignored: flag(false),
  health_check: flag(true),
  rolling_buffer_length: whole(1000, 1),
});
export type OpenAi = Static<typeof OpenAi>;

/** The keys outside `env` and `openai`. */
export const Manager = Type.Object({ slurm: flag(false), testing: flag(false), max_n_completions: whole(8, 1) });

export const DEFAULT_MAX_TOKEN_LENGTH = 2048;
