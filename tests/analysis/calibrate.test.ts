import { appendFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { appendLabel, labelFor, readLabels } from '../../src/analysis/labels.ts';
import { answering, folder } from '../helpers/harness.ts';
import { judged, ngJson } from './support.ts';

const pairs = Object.entries({ YY: 40, NN: 45, YN: 10, NY: 5 }).flatMap(([pair, times]) => Array(times).fill(pair));
const run = (side) => pairs.map((pair, task) => judged(task, pair[side]));

test('a judge is measured against labels, by index or by id', async () => {
  const dir = folder({
    'a.jsonl': run(0),
    'a_labels.jsonl': pairs.map((pair, task) => ({ _ng_task_index: task, item: 0, label: pair[1] === 'Y' })),
    'sheet.csv': `ID,Label\n${pairs.map((pair, task) => `t${task},${pair[1] === 'Y' ? 'yes' : 'no'}\n`).join('')}t999,no\n`,
  });
  for (const [flags, unmatched] of [
    [[], 0],
    [['--labels', 'sheet.csv'], 1],
  ]) {
    const { json } = await ngJson(dir, 'calibrate', 'a.jsonl', ...flags);
    expect(json).toMatchObject({ items: 100, agreement: 0.85, unmatched, confusion: { yes_no: 10, no_yes: 5 } });
    expect(json.kappa).toBeCloseTo(0.7, 12);
  }
});

test('a second run is paired by answer and question, whatever its order', async () => {
  const renumbered = run(1)
    .toReversed()
    .map((row, at) => ({ ...row, _ng_task_index: at }));
  const dir = folder({
    'a.jsonl': run(0),
    'b.jsonl': renumbered,
    'c.jsonl': [judged(0, 'Y', { response: answering('new') })],
  });
  expect((await ngJson(dir, 'calibrate', 'a.jsonl', '--against', 'b.jsonl')).json.kappa).toBeCloseTo(0.7, 12);
  expect((await ngJson(dir, 'calibrate', 'a.jsonl', '--against', 'c.jsonl')).code).toBe(2);
  expect(await ngJson(dir, 'calibrate', 'a.jsonl')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('judge_votes'),
  });
});

test('a typo in a field that places a label is refused', async () => {
  const dir = folder({ 'good.csv': 'Id,Rollout Index,Label\na,2,yes\n', 'bad.csv': 'id,rollout,label\na,2,yes\n' });
  expect(await readLabels(dir.path('good.csv'))).toMatchObject([{ id: 'a', _ng_rollout_index: 2, label: 'YES' }]);
  await expect(readLabels(dir.path('bad.csv'))).rejects.toThrow('did you mean "rollout_index"');
});

test("a judge's votes give its agreement with itself", async () => {
  const voted = (letters, task) => {
    const votes = [...letters].map((letter) => ({ judge: 'j', verdict: letter === 'Y' ? 'YES' : 'NO' }));
    return judged(task, 'Y', { rubric_evaluations: [{ question: 'q', verdict: 'YES', votes }] });
  };
  const { json } = await ngJson(folder({ 'a.jsonl': ['YYY', 'YYN'].map(voted) }), 'calibrate', 'a.jsonl');
  expect(json).toMatchObject({ against: 'itself', items: 6, agreement: 4 / 6, self_agreement: { j: { items: 6 } } });
});

test('the last label stands, a torn line is survived, and a label on another answer does not count', async () => {
  const dir = folder({ 'a.jsonl': [judged(0, 'YY'), judged(1, 'Y')] });
  const path = dir.path('a_labels.jsonl');
  const label = (task, item, word, row = dir.rows('a.jsonl')[task]) =>
    appendLabel(path, labelFor({ row, task: String(task), repeat: 0 }, item, word));
  label(0, 0, 'YES');
  label(0, 1, 'YES');
  appendFileSync(path, '{"_ng_task_in');
  label(0, 0, 'NO');
  label(0, 1, null);
  label(1, 0, 'YES', judged(1, 'Y', { response: answering('an earlier answer') }));
  expect((await readLabels(path)).map((each) => each.label)).toEqual(['NO', 'YES']);
  const { json, stderr } = await ngJson(dir, 'calibrate', 'a.jsonl');
  expect(json).toMatchObject({ items: 1, agreement: 0, unmatched: 1 });
  expect(stderr).toContain('a_labels.jsonl:3');
  await expect(readLabels(dir.write('bad.jsonl', [{ id: 'a', label: 'maybe' }]))).rejects.toThrow(
    /bad.jsonl:1.*YES or NO/,
  );
});
