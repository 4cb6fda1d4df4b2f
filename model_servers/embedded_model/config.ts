import { Nullable, type Static, Type } from 'ng-gym';

export const DEFAULT_MODEL = 'HuggingFaceTB/SmolLM2-135M-Instruct';

const count = (description: string): Type.TInteger => Type.Integer({ minimum: 1, description });

export const Config = Type.Object({
  model: Type.String({
    default: DEFAULT_MODEL,
    description: 'A repository on the hub, hf:OWNER/REPO/FILE.gguf, or a local GGUF file',
  }),
  context_size: Type.Integer({ minimum: 64, default: 8192, description: 'Tokens of prompt and reply together' }),
  threads: Nullable(count('CPU threads; by default half of the cores, at most 8, and two on a small machine')),
  slots: Nullable(count('Requests that are decoded together, each with a cache of context_size tokens')),
  seed: Nullable(Type.Integer({ minimum: 0, description: 'Makes sampling repeatable; by default each call differs' })),
  temperature: Nullable(Type.Number({ minimum: 0, description: 'For a request that names none' })),
  max_output_tokens: Nullable(count('For a request that names none')),
  judge_reasoning_tokens: Nullable(
    Type.Integer({ minimum: 0, description: 'What a judge may write before its label' }),
  ),
  max_tool_calls: Nullable(count('Tool calls in a row, after which the model must answer in text')),
  return_token_id_information: Type.Boolean({ default: false, description: 'Give token ids and log probabilities' }),
  api: Type.Enum(['auto', 'responses', 'chat'], { default: 'auto', description: 'No effect: there is no endpoint' }),
  timeout_s: Type.Number({
    exclusiveMinimum: 0,
    default: 600,
    description: 'One attempt, without its time in the queue',
  }),
  max_retries: Type.Integer({
    minimum: 0,
    default: 1,
    description: 'Further attempts after a timeout or an engine error',
  }),
  max_concurrent_requests: Nullable(count('Lowers slots')),
  requests_per_minute: Nullable(Type.Number({ exclusiveMinimum: 0, description: 'The highest request rate' })),
});
export type Config = Static<typeof Config>;

/** The bounds on a reply. The default model rambles, so its own are tight enough for a small CPU. */
export function budgetsOf(config: Config): { readonly reply: number; readonly judge: number; readonly calls: number } {
  const tiny = config.model === DEFAULT_MODEL;
  return {
    reply: config.max_output_tokens ?? (tiny ? 96 : 1024),
    judge: config.judge_reasoning_tokens ?? (tiny ? 24 : 512),
    calls: config.max_tool_calls ?? (tiny ? 8 : Number.POSITIVE_INFINITY),
  };
}

/** A larger model's cache may take gigabytes a slot. Rounding depends on what shares a batch, which would undo a seed. */
export function slotsOf({ slots, model, seed, max_concurrent_requests }: Config): number {
  const byDefault = model === DEFAULT_MODEL && typeof seed !== 'number' ? 4 : 1;
  return Math.min(slots ?? byDefault, max_concurrent_requests ?? Number.POSITIVE_INFINITY);
}
