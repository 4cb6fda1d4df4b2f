import type { Static, TSchema } from 'typebox';
import { defineModelServer, type ModelDefinition, type ModelSpec } from '../contract/define.ts';
import type { EndpointModel, EndpointOptions } from './model.ts';

export interface EndpointServerSpec<C extends TSchema>
  extends Pick<ModelSpec<C, EndpointModel>, 'description' | 'checkConfig' | 'misplacedKeys'> {
  readonly config: C;
  /** Maps this server's config keys onto the one client's options. */
  options(config: Static<C>): Omit<EndpointOptions, 'name'>;
}

export interface EndpointDefinition extends ModelDefinition {
  /** The client's options for a config, so that `ng doctor` can reach the endpoint as a run would. */
  endpoint(config: unknown): Omit<EndpointOptions, 'name'>;
}

/** A model server on an OpenAI-compatible endpoint, with the shared client's retries, limits and dialects. */
export function defineEndpointServer<C extends TSchema>({
  options,
  ...spec
}: EndpointServerSpec<C>): EndpointDefinition {
  const definition = defineModelServer<C, EndpointModel>({
    ...spec,
    identify(config) {
      const { model, urls } = options(config);
      return { model, urls: [urls].flat() };
    },
    async setup({ name, config, log, host }) {
      const { EndpointModel } = await import('./model.ts');
      return new EndpointModel({ ...options(config), name, log, host });
    },
    teardown: (model) => model.close(),
    respond: (params, { state, call }) => state.respond(params, call),
    chat: (params, { state, call }) => state.chat(params, call),
  });
  return { ...definition, endpoint: options };
}
