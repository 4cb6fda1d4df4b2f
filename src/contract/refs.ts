import { type Static, type TSchemaOptions, Type } from 'typebox';

/** The kinds of server, by their key in a config. */
export const SERVER_TYPES = [
  'resources_servers',
  'responses_api_agents',
  'responses_api_models',
  'environment_servers',
] as const;
export type ServerType = (typeof SERVER_TYPES)[number];

export interface Ref<T extends ServerType = ServerType> {
  readonly type: T;
  readonly name: string;
}

function refTo<T extends ServerType>(type: T, options?: TSchemaOptions): Type.TUnsafe<Ref<T>> {
  return Type.Unsafe<Ref<T>>(Type.Object({ type: Type.Literal(type), name: Type.String() }, options));
}

/**
 * The schema of a config key that names a model server.
 * @example config: Type.Object({ judge_model_server: ModelRef() })
 */
export const ModelRef = (options?: TSchemaOptions): Type.TUnsafe<Ref<'responses_api_models'>> =>
  refTo('responses_api_models', options);

/** The schema of a config key that names a resources server. */
export const ResourcesRef = (options?: TSchemaOptions): Type.TUnsafe<Ref<'resources_servers'>> =>
  refTo('resources_servers', options);

/** The schema of a config key that names an agent. */
export const AgentRef = (options?: TSchemaOptions): Type.TUnsafe<Ref<'responses_api_agents'>> =>
  refTo('responses_api_agents', options);

/** The schema of a JSON object with any keys, such as `extra_body`. */
export const AnyObject = (options?: TSchemaOptions): Type.TUnsafe<Record<string, unknown>> =>
  Type.Unsafe<Record<string, unknown>>({ type: 'object', ...options });

/** The schema of a value that may also be null or absent. */
export function Nullable<T extends Type.TSchema>(schema: T): Type.TOptional<Type.TUnsafe<Static<T> | null>> {
  const { description } = schema as { description?: string };
  return Type.Optional(Type.Unsafe<Static<T> | null>({ anyOf: [schema, { type: 'null' }], description }));
}
