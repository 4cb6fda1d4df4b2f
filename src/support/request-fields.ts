import type { ConfigProblem } from '../contract/define.ts';
import { RESPONSE_PARAMS_SCHEMA } from '../contract/schemas.ts';
import type { Fields } from '../contract/wire.ts';
import { checkSchema } from './schema.ts';

/** What is wrong with the Responses API fields under a config key, such as a judge's or a seat's sampling. */
export function checkRequestFields(key: string, fields: Fields | null | undefined): ConfigProblem[] {
  if (!fields) return [];
  const problems = checkSchema(RESPONSE_PARAMS_SCHEMA, { ...fields, input: [] });
  return problems.map(({ loc, msg }) => ({
    key: [key, ...loc].join('.'),
    message: /^max_(completion_)?tokens$/.test(String(loc[0])) ? 'is "max_output_tokens" in the Responses API' : msg,
  }));
}
