import type { Fields } from '../../contract/wire.ts';
import { ByTask } from '../../rewards/metrics/breakdown.ts';
import { mean } from '../../rewards/metrics/statistics.ts';
import { type Place, type Run, readRow } from '../run.ts';
import { isUniform } from '../sampling.ts';
import { SeatTally } from '../seats.ts';
import { taskReader } from '../task-fields.ts';

export interface DifficultyOptions {
  readonly minMean?: number;
  readonly maxMean?: number;
}

/** The tasks whose mean reward lies in a range, ready for `ng run`. With no range, those whose rewards differ. */
export async function* taskRows(run: Run, { minMean, maxMean }: DifficultyOptions): AsyncIterable<Fields> {
  const [rewards, places] = [new ByTask(), new Map<string, Place>()];
  const seats = new SeatTally(1);
  for await (const { row, task, reward, place } of run) {
    if (reward === undefined) continue;
    rewards.add(task, reward);
    seats.add(row, task);
    places.set(task, place);
  }
  const taskOf = await taskReader(run.path, run.manifest);
  const agents = run.manifest?.agents?.length ?? 2;
  for (const [task, place] of [...places].sort(([a], [b]) => Number(a) - Number(b) || 0)) {
    const own = rewards.tasks.get(task) ?? [];
    const centre = mean(own);
    const inRange = centre >= (minMean ?? centre) - 1e-9 && centre <= (maxMean ?? centre) + 1e-9;
    if (minMean === undefined && maxMean === undefined ? isUniform(own) && !seats.varied.has(task) : !inRange) continue;
    // With one agent, its name would only tie the tasks to that config.
    const { agent_ref, ...fields } = taskOf(readRow(place));
    yield agents > 1 ? { ...fields, agent_ref } : fields;
  }
}
