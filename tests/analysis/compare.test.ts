import { expect, test } from 'vitest';
import { compareRuns } from '../../src/analysis/compare.ts';
import { Run } from '../../src/analysis/run.ts';
import { cli } from '../helpers/cli.ts';
import { folder } from '../helpers/harness.ts';
import { asking, rowsOf } from './support.ts';

async function compare(a, b, options) {
  const dir = folder({ 'a.jsonl': a, 'b.jsonl': b });
  return compareRuns(await Run.open(dir.path('a.jsonl')), await Run.open(dir.path('b.jsonl')), options);
}

const withIds = (task) => ({ id: `t${task}` });
const digits = (text) => [...text].map((digit) => (digit === '?' ? null : Number(digit)));
/** The same tasks in the opposite order, numbered afresh. */
const reversed = (rewards, fieldsOf) => rowsOf(rewards.toReversed(), (task) => fieldsOf(rewards.length - 1 - task));
const [A, B] = [digits('0000011100'), digits('1111011010')];

test.each([
  ['id', withIds, withIds],
  ['id', (task) => ({ QUESTION_ID: task }), (task) => ({ QUESTION_ID: String(task) })],
  [
    'prompt and answer key',
    (task) => ({ ...asking(`q${task}`), _ng_task_hash: `h${task}` }),
    (task) => asking([{ type: 'input_text', text: `q${task}` }]),
  ],
  ['prompt and answer key', (task) => ({ ...asking('Solve.'), seed: task }), (seed) => ({ ...asking('Solve.'), seed })],
  ['prompt and answer key', (id) => ({ ...asking(`q${id}`), id }), (id) => ({ ...asking(`q${id}`), id: 9 - id })],
  [
    'prompt without system messages',
    (task) => asking(`q${task}`),
    (task) => ({
      messages: [
        { role: 'system', content: 'Be brief.' },
        { role: 'user', content: `q${task}` },
      ],
    }),
  ],
])('tasks in another order are matched by %s (case %#)', async (way, inA, inB) => {
  const result = await compare(rowsOf(A, inA), reversed(B, inB));
  expect(result).toMatchObject({ tasks: 10, difference: 0.4, matched_by: way, verdict: 'no_clear_difference' });
  expect(result.stderr).toBeCloseTo(Math.sqrt(4.4 / 90), 12);
  expect(result.tasks_needed).toBe(24);
  expect([result.flipped.improved.length, result.flipped.regressed.length]).toEqual([5, 1]);
});

test('the index is used only when rows have nothing else, and that is said', async () => {
  const result = await compare(rowsOf(A), rowsOf(B).toReversed());
  expect(result).toMatchObject({ difference: 0.4, matched_by: '_ng_task_index' });
  expect(result.notices.join()).toContain('same input');
  const other = rowsOf(B, (task) => ({ id: `other${task}` }));
  await expect(compare(rowsOf(A, withIds), other)).rejects.toThrow('no scored task in common');
  await expect(compare([{ reward: 1 }], [{ reward: 0 }])).rejects.toThrow('--key');
  const named = (task) => ({ meta: { name: `n${task}` } });
  expect((await compare(rowsOf(A, named), reversed(B, named), { key: 'meta.name' })).stderr).toBe(result.stderr);
});

test('failures and unmatched tasks make it inconclusive only if they could change the answer', async () => {
  const verdict = async (a, b) => (await compare(rowsOf(digits(a), withIds), rowsOf(digits(b), withIds))).verdict;
  expect(await verdict('0'.repeat(20), `${'1'.repeat(19)}?`)).toBe('better');
  expect(await verdict('000000011111111', '1111111????????')).toBe('inconclusive');
  expect(await verdict('000000011111111', '1111111')).toBe('inconclusive');
  expect(await verdict('0000000', '1111111')).toBe('better');
  expect(await verdict('00', '11')).toBe('inconclusive');
});

test('a run equals itself', async () => {
  const rows = rowsOf([[0.1, 0.2, 0.3], [1]], withIds);
  expect(await compare(rows, rows.toReversed())).toMatchObject({ difference: 0, p_value: 1, tasks_needed: null });
});

test('the exit code is a gate only on request', async () => {
  const run = (text) => rowsOf(digits(text), withIds);
  const dir = folder({ good: run('1111111110'), bad: run('0000000010'), holed: run('11????????') });
  const code = async (...args) => (await cli(['compare', ...args], { cwd: dir.path() })).code;
  const codes = await Promise.all([
    code('good', 'bad'),
    code('good', 'bad', '--fail-if-worse'),
    code('good', 'bad', '--fail-if-worse', '--margin', '0.6'),
    code('good', 'holed', '--fail-if-worse'),
    code('bad', 'good', '--fail-unless-better'),
    code('good', 'good', '--fail-unless-better'),
  ]);
  expect(codes).toEqual([0, 3, 0, 3, 0, 3]);
});
