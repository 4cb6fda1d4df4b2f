import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJson, stringifyJson } from '../../src/contract/json.ts';

test("Python's numbers are read, and text that looks like them is left alone", () => {
  const text = String.raw`{"a":-9223372036854775808,"b":[NaN,-Infinity],"c":"NaN \" 12345678901234567890\\","d":0.12345678901234567}`;
  expect(parseJson(text)).toEqual({
    a: -(2n ** 63n),
    b: [null, null],
    c: 'NaN " 12345678901234567890\\',
    d: Number('0.12345678901234567'),
  });
});

test('any value survives a round trip beside a big integer', () => {
  const big = fc.bigInt({ min: 2n ** 53n, max: 2n ** 80n });
  fc.assert(
    fc.property(fc.jsonValue(), big, (value, id) => {
      const text = `[${JSON.stringify(value)},${id}]`;
      expect(stringifyJson(parseJson(text))).toBe(text);
    }),
    { seed: 7 },
  );
});
