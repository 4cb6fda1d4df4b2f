import {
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
    xml_coerce_types: Type.Boolean({
      default: true,
      description: "Give XML's text the types that the schema asks for",
    }),
  }),
  task: Task,
  metrics,

  prepare: (row) => (isObject(row.schema_str) ? { ...row, schema_str: stringifyJson(row.schema_str) } : row),

  checkTask({ schema_str }) {
    schemaOf(schema_str);
  },

  verify({ task, response, answer, config }) {
    const schema = schemaOf(task.schema_str);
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
