import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { UsageError } from '../../../src/contract/failure.ts';
import { readRecords } from '../../../src/runs/datasets/read.ts';
import { LIMITS } from '../../../src/support/limits.ts';
import { createLog } from '../../../src/support/log.ts';
import { entriesOf, folder, read, save } from './files.ts';

const fixture = (name) => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));
const problem = (pattern) => expect.stringMatching(pattern);
const ROWS = [
  { question: 'Größe?', answer: '007' },
  { question: 'b', answer: '1.10' },
];
const [A, B] = ROWS.map((row) => JSON.stringify(row));

describe('a file as people save it gives the clean rows', () => {
  it.each([
    ['joined files', 'a.jsonl', `\ufeff${A}\n\ufeff${B}\n`],
    ['two rows on a line', 'a.jsonl', `${A}${B}`],
    ['commas after rows', 'a.jsonl', `${A},\n${B},\n`],
    ['a code fence', 'a.jsonl', `\`\`\`json\n${A}\n${B}\n\`\`\`\n`],
    ['a fenced array', 'a.json', `\`\`\`json\n[${A},\n${B}]\n\`\`\`\n`],
    ['a comma after the last item', 'a.json', `[${A},\n${B},\n]`],
    ['pretty objects with commas', 'a.json', JSON.stringify(ROWS, null, 2).slice(1, -1)],
    ['an array named .jsonl', 'a.jsonl', JSON.stringify(ROWS, null, 2)],
    ['JSON Lines named .csv', 'a.csv', `${A}\n${B}`],
    ['a wrapper', 'a.json', `{\n"version": 1,\n"data": [\n  ${A},\n  ${B}\n]}`],
    ["pandas' default", 'a.json', '{"question":{"0":"Größe?","1":"b"},"answer":{"0":"007","1":"1.10"}}'],
    ["pandas' split", 'a.json', '{"columns":["question","answer"],"data":[["Größe?","007"],["b","1.10"]]}'],
    ['CSV named .jsonl', 'a.jsonl', 'question,answer\nGröße?,007\nb,1.10\n'],
    ['semicolons', 'a.csv', 'question;answer\nGröße?;007\nb;1.10\n'],
    ['a sep= line', 'a.csv', 'sep=|\r\nquestion|answer\r\nGröße?|007\r\nb|1.10\r\n'],
    ['titles and blank rows', 'a.csv', 'Tasks, March\n,\n\nquestion,answer\nGröße?,007\n,\nb,1.10\n'],
    ['spaces after commas', 'a.csv', 'question, answer\nGröße?, 007\nb, "1.10"\n'],
    ['empty columns', 'a.csv', 'question,answer,,\nGröße?,007,,\nb,1.10,,\n'],
    ['a repeated header', 'a.csv', 'question,answer\nGröße?,007\n\ufeffquestion,answer\nb,1.10\n'],
    ['tabs with no extension', 'tasks', 'question\tanswer\nGröße?\t007\nb\t1.10\n'],
  ])('%s', async (_, name, content) => expect(await read(name, content)).toEqual(ROWS));
});

describe('JSON', () => {
  it("keeps 64-bit ids exact and reads Python's NaN", async () => {
    expect(await read('a.jsonl', '{"id": 9007199254740993, "x": NaN}')).toEqual([{ id: 9007199254740993n, x: null }]);
  });

  it('does the same in an array, and leaves the words in strings alone', async () => {
    const text = '[{"id": 9007199254740993, "x": [NaN, -Infinity], "NaN": "a \\" NaN ] Infinity"}]';
    expect(await read('a.json', text)).toEqual([{ id: 9007199254740993n, x: [null, null], NaN: 'a " NaN ] Infinity' }]);
  });

  it('does not unwrap a lone task that has a list', async () => {
    const task = { question: 'q', examples: [{ a: 1 }] };
    expect(await read('a.json', JSON.stringify(task))).toEqual([task]);
  });

  it('names each bad line and reads on', async () => {
    const deep = `{"a":${'['.repeat(100_000)}${']'.repeat(100_000)}}`;
    const lines = [A, '{"a": [', '', '[1]', "{'a': True}", '{"a": 1,}', deep, '# note', '{"a":"\xe9"}', B];
    const bytes = Buffer.concat(lines.map((line) => Buffer.from(`${line}\r\n`, line === A ? 'utf8' : 'latin1')));
    expect(await read('a.jsonl', bytes)).toEqual([
      ROWS[0],
      problem(/^a.jsonl:2: .*cut off/),
      problem(/^a.jsonl:4: .*a list, not an object/),
      problem(/^a.jsonl:5: .*json.dumps/),
      problem(/^a.jsonl:6: .*comma/),
      problem(/^a.jsonl:7: .*nests/),
      problem(/^a.jsonl:8: .*comment/),
      problem(/^a.jsonl:9: .*UTF-8/),
      ROWS[1],
    ]);
  });

  it('refuses a row past the limit and reads on', async () => {
    const long = `{"a":"${'x'.repeat(LIMITS.rowBytes)}"}`;
    expect(await read('long.jsonl', `${long}\n${B}`)).toEqual([problem(/:1: .*64 MiB/), ROWS[1]]);
  });

  it('names the item of an array', async () => {
    expect(await read('a.json', `[${A},\n3, ${B}]`)).toEqual([ROWS[0], problem(/^a.json:2 item 2: .*number/), ROWS[1]]);
  });
});

describe('tables', () => {
  it('decodes lists and dicts, and leaves all other text alone', async () => {
    const cells = ['[{"a": 1}]', `[{'a': None, 'b': "it's\\n"}\n {'c': 1.5}]`, '1,000', '[1, 2.50]', '{x}', ' TRUE '];
    const rows = await read('a.csv', `question\n${cells.map((cell) => `"${cell.replaceAll('"', '""')}"`).join('\n')}`);
    const values = [[{ a: 1 }], [{ a: null, b: "it's\n" }, { c: 1.5 }], ...cells.slice(2)];
    expect(rows.map(({ question }) => question)).toEqual(values);
  });

  it('keeps the quotes of tab-separated text that has no quoting', async () => {
    expect(await read('a.tsv', 'question\tanswer\n"Hi" she said\t"a"\n')).toEqual([
      { question: '"Hi" she said', answer: '"a"' },
    ]);
  });

  it('names bad rows by their first line', async () => {
    const text = 'question,answer\r\n"a\r\nb",1\r\nc,2,3\r\nd\r\n\xe9,4\r\n"open,5\r\n"shut",6\r\ne,7\r\n';
    expect(await read('a.csv', Buffer.from(text, 'latin1'))).toEqual([
      { question: 'a\r\nb', answer: '1' },
      problem(/^a.csv:4: .*3 cell/),
      problem(/^a.csv:5: .*1 cell/),
      problem(/^a.csv:6: .*UTF-8/),
      problem(/^a.csv:7: .*quote is not closed/),
      { question: 'e', answer: '7' },
    ]);
  });

  it('counts empty lines', async () => {
    expect(await read('a.csv', 'question,answer\r\n\r\n\r\na\r\n\r\nb\r\n')).toEqual([problem(/:4:/), problem(/:6:/)]);
    await expect(read('a.csv', 'question,answer\n\na,1\n\n"b,2\n\nc,3\n')).rejects.toThrow(/a.csv:5: /);
  });

  it('warns in the log that it is given', async () => {
    const warnings = [];
    const log = createLog((_level, message) => warnings.push(message));
    for await (const _ of readRecords(save('a.csv', 'Tasks, March\n\nquestion,answer,id\na,1,1\n'), log));
    expect(warnings).toEqual([expect.stringMatching(/a.csv:1 is above the header/)]);
  });

  it('does not take a lone column for a title', async () => {
    expect(await read('a.csv', 'question\nHello, world\nYes, please\n')).toEqual([problem(/:2:/), problem(/:3:/)]);
  });
});

describe('Parquet', () => {
  it('reads nested values over several row groups, gzipped too', async () => {
    const entries = await entriesOf(fixture('nested.parquet'));
    expect(entries[0].record).toEqual({
      id: 9007199254740993n,
      messages: [{ role: 'user', content: 'Größe?' }],
      meta: { n: 1, tags: ['a', 'b'] },
      score: null,
      day: '2024-03-01',
      price: 1.15,
    });
    expect(entries[1].record).toMatchObject({ id: 2, meta: { n: -9007199254740993n, tags: [] } });
    expect(entries[2]).toMatchObject({ place: 'nested.parquet row 3', record: { messages: [], meta: null } });
    const packed = await read('data', gzipSync(readFileSync(fixture('nested.parquet'))));
    expect(packed).toEqual(entries.map(({ record }) => record));
  });

  it('refuses bytes that are not text', async () => {
    const entries = await entriesOf(fixture('binary.parquet'));
    expect(entries).toMatchObject([{ record: { blob: 'ok' } }, { problem: problem(/"blob"/) }]);
  });
});

describe('a file that cannot be read', () => {
  const many = Array.from({ length: 50_000 }, (_, id) => `{"id":${id}}\n`).join('');
  it.each([
    ['a.jsonl', '', /empty/],
    ['a.jsonl', '\ufeff\n \n', /empty/],
    ['a.csv', 'question,answer\n', /no rows/],
    ['a.xlsx', 'PK\x03\x04', /Excel/],
    ['a.jsonl', 'version https://git-lfs.github.com/spec/v1\noid sha256:0', /git lfs pull/],
    ['a.jsonl', '<!DOCTYPE html><html>', /web page/],
    ['a.jsonl.gz', gzipSync(A).subarray(0, 20), /gzip file that is cut off/],
    ['b.jsonl.gz', gzipSync(many).subarray(0, -2000), /gzip file that is cut off/],
    ['a.parquet', readFileSync(fixture('nested.parquet')).subarray(0, 200), /Parquet/],
    ['a.json', `[${A},\n${B}`, /a.json:2: .*cut off/],
    ['a.jsonl', `[${A}]\n[${B}]`, /a.jsonl:2: more follows/],
    ['a.jsonl', Buffer.from(`\ufeff${A}`, 'utf16le').subarray(0, -1), /UTF-16/],
    ['a.csv', 'question,answer\na,1\n"b,2\nc,3\n', /a.csv:3: .*never ends/],
    ['a.jsonl', Buffer.from(A, 'utf16le'), /byte order mark/],
    ['a.csv', Buffer.from('question\nb', 'utf16le').swap16(), /byte order mark/],
    ['a.jsonl.gz', gzipSync(gzipSync(A)), /gzip within gzip/],
    ['a.json', `[${B},\n{'a': 1}]`, /a.json:2: this is not valid JSON, near "'a': 1".*json.dumps/],
    ['a.json', Buffer.from(`[${B},\n${A}]`, 'latin1'), /a.json:2: .*UTF-8/],
    ['a.csv', 'question,question\na,b\n', /twice/],
    ['a.csv', 'What is 2 + 2?,4\nWhat is 3 + 3?,6\n', /add a header/],
    ['a.txt', 'Some prose.\nAnd more.\n', /is not JSON Lines/],
  ])('%s, case %#', async (name, content, message) => {
    const error = await entriesOf(save(name, content)).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toMatch(message);
  });

  it.each([
    ['a.jsonl.gz', `${A}\n{"question":"`, 'a', /a.jsonl.gz:2: .*limit of 64 MiB/],
    ['a.json.gz', '[{"question":"', 'a', /a.json.gz:1: .*limit of 64 MiB/],
    ['a.json.gz', `[${A},`, ' ', /2 MiB of blank space/],
    ['a.csv.gz', 'question,answer\na,1\n', ',', /2 MiB of blank space or separators/],
  ])('%s that goes on for 10 GB is refused near its start, case %#', async (name, start, filling, message) => {
    const member = gzipSync(Buffer.alloc(2 ** 24, filling));
    await expect(read(name, Buffer.concat([gzipSync(start), ...Array(600).fill(member)]))).rejects.toThrow(message);
  });

  it('is missing, or a folder', async () => {
    await expect(entriesOf(join(folder, 'none'))).rejects.toThrow(/does not exist/);
    await expect(entriesOf(folder)).rejects.toThrow(/is a folder/);
  });
});
