import { AnyObject, BaseUrls, checkUrls, defineModelServer, endpointKeys, HeaderMap, Nullable, Type } from 'ng-gym';
import { loadGenerateModel } from 'ng-gym/toolkit';

export default defineModelServer({
  description: "An engine that has only /generate, such as that of Atropos's example trainer",
  config: Type.Object({
    base_url: BaseUrls(),
    api_key: Nullable(Type.String()),
    model: Type.String(),
    tokenizer: Nullable(Type.String({ description: "On the hub, or a folder. The default is the model's name" })),
    return_token_id_information: Type.Literal(true, { default: true }),
    chat_template_kwargs: Nullable(AnyObject()),
    extra_body: Nullable(AnyObject({ description: "Further fields of vLLM's SamplingParams" })),
    default_headers: HeaderMap(),
    ...endpointKeys,
  }),
  checkConfig: ({ config }) => checkUrls('base_url', config.base_url),
  identify: ({ model, base_url }) => ({ model, urls: [base_url].flat() }),

  async setup({ name, config, log, host }) {
    const { base_url: urls, api_key: apiKey, default_headers: headers, extra_body: extraBody } = config;
    const own = { urls, apiKey, headers, extraBody, chatTemplateKwargs: config.chat_template_kwargs };
    return (await loadGenerateModel()).open({
      ...config,
      ...own,
      name,
      log,
      host,
      tokenizer: config.tokenizer ?? config.model,
    });
  },
  teardown: (model) => model.close(),
  respond: (params, { state, call }) => state.respond(params, call),
});
