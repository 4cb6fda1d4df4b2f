import { describe, expect, it } from 'vitest';
import { jsonGrammar, labelGrammar, toolGrammar } from '../../../model_servers/embedded_model/grammar.ts';

/** GBNF as a regular expression, with rules unfolded to a fixed depth. */
function matcher(grammar) {
  const rules = new Map(
    grammar
      .trim()
      .split('\n')
      .map((line) => line.split(' ::= ')),
  );
  const unfold = (name, depth) => {
    if (depth > 7) return '(?!)';
    const body = rules.get(name).replace(/"((?:\\.|[^"])*)"|\[(?:\\.|[^\]])*\]|[a-z][\w-]*|\s+/g, (token, text) => {
      if (text !== undefined)
        return `(?:${text.replace(/\\.|[^\w ]/g, (char) => (char.length > 1 ? char : `\\${char}`))})`;
      return token[0] === '[' ? token : token.trim() && unfold(token, depth + 1);
    });
    return `(?:${body})`;
  };
  const pattern = new RegExp(`^${unfold('root', 0)}$`);
  return (text) => pattern.test(text);
}

describe('a JSON schema', () => {
  const properties = { a: { type: 'integer' }, b: { type: 'string' }, c: { type: 'boolean' } };
  it.each([
    [{ properties, required: ['b'] }, ['{"b": "x"}', '{"b":"\\"","c":true}'], ['{}', '{"b": 1}', '{"b": "x",}']],
    [{ properties }, ['{}', '{"c": false}', '{"a": -1, "c": true}'], ['{, "c": true}', '{"d": 1}']],
    [{ enum: ["R'", 'a"b', 2] }, ['"R\'"', '"a\\"b"', '2'], ['"R"']],
    [{ anyOf: [{ type: 'number' }, { type: 'null' }] }, ['1.5', 'null'], ['"1"', '01']],
    [{ type: 'integer', minimum: 1, exclusiveMaximum: 4 }, ['1', '3'], ['0', '4']],
    [{ type: 'array', items: { const: 1 }, minItems: 1, maxItems: 2 }, ['[1]', '[1, 1]'], ['[]', '[1,1,1]']],
    [{ type: 'string', maxLength: 2 }, ['""', '"ab"'], ['"abc"', '"\n"']],
    [{ properties: { next: { $ref: '#' } } }, ['{"next": {"next": {}}}'], ['{"next": 1}']],
  ])('%j', (schema, good, bad) => {
    expect([...good, ...bad].filter(matcher(jsonGrammar(schema)))).toEqual(good);
  });
});

it('offers each tool with its own arguments, and text unless a call is required', () => {
  const tools = [
    { name: 'add', parameters: { properties: { n: { type: 'integer' } }, required: ['n'] } },
    { name: 'stop' },
  ];
  const replies = ['Call: add {"n": 1}', 'Call: stop {}', 'Answer: two\nlines', 'Call: add {}', 'Call: other {}'];
  expect(replies.filter(matcher(toolGrammar(tools, true)))).toEqual(replies.slice(0, 3));
  expect(replies.filter(matcher(toolGrammar(tools, false)))).toEqual(replies.slice(0, 2));
});

it('spells labels exactly', () => {
  const labels = ['[[YES]]', 'say "no" \\ é'];
  const good = labels.map((label) => `\n${label}`);
  expect([...good, '[[YES]]', '\n[[YES]] '].filter(matcher(labelGrammar('\n', labels)))).toEqual(good);
});
