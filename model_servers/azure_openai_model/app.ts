import { AnyObject, BaseUrls, checkUrls, defineEndpointServer, endpointKeys, HeaderMap, Nullable, Type } from 'ng-gym';

/** A resource's bare address gets the deployment's path. One that already leads past `/openai` stays as it is. */
function deploymentUrl(base: string, deployment: string): string {
  const url = new URL(base);
  if (/\/openai\/./.test(url.pathname)) return base;
  url.pathname = `${url.pathname.replace(/(?:\/openai)?\/*$/, '')}/openai/deployments/${deployment}`;
  return url.href;
}

export default defineEndpointServer({
  description: 'A deployment on Azure OpenAI',
  config: Type.Object({
    openai_base_url: BaseUrls(),
    openai_api_key: Type.String(),
    openai_model: Type.String({ description: "The deployment's name" }),
    default_query: AnyObject({ default: {}, description: 'Added to each URL: api-version' }),
    num_concurrent_requests: Nullable(Type.Integer({ minimum: 1 })),
    extra_body: Nullable(AnyObject({ description: 'Added to each request; the request wins' })),
    openai_default_headers: HeaderMap(),
    ...endpointKeys,
  }),
  checkConfig({ config }) {
    const versioned = [config.openai_base_url].flat().every((url) => /api-version=|\/openai\/v1/.test(url));
    const message = 'Azure needs an api-version here, unless the base URL ends in /openai/v1';
    const missing =
      versioned || config.api === 'responses' || config.default_query['api-version']
        ? []
        : [{ key: 'default_query', message }];
    return [...checkUrls('openai_base_url', config.openai_base_url), ...missing];
  },
  options: (config) => ({
    ...config,
    urls: [config.openai_base_url].flat().map((url) => deploymentUrl(url, config.openai_model)),
    query: config.default_query,
    apiKey: config.openai_api_key,
    keyHeader: 'api-key',
    model: config.openai_model,
    headers: config.openai_default_headers,
    extraBody: config.extra_body,
    max_concurrent_requests: config.max_concurrent_requests ?? config.num_concurrent_requests,
    prefer: 'chat',
  }),
});
