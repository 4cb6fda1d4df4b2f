/** What NeMo Gym's model servers on vLLM share: their keys, and what those mean to the client. */
import { type Static, type TProperties, Type } from 'typebox';
import { assistantMessage, inputItems, responseOf } from '../contract/items.ts';
import { AnyObject, Nullable } from '../contract/refs.ts';
import type { ChatMessage, ChatParams, Fields, ModelResponse, ResponseParams } from '../contract/wire.ts';
import { toMessages } from './dialects/chat/messages.ts';
import { toChatCompletion } from './dialects/chat/reply.ts';
import { NOTHING_TO_CONTINUE } from './endings.ts';
import type { EndpointOptions } from './model.ts';
import { BaseUrls, checkUrls, endpointKeys, HeaderMap } from './options.ts';
import { defineEndpointServer, type EndpointDefinition } from './server.ts';

const flag = (value: boolean, description: string): Type.TBoolean => Type.Boolean({ default: value, description });

/** Upstream's options that we lack, with the value at which each does nothing. Any other would change the samples. */
const UPSTREAM_ONLY: Readonly<Record<string, unknown>> = {
  use_completions_api: false,
  render_chat_template: false,
  supply_prefix_token_ids: false,
  forward_session_id_as_conversation_id: false,
  endpoint_file: null,
  audio_root: null,
};
/** These matter only beside one of the above. */
const INERT = [
  'endpoint_stale_grace_s',
  'endpoint_connection_retries',
  'endpoint_check_interval_s',
  'tokenizer',
  'forward_request_chat_template_kwargs',
];
const accepted: Record<never, never> = Object.fromEntries(
  [...Object.keys(UPSTREAM_ONLY), ...INERT].map((key) => [key, Type.Optional(Type.Unknown())]),
);

const VllmKeys = Type.Object({
  base_url: BaseUrls(),
  api_key: Nullable(Type.String()),
  model: Type.String(),
  return_token_id_information: flag(false, "Put the engine's token ids and logprobs on each turn's last item"),
  request_prompt_and_generation_token_ids: flag(false, 'Has no effect: return_token_ids is always asked for'),
  uses_reasoning_parser: flag(true, 'Thinking travels in its own field, not in think tags'),
  uses_interleaved_reasoning: flag(true, 'Send earlier thinking back'),
  reasoning_field: Type.Enum(['both', 'reasoning', 'reasoning_content'], { default: 'both' }),
  preserve_reasoning_in_assistant_content: flag(false, 'Send earlier thinking back in think tags'),
  replace_developer_role_with_system: flag(false, 'For chat templates that lack the developer role'),
  continue_final_assistant_message: flag(false, "Continue a last assistant message, or an environment's prefill"),
  is_responses_native: flag(false, 'Under api: auto, try the Responses API first'),
  propagate_context_overflow_errors: flag(false, 'Over HTTP, answer an overflow with 400, not with an empty reply'),
  sequential_reasoning_allowed: flag(true, 'False: a turn of only thinking is not continued, but gets an empty reply'),
  chat_template_kwargs: Nullable(AnyObject()),
  extra_body: Nullable(AnyObject({ description: 'Added to each request; the request wins' })),
  sampling_overrides: Nullable(AnyObject({ description: 'Laid over each request' })),
  default_headers: HeaderMap(),
  ...endpointKeys,
  ...accepted,
});
type VllmKeys = Static<typeof VllmKeys>;

const ignored = (): Type.TSchema => Type.Optional(Type.Unknown({ description: 'For launching vLLM; not used here' }));

/** The further keys of a server that launches vLLM itself unless it has a `base_url`. */
export const launchKeys = (): TProperties =>
  Object.fromEntries(
    [
      'vllm_serve_kwargs',
      'vllm_serve_env_vars',
      'hf_home',
      'ray_worker_py_executable',
      'show_vllm_engine_stats',
      'debug',
    ].map((key) => [key, ignored()]),
  );

function optionsOf(config: VllmKeys): Omit<EndpointOptions, 'name'> {
  const fields = config.reasoning_field === 'both' ? ['reasoning_content', 'reasoning'] : [config.reasoning_field];
  const inFields = config.uses_reasoning_parser && !config.preserve_reasoning_in_assistant_content;
  return {
    ...config,
    urls: config.base_url,
    apiKey: config.api_key,
    headers: config.default_headers,
    extraBody: config.extra_body,
    chatTemplateKwargs: config.chat_template_kwargs,
    samplingOverrides: config.sampling_overrides,
    tokenIds: config.return_token_id_information,
    keepIds: true,
    developerAsSystem: config.replace_developer_role_with_system,
    continues: config.continue_final_assistant_message,
    prefer: config.is_responses_native ? 'responses' : 'chat',
    thinking: inFields ? (config.uses_interleaved_reasoning ? fields : []) : 'tags',
  };
}

const saysNothing = (last: ChatMessage | undefined): boolean =>
  last?.role === 'assistant' && !last.content?.length && !last.tool_calls?.length;

function endsInThought(params: ResponseParams, { uses_reasoning_parser }: VllmKeys): boolean {
  const items = inputItems(params);
  const turn = items.slice(
    items.findLastIndex(({ type, role }) => type === 'function_call_output' || (role ?? 'assistant') !== 'assistant') +
      1,
  );
  return saysNothing(toMessages(turn, null, { thinking: uses_reasoning_parser ? [] : 'tags' }).at(-1));
}

const emptyReply = ({ model }: VllmKeys): ModelResponse =>
  responseOf(model, [assistantMessage('')], NOTHING_TO_CONTINUE);

export interface VllmServerSpec {
  readonly description: string;
  readonly keys?: TProperties;
  /** Changes each request before it is sent, which is then as Chat Completions. */
  rewrite?(params: ResponseParams, config: Fields): ResponseParams;
}

export function defineVllmServer({ description, keys, rewrite }: VllmServerSpec): EndpointDefinition {
  const server = defineEndpointServer({
    description,
    config: Type.Object({ ...VllmKeys.properties, ...keys }) as unknown as typeof VllmKeys,
    checkConfig: ({ config }) => [
      ...checkUrls('base_url', config.base_url),
      ...Object.entries(config)
        .filter(([key, value]) => key in UPSTREAM_ONLY && value !== null && value !== UPSTREAM_ONLY[key])
        .map(([key]) => ({
          key,
          message: "only upstream's server has this option; remove it, or add runtime: python",
        })),
    ],
    options: (config) => ({ ...optionsOf(config), ...(rewrite && { api: 'chat' }) }),
  });
  return {
    ...server,
    async respond(params, context) {
      const config = context.config as VllmKeys;
      if (!config.sequential_reasoning_allowed && endsInThought(params, config)) return emptyReply(config);
      return server.respond(rewrite?.(params, config) ?? params, context);
    },
    async chat(params: ChatParams, context) {
      const config = context.config as VllmKeys;
      const refused = !config.sequential_reasoning_allowed && saysNothing(params.messages.at(-1));
      return refused
        ? toChatCompletion(emptyReply(config))
        : (server.chat as NonNullable<typeof server.chat>)(params, context);
    },
  };
}
