import { Readable } from 'node:stream';
import { BadRow } from '../contract/failure.ts';
import { LocalResources } from '../runtime/local/resources.ts';
import { nextInLine } from '../runtime/rows/rows.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { type Plan, refusalOf } from './plan.ts';
import type { InputTask, Tasks } from './tasks.ts';

const AT_ONCE = 256;
const SILENT_MS = 10_000;

/** Has each task tried by its server's `tryTask` before any model is called. Throws with all the bad ones. */
export async function tryTasks(
  runtime: Runtime,
  source: Tasks,
  plan: Plan,
  isDone: (task: InputTask) => boolean,
  signal: AbortSignal,
): Promise<void> {
  const servers = new Map<string | undefined, LocalResources>();
  for (const agent of plan.agents) {
    const server = runtime.instances.get(nextInLine(runtime.node(agent))?.name ?? '');
    if (server instanceof LocalResources && server.definition.tryTask) servers.set(agent, server);
  }
  if (servers.size === 0) return;
  const problemsOf = async (task: InputTask): Promise<string[]> => {
    try {
      if (task.problem === undefined && !isDone(task))
        await servers.get(task.agent)?.tryTask(task.row, { id: task.place, signal });
    } catch (error) {
      signal.throwIfAborted();
      // Any other failure may pass. If it does not, it fails the task's rollouts.
      if (error instanceof BadRow) return [`${task.place}: ${error.message}`];
    }
    return [];
  };
  const notice = setTimeout(
    () => runtime.log.info(`Trying the references of ${plan.rows} rows; --skip-bad-rows does that as they come`),
    SILENT_MS,
  );
  const problems: string[] = await Readable.from(source)
    .flatMap(problemsOf, { concurrency: AT_ONCE })
    .toArray()
    .finally(() => clearTimeout(notice));
  if (problems.length > 0) throw refusalOf(problems, problems.length, plan.rows);
}
