import { type Static, Type } from 'typebox';
import { AnyObject, Nullable } from '../contract/refs.ts';
import { LIMITS } from '../support/limits.ts';

const count = (description: string): Type.TInteger => Type.Integer({ minimum: 1, description });
const text = (description: string): Type.TString => Type.String({ description });
const seconds = (value: number, description: string): Type.TNumber =>
  Type.Number({ exclusiveMinimum: 0, default: value, description });
const port = (options: Type.TNumberOptions): Type.TInteger => Type.Integer({ minimum: 0, maximum: 65535, ...options });

const SHAPING = {
  prompt_config: Nullable(text('A YAML file with a `user` template, and optionally a `system` one')),
  prompt_template: Nullable(text("The user message, with a row's fields as {placeholders}")),
  field_map: Nullable(Type.Record(Type.String(), Type.String(), { description: 'Field to make: column to read' })),
};

const MixEntry = Type.Object(
  {
    input: text('Anything that --input takes'),
    agent: Nullable(text('The agent, or the environment, that runs its rows')),
    weight: Type.Union([Type.Number({ exclusiveMinimum: 0 }), Type.Literal('rows')], {
      default: 1,
      description: 'Its share of the tasks; `rows` is the number that it has',
    }),
    num_repeats: Nullable(count('Rollouts per task')),
    ...SHAPING,
  },
  { additionalProperties: false },
);
export type MixEntry = Static<typeof MixEntry>;

const Prices = Type.Object({ input: Type.Number({ minimum: 0 }), output: Type.Number({ minimum: 0 }) });

/** The top-level keys that the runtime reads. Any other top-level key is free for interpolation. */
export const Settings = Type.Object({
  input_jsonl_fpath: Nullable(text('The tasks to collect on')),
  mix: Nullable(
    Type.Array(MixEntry, { minItems: 1, description: 'With no input, several to take tasks from in turn' }),
  ),
  output_jsonl_fpath: Nullable(text('Where rollouts go')),
  agent_name: Nullable(text('The agent that runs every row')),
  agent_map: Nullable(Type.Record(Type.String(), Type.String(), { description: 'Agents by the name in a row' })),
  fan_out: Nullable(
    Type.Record(Type.String(), Type.Array(Type.String()), {
      description: 'Agents that each run a row, by the name in it',
    }),
  ),
  num_repeats: Nullable(count('Rollouts per task')),
  num_repeats_add_seed: Type.Boolean({ default: false, description: "Send each rollout's index as its seed" }),
  split: Nullable(text("With no input, the name or type of the agent's dataset to collect on")),
  limit: Nullable(count('Tasks taken')),
  num_samples_in_parallel: Nullable(count('Rollouts in flight')),
  budget_tokens: Nullable(count('The tokens, of all models, after which no rollout starts')),
  budget_cost: Nullable(Type.Number({ exclusiveMinimum: 0, description: 'The cost after which no rollout starts' })),
  model_prices: Nullable(Type.Record(Type.String(), Prices, { description: 'Of a million tokens, by model server' })),
  resume_from_cache: Type.Boolean({ default: false, description: 'Go on with an output that exists' }),
  responses_create_params: Nullable(AnyObject({ description: "Request fields, laid over each row's" })),
  ...SHAPING,
  image_columns: Nullable(Type.Array(Type.String(), { description: "Those with a row's images; [] sends none" })),
  judge_images: Nullable(Type.Boolean({ description: "Show judges the prompt's images; the default is true" })),
  prepare_script_args: Nullable(AnyObject({ description: "The arguments of a data set's prepare()" })),
  skip_verification: Type.Boolean({ default: false, description: 'Collect answers without scoring them' }),
  compact_output: Type.Boolean({
    default: false,
    description: "Leave the judges' prompts and repeated token ids out of the output",
  }),
  workers: Nullable(Type.Integer({ minimum: 1, maximum: 1024, description: 'Processes on this machine' })),
  queue_url: Nullable(text('A Valkey or Redis URL, shared with ng worker')),
  queue_name: Type.String({ default: 'default', pattern: '^[\\w.-]+$', description: 'Keeps runs on one Valkey apart' }),
  max_in_flight: Type.Integer({ minimum: 1, default: LIMITS.inFlight, description: 'Requests that one server holds' }),
  rollout_timeout_s: seconds(21_600, 'The deadline of one rollout'),
  tool_timeout_s: seconds(600, 'The deadline of one tool call'),
  stall_timeout_s: seconds(30, "How long a server's own code may compute without yielding"),
  group_timeout_s: seconds(1800, 'How long an answer on /verify waits for the rest of its group'),
  session_ttl_s: seconds(21_600, 'How long an idle session lives'),
  max_sessions: Type.Integer({ minimum: 1, default: LIMITS.sessions, description: 'Open sessions on one server' }),
  default_host: Type.String({ default: '127.0.0.1', description: 'The address that servers bind' }),
  head_server: Type.Object({ host: Type.Optional(Type.String()), port: port({ default: 11_000 }) }, { default: {} }),
  port_range_low: Nullable(port({ description: 'The lowest port that a server may pick' })),
  port_range_high: Nullable(port({ description: 'The highest port that a server may pick' })),
  auth_token: Nullable(text('The bearer token that callers must send')),
  no_auth: Type.Boolean({ default: false, description: 'Serve beyond loopback without a token' }),
  allowed_hosts: Type.Array(Type.String(), { default: [], description: 'Further names for Host and Origin headers' }),
  judge_cache: Nullable(text("A folder that keeps judges' verdicts")),
  results_dir: Type.String({ default: 'results', description: 'The folder of an output that is not named' }),
  default_policy: Nullable(
    Type.Enum(['embedded', 'none'], { description: 'The policy when no policy_* value is set' }),
  ),
  python: Nullable(text("The interpreter, with nemo-gym installed, for upstream's Python servers")),
});
export type Settings = Static<typeof Settings>;

/** One entry of a server's `datasets`. */
export const DatasetEntry = Type.Object({
  name: Type.String(),
  type: Type.Optional(Type.Enum(['train', 'validation', 'example', 'benchmark'])),
  jsonl_fpath: Type.String(),
  num_repeats: Type.Integer({ minimum: 1, default: 1 }),
  prompt_config: Nullable(Type.String()),
  prepare_script: Nullable(Type.String()),
  prepare_dependencies: Nullable(Type.Array(Type.String())),
  source: Nullable(AnyObject()),
  huggingface_identifier: Nullable(Type.Object({ repo_id: Type.String(), artifact_fpath: Nullable(Type.String()) })),
});
export type DatasetEntry = Static<typeof DatasetEntry>;
