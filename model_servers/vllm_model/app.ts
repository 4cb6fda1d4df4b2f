import { AnyObject, BaseUrls, checkUrls, defineEndpointServer, endpointKeys, HeaderMap, Nullable, Type } from 'ng-gym';

const flag = (value: boolean, description: string): Type.TBoolean => Type.Boolean({ default: value, description });

/** Upstream's options that we lack, with the value at which each does nothing. Any other would change the samples. */
const UPSTREAM_ONLY: Readonly<Record<string, unknown>> = {
  use_completions_api: false,
  render_chat_template: false,
  supply_prefix_token_ids: false,
  forward_session_id_as_conversation_id: false,
  sequential_reasoning_allowed: true,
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

export default defineEndpointServer({
  description: 'vLLM, SGLang and the like, with token ids and logprobs for training',
  config: Type.Object({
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
    chat_template_kwargs: Nullable(AnyObject()),
    extra_body: Nullable(AnyObject({ description: 'Added to each request; the request wins' })),
    sampling_overrides: Nullable(AnyObject({ description: 'Laid over each request' })),
    default_headers: HeaderMap(),
    ...endpointKeys,
    ...accepted,
  }),
  checkConfig: ({ config }) => [
    ...checkUrls('base_url', config.base_url),
    ...Object.entries(config)
      .filter(([key, value]) => key in UPSTREAM_ONLY && value !== null && value !== UPSTREAM_ONLY[key])
      .map(([key]) => ({ key, message: "only upstream's server has this option; remove it, or add runtime: python" })),
  ],
  options(config) {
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
  },
});
