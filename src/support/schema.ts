import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv';
import { isObject } from '../contract/json.ts';
import { formatProblems, Misshapen, type SchemaProblem } from '../contract/misshapen.ts';
import { nearest, suggest } from './nearest.ts';
import { schemaPatterns } from './regex/pattern.ts';

export { formatProblems, type SchemaProblem };

const ajv = new Ajv({
  allErrors: true,
  verbose: true,
  strict: false,
  meta: false,
  validateSchema: false,
  validateFormats: false,
  code: { optimize: false, regExp: schemaPatterns },
});
const compiled = new WeakMap<object, ValidateFunction>();
const NONE: readonly SchemaProblem[] = [];

function pathOf({ instancePath }: ErrorObject): (string | number)[] {
  const keys = instancePath.split('/').slice(1);
  return keys.map((key) => (/^\d+$/.test(key) ? Number(key) : key.replaceAll('~1', '/').replaceAll('~0', '~')));
}

function shown(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  if (isObject(value)) return 'an object';
  return typeof value === 'string' ? JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}…` : value) : `${value}`;
}

function describe(error: ErrorObject): SchemaProblem {
  const { keyword, params, data, parentSchema } = error;
  const loc = pathOf(error);
  const declared = Object.keys(parentSchema?.properties ?? {});
  if (keyword === 'required') {
    const key: string = params.missingProperty;
    const others = Object.keys(data as object).filter((name) => !declared.includes(name));
    const typo = nearest(key, others);
    const msg = typo ? `is missing; rename "${typo}" to "${key}"` : 'is missing; add it';
    return { type: 'missing', loc: [...loc, key], msg };
  }
  if (keyword === 'additionalProperties') {
    const key: string = params.additionalProperty;
    return { type: 'extra_forbidden', loc: [...loc, key], msg: `is not a known key; ${suggest(key, declared)}` };
  }
  if (keyword === 'enum' || keyword === 'const') {
    const allowed: string[] = (params.allowedValues ?? [params.allowedValue]).map(String);
    return { type: 'enum', loc, msg: `cannot be ${shown(data)}; ${suggest(String(data), allowed)}` };
  }
  const wanted = keyword === 'type' ? `must be ${[params.type].flat().join(' or ')}` : error.message;
  return {
    type: keyword,
    loc,
    msg: typeof data === 'object' && keyword !== 'type' ? `${wanted}` : `${wanted}, not ${shown(data)}`,
  };
}

/** Ajv's errors as problems. Of a union's many complaints, only those of the branch that came closest are kept. */
export function problemsOf(errors: readonly ErrorObject[]): SchemaProblem[] {
  let kept = errors.filter(({ keyword }) => keyword !== 'anyOf' && keyword !== 'if');
  for (const union of errors.filter(({ keyword }) => keyword === 'anyOf')) {
    const within = kept.filter(
      ({ schemaPath, instancePath }) =>
        schemaPath.startsWith(`${union.schemaPath}/`) && `${instancePath}/`.startsWith(`${union.instancePath}/`),
    );
    const wrongType = within.filter(
      ({ keyword, instancePath }) => keyword === 'type' && instancePath === union.instancePath,
    );
    kept = kept.filter((error) => !wrongType.includes(error));
    if (wrongType.length === within.length && within.length > 0) {
      kept.push({ ...union, keyword: 'type', params: { type: wrongType.flatMap(({ params }) => params.type) } });
    }
  }
  return kept.map(describe);
}

/** What is wrong with a value; empty if it fits. The value is never changed. */
export function checkSchema(schema: object, value: unknown): readonly SchemaProblem[] {
  let validate = compiled.get(schema);
  if (!validate) {
    validate = ajv.compile(schema);
    compiled.set(schema, validate);
  }
  return validate(value) ? NONE : problemsOf((validate.errors ?? []).slice(0, 100));
}

/** Throws `Misshapen` unless the value fits. */
export function demand(schema: object, value: unknown): void {
  const problems = checkSchema(schema, value);
  if (problems.length > 0) throw new Misshapen(problems);
}
