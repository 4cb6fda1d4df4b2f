import { readdirSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { aggregateMetrics, aggregateTasks } from '../../src/rewards/metrics/aggregate.ts';
import { passRatesBy } from '../../src/rewards/metrics/pass-rates.ts';
import { ScoredDigests } from '../../src/runs/store/scored.ts';
import { folder } from '../helpers/harness.ts';

const rollout = fc.record({
  _ng_task_index: fc.constantFrom(0, 1, 2, 5, 2 ** 40),
  _ng_rollout_index: fc.constantFrom(0, 1, 2, 29, 30, 31, 64),
  agent_ref: fc.constantFrom({ name: 'a' }, { name: 'b' }),
  reward: fc.constantFrom(0, 0.5, 1),
  mask_sample: fc.boolean(),
  // Long enough that some go to the scratch file.
  note: fc.constantFrom('é', '答'.repeat(60_000)),
});
const pairOf = (row) => `${row._ng_task_index}:${row._ng_rollout_index}`;
const hook = (tasks) => ({
  metrics: { ...passRatesBy(tasks, 'reward'), longest: Math.max(...tasks.map(({ length }) => length)) },
});

test('metrics from the scratch file, a task at a time, are those of the rollouts in memory', () => {
  const files = folder();
  const property = fc.property(fc.uniqueArray(rollout, { selector: pairOf, maxLength: 30, size: 'max' }), (rows) => {
    const [digests, scored] = [new ScoredDigests(files.path('out.jsonl'), 2), rows.filter((row) => !row.mask_sample)];
    for (const row of scored) digests.add(row);
    expect([...digests]).toEqual(scored);
    expect(rows.map((row) => digests.has(pairOf(row)))).toEqual(rows.map((row) => !row.mask_sample));
    const own = rows.filter((row) => row.agent_ref.name === 'a');
    const streamed = aggregateTasks(
      digests.tasksOf('a'),
      own.filter((row) => row.mask_sample),
      hook,
      true,
    );
    expect({ ...streamed, group_level_metrics: [...streamed.group_level_metrics] }).toEqual(
      aggregateMetrics(own, hook),
    );
    expect(readdirSync(files.path())).toEqual([]);
    digests.close();
  });
  fc.assert(property, { seed: 3, numRuns: 25 });
});
