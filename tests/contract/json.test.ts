import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJson, stringifyJson } from '../../src/contract/json.ts';
import { withJoined } from '../../src/support/joined.ts';
import { jsonBytes } from '../../src/support/json-bytes.ts';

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

test('jsonBytes gives the bytes of the standard encoder', () => {
  const letter = fc.oneof(
    fc.constantFrom('"', '\\', '\n', 'a', ' ', '!', '#', ']', '\x7f', 'é', '\ud83d'),
    fc.string({ unit: 'binary', maxLength: 2 }),
    fc.string({ unit: 'binary-ascii' }),
  );
  const long = fc.array(letter, { minLength: 20, maxLength: 80 }).map((parts) => parts.join(''));
  const value = fc.tuple(
    fc.anything({ withBigInt: true, withDate: true, withNullPrototype: true, withSparseArray: true }),
    long,
    long.map((text) => text.toWellFormed()),
  );
  fc.assert(
    fc.property(value, (each) => jsonBytes(each, '\n').equals(Buffer.from(`${stringifyJson(each)}\n`))),
    { seed: 7, numRuns: 3000 },
  );
  const huge = { text: '\0é'.repeat(1_000_000), after: [1] };
  expect(jsonBytes(huge).equals(Buffer.from(JSON.stringify(huge)))).toBe(true);
});

test('a text is the same when it is remembered, made of parts, or replaced after that', () => {
  const texts = Array.from({ length: 3000 }, (_, index) => `${index} "é"\n`.repeat(400));
  for (const text of [...texts, ...texts.toReversed()]) {
    const holder = withJoined({ first: text }, 'second', ['<', text, '\\', text]);
    if (!jsonBytes(holder).equals(Buffer.from(JSON.stringify(holder)))) expect.fail(text.slice(0, 10));
  }
  expect(String(jsonBytes(Object.assign(withJoined({}, 'text', ['a', 'b']), { text: 'cd' })))).toBe('{"text":"cd"}');
});
