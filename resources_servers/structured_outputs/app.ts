import {
  BadRow,
  defineResourcesServer,
  Failure,
  type Fields,
  isFunctionCall,
  isObject,
  type ModelResponse,
  messageOf,
  Nullable,
  type Static,
  stringifyJson,
  Type,
} from 'ng-gym';
import { typedCsv, typedXml } from './coerce.ts';
import { READERS } from './formats.ts';
import { formatMismatch, impossibility } from './impossible.ts';
import { metrics } from './metrics.ts';
import { type Schema, schemaOf } from './schema.ts';

const Task = Type.Object({
  schema_str: Type.String(),
  schema_type: Nullable(Type.Enum(['json', 'yaml', 'xml', 'toml', 'csv'])),
  response_mode: Nullable(Type.Enum(['text', 'tool_call'])),
  tool_name: Nullable(Type.String()),
  tool_payload_key: Nullable(Type.String()),
});
type Task = Static<typeof Task>;

type Fault = { readonly error_type: string; readonly error_message: string };
type Reading = { readonly value: unknown } | Fault;

const fault = (error_type: string, error: unknown): Fault => ({
  error_type,
  error_message: messageOf(error).slice(0, 200),
});

function readCall({ tool_name, tool_payload_key: key }: Task, { output }: ModelResponse): Reading {
  const calls = output.filter(isFunctionCall);
  const [call] = calls;
  if (!call) return fault('missing_tool_call', 'the reply calls no tool');
  if (calls.length > 1) return fault('multiple_tool_calls', `the reply makes ${calls.length} calls, not one`);
  if (tool_name && call.name !== tool_name) return fault('wrong_tool_name', `it calls ${call.name}, not ${tool_name}`);
  try {
    const value: unknown = JSON.parse(call.arguments);
    if (!key) return { value };
    if (isObject(value) && Object.hasOwn(value, key)) return { value: value[key] };
    return fault('missing_tool_payload_key', `the arguments have no ${key}`);
  } catch (error) {
    return fault('tool_arguments_parse_error', error);
  }
}

function readText(type: keyof typeof READERS, text: string, { shape }: Schema, coerceXml: boolean): Reading {
  if (text === '') return fault('empty_response', 'the reply has no text');
  try {
    const value = READERS[type](text);
    if (type === 'csv') return { value: typedCsv(value as Fields[], shape) };
    return { value: type === 'xml' && coerceXml ? typedXml(value, shape) : value };
  } catch (error) {
    return fault('parse_error', error);
  }
}

function check(value: unknown, { validate }: Schema): Fault | undefined {
  try {
    if (validate(value)) return undefined;
  } catch (error) {
    if (error instanceof Failure) throw error;
    // A value that is nested without end, for one.
    return fault('validation_error', error);
  }
  const { instancePath, message, params } = validate.errors?.at(-1) ?? {};
  const extra = params?.additionalProperty;
  return fault('validation_error', `${instancePath || 'the value'} ${message}${extra ? `: ${extra}` : ''}`);
}

export default defineResourcesServer({
  description: 'A reply in JSON, YAML, XML, TOML or CSV, or a tool call, that must fit a JSON Schema',
  config: Type.Object({
    strict_schema: Type.Boolean({
      default: true,
      description:
        'Make every property required and forbid others, as NeMo Gym does; false takes the schema as written',
    }),
    xml_coerce_types: Type.Boolean({
      default: true,
      description: "Give XML's text the types that the schema asks for",
    }),
  }),
  task: Task,
  metrics,

  prepare: (row) => (isObject(row.schema_str) ? { ...row, schema_str: stringifyJson(row.schema_str) } : row),

  checkTask({ schema_str, schema_type, response_mode, tool_name, responses_create_params: { tools } }, { config }) {
    const { shape } = schemaOf(schema_str, config.strict_schema);
    const isCall = response_mode === 'tool_call';
    const problemOf = (schema: Fields): string | undefined =>
      impossibility(schema) ?? (isCall ? undefined : formatMismatch(schema_type ?? 'json', schema));
    const problem = problemOf(shape);
    if (problem) {
      const fix = problemOf(schemaOf(schema_str, false).shape)
        ? 'mend it'
        : 'set strict_schema: false to take it as written';
      throw new BadRow(`no reply can fit schema_str: ${problem}; ${fix}`);
    }
    if (isCall && tool_name && tools?.length && !tools.some(({ name }) => name === tool_name)) {
      throw new BadRow(`tool_name "${tool_name}" is not among the row's tools; offer it, or name one that is`);
    }
  },

  verify({ task, response, answer, config }) {
    const schema = schemaOf(task.schema_str, config.strict_schema);
    const [schema_type, response_mode] = [task.schema_type ?? 'json', task.response_mode ?? 'text'] as const;
    if (isObject(response.error))
      throw new Failure('provider_unavailable', `the reply is an error: ${response.error.message}`);
    const reading =
      response_mode === 'tool_call'
        ? readCall(task, response)
        : readText(schema_type, answer, schema, config.xml_coerce_types);
    const found = 'value' in reading ? check(reading.value, schema) : reading;
    return { reward: Number(!found), schema_type, response_mode, error_type: null, error_message: null, ...found };
  },
});
