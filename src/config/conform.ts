import { isObject, stringifyJson } from '../contract/json.ts';
import { nearest } from '../support/nearest.ts';
import { checkSchema } from '../support/schema.ts';
import { HIDDEN, isSecretKey, redact } from '../support/secrets.ts';
import type { Findings } from './findings.ts';
import { wordScalar } from './scalars.ts';
import { type Leaf, type MapNode, type Node, nodeAt, type Path, placeAt, stringOf, toPlain } from './tree.ts';

/** The parts of JSON Schema that shape a value before ajv checks it. */
export interface Schema {
  readonly type?: string | readonly string[];
  readonly const?: unknown;
  readonly enum?: readonly unknown[];
  readonly default?: unknown;
  readonly anyOf?: readonly Schema[];
  readonly oneOf?: readonly Schema[];
  readonly allOf?: readonly Schema[];
  readonly items?: Schema | readonly Schema[];
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly patternProperties?: Readonly<Record<string, Schema>>;
  readonly additionalProperties?: Schema | boolean;
}

/** A key that its object's schema does not declare. */
interface Stranger {
  readonly path: Path;
  readonly known: readonly string[];
  /** The schema itself refuses or welcomes other keys. */
  readonly policy: 'refused' | 'welcome' | 'unstated';
}

const typeOf = (value: unknown): string => (value === null ? 'null' : typeof value);

function branchesOf(schema: Schema): Schema[] {
  return (schema.anyOf ?? schema.oneOf)?.flatMap(branchesOf) ?? [schema];
}

/** The keys that an object's schema declares, those of an intersection included. */
export function propertiesOf(schema: Schema): Record<string, Schema> {
  return Object.assign({}, ...(schema.allOf ?? []).map(propertiesOf), schema.properties);
}

function typesOf(schema: Schema): string[] {
  if (schema.type) return [schema.type].flat();
  if (schema.allOf || schema.properties) return ['object'];
  return (schema.enum ?? ('const' in schema ? [schema.const] : undefined))?.map(typeOf) ?? ['any'];
}

/** Only changes that lose nothing: "3" to 3, "False" to false, and a number or `no` back to the text that was written. */
function coerce(node: Leaf, types: readonly string[]): unknown {
  const { value } = node;
  const wants = (type: string): boolean => types.includes(type) || (type === 'number' && types.includes('integer'));
  if (types.includes('any') || wants(typeOf(value)) || value === null) return value;
  if (typeof value !== 'string') {
    if (wants('string')) return node.text ?? String(value);
    if (wants('boolean') && (value === 0 || value === 1)) return value === 1;
    return value;
  }
  const text = value.trim();
  if (wants('null') && /^(?:null|none|~|)$/i.test(text)) return null;
  const { value: number } = wordScalar(text.replace(/^0+(?=\d)/, ''), node.place);
  if (wants('number') && Number.isFinite(number)) return number;
  if (wants('boolean') && /^(?:true|yes|on|1|false|no|off|0)$/i.test(text)) return /^(?:true|yes|on|1)$/i.test(text);
  return value;
}

function withDefaults(value: unknown, schema: Schema): unknown {
  if (!isObject(value)) return value;
  for (const [key, child] of Object.entries(propertiesOf(schema))) {
    if (Object.hasOwn(value, key)) continue;
    const fallback = child.default !== undefined ? child : branchesOf(child).find((each) => each.default !== undefined);
    if (fallback) value[key] = withDefaults(structuredClone(fallback.default), fallback);
  }
  return value;
}

function shapeMap(node: MapNode, schema: Schema, path: Path, strangers: Stranger[]): unknown {
  const properties = propertiesOf(schema);
  const known = Object.keys(properties);
  const { additionalProperties: others, patternProperties = {} } = schema;
  const entries = [...node.entries].map(([key, child]) => {
    const declared = Object.hasOwn(properties, key)
      ? properties[key]
      : Object.entries(patternProperties).find(([pattern]) => new RegExp(pattern).test(key))?.[1];
    if (!declared && (known.length > 0 || (path.length === 0 && schema.properties))) {
      strangers.push({
        path: [...path, key],
        known,
        policy: others === false ? 'refused' : others ? 'welcome' : 'unstated',
      });
    }
    return [key, shape(child, declared ?? (isObject(others) ? others : {}), [...path, key], strangers)];
  });
  return withDefaults(Object.fromEntries(entries), schema);
}

function shape(node: Node, schema: Schema, path: Path, strangers: Stranger[]): unknown {
  const branches = branchesOf(schema);
  const types = branches.flatMap(typesOf);
  if (node.kind === 'leaf') return coerce(node, types);
  const fitting = branches.filter((branch) => typesOf(branch).includes(node.kind === 'map' ? 'object' : 'array'));
  const build = (branch: Schema, found: Stranger[]): unknown => {
    if (node.kind === 'map') return shapeMap(node, branch, path, found);
    const { items = {} } = branch;
    const schemaOf = (index: number): Schema => (Array.isArray(items) ? (items[index] ?? {}) : (items as Schema));
    return node.items.map((item, index) => shape(item, schemaOf(index), [...path, String(index)], found));
  };
  const chosen =
    fitting.length > 1 ? fitting.find((each) => checkSchema(each, build(each, [])).length === 0) : fitting[0];
  if (chosen) return build(chosen, strangers);
  return node.kind === 'list' && node.text && types.includes('string') ? node.text : toPlain(node);
}

/** The schema, without the rules of keys that the value lacks. Compiling those would be a tenth of a launch. */
function narrowed(schema: Schema, value: unknown): object {
  if (!schema.properties || !isObject(value) || stringifyJson(schema).includes('"$ref"')) return schema;
  const rules = Object.entries(schema.properties).map(([key, rule]) => [key, key in value ? rule : true]);
  return { ...schema, properties: Object.fromEntries(rules) };
}

export interface ConformOptions {
  /** Keys at the top of the value that need no declaration. */
  readonly free?: ReadonlySet<string>;
  /** Who does not know an unknown key. Without it, such keys pass in silence unless they look misspelt. */
  readonly owner?: string;
  /** Keys at the top of the value that someone else reports. */
  readonly skip?: (key: string) => boolean;
}

/** A value with its defaults filled in and its strings coerced. What does not fit the schema goes to `findings`. */
export function conform(
  node: Node,
  schema: object,
  at: Path,
  findings: Findings,
  options: ConformOptions = {},
): unknown {
  const strangers: Stranger[] = [];
  const value = shape(node, schema, [], strangers);
  const problems = checkSchema(narrowed(schema, value), value);
  const mended = new Set<string>();
  for (const { path, known, policy } of strangers) {
    const [key = '', top = path.length === 1] = [path.at(-1)];
    if (top && (options.free?.has(key) || options.skip?.(key))) continue;
    const close = nearest(key, top && options.free ? [...known, ...options.free] : known);
    const [place, whole] = [placeAt(node, path), [...at, ...path]];
    if (close) {
      mended.add([...path.slice(0, -1), close].join('.'));
      findings.problem(place, whole, `is not a known key; did you mean "${close}"?`);
    } else if (policy === 'refused')
      findings.problem(place, whole, `is not a known key; choose from ${known.join(', ')}`);
    else if (policy === 'unstated' && options.owner)
      findings.warn(place, whole, `is not a key that ${options.owner} knows, and has no effect`);
  }
  for (const { type, loc, msg } of problems) {
    const path = loc.map(String);
    const reported = path.some((_, index) => (nodeAt(node, path.slice(0, index + 1)) as Leaf | undefined)?.broken);
    if (reported || (type === 'missing' && mended.has(path.join('.')))) continue;
    if (type === 'extra_forbidden' && strangers.some((each) => each.path.join('.') === path.join('.'))) continue;
    // A message may quote the start of a value, which `redact` would not recognise.
    const text = stringOf(nodeAt(node, path)) ?? '';
    const sensitive = path.some(isSecretKey) || redact(text) !== text;
    const safe = sensitive ? msg.replace(/(?<=, not ).*|(?<=^cannot be )".*"(?=;)/s, HIDDEN) : msg;
    findings.problem(placeAt(node, path), [...at, ...path], safe);
  }
  return value;
}
