import { isObject } from '../contract/json.ts';
import { SERVER_TYPES } from '../contract/refs.ts';
import { SandboxConfig } from '../sandbox/config.ts';
import { listBuiltIns } from './catalog.ts';
import { DatasetEntry, Settings } from './settings.ts';

const PLACEHOLDER = { type: 'string', pattern: '\\$\\{|^\\?\\?\\?$' };

/** A schema as one file may meet it: another file may supply any key, and any value may be an interpolation. */
function loosened(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(loosened);
  if (!isObject(schema)) return schema;
  const { required, properties, anyOf, items, ...rest } = schema;
  const open = ([key, value]: [string, unknown]): [string, object] => {
    const { description } = value as { description?: string };
    return [key, { description, anyOf: [loosened(value), PLACEHOLDER] }];
  };
  const own = isObject(properties) ? Object.fromEntries(Object.entries(properties).map(open)) : undefined;
  return { ...rest, properties: own, anyOf: loosened(anyOf), items: loosened(items) };
}

const COMMON = {
  entrypoint: { type: 'string', description: "A user's own app.ts. Optional on a built-in server" },
  runtime: { type: 'string', description: "process: in a process of its own. python: upstream's code" },
  url: { type: 'string', description: 'Where the server is already running' },
  host: { type: 'string' },
  port: { type: 'integer' },
  datasets: { type: 'array', items: DatasetEntry },
};

/** The JSON Schema of a config file, for editors. It knows the keys of every built-in server. */
export async function configSchema(): Promise<object> {
  const builtIns = await Promise.all(
    listBuiltIns().map(async (builtIn) => ({ ...builtIn, definition: await builtIn.load() })),
  );
  const ofType = (wanted: string): object => ({
    type: 'object',
    additionalProperties: loosened({ properties: COMMON }),
    properties: Object.fromEntries(
      builtIns
        .filter(({ type }) => type === wanted)
        .map(({ impl, definition: { description, config } }) => [
          impl,
          loosened({ description, properties: { ...COMMON, ...config?.properties } }),
        ]),
    ),
  });
  const config_paths = { type: 'array', items: { type: 'string' }, description: 'Files to merge before this one' };
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'An ng config',
    ...(loosened({
      type: 'object',
      properties: { config_paths, sandbox: SandboxConfig(), ...Settings.properties },
    }) as object),
    additionalProperties: { properties: Object.fromEntries(SERVER_TYPES.map((type) => [type, ofType(type)])) },
  };
}
