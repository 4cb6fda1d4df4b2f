import { type Fields, isObject, stringifyJson, type ToolSpec } from 'ng-gym';

/** With tools on offer, a reply begins with one of these. A small model follows that better than it does tags. */
export const CALL_MARK = 'Call: ';
export const ANSWER_MARK = 'Answer: ';

/** The engine refuses a grammar that repeats more often. */
const MOST_REPEATS = 1000;
const JSON_RULES = String.raw`
value ::= object | array | string | number | boolean | "null"
object ::= "{" ( string ":" " "? value ( "," " "? string ":" " "? value )* )? "}"
array ::= "[" ( value ( "," " "? value )* )? "]"
string ::= "\"" char* "\""
char ::= [^"\\\x00-\x1F] | "\\" ( ["\\/bfnrt] | "u" [0-9a-fA-F]{4} )
natural ::= "0" | [1-9] [0-9]{0,14}
integer ::= "-"? natural
number ::= integer ( "." [0-9]{1,15} )?
boolean ::= "true" | "false"`;
const COMMA = '"," " "?';
const MOST_LISTED_INTEGERS = 200;

/** A text as a literal of GBNF, llama.cpp's grammar notation. */
export function literal(text: string): string {
  const escaped = text.replace(/["\\]|[^ -\u{10ffff}]/gu, (char) =>
    char < ' ' ? `\\x${char.charCodeAt(0).toString(16).padStart(2, '0')}` : `\\${char}`,
  );
  return `"${escaped}"`;
}

const either = (choices: readonly string[]): string => `( ${choices.join(' | ')} )`;
const constant = (value: unknown): string => literal(stringifyJson(value));
const bound = (value: unknown, otherwise: number): number => (typeof value === 'number' ? value : otherwise);
const repeat = (least: number, most: number): string =>
  `{${Math.min(least, MOST_REPEATS)},${most <= MOST_REPEATS ? most : ''}}`;

function integerRule(schema: Fields): string {
  const least = Math.max(
    Math.ceil(bound(schema.minimum, -Infinity)),
    Math.floor(bound(schema.exclusiveMinimum, -Infinity)) + 1,
  );
  const most = Math.min(
    Math.floor(bound(schema.maximum, Infinity)),
    Math.ceil(bound(schema.exclusiveMaximum, Infinity)) - 1,
  );
  if (most < least || most - least >= MOST_LISTED_INTEGERS) return least >= 0 ? 'natural' : 'integer';
  return either(Array.from({ length: most - least + 1 }, (_, index) => constant(least + index)));
}

/** Turns JSON schemas into rules. What a grammar cannot hold, such as `pattern`, is left to the tool's own check. */
class SchemaRules {
  private readonly rules: string[] = [];
  private readonly names = new Map<object, string>();

  /** The name of the rule for a schema. `root` is what its `$ref`s point into. */
  ruleFor(schema: unknown, root: unknown = schema): string {
    if (!isObject(schema)) return 'value';
    let name = this.names.get(schema);
    if (!name) {
      name = `schema-${this.names.size}`;
      this.names.set(schema, name);
      this.rules.push(`${name} ::= ${this.body(schema, root)}`);
    }
    return name;
  }

  grammar(root: string): string {
    return `${[`root ::= ${root}`, ...this.rules].join('\n')}${JSON_RULES}\n`;
  }

  private body(schema: Fields, root: unknown): string {
    if (typeof schema.$ref === 'string' && schema.$ref.startsWith('#')) {
      const keys = schema.$ref.split('/').slice(1);
      const target = keys.reduce((at, key) => (isObject(at) ? at[key] : undefined), root);
      return target === schema ? 'value' : this.ruleFor(target, root);
    }
    if ('const' in schema) return constant(schema.const);
    if (Array.isArray(schema.enum) && schema.enum.length > 0) return either(schema.enum.map(constant));
    const onlyPart = Array.isArray(schema.allOf) && schema.allOf.length === 1 ? schema.allOf : undefined;
    const branches = schema.anyOf ?? schema.oneOf ?? onlyPart;
    if (Array.isArray(branches) && branches.length > 0 && !schema.properties) {
      return either(branches.map((branch) => this.ruleFor(branch, root)));
    }
    const types = [schema.type ?? (schema.properties ? 'object' : 'any')].flat();
    return either(types.map((type) => this.typed(type, schema, root)));
  }

  private typed(type: unknown, schema: Fields, root: unknown): string {
    if (type === 'object') return this.object(schema, root);
    if (type === 'array') return this.array(schema, root);
    if (type === 'integer') return integerRule(schema);
    if (type === 'string') {
      return `"\\"" char${repeat(bound(schema.minLength, 0), bound(schema.maxLength, Infinity))} "\\""`;
    }
    return type === 'number' || type === 'boolean' ? type : type === 'null' ? '"null"' : 'value';
  }

  private array(schema: Fields, root: unknown): string {
    const [least, most] = [bound(schema.minItems, 0), bound(schema.maxItems, Infinity)];
    const tuple = schema.prefixItems ?? schema.items;
    if (Array.isArray(tuple)) return `"[" ${tuple.map((item) => this.ruleFor(item, root)).join(` ${COMMA} `)} "]"`;
    if (most === 0) return '"[]"';
    const item = this.ruleFor(schema.items, root);
    return `"[" ( ${item} ( ${COMMA} ${item} )${repeat(Math.max(0, least - 1), most - 1)} )${least > 0 ? '' : '?'} "]"`;
  }

  private object(schema: Fields, root: unknown): string {
    if (!isObject(schema.properties)) return schema.additionalProperties === false ? '"{}"' : 'object';
    const required = new Set(Array.isArray(schema.required) ? schema.required : []);
    const needed: string[] = [];
    const optional: string[] = [];
    for (const [key, property] of Object.entries(schema.properties)) {
      (required.has(key) ? needed : optional).push(`${constant(key)} ":" " "? ${this.ruleFor(property, root)}`);
    }
    const rest = (from: number): string =>
      optional.slice(from).reduce((all, pair) => `${all} ( ${COMMA} ${pair} )?`, '');
    if (needed.length > 0) return `"{" ${needed.join(` ${COMMA} `)}${rest(0)} "}"`;
    return optional.length > 0 ? `"{" ${either(optional.map((pair, at) => pair + rest(at + 1)))}? "}"` : '"{}"';
  }
}

/** A reply that is JSON which fits a schema. */
export function jsonGrammar(schema: unknown): string {
  const rules = new SchemaRules();
  return rules.grammar(rules.ruleFor(schema));
}

/** A reply that is one call of one of the tools, or with `mayAnswer` a text. */
export function toolGrammar(tools: readonly ToolSpec[], mayAnswer: boolean): string {
  const rules = new SchemaRules();
  const calls = tools.map(({ name, parameters }) => {
    const args = rules.ruleFor({ type: 'object', ...(parameters ?? { properties: {} }) });
    return `${literal(`${CALL_MARK}${name} `)} ${args}`;
  });
  return rules.grammar(either(mayAnswer ? [...calls, `${literal(ANSWER_MARK)} [^\\x00]+`] : calls));
}

/** The end of a judge's reply: a fixed text, then one of the labels. */
export const labelGrammar = (before: string, labels: readonly string[]): string =>
  `root ::= ${literal(before)} ${either(labels.map(literal))}\n`;
