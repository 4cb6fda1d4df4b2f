import { AnyObject, BaseUrls, checkUrls, defineEndpointServer, endpointKeys, HeaderMap, Nullable, Type } from 'ng-gym';

export default defineEndpointServer({
  description: 'Any OpenAI-compatible endpoint, on Responses or Chat Completions',
  config: Type.Object({
    openai_base_url: BaseUrls(),
    openai_api_key: Nullable(Type.String()),
    openai_model: Type.String(),
    extra_body: Nullable(AnyObject({ description: 'Added to each request; the request wins' })),
    openai_default_headers: HeaderMap(),
    drop_input_reasoning_items: Type.Boolean({ default: false }),
    max_http_attempts: Nullable(Type.Integer({ minimum: 1, description: "Upstream's name for max_retries + 1" })),
    ...endpointKeys,
  }),
  checkConfig: ({ config }) => checkUrls('openai_base_url', config.openai_base_url),
  options: (config) => ({
    ...config,
    urls: config.openai_base_url,
    apiKey: config.openai_api_key,
    model: config.openai_model,
    headers: config.openai_default_headers,
    extraBody: config.extra_body,
    dropReasoning: config.drop_input_reasoning_items,
    max_retries: config.max_http_attempts ? config.max_http_attempts - 1 : config.max_retries,
    prefer: 'responses',
    thinking: config.drop_input_reasoning_items ? [] : undefined,
  }),
});
