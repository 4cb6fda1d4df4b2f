import { expect, it } from 'vitest';
import { cli } from '../helpers/cli.ts';
import { folder, mock } from '../helpers/harness.ts';
import { calling, serverOf } from './scorer.ts';

const object = (properties) => ({ type: 'object', properties });
const item = object({ name: { type: 'string', pattern: '^\\w+\\Z' }, n: { type: 'integer' } });
const rowOf = (schema, fields = {}) => ({ schema_str: JSON.stringify(schema), ...fields });
const [INVALID, UNREAD] = ['validation_error', 'parse_error'];

it.each([
  [
    'json',
    item,
    {
      '{"name":"é","n":1}': null,
      '{"name":"a"}': INVALID,
      '{"name":"a","n":1,"x":1}': INVALID,
      '{"name":"a b","n":1}': INVALID,
      '```json\n{}\n```': UNREAD,
      '<think>{}': 'empty_response',
    },
  ],
  [
    'json',
    object({ properties: { type: 'string', nullable: true }, id: {} }),
    { '{"properties":"","id":1}': null, '{"properties":null,"id":1}': INVALID },
  ],
  ['json', { anyOf: [item] }, { '{"n":1}': null }],
  [
    'yaml',
    item,
    {
      'name: y\nn: 1': null,
      'name: 1e3\nn: 0x1F': null,
      'name: no\nn: 1': INVALID,
      'name: [': UNREAD,
      'a: 1\n---\nb: 1': UNREAD,
    },
  ],
  ['toml', item, { 'name = "a"\nn = 1': null, 'name = "a"\nn = "1"': INVALID, name: UNREAD }],
  [
    'xml',
    object({ r: { type: 'array', items: item } }),
    {
      '<r><i><name>a</name><n>1</n></i></r>': null,
      '<r><i><name>a</name><n>x</n></i></r>': INVALID,
      '<r>': UNREAD,
      '<r/><r/>': UNREAD,
    },
  ],
  [
    'csv',
    { type: 'array', items: item },
    { 'name,n\na,1\r\n"b",2': null, 'name,n\na,': INVALID, 'I cannot help': UNREAD },
  ],
  ['csv', object({ tags: { type: 'array' } }), { 'tags\n"[1,2]"': null, 'tags\nx': INVALID, 'tags\n[]\n[]': INVALID }],
])('checks %s', async (schema_type, schema, cases) => {
  const { score } = await serverOf('structured_outputs');
  for (const [text, error_type] of Object.entries(cases)) {
    expect(await score(rowOf(schema, { schema_type }), text), text).toMatchObject({
      reward: Number(!error_type),
      error_type,
    });
  }
});

it('checks the one tool call', async () => {
  const { score } = await serverOf('structured_outputs');
  const row = rowOf(item, { response_mode: 'tool_call', tool_name: 'f', tool_payload_key: 'p' });
  const good = ['f', { p: { name: 'a', n: 1 } }];
  const errors = [];
  for (const calls of [[good], [], [good, good], [['g', {}]], [['f', '{']], [['f', {}]], [['f', { p: {} }]]]) {
    errors.push((await score(row, calling(...calls))).error_type);
  }
  expect(errors).toEqual([
    null,
    'missing_tool_call',
    'multiple_tool_calls',
    'wrong_tool_name',
    'tool_arguments_parse_error',
    'missing_tool_payload_key',
    INVALID,
  ]);
});

it('refuses a schema that is invalid', async () => {
  const { prepare } = await serverOf('structured_outputs');
  for (const schema_str of ['{', '[]', '{"type":"text"}', '{"pattern":"("}', '{"$ref":"#/$defs/gone"}']) {
    expect(() => prepare({ schema_str }), schema_str).toThrow(/schema_str is not a valid/);
  }
});

it('takes a call as the answer, and does not run it', async () => {
  const endpoint = await mock({
    tool_calls: [{ name: 'record_book', arguments: { title: 'a', year: 1, in_print: true } }],
  });
  const work = folder();
  const config = 'resources_servers/structured_outputs/configs/structured_outputs.yaml';
  await cli(['run', config, '--input', 'dataset:example', '--output', 'out.jsonl', ...endpoint.flags], {
    cwd: work.path(),
  });
  expect(work.rows('out.jsonl').filter(({ reward }) => reward)).toMatchObject([
    { response: { output: [{ type: 'function_call' }] } },
  ]);
  expect(endpoint.requests).toHaveLength(6);
});

it('takes a schema as an object with a 64-bit bound', async () => {
  const { score } = await serverOf('structured_outputs');
  const row = { schema_str: object({ n: { type: 'integer', maximum: 2n ** 63n - 1n } }) };
  expect([(await score(row, '{"n": 1}')).reward, (await score(row, '{"n": 1e30}')).reward]).toEqual([1, 0]);
});

it('takes a schema as written under strict_schema: false', async () => {
  const row = rowOf({ ...item, required: ['name'] });
  const rewards = async (keys) => {
    const { score } = await serverOf('structured_outputs', keys);
    const replies = ['{"name":"a"}', '{"name":"a","n":1,"x":1}', '{"n":1}', '{"name":"a","n":"1"}'];
    return Promise.all(replies.map(async (reply) => (await score(row, reply)).reward));
  };
  expect(await rewards({})).toEqual([0, 0, 0, 0]);
  expect(await rewards({ strict_schema: false })).toEqual([1, 1, 0, 0]);
});
