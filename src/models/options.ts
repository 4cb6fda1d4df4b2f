import { type Static, type TObject, Type } from 'typebox';
import type { ConfigProblem } from '../contract/define.ts';
import { Nullable } from '../contract/refs.ts';
import { urlProblem } from '../support/http/url.ts';
import { ENDINGS } from './endings.ts';
import { PROVIDER_NAMES } from './providers.ts';

/** The config keys that every model server on an HTTP endpoint takes. Spread them into its schema. */
export const endpointKeys = {
  api: Type.Enum(['auto', 'responses', 'chat'], {
    default: 'auto',
    description: 'The API that the endpoint speaks; auto tries one, then the other',
  }),
  timeout_s: Type.Number({ exclusiveMinimum: 0, default: 3600, description: 'The deadline of one attempt' }),
  max_retries: Type.Integer({ minimum: 0, default: 5, description: 'Attempts after the first' }),
  max_concurrent_requests: Nullable(Type.Integer({ minimum: 1, description: 'The most requests in flight' })),
  requests_per_minute: Nullable(Type.Number({ exclusiveMinimum: 0, description: 'The highest request rate' })),
  probe_timeout_s: Type.Number({
    exclusiveMinimum: 0,
    default: 7,
    description: 'How long a silent endpoint has to answer GET /models before the run stops',
  }),
  provider: Nullable(
    Type.Enum(PROVIDER_NAMES, { description: 'Who serves it, if its address and replies do not tell' }),
  ),
  stream: Nullable(Type.Boolean({ description: 'Ask for streams. Unset, that begins once an idle connection is cut' })),
  finish_reasons: Nullable(
    Type.Record(Type.String(), Type.Enum(ENDINGS), { description: "What the endpoint's own finish reasons mean" }),
  ),
  max_reply_memory_mb: Nullable(
    Type.Integer({ minimum: 1, description: 'What the replies in flight may hold together; 256 if unset' }),
  ),
  prices: Nullable(
    Type.Object(
      { input: Type.Number({ minimum: 0 }), output: Type.Number({ minimum: 0 }) },
      { description: 'The price of a million tokens, for reports' },
    ),
  ),
};
export type EndpointSettings = Static<TObject<typeof endpointKeys>>;

/** The schema of one base URL, or of several that share the load. */
export const BaseUrls = (): Type.TUnsafe<string | string[]> =>
  Type.Unsafe(Type.Union([Type.String(), Type.Array(Type.String(), { minItems: 1 })]));

/** The schema of extra HTTP headers. */
export const HeaderMap = (): Type.TOptional<Type.TUnsafe<Record<string, string> | null>> =>
  Nullable(Type.Record(Type.String(), Type.String()));

/** What is wrong with the base URLs under a config key. */
export function checkUrls(key: string, urls: string | readonly string[]): ConfigProblem[] {
  return [urls].flat().flatMap((url) => {
    const message = urlProblem(url);
    return message ? [{ key, message }] : [];
  });
}
