import { describe, expect, it } from 'vitest';
import { BadRow, UsageError } from '../../../src/contract/failure.ts';
import { deepFreeze } from '../../../src/contract/json.ts';
import { rowShaper } from '../../../src/runs/datasets/shape.ts';
import { coerceToSchema } from '../../../src/runtime/rows/coerce.ts';
import { withRequest } from '../../../src/runtime/rows/request.ts';
import { folder, read, save } from './files.ts';

const user = (content) => ({ role: 'user', content });
const requestOf = (record) => withRequest(deepFreeze(record)).responses_create_params;

describe('withRequest', () => {
  it.each(['prompt', 'question', 'problem', 'input', 'Question'])('builds a request from %s', (column) => {
    expect(withRequest({ [column]: 'Why?' })).toEqual({
      [column]: 'Why?',
      responses_create_params: { input: [user('Why?')] },
    });
  });

  it('returns the same object when there is nothing to do', () => {
    const rows = [{ responses_create_params: { input: [] }, question: 'q' }, { topic: 't' }, { input: { a: 1 } }];
    for (const row of rows) expect(withRequest(row)).toBe(row);
  });

  it('keeps the instruction of an Alpaca row, and the fields of a request without input', () => {
    expect(requestOf({ instruction: 'Sort.', input: 'b a', responses_create_params: { top_p: 1 } })).toEqual({
      input: [user('Sort.\n\nb a')],
      top_p: 1,
    });
  });

  it('keeps the instruction, whatever its input is', async () => {
    const [cell] = await read('alpaca.csv', `instruction,input\nSort.,"['b',  'a']"\n`);
    const rows = [cell, ...[7, ['b', 'a'], null, undefined, ' '].map((input) => ({ instruction: 'Sort.', input }))];
    expect(rows.map((row) => requestOf(row).input[0].content)).toEqual([
      "Sort.\n\n['b',  'a']",
      'Sort.\n\n7',
      'Sort.\n\n["b","a"]',
      ...['Sort.', 'Sort.', 'Sort.'],
    ]);
  });

  it('passes over empty cells', () => {
    const row = { question: 'q', system: '', system_prompt: 's', responses_create_params: { input: '' } };
    expect(requestOf(row)).toEqual({ input: [{ role: 'system', content: 's' }, user('q')] });
  });

  it('reads tools that are each JSON text, and takes bare names for no tools', () => {
    expect(requestOf({ question: 'q', tools: ['{"name": "f"}'] }).tools).toMatchObject([{ name: 'f' }]);
    expect(requestOf({ question: 'q', tools: ['calculator'] })).toEqual({ input: [user('q')] });
  });

  it.each([
    [{ prompt: '[{"role": "user", "content": "Wh' }, 'cut off'],
    [{ messages: "[{'role': 'user', 'content': 'a'}, {'ro", question: 'q' }, 'cut off'],
    [{ messages: [user('a'), { content: 'b' }], question: 'q' }, 'message 2 has no role'],
    [{ question: 'q', tools: '[{"name": "f", "para' }, 'cut off'],
    [{ question: 'q', tools: [{ name: 'f' }, '{"name": "g'] }, 'tool 2 is not an object'],
  ])('refuses a damaged list, and runs no lesser task in its place: %j', (row, message) => {
    expect(() => requestOf(row)).toThrow(message);
  });

  it('takes a prompt that quotes a list for text', () => {
    const prompt = '[{"role": "user", "content": "a"}] How many messages are these?';
    expect(requestOf({ prompt }).input).toEqual([user(prompt)]);
  });

  it('converts chat tool calls and tool specs', () => {
    const call = { id: 'c1', type: 'function', function: { name: 'f', arguments: { a: 1 } } };
    const messages = [
      { role: 'user', content: [{ type: 'text', text: 'hi' }], tool_calls: null },
      { role: 'assistant', content: null, tool_calls: [call] },
      { role: 'tool', content: 'ok' },
    ];
    const tools = JSON.stringify([{ type: 'function', function: { name: 'f', parameters: { type: 'object' } } }]);
    expect(requestOf({ system: 'Be brief.', prompt: messages, tools })).toEqual({
      input: [
        { role: 'system', content: 'Be brief.' },
        user([{ type: 'input_text', text: 'hi' }]),
        { type: 'function_call', call_id: 'c1', name: 'f', arguments: '{"a":1}' },
        { type: 'function_call_output', call_id: 'c1', output: 'ok' },
      ],
      tools: [{ type: 'function', name: 'f', parameters: { type: 'object' }, strict: false }],
    });
  });

  it('refuses a message without content', () => {
    expect(() => requestOf({ messages: [{ role: 'user', text: 'hi' }] })).toThrow(BadRow);
  });
});

describe('rowShaper', () => {
  it('maps fields from the original columns, by dotted paths', () => {
    const shape = rowShaper({ field_map: { a: 'b', b: 'a', 'meta.gold': 'answers.text.0' } }, []);
    const row = shape(deepFreeze({ a: 1, b: 2, answers: { text: ['x'] }, meta: { kept: true } }));
    expect(row).toMatchObject({ a: 2, b: 1, meta: { kept: true, gold: 'x' } });
  });

  it('fills a template in one pass, and names what is missing', () => {
    const shape = rowShaper({ prompt_template: '{question} {choices[1]} \\boxed{{}}' }, []);
    expect(shape({ question: '{choices} $&', choices: [1, 2] }).responses_create_params).toEqual({
      input: [user('{choices} $& 2 \\boxed{}')],
    });
    expect(() => shape({ qestion: 'q' })).toThrow(/did you mean "qestion"/);
    expect(() => shape({ question: '', choices: ['', ''] })).toThrow(/no text/);
    expect(() => shape({ responses_create_params: { input: 'q' } })).toThrow(BadRow);
  });

  it('reads a prompt_config, and keeps the other request fields', () => {
    save('prompt.yaml', 'system: Expert in {field}.\nuser: "Q: {question}"\n');
    const shape = rowShaper({ prompt_config: 'prompt.yaml' }, [folder]);
    expect(
      shape({ field: 'law', question: 'q', responses_create_params: { top_p: 1 } }).responses_create_params,
    ).toEqual({
      input: [{ role: 'system', content: 'Expert in law.' }, user('Q: q')],
      top_p: 1,
    });
  });

  it('keeps request fields that are JSON text, and passes over null ones', () => {
    const shape = rowShaper({ prompt_template: '{q}' }, []);
    const row = { q: 'q', tools: [{ name: 'f' }], responses_create_params: '{"top_p": 0.5, "tools": null}' };
    expect(shape(row).responses_create_params).toMatchObject({ top_p: 0.5, tools: [{ name: 'f' }] });
  });

  it('reads a prompt_config that Windows saved', () => {
    const prompt_config = save('wide.yaml', Buffer.from('\ufeffuser: |\r\n  é\r\n  {q}\r\n', 'utf16le'));
    expect(rowShaper({ prompt_config }, [])({ q: 'q' }).responses_create_params.input).toEqual([user('é\nq\n')]);
  });

  it.each([
    { prompt_config: save('latin.yaml', Buffer.from('user: é {q}', 'latin1')) },
    { prompt_config: save('typo.yaml', 'sytem: Be brief.\nuser: Q {q}') },
    { prompt_config: save('pasted.yaml', 'system:\u00a0Rule: be brief.\nuser: Q {q}') },
    { prompt_config: 'none.yaml' },
    { prompt_config: save('bad.yaml', 'user: {question}') },
    { prompt_template: 'no placeholder' },
    { prompt_template: '{price:.2f}' },
    { prompt_template: '{a}', prompt_config: 'prompt.yaml' },
  ])('refuses %o', (options) => expect(() => rowShaper(options, [folder])).toThrow(UsageError));
});

describe('coerceToSchema', () => {
  const coerced = (value, property) => coerceToSchema({ value }, { properties: { value: property } }).value;

  it.each([
    ['7', { type: 'integer' }, 7],
    ['12.0', { type: 'integer' }, 12],
    ['1.10', { type: 'number' }, 1.1],
    ['0', { enum: [0, 1] }, 0],
    ['TRUE', { anyOf: [{ type: 'boolean' }, { type: 'null' }] }, true],
    ['[1, 2]', { type: 'array' }, [1, 2]],
    ['', { type: 'integer' }, undefined],
    [42, { type: 'string' }, '42'],
    [2n ** 63n, { type: 'string' }, '9223372036854775808'],
  ])('converts %s', (value, property, expected) => expect(coerced(value, property)).toEqual(expected));

  it.each(['007', '1,000', '0x10', '9007199254740993', '0.12345678901234567890', '1e-999'])('leaves %s', (value) => {
    expect(coerced(value, { type: 'number' })).toBe(value);
  });

  it('gives the same object when text is allowed', () => {
    const row = { value: '7' };
    expect(coerceToSchema(row, { properties: { value: { type: ['string', 'number'] }, other: {} } })).toBe(row);
  });

  it("gives back a cell's own text, under its heading in words", async () => {
    const [row] = await read('a.csv', `question,Expected Answer\nq,"['a',  'b']"\n`);
    const schema = { properties: { expected_answer: { type: 'string' } } };
    expect(coerceToSchema(row, schema).expected_answer).toBe("['a',  'b']");
  });
});
