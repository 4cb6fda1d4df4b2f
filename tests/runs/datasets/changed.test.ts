import { statSync, truncateSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { loadGraph } from '../../../src/config/load.ts';
import { open } from '../../../src/run.ts';
import { keptIfSmall, TaskSource } from '../../../src/runs/tasks.ts';
import { RowPreparer } from '../../../src/runtime/rows/rows.ts';
import { folder, mock, policy } from '../../helpers/harness.ts';

const tasksWith = (gold, count = 45) =>
  Array.from({ length: count }, (_, id) => ({ question: `Task ${id}`, expected_answer: gold, notes: 'x'.repeat(2e5) }));

const configs = ['configs/math.yaml'];

test.each([
  ['edited', (files) => files.write('tasks.jsonl', tasksWith('2'))],
  ['cut after a row', (files) => files.write('tasks.jsonl', tasksWith('1', 20))],
  [
    'cut within a row',
    (files) => truncateSync(files.path('tasks.jsonl'), statSync(files.path('tasks.jsonl')).size / 2),
  ],
])('an input above 8 MiB that is %s stops the run, which goes on once it is restored', async (_, change) => {
  const files = folder({ 'tasks.jsonl': tasksWith('1') });
  const endpoint = await mock((_request, count) => {
    if (count === 2) change(files);
    return '\\boxed{1}';
  });
  const gym = await open({ configs, values: { ...policy(endpoint), num_samples_in_parallel: 1 } });
  onTestFinished(() => gym.close());
  const run = (mode) =>
    gym.run(files.path('tasks.jsonl'), { output: files.path('out.jsonl'), mode, skipBadRows: true });

  expect(await run('new')).toMatchObject({
    status: 'stopped',
    reason: expect.stringMatching(/changed during the run/),
  });
  await expect(run('resume')).rejects.toThrow(/have changed/);
  files.write('tasks.jsonl', tasksWith('1'));
  expect(await run('resume')).toMatchObject({ status: 'complete' });
  expect(files.rows('out.jsonl').map(({ reward }) => reward)).toEqual(Array(45).fill(1));
});

test.each([
  [10, true],
  [150, false],
])('whether a small gzip of %i long rows is kept in memory: %s', async (count, kept) => {
  const path = folder().path('tasks.jsonl.gz');
  writeFileSync(
    path,
    gzipSync(
      tasksWith('1', count)
        .map((row) => JSON.stringify(row))
        .join('\n'),
    ),
  );
  const graph = await loadGraph({ files: configs, values: policy({ url: 'http://127.0.0.1:1/v1' }) });
  const tasks = keptIfSmall(await TaskSource.open(graph, new RowPreparer(graph), path));
  const lastRow = async () => {
    let last: unknown;
    for await (const { row } of tasks) last = row;
    return last;
  };
  const [first, second] = [await lastRow(), await lastRow()];
  expect(first === second).toBe(kept);
});
