import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { UsageError } from '../../../src/contract/failure.ts';
import { stringifyJson } from '../../../src/contract/json.ts';
import { readJsonLines } from '../../../src/runs/datasets/json-lines.ts';
import { readJsonValues } from '../../../src/runs/datasets/json-values.ts';
import { read } from './files.ts';

const RUNS = { seed: 20_260_101, numRuns: Number(process.env.NG_PROPERTY_RUNS ?? 200) };
const text = fc.oneof(
  fc.string({ unit: 'grapheme' }),
  fc.string({ unit: fc.constantFrom(...'"\\,;\t\n\r{}[] a1é', 'NaN', '\u2028') }),
);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    text,
    fc.oneof(fc.integer(), fc.boolean(), fc.constant(null), fc.bigInt(2n ** 53n, 2n ** 64n)),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.dictionary(text, tie('value'), { maxKeys: 3 }),
  ),
}));
const rows = fc.array(fc.record({ question: text, more: value }), { minLength: 1, maxLength: 6 });
const lineEnd = fc.constantFrom('\n', '\r\n', '\r');
const encoding = fc.constantFrom(
  (content) => Buffer.from(content),
  (content) => Buffer.from(`\ufeff${content}`),
  (content) => Buffer.from(`\ufeff${content}`, 'utf16le'),
  (content) => Buffer.from(`\ufeff${content}`, 'utf16le').swap16(),
);
const packing = fc.constantFrom((bytes) => bytes, gzipSync);
const jsonLayout = fc.constantFrom(
  (all) => all.map((row) => stringifyJson(row)).join('\n'),
  (all) => all.map((row) => `\n${stringifyJson(row)} \n`).join(''),
  (all) => all.map((row) => stringifyJson(row, 2)).join('\n'),
  (all) => stringifyJson(all),
  (all) => stringifyJson(all, 1),
);

it('reads JSON rows back, however they are laid out, encoded and packed', () =>
  fc.assert(
    fc.asyncProperty(rows, jsonLayout, lineEnd, encoding, packing, async (all, lay, end, encode, pack) => {
      expect(await read('data', pack(encode(lay(all).replaceAll('\n', end))))).toEqual(all);
    }),
    RUNS,
  ));

it("keeps every cell's text, whatever the separator", () => {
  const cell = text.filter((content) => !/^\s*[[{]/.test(content));
  const table = fc.array(fc.record({ question: cell.map((content) => `${content}?`), b: cell, c: cell }), {
    minLength: 1,
    maxLength: 6,
  });
  const separator = fc.constantFrom(',', ';', '\t');
  return fc.assert(
    fc.asyncProperty(table, separator, lineEnd, encoding, packing, async (all, mark, end, encode, pack) => {
      const quote = (content) =>
        /["\r\n]/.test(content) || content.includes(mark) ? `"${content.replaceAll('"', '""')}"` : content;
      const lines = [['question', 'b', 'c'], ...all.map(Object.values)].map((row) => row.map(quote).join(mark));
      expect(await read('data.csv', pack(encode(lines.join(end))))).toEqual(all);
    }),
    RUNS,
  );
});

it('gives the same entries wherever the chunks are cut', () => {
  async function entries(reader, bytes, size) {
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
      bytes.subarray(at * size, (at + 1) * size),
    );
    const found = [];
    for await (const batch of reader(chunks, 'data')) found.push(...batch);
    return found;
  }
  return fc.assert(
    fc.asyncProperty(rows, lineEnd, fc.integer({ min: 1, max: 9 }), async (all, end, size) => {
      const lines = all.map((row) => stringifyJson(row).replace('{', '{"odd":[NaN,-Infinity],'));
      const bytes = Buffer.from(lines.join(end + end));
      const expected = all.map((row, at) => ({ place: `data:${2 * at + 1}`, record: { odd: [null, null], ...row } }));
      expect(await entries(readJsonLines, bytes, size)).toEqual(expected);
      expect(await entries(readJsonValues, bytes, size)).toEqual(expected);
    }),
    RUNS,
  );
});

it('loses only the torn line', () =>
  fc.assert(
    fc.asyncProperty(rows, fc.nat(), fc.nat(), async (some, which, where) => {
      const all = [...some, { question: 'last' }];
      const lines = all.map((row) => stringifyJson(row));
      const torn = which % lines.length;
      lines[torn] = lines[torn].slice(0, 1 + (where % (lines[torn].length - 1)));
      const expected = all.with(torn, expect.stringContaining(`data.jsonl:${torn + 1}: `));
      expect(await read('data.jsonl', lines.join('\n'))).toEqual(expected);
    }),
    RUNS,
  ));

it('answers any bytes with rows or a UsageError', () => {
  const bytes = fc.oneof(
    fc.uint8Array(),
    text,
    text.map((content) => `question,b\n${content}`),
    text.map((content) => `[${content}`),
  );
  return fc.assert(
    fc.asyncProperty(bytes, fc.constantFrom('x', 'x.csv', 'x.tsv', 'x.json'), async (content, name) => {
      const result = await read(name, content).catch((error) => error);
      expect(result instanceof UsageError || result.length > 0).toBe(true);
    }),
    RUNS,
  );
});
