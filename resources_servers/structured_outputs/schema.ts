import { Ajv2020, type ValidateFunction } from 'ajv/dist/2020.js';
import { BadRow, type Fields, isObject, messageOf } from 'ng-gym';
import { schemaPatterns } from 'ng-gym/toolkit';

const NAMED_SCHEMAS = new Set(['properties', 'patternProperties', '$defs', 'definitions', 'dependentSchemas']);
const DATA = new Set(['const', 'enum', 'default', 'example', 'examples', 'dependentRequired']);
/** Ajv acts on these, and in OpenAPI 3.1 they mean nothing. */
const IGNORED = new Set(['nullable', 'id', 'dependencies', '$schema', '$async', '$recursiveRef', '$recursiveAnchor']);
const OPTIONS = { strict: false, validateFormats: false, logger: false, ownProperties: true } as const;
const MAX_CACHED = 1024;

const mapValues = (fields: Fields, change: (value: unknown, key: string) => unknown): Fields =>
  Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, change(value, key)]));

/**
 * Drops the keywords that mean nothing. With `close`, makes every property required and forbids others.
 * The branches of `anyOf` and its kin stay as written: closing those
 * of an `allOf` would leave nothing that fits them all.
 */
function tightened(schema: unknown, close: boolean): unknown {
  if (Array.isArray(schema)) return schema.map((branch) => tightened(branch, false));
  if (!isObject(schema)) return schema;
  const kept = Object.fromEntries(Object.entries(schema).filter(([key]) => !IGNORED.has(key)));
  const copy = mapValues(kept, (value, key) => {
    if (NAMED_SCHEMAS.has(key) && isObject(value)) return mapValues(value, (each) => tightened(each, close));
    return DATA.has(key) ? value : tightened(value, close);
  });
  if (!close || !isObject(copy.properties)) return copy;
  return { ...copy, required: Object.keys(copy.properties), additionalProperties: false };
}

export interface Schema {
  readonly shape: Fields;
  readonly validate: ValidateFunction;
}

let meta: Ajv2020 | undefined;
const cache = new Map<string, Schema>();

function compile(text: string, strict: boolean): Schema {
  const shape = tightened(JSON.parse(text), strict);
  if (!isObject(shape)) throw new Error('it must be an object');
  meta ??= new Ajv2020(OPTIONS);
  if (!meta.validateSchema(shape)) throw new Error(meta.errorsText(meta.errors?.slice(0, 1), { dataVar: 'schema' }));
  // An Ajv keeps all that it compiles, so each schema has its own, which leaves with it.
  const ajv = new Ajv2020({
    ...OPTIONS,
    meta: false,
    validateSchema: false,
    code: { optimize: false, regExp: schemaPatterns },
  });
  return { shape, validate: ajv.compile(shape) };
}

/** A row's schema, compiled. With `strict`, every property is required and no other allowed. Throws `BadRow`. */
export function schemaOf(text: string, strict: boolean): Schema {
  const key = `${strict}${text}`;
  let schema = cache.get(key);
  if (schema) return schema;
  try {
    schema = compile(text, strict);
  } catch (error) {
    throw new BadRow(`schema_str is not a valid JSON Schema (2020-12): ${messageOf(error)}`);
  }
  if (cache.size >= MAX_CACHED) cache.delete(cache.keys().next().value as string);
  cache.set(key, schema);
  return schema;
}
