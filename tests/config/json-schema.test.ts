import { readdirSync, readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { cli } from '../helpers/cli.ts';

test('the schema for editors passes every shipped config, and marks a wrong value', async () => {
  const validate = new Ajv({ strict: false }).compile(JSON.parse((await cli(['schema'])).stdout));
  const files = ['configs', 'resources_servers', 'agents', 'model_servers']
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => `${folder}/${file}`))
    .filter((file) => /configs\/[^/]+\.yaml$/.test(file));
  expect(files.length).toBeGreaterThan(20);
  expect(files.filter((file) => !validate(parse(readFileSync(file, 'utf8'))))).toEqual([]);
  const rubric = (aggregation_mode) => ({ x: { resources_servers: { multichallenge: { aggregation_mode } } } });
  expect([validate(rubric('meen')), validate(rubric('${mode}')), validate({ num_repeats: 0 })]).toEqual([
    false,
    true,
    false,
  ]);
});
