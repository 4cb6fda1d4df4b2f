import type { Command } from 'commander';
import { addCommand, type CommonFlags, print } from '../shared.ts';

export function register(program: Command): void {
  addCommand(program, 'schema', 'print the JSON Schema of a config, for editors').action(async (flags: CommonFlags) => {
    const schema = await (await import('../../config/json-schema.ts')).configSchema();
    print(flags, schema, () => JSON.stringify(schema, null, 2));
  });
}
