import { inflateSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJson } from '../../../src/contract/json.ts';
import { codeIn, difference, withExactInputs } from '../../../src/rewards/code/index.ts';
import { keepSource, sourceOf } from '../../../src/support/json-source.ts';

const SEEDED = { seed: 15, numRuns: 200 };
const F = '```';

test.each([
  ['the last block', `${F}python\na\n${F}\nor\n${F}py\nb\n${F}`, 'b'],
  ['not a block of output', `${F}python\na\n${F}\n${F}\nits output\n${F}`, 'a'],
  ['an unnamed block', `${F}\na\n${F}`, 'a'],
  ['the function, and not its example', `${F}python\ndef f(x): pass\n${F}\n${F}python\nf(1)\n${F}`, 'def f(x): pass'],
  ["Windows' line ends", `${F}Python \r\na\r\nb\r\n${F}\r\n`, 'a\nb'],
  ['a block in a list', `1. So:\n   ${F}python\n   if a:\n       b\n   ${F}`, 'if a:\n    b'],
  ['a fence that ends a sentence', `Here: ${F}python\na\n${F}`, 'a'],
  ['a fence on the last line of code', `${F}python\na${F}`, 'a'],
  ['a fence within the code', `${F}python\ns = """\n    ${F}\n"""\n${F}`, `s = """\n    ${F}\n"""`],
  ['a bare reply', 'return 1', 'return 1'],
  ['a block that was cut off', `${F}python\na`, undefined],
  ['another language', `${F}cpp\na\n${F}`, undefined],
  ['nothing', ' \n', undefined],
])('the code of a reply: %s', (_name, reply, code) => expect(codeIn(reply, ['python', 'py'], 'f')).toBe(code));

test.each([
  ['1 2\n3\n', '  1   2 \r\n3', true],
  ['YES', 'yes', true],
  ['0.3333333', '0.33333331', true],
  ['2', '2.0000001', true],
  ['1e3', '1000', true],
  ['12345678901234567890', '12345678901234567890.0', true],
  ['1000000007', '1000000100.0', false],
  ['50000000000000001', '50000000000000000', false],
  ['0101', '101', false],
  ['1e400', '2e400', false],
  ['1.5', 'nan', false],
  ['0', '', false],
  ['0', '.', false],
  ['abc', 'ABC', false],
  ['1\n2', '1 2', false],
  ['1\n2', '1\n\n2', false],
])('the output for %j may be %j: %s', (expected, got, same) =>
  expect(difference(expected, got) === undefined).toBe(same),
);

test('two whole numbers are the same output only if they are equal', () => {
  const pairs = fc.tuple(fc.bigInt(), fc.bigInt({ min: -2n, max: 2n }), fc.constantFrom('', '.0'));
  fc.assert(
    fc.property(
      pairs,
      ([number, step, tail]) => (difference(`${number}`, `${number + step}${tail}`) === undefined) === (step === 0n),
    ),
    SEEDED,
  );
});

test('a table of arguments keeps its text, whatever lies around it', () => {
  fc.assert(
    fc.property(fc.jsonValue(), fc.array(fc.jsonValue()), (other, args) => {
      const table = `[${JSON.stringify(args)}, [1.0]]`;
      const json = `{"a": ${JSON.stringify({ table: [[other]] })}, "b": "table", "table": ${table}, "c": [[2]]}`;
      expect(sourceOf(keepSource(parseJson(json), json).table)).toBe(table);
    }),
    SEEDED,
  );
});

test("EvalPlus's whole floats survive in a row, which is otherwise left alone", () => {
  const read = (json) => withExactInputs(keepSource(parseJson(json), json));
  const { exact_inputs } = read('{"base_input": [[1.0, Infinity]], "plus_input": {}}');
  expect(String(inflateSync(Buffer.from(exact_inputs, 'base64')))).toBe(
    '"base_input":[[1.0, Infinity]],"plus_input":[]',
  );
  expect(read('{"base_input": [[1, 2.5]]}')).toEqual({ base_input: [[1, 2.5]] });
});
