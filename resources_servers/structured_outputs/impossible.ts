/** Finds the plain reasons why no reply could fit a schema. It does not find them all. */
import { type Fields, isObject } from 'ng-gym';

const BOUNDS = [
  ['minimum', 'maximum'],
  ['minLength', 'maxLength'],
  ['minItems', 'maxItems'],
  ['minProperties', 'maxProperties'],
] as const;

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

function hasType(value: unknown, type: unknown): boolean {
  if (type === 'integer') return Number.isInteger(value);
  return type === (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value);
}

function ownFault(schema: Fields): string | undefined {
  const types = [schema.type ?? []].flat();
  const values = 'const' in schema ? [schema.const] : schema.enum;
  if (Array.isArray(values) && !values.some((value) => !schema.type || types.some((type) => hasType(value, type)))) {
    return 'lists no value of its type';
  }
  const [low, high] = BOUNDS.find(([low, high]) => Number(schema[low]) > Number(schema[high])) ?? [];
  if (low && types.length === 1) return `has a ${low} above its ${high}`;
  const properties = isObject(schema.properties) ? schema.properties : {};
  const isClosed = schema.type === 'object' && schema.additionalProperties === false && !schema.patternProperties;
  const required = [schema, ...listOf(schema.allOf)].filter(isObject).flatMap((each) => listOf(each.required));
  const stray = isClosed && required.find((name) => !Object.hasOwn(properties, String(name)));
  return stray ? `requires "${stray}", and forbids it` : undefined;
}

/** The parts that every fitting value must have, each with its path. */
function neededParts(schema: Fields, path: string): [unknown, string][] {
  if (schema.type === 'array')
    return Number(schema.minItems) > 0 && !schema.prefixItems ? [[schema.items, `${path}/0`]] : [];
  const { properties } = schema;
  if (schema.type !== 'object' || !isObject(properties)) return [];
  return listOf(schema.required).map((name) => [properties[String(name)], `${path}/${name}`]);
}

/** Why no value fits a schema, if that is plain. */
export function impossibility(root: Fields): string | undefined {
  const [open, sound] = [new Set<unknown>(), new Set<unknown>()];
  const visit = (schema: unknown, path: string): string | undefined => {
    const name = path || 'the value';
    if (schema === false) return `${name} is required, and allows nothing`;
    if (!isObject(schema) || sound.has(schema)) return undefined;
    if (open.has(schema)) return `${name} must contain itself without end`;
    const own = ownFault(schema);
    if (own) return `${name} ${own}`;
    open.add(schema);
    const keys = /^#(?:\/|$)/.test(String(schema.$ref)) ? String(schema.$ref).split('/').slice(1) : undefined;
    const target = keys?.reduce<unknown>((holder, key) => (isObject(holder) ? holder[key] : undefined), root);
    for (const [part, at] of [[target, path] as const, ...neededParts(schema, path)]) {
      const fault = visit(part, at);
      if (fault) return fault;
    }
    sound.add(schema);
    return undefined;
  };
  return visit(root, '');
}

/** Why a format cannot write any value of a schema, if it cannot. */
export function formatMismatch(format: string, { type, required }: Fields): string | undefined {
  const roots: Readonly<Record<string, readonly string[]>> = {
    toml: ['object'],
    xml: ['object'],
    csv: ['object', 'array'],
  };
  if (typeof type === 'string' && roots[format]?.includes(type) === false)
    return `${format} cannot write a lone ${type}`;
  const count = listOf(required).length;
  return format === 'xml' && count > 1 ? `xml has one root element, and the schema requires ${count}` : undefined;
}
