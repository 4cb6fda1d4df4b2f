import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { exportRun } from '../../src/analysis/export/export.ts';
import { Run } from '../../src/analysis/run.ts';
import { CUT_OFF } from '../../src/contract/items.ts';
import { answering, folder } from '../helpers/harness.ts';
import { asking, ngJson, rowsOf, rubricTask } from './support.ts';

const rows = rowsOf(
  [
    [0, 1, 0.5],
    [1, 1],
    [0, null],
    [1, 0],
  ],
  (task, repeat) => ({
    ...rubricTask(`t${task}`),
    response: {
      ...answering(`<think>hm</think> answer ${task}.${repeat}`),
      ...(task === 3 && repeat === 0 && CUT_OFF),
    },
    num_passed: 1,
  }),
);

async function exported(options, input = rows) {
  const dir = folder({ 'a.jsonl': input });
  await exportRun(await Run.open(dir.path('a.jsonl')), { ...options, output: dir.path('out') });
  return options.format === 'csv' ? parse(dir.text('out'), { columns: true }) : dir.rows('out');
}

test('SFT data holds the best whole answers, without thinking unless asked', async () => {
  const data = await exported({ format: 'sft' });
  expect(data.map(({ messages }) => messages.map(({ content }) => content))).toEqual([
    ['Tell me about t0.', 'answer 0.1'],
    ['Tell me about t1.', 'answer 1.0'],
  ]);
  const more = await exported({ format: 'sft', perTask: 5, minReward: 0.5, keepThinking: true });
  expect([more.length, more[0].messages[1].content]).toEqual([4, '<think>hm</think> answer 0.1']);
});

test('a pair needs two rewards that differ, and a failure is never the rejected answer', async () => {
  expect(await exported({ format: 'preference', perTask: 3 })).toMatchObject([
    { prompt: [{ role: 'user' }], chosen: [{ content: 'answer 0.1' }], rejected: [{ content: 'answer 0.0' }] },
  ]);
});

test("an episode's trainable traces are paired within one seat and prompt", async () => {
  const trace = (name, prompt, reward, trainable = true) => ({
    agent: { name, trainable },
    ...asking(prompt),
    response: answering(`${name} ${reward}`),
    reward,
  });
  const traces = [trace('p', 'topic', 1, false), trace('s', 'x', 1), trace('s', 'x', 0), trace('s', 'y', -1)];
  const episode = [{ reward: 1, traces }];
  expect(await exported({ format: 'preference' }, episode)).toMatchObject([{ seat: 's', rejected_reward: 0 }]);
  expect(await exported({ format: 'sft' }, episode)).toMatchObject([{ seat: 's' }]);
});

test('tasks are filtered by difficulty, and come out as they went in', async () => {
  expect(await exported({ format: 'tasks' })).toEqual([rubricTask('t0'), rubricTask('t3')]);
  expect(await exported({ format: 'tasks', maxMean: 0 })).toEqual([rubricTask('t2')]);
});

test('no text in a CSV can start a formula, and a failure has no reward', async () => {
  const texts = ['=1+1', '+cmd', '-2+3', '@SUM(A1)', '\t=1', ' \u200b=1', '＝1', '="a",\n"b"'];
  const input = texts.map((text) => ({ reward: -0.5, note: text, '=head': 1 }));
  const table = await exported({ format: 'csv' }, [...input, { reward: 0, mask_sample: true, note: 'a;=1+1' }]);
  expect(table.slice(0, -1).map(({ note }) => note.replace("\t'", '\t'))).toEqual(texts.map((text) => `'${text}`));
  expect(table[0]).toMatchObject({ reward: '-0.5', "'=head": '1' });
  expect(table.at(-1)).toMatchObject({ reward: '', failure_kind: 'masked', note: "a;'=1+1" });
});

test('it replaces no file unasked, and never the run', async () => {
  const dir = folder({ 'a.jsonl': rows, 'old.csv': 'mine' });
  const code = async (...args) => (await ngJson(dir, 'export', 'a.jsonl', ...args)).code;
  const refused = [
    ['-o', 'old.csv'],
    ['-f', 'sft', '-o', 'a.jsonl', '--overwrite'],
    ['-o', 'old.csv', '--overwrite', '--columns', 'nope'],
  ];
  expect(await Promise.all(refused.map((args) => code(...args)))).toEqual([2, 2, 2]);
  expect([dir.text('old.csv'), dir.rows('a.jsonl')]).toEqual(['mine', rows]);
  expect((await ngJson(dir, 'export', 'a.jsonl', '-o', 'old.csv', '--overwrite')).json.rows).toBe(rows.length);
});

test('rows of plain text from another program give training data too', async () => {
  const chat = [{ role: 'user', content: 'Why?' }];
  const dir = folder({
    'a.jsonl': [
      { prompt: 'Why?', response: '<think>hm</think>Because.', reward: '1' },
      { prompt: 'Why?', response: 'No.', reward: 0 },
      { id: 'b', messages: chat, response: '<think>never closed', reward: 1 },
    ],
  });
  for (const format of ['sft', 'preference']) {
    await exportRun(await Run.open(dir.path('a.jsonl')), { format, output: dir.path(format) });
  }
  const [chosen, rejected] = ['Because.', 'No.'].map((content) => [{ role: 'assistant', content }]);
  expect(dir.rows('sft')).toEqual([{ messages: [...chat, ...chosen], reward: 1 }]);
  expect(dir.rows('preference')).toMatchObject([{ prompt: chat, chosen, rejected }]);
});
