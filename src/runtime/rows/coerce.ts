import { isObject } from '../../contract/json.ts';
import type { Fields } from '../../contract/wire.ts';
import { cellText, parseStructure } from './cell.ts';
import { headingOf } from './columns.ts';

/** Undefined for any type. */
type Types = ReadonlySet<string> | undefined;

const known = new WeakMap<object, readonly (readonly [string, Types])[]>();

function typeOf(value: unknown): string {
  if (value === null) return 'null';
  if (Array.isArray(value)) return 'array';
  return typeof value === 'bigint' || Number.isInteger(value) ? 'integer' : typeof value;
}

/** The types that a schema allows; undefined if it allows any. */
function typesOf(schema: unknown): string[] | undefined {
  if (!isObject(schema)) return undefined;
  if (schema.type) return [schema.type].flat().flatMap((type) => (type === 'number' ? [type, 'integer'] : `${type}`));
  if (Array.isArray(schema.enum)) return schema.enum.map(typeOf);
  if ('const' in schema) return [typeOf(schema.const)];
  const branches = schema.anyOf ?? schema.oneOf;
  const each = Array.isArray(branches) ? branches.map(typesOf) : [undefined];
  return each.every((types) => types !== undefined) ? each.flat() : undefined;
}

function propertiesOf(schema: Fields): (readonly [string, Types])[] {
  const own = Object.entries(isObject(schema.properties) ? schema.properties : {}).map(([key, property]) => {
    const types = typesOf(property);
    return [key, types && new Set(types)] as const;
  });
  return [...own, ...(Array.isArray(schema.allOf) ? schema.allOf.filter(isObject).flatMap(propertiesOf) : [])];
}

/** The number that a text spells, if no digit is lost. `007` and `1,000` may mean something else, so they are none. */
function numberIn(text: string): number | undefined {
  const [, whole, fraction = ''] = /^[+-]?(0|[1-9]\d*)(?:\.(\d+))?(?:e[+-]?\d+)?$/i.exec(text) ?? [];
  const value = Number(text);
  if (whole === undefined || Math.abs(value) > Number.MAX_SAFE_INTEGER) return undefined;
  const digits = (spelt: string): string => spelt.replace(/e.*|\D/g, '').replace(/^0+|0+$/g, '');
  return digits(whole + fraction) === digits(value.toExponential()) ? value : undefined;
}

/** The value under a spreadsheet's spelling of a field's name, such as `Expected Answer`, if just one column has it. */
function underHeading(record: Fields, key: string): unknown {
  const headings = Object.keys(record).filter((name) => name.length === key.length && headingOf(name) === key);
  return headings.length === 1 ? record[headings[0] as string] : undefined;
}

function coerce(value: unknown, types: Types): unknown {
  if (value === undefined || !types || types.has(typeOf(value))) return value;
  if (typeof value !== 'string') {
    if (!types.has('string')) return value;
    return typeof value === 'number' || typeof value === 'bigint' ? String(value) : (cellText(value) ?? value);
  }
  const text = value.trim();
  // A table has no other way to leave a field out.
  if (text === '') return undefined;
  const read = /^(?:true|false)$/i.test(text) ? /^t/i.test(text) : (numberIn(text) ?? parseStructure(text));
  return read !== undefined && types.has(typeOf(read)) ? read : value;
}

/**
 * Converts a row's top-level values to the types that a JSON schema demands, where nothing is lost: a table's cells are
 * all text. An empty cell is dropped where text is not allowed, and a heading such as `Expected Answer` supplies
 * `expected_answer`. Gives the same object if nothing changes.
 * @example coerceToSchema({ seed: '7' }, Type.Object({ seed: Type.Integer() })) // { seed: 7 }
 */
export function coerceToSchema(record: Fields, schema: object): Fields {
  let properties = known.get(schema);
  if (!properties) {
    properties = propertiesOf(schema as Fields);
    known.set(schema, properties);
  }
  let changed: Record<string, unknown> | undefined;
  for (const [key, types] of properties) {
    const value = record[key];
    const converted = coerce(value === undefined ? underHeading(record, key) : value, types);
    if (converted === value) continue;
    changed ??= { ...record };
    if (converted === undefined) delete changed[key];
    else changed[key] = converted;
  }
  return changed ?? record;
}
